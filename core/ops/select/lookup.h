/*
 * Indexing a small replicated table with split indices is elementwise, and so can be left pending.
 * The indices are checked at the call, which is the only agreement.
 */
#ifndef RW_CORE_OPS_SELECT_LOOKUP_H
#define RW_CORE_OPS_SELECT_LOOKUP_H

#include "core/ops/select/selection.h"

/* After rw_selection_read. The ranks agree on this, and it fills in the grid and result's layout.
 */
bool rw_is_lookup(rw_selection *selection);

/* Collective. `order` is the result's, as in an rw_array_spec. */
rw_status rw_look_up(const rw_selection *selection, const int *order, rw_array **result);

#endif
