/*
 * Bringing data in from one rank or from a block-cyclic layout, and sending rows to chosen ranks.
 * The caller owns every result.
 */
#ifndef RANKWISE_TRANSFER_H
#define RANKWISE_TRANSFER_H

#include "rankwise/base.h"

/**
 * Copies an array that only `root` has to every rank, in C order and without a split axis.
 *
 * Collective. On the root `array` has no split axis; elsewhere it is ignored, and may be NULL.
 */
RW_API rw_status rw_bcast(rw_context *ctx, const rw_array *array, int root, rw_array **result);

/**
 * Splits an array that only `root` has.
 *
 * Collective. `array` is as for rw_bcast, and `split` and `counts` are as for rw_redistribute.
 */
RW_API rw_status rw_scatter(rw_context *ctx, const rw_array *array, int root, int split,
                            const int64_t *counts, rw_array **result);

/**
 * Sends row `i` of the split axis to rank `destinations[i]`. Each rank's rows keep their order.
 *
 * Collective. `destinations` is a vector of integers, split in any way or replicated. The result is
 * split on the same axis, which is its slowest in memory.
 */
RW_API rw_status rw_route(const rw_array *array, const rw_array *destinations, rw_array **result);

/**
 * A block-cyclic layout. Each pointer has one entry for each axis of the array.
 *
 * Along an axis, blocks of `blocks[axis]` indices are dealt in turn to `grid[axis]` processes. The
 * grid takes the first ranks of the context, and any others hold nothing.
 */
typedef struct rw_blockcyclic {
    size_t size;
    const int *grid; /**< 1 leaves an axis undistributed */
    /** 1 is cyclic, and 0 is one block for each process, of `ceil(extent / grid)`. NULL: all 0. */
    const int64_t *blocks;
    const int *origin;      /**< who has the first block: ScaLAPACK's RSRC and CSRC. NULL: all 0. */
    bool column_major_grid; /**< ranks run along the grid's first axis, not its last */
    bool fortran_order;     /**< of the part that rw_to_blockcyclic gives */
} rw_blockcyclic;

/**
 * This rank's part of an array in a block-cyclic layout: a packed copy without a split axis.
 *
 * Collective. `array` is split.
 */
RW_API rw_status rw_to_blockcyclic(const rw_array *array, const rw_blockcyclic *layout,
                                   rw_array **result);

/**
 * Joins the ranks' parts of a block-cyclic array of `shape` into one that is split on `split`.
 *
 * Collective. `part` has no split axis (it usually comes from rw_wrap) and any strides.
 */
RW_API rw_status rw_from_blockcyclic(const rw_array *part, const int64_t *shape,
                                     const rw_blockcyclic *layout, int split, rw_array **result);

#endif
