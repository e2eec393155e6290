/*
 * Sums whose terms are split over the ranks. Each rank has the totals of the largest nodes of the
 * tree that lie within its terms. Neighbours join theirs in pairs, pairs of pairs and so on.
 */
#ifndef RW_UFUNC_PARTIAL_H
#define RW_UFUNC_PARTIAL_H

#include "ufunc/gufunc/dot.h"

typedef struct rw_partial_sums {
    const rw_dot *dot;
    const rw_layout *terms;
    int64_t length, sums; /* the terms on all ranks together, and the sums made side by side */
    int64_t node_bytes;
    rw_memory nodes; /* `sums` totals of the working dtype for each node, in order */
} rw_partial_sums;

/* Where the largest node that starts at `first` and does not pass `end` ends. */
int64_t rw_node_end(int64_t first, int64_t end, int64_t length);

/* Sets `node_bytes` and takes memory for all the nodes that this rank will hold. Local. */
rw_status rw_partial_sums_allocate(rw_context *ctx, rw_partial_sums *partial);

/* Leaves the totals in the first node on every rank. Collective, after an agreement. */
rw_status rw_partial_sums_combine(rw_context *ctx, const rw_partial_sums *partial);

#endif
