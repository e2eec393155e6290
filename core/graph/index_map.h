/* Which element of a node belongs to each point of a box. */
#ifndef RW_CORE_GRAPH_INDEX_MAP_H
#define RW_CORE_GRAPH_INDEX_MAP_H

#include "core/graph/node.h"

/*
 * An index is `(start + step * point[axis]) / divisor`, in lowest terms; with an `axis` of -1 the
 * step is 0. Points for which it is a fraction have no element.
 */
typedef struct rw_index_rule {
    int64_t axis, start, step, divisor;
} rw_index_rule;

/* Has a rule for each of the node's axes, and zeros after them. */
typedef struct rw_index_map {
    rw_index_rule rules[RW_BLOCK_DIMS];
} rw_index_map;

static inline rw_index_rule rw_fixed_index(int64_t index) {
    return (rw_index_rule){-1, index, 0, 1};
}

/* Planning asks this most often, of maps that differ in where a late axis starts. */
static inline bool rw_index_maps_equal(int ndim, const rw_index_map *a, const rw_index_map *b) {
    for (int axis = ndim - 1; axis >= 0; axis--) {
        const rw_index_rule *x = &a->rules[axis], *y = &b->rules[axis];
        if (x->start != y->start || x->axis != y->axis || x->step != y->step ||
            x->divisor != y->divisor)
            return false;
    }
    return true;
}

/*
 * The map from a box of `shape` to the packed block `form` that an edge's view amounts to. There is
 * none for most reshapes, or for another dtype.
 */
bool rw_index_map_of(const rw_edge *edge, int ndim, const int64_t *shape, const rw_block_form *form,
                     rw_index_map *result);

/* `outer`, with `ndim` rules, applied to the indices that `inner` gives. */
void rw_index_map_compose(int ndim, const rw_index_map *outer, const rw_index_map *inner,
                          rw_index_map *result);

/* Counts the indices that `map` gives from the starts of `ranges`, in their steps. */
void rw_index_map_into(int ndim, const rw_ranges *ranges, const rw_index_map *map,
                       rw_index_map *result);

/* The points of one axis whose indices are in a range: within `first:end`, one in `period`. */
typedef struct rw_overlap {
    int64_t first, end, period;
} rw_overlap;

/* Among the points `0:count`; a fixed index has the one point 0. None has `first >= end`. */
rw_overlap rw_overlap_of(const rw_index_rule *rule, int64_t count, const rw_range *range);

/* The box over which a node reads its edge `k`. */
void rw_shape_of_edge(const rw_node *node, int k, int64_t *shape);

/* The newest version that changes what a view reads: `f[1]` is the same after `f[0] = x`. */
rw_node *rw_last_write_to(const rw_edge *view, int ndim, const int64_t *shape);

bool rw_forms_equal(const rw_block_form *a, const rw_block_form *b);

/* Every index of a block. */
rw_ranges rw_whole_ranges(const rw_block_form *form);

/* An edge that reads all of a node. It counts no reference. */
void rw_edge_to_all(rw_node *node, rw_edge *result);

/* The strides of a packed block, in bytes. */
void rw_packed_strides(const rw_block_form *form, int64_t *strides);

#endif
