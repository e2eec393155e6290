/* Reductions and scans of an array with a loop. */
#ifndef RW_CORE_OPS_FOLD_FOLD_H
#define RW_CORE_OPS_FOLD_FOLD_H

#include "core/ops/fold/spec.h"

/*
 * Both are collective, and bring the caller's `status` to their agreement. They communicate only
 * along the split axis, if the loop can fail, or if floating-point exceptions are shared.
 */

/* Keeps the reduced axes, with an extent of 1. Without a start, none of them may be empty. */
rw_status rw_fold_reduce(rw_status status, const rw_fold *fold, const rw_array *array,
                         rw_array **result);

/* Along one axis. The result has the array's blocks. */
rw_status rw_fold_scan(rw_status status, const rw_fold *fold, const rw_array *array,
                       rw_array **result);

#endif
