/* One thread's state for running a finished program. */
#ifndef RW_CORE_EXEC_WORKER_STATE_H
#define RW_CORE_EXEC_WORKER_STATE_H

#include <stdatomic.h>

#include "core/exec/program.h"

typedef struct rw_worker {
    const rw_program *program;
    char *scratch;
    _Atomic int64_t taken; /* for rw_program_run: how much of its share threads have claimed */
    bool check_each_step;  /* the latest batch of tiles raised a watched exception */
    bool patterns_filled;  /* the periodic loads are in their buffers */
    uint8_t raised[RW_MAX_STEPS]; /* RW_FP_* bits */
    rw_place values[RW_MAX_VALUES];
    rw_place stores[RW_MAX_ARGS];
} rw_worker;

#endif
