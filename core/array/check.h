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

/*
 * Ends the making of a split array from `spec`: gives it its tag, or frees it after a failure.
 * `arguments` is a hash of what the array does not show. The call is only numbered, and a failure
 * deferred, unless the blocks are so large that memory may well be lacking. Then the ranks agree.
 */
rw_status rw_finish_new_array(rw_context *ctx, rw_status status, const char *operation,
                              const rw_array_spec *spec, uint64_t arguments, rw_array **array);

#endif
