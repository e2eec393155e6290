/* A *patch* is a pending write to part of a block. Each adds seams, and so regions to plan and run.
 */
#ifndef RW_CORE_GRAPH_PATCH_H
#define RW_CORE_GRAPH_PATCH_H

#include "core/graph/index_map.h"

enum { RW_MOST_COLUMNS = 128, RW_ROWS_PER_COLUMN = 16 };

/*
 * Whether a loop over the *columns* of a block, the slices of its last axis, is to become one pass.
 * Planning that takes time that grows faster than their number, so they must be long.
 */
static inline bool rw_are_few_columns(int64_t columns, int64_t rows) {
    return columns <= RW_MOST_COLUMNS && rows >= RW_ROWS_PER_COLUMN * columns;
}

/* Whether the node is a patch of one slice along the axis, other than a border. */
static inline bool rw_writes_inner_slice(const rw_node *node, int axis) {
    const rw_range *range =
        node->kind == RW_NODE_PIECES && node->written ? &node->ranges[1].along[axis] : NULL;
    return range && range->count == 1 && range->start > 0 &&
           range->start < node->form.shape[axis] - 1;
}

typedef struct rw_patch {
    /* The caller's: */
    rw_buffer *buffer;
    const rw_block_form *part; /* what is written, with its axes in the order of memory */
    rw_edge view;              /* where that lies in the block */
    bool reads_pending;        /* or a column, which is worth deferring as much */
    bool shares_halo;
    /* rw_plan_patch's: */
    rw_block_form form; /* of the whole block */
    rw_index_map map;   /* from the part to that */
    int weight;
} rw_patch;

/* Whether the view is all of the block, so that no patch is needed. */
bool rw_covers_block(const rw_patch *patch);

/* If so, rw_recount_patches must come before the next. That may flush. */
bool rw_has_too_many_patches(const rw_buffer *buffer);
rw_status rw_recount_patches(const rw_buffer *buffer);

/* False if the write is better made now, or cannot be a patch. */
bool rw_plan_patch(rw_patch *patch);

/* Gives the buffer its next version. It takes over the reference of `value`. */
rw_status rw_record_patch(const rw_patch *patch, const rw_edge *value);

#endif
