/* Storing a kernel's outputs in the memory of *donors*: nodes that nothing needs after it. */
#ifndef RW_CORE_GRAPH_DONORS_H
#define RW_CORE_GRAPH_DONORS_H

#include "core/graph/draft.h"

typedef struct rw_output {
    int node, donor; /* by number; -1 for new memory */
} rw_output;

/*
 * Gives outputs donors from among `count` nodes, where no store could change what is yet to be
 * loaded. It redirects the drafts' stores, and drops those that would change nothing.
 */
void rw_choose_donors(const rw_selection *selection, int ndim, rw_draft *drafts, int count,
                      int *candidates, int noutputs, rw_output *outputs);

/* A loop that fails would leave the donor half overwritten. */
bool rw_has_users_loop(const rw_draft *draft);

#endif
