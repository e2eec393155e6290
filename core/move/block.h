/* A rank's part of an array as packed memory, for work that is not elementwise. */
#ifndef RW_CORE_MOVE_BLOCK_H
#define RW_CORE_MOVE_BLOCK_H

#include "core/array/array.h"

/*
 * Writes `array`, broadcast and cast, to `target`, whose memory is new. Collective if
 * rw_must_fetch, and then it brings the caller's `status` to an agreement; otherwise local. The
 * cast must be one that rw_cast_loop accepts.
 */
rw_status rw_block_fill(rw_status status, const char *operation, const rw_array *array,
                        const rw_array *target);

/* The same into a new array of `dtype`, in C order, with the shape and layout of `model`. */
rw_status rw_block_copy(rw_status status, const char *operation, const rw_array *array,
                        const rw_array *model, const rw_dtype *dtype, rw_array **result);

/* As rw_block_copy, but shares the memory of `array` if no copy is needed. */
rw_status rw_block_of(rw_status status, const char *operation, const rw_array *array,
                      const rw_array *model, const rw_dtype *dtype, rw_array **result);

/* rw_block_of with the array's own shape and layout. Local. */
static inline rw_status rw_block_as(const rw_array *array, const rw_dtype *dtype,
                                    rw_array **result) {
    return rw_block_of(RW_OK, "cast", array, array, dtype, result);
}

/*
 * This rank's block packed in `order`: a view if it is packed already, and otherwise a copy. Local.
 */
rw_status rw_pack_block(const rw_array *array, const int *order, rw_array **result,
                        const char **data);

/* An order for an rw_array_spec: `axis` is the slowest, and the others follow in C order. */
void rw_order_from(int axis, int ndim, int *order);

/* Copies this rank's block, with any cast, to an array whose block has that shape. Local. */
rw_status rw_copy_block(const rw_array *from, const rw_array *to);

/* Whether this rank's elements are aligned. Only a field of a packed record is not. */
bool rw_is_aligned(const rw_array *array);

/* This rank's first element of an array that is not pending. */
static inline char *rw_block_data(const rw_array *array) {
    return array->buffer->data + array->offset;
}

/* Replaces `*array` by a copy with its axes in `order`, or on failure by NULL. Sends nothing. */
rw_status rw_repack(const int *order, rw_array **array);

#endif
