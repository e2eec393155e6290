/* Ufunc methods that are steered by arrays of indices, and counting into bins. */
#ifndef RANKWISE_INDEXED_H
#define RANKWISE_INDEXED_H

#include "rankwise/base.h"

/**
 * Updates `target[indices]` in place, once for each occurrence, like `numpy.ufunc.at`.
 *
 * `indices` has an integer array for each of the first `count` axes, or NULL to take an axis
 * whole; for other slices, pass a view as the target. `values` broadcasts to the shape that NumPy
 * gives `target[indices]`, and is NULL for a unary ufunc. Results are cast to the target's dtype,
 * whatever it is. The operands may overlap the target.
 *
 * Collective; local if no array is split. Fails with RW_ERR_INDEX if an index is out of bounds.
 * After that, or the failure of a loop, the target is unchanged.
 */
RW_API rw_status rw_at(const rw_ufunc *ufunc, rw_array *target, int count,
                       const rw_array *const *indices, const rw_array *values);

typedef struct rw_reduceat_options {
    size_t size;
    int axis;
    const rw_dtype *dtype;
    rw_array *out;
} rw_reduceat_options;

/**
 * Reduces the slices `indices[i]:indices[i + 1]` of an axis, like `numpy.ufunc.reduceat`. Where the
 * next index is not greater, the slice is one element; the last slice runs to the end.
 *
 * Collective; local if no array is split. The result has the split axis of `array`, or is split on
 * the reduced axis if only `indices` is split. On success the caller owns `*result`; `result` may
 * be NULL with `out`, and `options` may be NULL. Fails with RW_ERR_INDEX if an index is negative or
 * out of bounds.
 */
RW_API rw_status rw_reduceat(const rw_ufunc *ufunc, const rw_array *array, const rw_array *indices,
                             const rw_reduceat_options *options, rw_array **result);

/**
 * Counts each value in a vector of integers from 0, like `numpy.bincount`.
 *
 * Collective; local if no array is split. The caller owns the result: int64 counts or, unless
 * `weights` is NULL, float64 sums of them. It is split if an operand is and it has more than 2^18
 * bins, and otherwise replicated.
 */
RW_API rw_status rw_bincount(const rw_array *values, const rw_array *weights, int64_t minlength,
                             rw_array **result);

/**
 * A histogram with `count` axes, like `numpy.histogramdd` with given edges.
 *
 * `samples[k]` has the real coordinates along axis `k`, and all have the shape of `weights`, which
 * may be NULL. `edges[k]` is a replicated vector that never falls. A bin includes its lower edge,
 * and the last bin its upper edge too. Samples outside the edges, and NaNs, are not counted.
 *
 * Collective; local if no array is split. The caller owns the result, which is replicated: int64
 * counts, or sums of the weights in float64, complex128 or their own integer dtype.
 */
RW_API rw_status rw_histogram(int count, const rw_array *const *samples,
                              const rw_array *const *edges, const rw_array *weights,
                              rw_array **result);

#endif
