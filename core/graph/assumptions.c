#include "core/graph/assumptions.h"

#include <string.h>

bool rw_constants_equal(const rw_selection *selection, rw_constant_edge a, rw_constant_edge b) {
    const rw_edge *x = &selection->nodes[a.node]->edges[a.edge];
    const rw_edge *y = &selection->nodes[b.node]->edges[b.edge];
    return x->dtype == y->dtype && !memcmp(x->constant, y->constant, (size_t)x->dtype->itemsize);
}

void rw_assume_equal(rw_assumptions *assumptions, rw_constant_edge a, rw_constant_edge b) {
    rw_assumption *fresh = rw_arena_take(assumptions->arena, 1, sizeof *fresh);
    if (!fresh)
        return;
    *fresh = (rw_assumption){assumptions->first, a, b};
    assumptions->first = fresh;
}

bool rw_assumptions_hold(const rw_assumption *first, const rw_selection *selection) {
    while (first && rw_constants_equal(selection, first->a, first->b))
        first = first->next;
    return !first;
}
