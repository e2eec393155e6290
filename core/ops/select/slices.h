/*
 * A few replicated picks on the split axis, as in `u[[0, -1]] = u[[-2, 1]]`, are so many slices. So
 * are a few runs of them, as in `u[(arange(n) + 1) % n]`. Each is assigned by itself, and so is a
 * halo unless its rows go far.
 */
#ifndef RW_CORE_OPS_SELECT_SLICES_H
#define RW_CORE_OPS_SELECT_SLICES_H

#include "core/ops/select/selection.h"

/* For replicated integers that broadcast to `grid`. */
bool rw_makes_few_slices(const rw_selection *selection, const rw_array *grid);

/*
 * Fills `series`, which has the selection's `result_layout` and memory of its own; or if the
 * selection has a value, assigns `series` to the picks. Collective as rw_map is.
 */
rw_status rw_move_slices(const rw_selection *selection, const rw_array *series);

#endif
