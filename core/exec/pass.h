/* Passes, and running a stretch of one on a single thread. */
#ifndef RW_CORE_EXEC_PASS_H
#define RW_CORE_EXEC_PASS_H

#include "core/exec/delay.h"
#include "core/exec/program.h"

enum { RW_SLAB = 1 << 15 }; /* elements */

/* A program over `rows` of the slowest axis of a pass: `first`, `first + step` and so on. */
typedef struct rw_region {
    rw_program *program;
    int64_t first, step, rows;
} rw_region;

/*
 * One walk over a box. If it has several regions, each numbers its elements row after row, and
 * they run in turn on each slab of rows. A border then finds its inputs still in cache.
 */
typedef struct rw_pass {
    int count;
    rw_region *regions;
    int64_t rows;
    const rw_delay *delay; /* or NULL. With one, even a single region goes row after row. */
} rw_pass;

/* Positions in a pass run from 0 to `rows * row_size`. If it is flat they are its elements. */
typedef struct rw_pass_run {
    const rw_pass *pass;
    const uintptr_t *bases;
    int64_t rows, row_size, worker_bytes;
    bool streams;
    int threads; /* that its work deserves */
} rw_pass_run;

static inline bool rw_pass_is_flat(const rw_pass *pass) { return pass->count == 1 && !pass->delay; }

rw_pass_run rw_pass_measure(const rw_context *ctx, const rw_pass *pass, const uintptr_t *bases);

/* Runs the positions `first` to `end`, in `worker_bytes` of `memory`. See rw_worker_run. */
void rw_pass_run_stretch(const rw_pass_run *run, char *memory, int64_t first, int64_t end);

/* rw_program_report for each region. */
void rw_pass_report(rw_context *ctx, const rw_pass *pass);

#endif
