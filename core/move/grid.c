#include "core/move/grid.h"

#include <inttypes.h>

#include "core/base/hash.h"
#include "core/base/numbers.h"

static rw_status read_axis(const char *operation, const rw_blockcyclic *layout, int axis,
                           rw_grid *grid) {
    int64_t processes = layout->grid[axis], block = layout->blocks ? layout->blocks[axis] : 0;
    int64_t origin = layout->origin ? layout->origin[axis] : 0, extent = grid->shape[axis];
    if (processes < 1 || block < 0 || origin < 0 || origin >= processes)
        return rw_fail(RW_ERR_VALUE,
                       "%s: axis %d has %" PRId64 " processes, blocks of %" PRId64
                       " and the origin %" PRId64 "; it needs at least one process, no negative "
                       "block size, and an origin among its processes",
                       operation, axis, processes, block, origin);
    if (extent > INT64_MAX / 2 / processes)
        return rw_fail(RW_ERR_VALUE, "%s: axis %d is too long", operation, axis);
    if (!block || processes == 1)
        block = rw_divide_up(extent, processes);
    grid->processes[axis] = processes;
    grid->blocks[axis] = rw_max(1, rw_min(block, extent));
    grid->origin[axis] = origin;
    return RW_OK;
}

rw_status rw_grid_read(const char *operation, const rw_context *ctx, const rw_blockcyclic *layout,
                       int ndim, const int64_t *shape, rw_grid *result) {
    rw_blockcyclic given;
    rw_status status = rw_read_options(operation, layout, &given, sizeof given);
    if (status)
        return status;
    if (!given.grid || !ndim)
        return rw_fail(RW_ERR_VALUE, "%s: a grid is needed, and an array that has axes", operation);
    *result = (rw_grid){ndim, 1, given.column_major_grid, .fortran_order = given.fortran_order};
    for (int axis = 0; axis < ndim; axis++) {
        result->shape[axis] = shape[axis];
        status = read_axis(operation, &given, axis, result);
        if (status)
            return status;
        if (result->ranks * result->processes[axis] > ctx->size)
            return rw_fail(RW_ERR_VALUE, "%s: the grid has more processes than the %d ranks",
                           operation, ctx->size);
        result->ranks *= given.grid[axis];
    }
    return RW_OK;
}

uint64_t rw_grid_fingerprint(const rw_grid *grid) {
    uint64_t hash = rw_hash_values(grid->column_major, grid->ndim, grid->shape);
    hash = rw_hash_values(hash, grid->ndim, grid->processes);
    return rw_hash_values(rw_hash_values(hash, grid->ndim, grid->blocks), grid->ndim, grid->origin);
}

rw_cyclic_range rw_grid_range(const rw_grid *grid, int rank, int axis) {
    int64_t processes = grid->processes[axis], block = grid->blocks[axis];
    int64_t faster = grid->column_major
                         ? rw_product(axis, grid->processes)
                         : rw_product(grid->ndim - axis - 1, grid->processes + axis + 1);
    int64_t coordinate = (rank / faster + processes - grid->origin[axis]) % processes;
    return (rw_cyclic_range){rank < grid->ranks ? coordinate * block : grid->shape[axis], block,
                             processes * block};
}

int64_t rw_cyclic_count_below(rw_cyclic_range range, int64_t end) {
    int64_t past = rw_max(0, end - range.first);
    return past / range.period * range.block + rw_min(past % range.period, range.block);
}

void rw_grid_part(const rw_grid *grid, int rank, int64_t *shape) {
    for (int axis = 0; axis < grid->ndim; axis++)
        shape[axis] = rw_cyclic_count_below(rw_grid_range(grid, rank, axis), grid->shape[axis]);
}
