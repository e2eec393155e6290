/* Leaving a reduction along axes that are not split on the tape, as a node of its own. Local. */
#ifndef RW_CORE_OPS_FOLD_ROWS_H
#define RW_CORE_OPS_FOLD_ROWS_H

#include "core/ops/fold/spec.h"

/*
 * `loop` is that of an rw_reduction, with the dtypes of the values, of any start, and of the
 * totals. The split axis is not folded. The result keeps the reduced axes, with an extent of 1. It
 * is NULL, and no failure, if the reduction is better run now.
 */
rw_status rw_record_row_fold(const rw_fold *fold, const rw_loop *loop, const rw_array *array,
                             rw_array **result);

/*
 * The same for sums of products along the last axis, with a loop that takes the factors. These have
 * the same number of axes, and the other broadcasts to number `model`. The axes of `result`, which
 * has no memory yet, begin with all but the last of theirs.
 */
rw_status rw_record_row_dot(const rw_loop *loop, const rw_array factors[2], int model,
                            const rw_array *result, bool *recorded);

#endif
