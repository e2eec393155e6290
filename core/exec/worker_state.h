/* One thread's state for running a finished program. */
#ifndef RW_CORE_EXEC_WORKER_STATE_H
#define RW_CORE_EXEC_WORKER_STATE_H

#include "core/exec/program.h"

/* An access that is in place, and moves from tile to tile. */
typedef struct rw_cursor {
    char **at; /* in its place */
    char *row; /* the start of the current row */
    int64_t step, row_step;
    char *origin;
    const rw_data_access *access;
} rw_cursor;

typedef struct rw_worker {
    rw_program *program;
    const uintptr_t *bases;
    bool ready; /* for the interpreter, which is what the rest is for */
    char *scratch;
    bool check_each_step; /* the latest batch of tiles raised a watched exception */
    bool patterns_filled; /* the periodic loads are in their buffers */
    bool gathers, scatters, copies;
    int ncursors;
    rw_cursor *cursors;
    rw_place *values; /* of the current tile */
    rw_place *stores; /* a direct store uses its value's place instead */
} rw_worker;

#endif
