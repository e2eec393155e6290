/* Storing a kernel's outputs in the memory of *donors*: nodes that nothing needs after it. */
#ifndef RW_CORE_GRAPH_DONORS_H
#define RW_CORE_GRAPH_DONORS_H

#include "core/graph/draft.h"

typedef struct rw_output {
    int node, donor; /* by number; -1 for new memory */
} rw_output;

/* A kernel's outputs, and the nodes that could be their donors and are not yet. */
typedef struct rw_donation {
    int noutputs, ncandidates;
    rw_output *outputs;
    int *candidates;
} rw_donation;

/*
 * Gives outputs donors where no store could change what is yet to be loaded. It redirects the
 * drafts' stores, and drops those that would change nothing.
 */
void rw_choose_donors(const rw_selection *selection, int ndim, rw_draft *drafts,
                      rw_donation *donation);

/* Whether the store would change nothing, if it went to the memory at `base`. */
bool rw_stores_what_is_there(const rw_draft *draft, const rw_draft_store *store, int base);

/* A loop that fails would leave the donor half overwritten. */
bool rw_has_users_loop(const rw_draft *draft);

#endif
