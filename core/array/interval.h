/*
 * Interval arithmetic on integers, for the calls that indices usually go through.
 *
 * A split array's *shared* bounds follow from the calls that wrote it and from their replicated
 * operands, so all ranks know them alike. A lookup within them needs no agreement. It still checks
 * its indices, since a rank may have written to its block unseen. For that reason, too, only calls
 * that compute indices give bounds, and not those that make an array to be filled.
 */
#ifndef RW_CORE_ARRAY_INTERVAL_H
#define RW_CORE_ARRAY_INTERVAL_H

#include "core/array/array.h"
#include "core/exec/loop.h"

static inline bool rw_lies_within(rw_bounds inner, rw_bounds outer) {
    return inner.low >= outer.low && inner.high <= outer.high;
}

/* All that a cast to int64 can give. */
rw_bounds rw_dtype_bounds(const rw_dtype *dtype);

rw_bounds rw_bounds_of_value(const rw_dtype *dtype, const void *value);

/* Of a loop's first result, once that is cast to `dtype`. */
rw_bounds rw_bounds_of_loop(const rw_loop *loop, const rw_bounds *inputs, const rw_dtype *dtype);

rw_bounds rw_shared_bounds(const rw_array *array);

/* rw_bounds_of_loop, from shared bounds. */
rw_bounds rw_shared_bounds_of_call(const rw_loop *loop, const rw_array *const *inputs,
                                   const rw_dtype *dtype);

/* For a new array, which may be NULL. Every rank must call it. */
void rw_share_bounds(const rw_array *made, rw_bounds bounds);

/* The same after a write. It counts only if that took all of an array that was made with bounds. */
void rw_renew_bounds(const rw_array *written, rw_bounds bounds);

#endif
