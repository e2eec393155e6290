/* Reducing the stretches of an axis that an array of indices marks out, as `reduceat` does. */
#ifndef RW_CORE_OPS_SEGMENTS_SEGMENTS_H
#define RW_CORE_OPS_SEGMENTS_SEGMENTS_H

#include "core/ops/fold/fold.h"

/*
 * `fold` has one axis, no start and a loop with one dtype three times. `indices` is a vector of
 * integers. The result is split on the array's split axis, or on the folded one if only the
 * indices are split. Collective if either is split.
 */
rw_status rw_fold_segments(const rw_fold *fold, const rw_array *array, const rw_array *indices,
                           rw_array **result);

#endif
