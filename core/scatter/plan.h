/*
 * The updates of a call, in one arrangement.
 *
 * The target's indexed axes come first, and a choice of one index on each is a *cell*. The other
 * axes make up the cell's `width` elements. The updates have the broadcast shape of the index
 * arrays, followed by the shape of a cell.
 *
 * The arrays in a plan are descriptions: they hold no reference, and are not freed.
 */
#ifndef RW_CORE_SCATTER_PLAN_H
#define RW_CORE_SCATTER_PLAN_H

#include "core/scatter/scatter.h"

typedef struct rw_scatter_plan {
    const rw_scatter_call *call;
    rw_context *ctx;
    uint64_t fingerprint;
    bool collective;
    int naxes;             /* the indexed ones; a split one is the first */
    int axes[RW_MAX_DIMS]; /* the caller's number for each axis of `target` */
    int index_ndim;        /* at least 1 */
    int64_t cells, width;  /* the number of cells that the indices name, and the size of each */
    rw_array target;
    rw_array outline; /* the shape of the updates, and which of them each rank works on */
    rw_array operands[RW_MAX_DIMS + 1]; /* the index arrays, then any values */
    rw_array *fetched[RW_MAX_DIMS + 1]; /* the copies that some of them describe */
} rw_scatter_plan;

/* Checks the shapes and fills in a plan whose outline is not split. Local. */
rw_status rw_scatter_arrange(const rw_scatter_call *call, rw_scatter_plan *plan);

/* The largest split operand, or NULL. */
const rw_array *rw_scatter_leader(const rw_scatter_plan *plan);

/*
 * Splits the outline on `axis`, unless that is RW_REPLICATED, and gives each rank its part of the
 * operands. With a NULL `layout` it follows the leader where it can. Collective if the plan is.
 */
rw_status rw_scatter_share_out(rw_scatter_plan *plan, int axis, rw_layout *layout);

void rw_scatter_plan_free(rw_scatter_plan *plan);

/* The two ways to carry out a plan that has been shared out. Collective if the plan is. */

/* The number of updates in a chunk, for a table of `bins` elements. */
int64_t rw_table_chunk(int64_t bins);

/*
 * The outline is split on an index axis, which then counts as the slowest, or not at all. After a
 * `retry_on` exception on any rank, sets `*gave_up` and leaves the target as it is.
 */
rw_status rw_scatter_by_tables(const rw_scatter_plan *plan, bool *gave_up);

/* The outline and the target are both split on index axes, or alike, or not at all. */
rw_status rw_scatter_in_order(const rw_scatter_plan *plan);

#endif
