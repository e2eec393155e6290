/* Loops that write the slices of a block one by one. */
#ifndef RW_CORE_GRAPH_SLICES_H
#define RW_CORE_GRAPH_SLICES_H

#include "core/graph/node.h"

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

#endif
