/*
 * A *band*: passes over the same rows, none of which needs any other row of what an earlier one
 * stores. So they run in turn on each *slab* of rows, and what only they read has memory for one
 * slab on each thread. That is how a reduction along rows fuses with what feeds it and uses it.
 */
#ifndef RW_CORE_EXEC_BAND_H
#define RW_CORE_EXEC_BAND_H

#include "core/exec/run.h"

/*
 * A pass that reduces a line of values to each element of a box. Its loop has one core dimension:
 * the arguments are the values, the totals and a start or NULL; the dimensions are the number of
 * lines, their length, and whether they are in the cache (1) or may not be (0); the steps are those
 * between lines, between totals and within a line.
 */
typedef struct rw_reduction {
    rw_step step;
    int ndim;
    int along; /* the axis that one call of the loop takes */
    int64_t length, line_step;
    int64_t shape[RW_MAX_DIMS], value_strides[RW_MAX_DIMS], total_strides[RW_MAX_DIMS];
    rw_address values, totals, start;
    bool has_start;
} rw_reduction;

/* One of the two. The pass's programs number their elements row after row. */
typedef struct rw_band_stage {
    const rw_pass *pass;
    rw_reduction *reduction;
} rw_band_stage;

/* For each slab, `base` is set so that the slab's first row lies at `offset` in the scratch. */
typedef struct rw_temporary {
    int base;
    int64_t offset, row_step;
} rw_temporary;

typedef struct rw_band {
    int nstages, ntemporaries, nbases;
    bool overwrites; /* then it cannot be interrupted */
    int64_t rows, slab, scratch_bytes;
    rw_band_stage *stages;
    rw_temporary *temporaries;
} rw_band;

/* Runs some rows of a stage's pass on this thread, with rw_worker_bytes of memory for a `worker`.
 */
void rw_run_rows(const rw_pass *pass, char *worker, const uintptr_t *bases, int64_t first,
                 int64_t end);

/* As rw_run_pass. */
rw_status rw_run_band(rw_context *ctx, const rw_band *band, const uintptr_t *bases);

#endif
