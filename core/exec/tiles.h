/* Running a program's steps and stores on one tile, once the worker has located every value. */
#ifndef RW_CORE_EXEC_TILES_H
#define RW_CORE_EXEC_TILES_H

#include "core/exec/fp.h"
#include "core/exec/worker_state.h"

/* Under a mask only the picked elements are computed, so the others cannot warn or fail. */
void rw_run_tile(rw_worker *worker, int64_t count, bool check_each_step);

/* Whether the flags call for finding out which step raised them. Clears them if they could. */
static inline bool rw_needs_step_check(const rw_program *program) {
    return program->watched_steps > 1 && program->watched && rw_take_fp() & program->watched;
}

#endif
