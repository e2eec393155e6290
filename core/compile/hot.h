/*
 * When a pass is compiled. Each effort is made once interpreting has taken many times as long:
 * printing the source, looking for it in the cache on disk, and starting the compiler. Passes with
 * the same source count together, since the plans of one loop differ where the tape was cut.
 */
#ifndef RW_CORE_COMPILE_HOT_H
#define RW_CORE_COMPILE_HOT_H

#include "core/base/arena.h"
#include "core/exec/run.h"

/* Starts zeroed. */
typedef struct rw_heat {
    bool settled;               /* the pass has its code, or will never have any */
    int64_t run_time, all_time; /* estimates for the interpreter: of one run, and of all so far */
    int64_t print_time;
    struct rw_hot_kernel *kernel;
    struct rw_native **natives; /* for each region */
    rw_arena arena;
} rw_heat;

/* Counts a run that is about to start, and gives the programs their code if it is ready. */
void rw_warm_pass(const rw_context *ctx, const rw_pass *pass, rw_heat *heat);

/* Due once the pass will run no more. */
void rw_heat_free(rw_heat *heat);

#endif
