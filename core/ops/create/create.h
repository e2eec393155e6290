/* Creating arrays that have no input array. */
#ifndef RW_CORE_OPS_CREATE_CREATE_H
#define RW_CORE_OPS_CREATE_CREATE_H

#include "core/array/array.h"

/*
 * An int64 array with the shape and blocks of `model`, whose elements are
 * `origin + sum(weights[axis] * global index)`. A large one takes no memory while it is only read
 * elementwise. Local.
 */
rw_status rw_array_of_indices(const rw_array *model, int64_t origin, const int64_t *weights,
                              rw_array **result);

#endif
