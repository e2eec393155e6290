/* The shape of an elementwise result, and how it lies over the ranks and in memory. */
#ifndef RW_CORE_BROADCAST_H
#define RW_CORE_BROADCAST_H

#include "core/array/array.h"

/*
 * Broadcasts the arrays' shapes, skipping NULLs, into the `ctx`, `ndim` and `shape` of
 * `result_layout`, which has no split axis. Fails if they do not fit, or belong to different
 * contexts.
 */
rw_status rw_broadcast_shapes(const char *operation, int count, const rw_array *const *arrays,
                              rw_array *result_layout);

/*
 * The largest split array, or else the largest. A tie goes to the first, except that a column goes
 * before a row. NULLs are skipped.
 */
const rw_array *rw_leading_array(int count, const rw_array *const *arrays);

/*
 * Splits the result as `leader`, one of its operands, is split. The caller drops
 * `result_layout->layout`.
 */
rw_status rw_follow_layout(const rw_array *leader, rw_array *result_layout);

/*
 * The order in memory, for an rw_array_spec, that NumPy's iterator gives the result of these
 * operands, which broadcast to `result_layout`. NULLs are skipped.
 */
void rw_result_order(int count, const rw_array *const *arrays, const rw_array *result_layout,
                     int *order);

/* The order that `numpy.concatenate` gives these parts. */
void rw_joined_order(int count, const rw_array *const *arrays, int *order);

/* The axes by falling size of stride: the order of a copy in NumPy's order "K". */
void rw_order_by_stride(int ndim, const int64_t *strides, int *order);

#endif
