/*
 * The usual elementwise call, at a fraction of the cost of planning one: scalars, and split inputs
 * whose rows lie alike, and as those of `out`, or else of an input with the result's shape. It
 * gives the node, the tag and the history that rw_map gives, so each rank may take either way.
 */
#ifndef RW_CORE_OPS_MAP_ALIGNED_H
#define RW_CORE_OPS_MAP_ALIGNED_H

#include "core/ops/map/call.h"

/*
 * rw_map, but with no result for a call that has `out`. It sets `*done` to false and changes
 * nothing if the call is of another kind, or would have to flush, use threads or communicate.
 */
rw_status rw_map_aligned(const rw_map_call *call, rw_array **result, bool *done);

/* Whether a new block is short, and its inputs are such that one call of the loop fills it. */
bool rw_is_one_call(const rw_loop *loop, const rw_array *const *inputs, const rw_array *made);
rw_status rw_run_one_call(const rw_loop *loop, const rw_array *const *inputs, const rw_array *made);

#endif
