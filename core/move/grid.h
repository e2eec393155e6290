/* The arithmetic of a block-cyclic layout. All local. */
#ifndef RW_CORE_MOVE_GRID_H
#define RW_CORE_MOVE_GRID_H

#include "core/array/array.h"
#include "rankwise/transfer.h"

/* A caller's rw_blockcyclic, checked and with its defaults filled in. */
typedef struct rw_grid {
    int ndim, ranks;
    bool column_major, fortran_order;
    int64_t shape[RW_MAX_DIMS], processes[RW_MAX_DIMS], blocks[RW_MAX_DIMS], origin[RW_MAX_DIMS];
} rw_grid;

/* The indices of one axis that a rank has: runs of `block`, `period` apart, from `first` on. */
typedef struct rw_cyclic_range {
    int64_t first, block, period;
} rw_cyclic_range;

rw_status rw_grid_read(const char *operation, const rw_context *ctx, const rw_blockcyclic *layout,
                       int ndim, const int64_t *shape, rw_grid *result);

uint64_t rw_grid_fingerprint(const rw_grid *grid);

/* A rank outside the grid has no index of any axis. */
rw_cyclic_range rw_grid_range(const rw_grid *grid, int rank, int axis);

/* How many of a range's indices are below `end`. */
int64_t rw_cyclic_count_below(rw_cyclic_range range, int64_t end);

/* Fills in the shape of a rank's part. */
void rw_grid_part(const rw_grid *grid, int rank, int64_t *shape);

#endif
