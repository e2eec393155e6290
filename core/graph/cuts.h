/*
 * Where to cut the tape. The end of a time step is where the values that are still needed take the
 * fewest bytes. Cuts there give the same plan again and again.
 */
#ifndef RW_CORE_GRAPH_CUTS_H
#define RW_CORE_GRAPH_CUTS_H

#include "core/graph/node.h"

/* A node, by its place on the tape. Stored ones come after the tape's. */
typedef struct rw_place_on_tape {
    rw_node *node;
    int last_reader; /* the tape's length if the node is live */
    bool cut;        /* after it */
    /* For cuts.c: */
    bool may_cut;
    int first_stencil; /* the earliest that it depends on since the latest cut, or -1 */
    int64_t freed, bytes;
    const rw_edge *view; /* the latest that reads much of it */
} rw_place_on_tape;

/*
 * Cuts between time steps whose stencils read each other's results. Fusing those computes values
 * several times, and multiplies the regions. With `window`, the last cut is one in the newer half
 * of the tape, whatever its steps do. The caller frees `*places`.
 */
rw_status rw_find_cuts(rw_context *ctx, bool window, rw_place_on_tape **places);

#endif
