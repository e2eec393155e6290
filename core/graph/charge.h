/* For a profile by account: whose work a flush does. Only for a context that has a profile. */
#ifndef RW_CORE_GRAPH_CHARGE_H
#define RW_CORE_GRAPH_CHARGE_H

#include "core/graph/select.h"

/* The time from here to rw_charge_end goes to the accounts of the selection's nodes. */
void rw_charge_begin(rw_context *ctx, const rw_selection *selection);

/* A reader's pass is still to run, so its time ends with the call. */
void rw_charge_end(rw_context *ctx, const rw_selection *selection);

#endif
