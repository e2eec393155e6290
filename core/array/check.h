/* The first steps of any call that makes an array. */
#ifndef RW_CORE_ARRAY_CHECK_H
#define RW_CORE_ARRAY_CHECK_H

#include "core/array/array.h"

/* Fails if a handle or the result pointer is NULL, and otherwise sets `*result` to NULL. */
rw_status rw_check_handles(const char *operation, const void *handle, rw_array **result);

/* Turns a caller's split axis into one from 0, or RW_REPLICATED. */
rw_status rw_check_split(const char *operation, int split, int ndim, int *result);

/* A tag for the array that the next agreement makes. */
uint64_t rw_new_tag(const rw_context *ctx);

#endif
