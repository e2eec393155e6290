/*
 * A plan serves any constants. But to compute `2 * x` once where two calls have asked for it, it
 * must *assume* that their constants are equal, which is checked before each use.
 */
#ifndef RW_CORE_GRAPH_ASSUMPTIONS_H
#define RW_CORE_GRAPH_ASSUMPTIONS_H

#include "core/base/arena.h"
#include "core/graph/select.h"

/* An edge of a selection that holds a constant: the node's number, and the edge's within it. */
typedef struct rw_constant_edge {
    int node, edge;
} rw_constant_edge;

typedef struct rw_assumption {
    const struct rw_assumption *next;
    rw_constant_edge a, b;
} rw_assumption;

typedef struct rw_assumptions {
    rw_arena *arena; /* for the list, or NULL if nothing may be assumed */
    const rw_assumption *first;
} rw_assumptions;

/* Whether they have the same dtype and bits. */
bool rw_constants_equal(const rw_selection *selection, rw_constant_edge a, rw_constant_edge b);

/* A lack of memory shows in the arena. */
void rw_assume_equal(rw_assumptions *assumptions, rw_constant_edge a, rw_constant_edge b);

bool rw_assumptions_hold(const rw_assumption *first, const rw_selection *selection);

#endif
