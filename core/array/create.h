/* What the calls that make arrays share. */
#ifndef RW_CORE_CREATE_H
#define RW_CORE_CREATE_H

#include "core/array/array.h"

/* Fails if a handle or the result pointer is NULL, and otherwise sets `*result` to NULL. */
rw_status rw_check_handles(const char *operation, const void *handle, rw_array **result);

/* Turns a caller's split axis into one from 0, or RW_REPLICATED. */
rw_status rw_check_split(const char *operation, int split, int ndim, int *result);

/* A tag for the array that the next agreement makes. */
uint64_t rw_new_tag(const rw_context *ctx);

/*
 * An int64 array with the shape and blocks of `model`, whose elements are
 * `origin + sum(weights[axis] * global index)`. A large one takes no memory while it is only read
 * elementwise. Local.
 */
rw_status rw_array_of_indices(const rw_array *model, int64_t origin, const int64_t *weights,
                              rw_array **result);

#endif
