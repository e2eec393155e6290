/*
 * A replicated key on the split axis whose picks come rank by rank: a mask, or sorted indices.
 * Every rank can count the picks of all the others, so the call is local (core/comm/local.h). A
 * rank picks from its own block, and values that lie otherwise are fetched as for an assignment.
 */
#ifndef RW_CORE_OPS_SELECT_OWNERS_H
#define RW_CORE_OPS_SELECT_OWNERS_H

#include "core/ops/select/selection.h"

/* For a lone mask that fits the axes it indexes. */
bool rw_can_count_mask(const rw_selection *selection);

/* For replicated integers that broadcast to `grid`. */
bool rw_can_count_indices(const rw_selection *selection, const rw_array *grid);

/* Gives how many picks each rank has. Of a list of positions, it keeps those of this rank. */
rw_status rw_count_by_owner(rw_selection *selection, rw_layout **result);

#endif
