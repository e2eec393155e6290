/* Running a program's steps and stores tile by tile, once the worker has located every value. */
#ifndef RW_CORE_EXEC_TILES_H
#define RW_CORE_EXEC_TILES_H

#include "core/exec/worker_state.h"

void rw_run_tiles(rw_worker *worker, int64_t count);

/* At most one tile. Only the picked elements are computed, so the others cannot warn or fail. */
void rw_run_masked_tile(rw_worker *worker, int64_t count);

#endif
