/*
 * The updates of a call, rearranged to one standard order of axes.
 *
 * The target's indexed axes come first, and a choice of one index on each is a *cell*. The other
 * axes make up the cell's `width` elements. The updates have the broadcast shape of the index
 * arrays, followed by the shape of a cell.
 *
 * The arrays in a plan are borrowed views: they hold no reference, and are not freed.
 */
#ifndef RW_CORE_OPS_SCATTER_PLAN_H
#define RW_CORE_OPS_SCATTER_PLAN_H

#include "core/ops/scatter/call.h"

typedef struct rw_scatter_plan {
    const rw_scatter_call *call;
    rw_context *ctx;
    uint64_t fingerprint;
    bool collective;
    bool local; /* in its place: every rank has all the updates, and applies those for its block */
    int naxes;  /* the indexed ones; a split one is the first */
    int axes[RW_MAX_DIMS]; /* the caller's number for each axis of `target` */
    int index_ndim;        /* at least 1 */
    int64_t cells, width;  /* the number of cells that the indices name, and the size of each */
    rw_array target;
    rw_array domain; /* the shape of the updates, and which of them each rank works on */
    rw_array operands[RW_MAX_DIMS + 1]; /* the index arrays, then any values */
    rw_array *fetched[RW_MAX_DIMS + 1]; /* the copies that some of them describe */
} rw_scatter_plan;

/* Checks the shapes and fills in a plan whose domain is not split. Local. */
rw_status rw_scatter_arrange(const rw_scatter_call *call, rw_scatter_plan *plan);

/* The largest split operand, or NULL. */
const rw_array *rw_scatter_largest_operand(const rw_scatter_plan *plan);

/*
 * Splits the domain on `axis`, unless that is RW_REPLICATED, and gives each rank its part of the
 * operands. With a NULL `layout` it follows the largest split operand where it can. Collective if
 * the plan is. It needs no agreement of its own if the caller's next step starts with one.
 */
rw_status rw_scatter_distribute(rw_scatter_plan *plan, int axis, rw_layout *layout,
                                bool agrees_next);

void rw_scatter_plan_free(rw_scatter_plan *plan);

#endif
