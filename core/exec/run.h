/* Running finished programs on all their elements, with threads. */
#ifndef RW_CORE_EXEC_RUN_H
#define RW_CORE_EXEC_RUN_H

#include "core/exec/delay.h"
#include "core/exec/program.h"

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

/* A lack of memory shows before anything is stored. Any other failure is a loop's. */
rw_status rw_run_pass(rw_context *ctx, const rw_pass *pass, const uintptr_t *bases);

/* Two parts of a pass, with a call between them. Without memory, neither is begun. */
rw_status rw_run_two_passes(rw_context *ctx, const rw_pass *first, const rw_pass *second,
                            const uintptr_t *bases, void (*between)(void *job), void *job);

/* Finishes a program whose addresses are all absolute, and runs it. */
rw_status rw_program_run(rw_context *ctx, rw_program *program);

#endif
