/*
 * Sorting and searching, in NumPy's order: NaN and NaT come last, the two zeros are equal, and
 * complex numbers go by their real part first. Beside the numeric dtypes they take the opaque
 * ones that have NumPy's names for times and strings: "<M8[s]", "<m8[s]", "|S5", "<U5" and so on.
 * Other opaque dtypes fail with RW_ERR_TYPE.
 *
 * All are collective; local if no array is split. On success the caller owns the results.
 */
#ifndef RANKWISE_SORT_H
#define RANKWISE_SORT_H

#include "rankwise/base.h"

/**
 * A stable sort along an axis. `values` is like `numpy.sort`, and `indices`, of int64, like
 * `numpy.argsort`. Either may be NULL.
 *
 * Along the split axis the results have balanced blocks. Along another they have the array's own.
 */
RW_API rw_status rw_sort(const rw_array *array, int axis, rw_array **values, rw_array **indices);

/** Whether a key goes before or after the elements that equal it. */
typedef enum rw_side { RW_SIDE_LEFT, RW_SIDE_RIGHT } rw_side;

/**
 * Where each key belongs in the sorted vector `table`, like `numpy.searchsorted`.
 *
 * The result, of int64, has the shape and blocks of `keys`. Either array may be replicated. Keys
 * travel to a split table, unless the table is no longer than one rank's share of them.
 */
RW_API rw_status rw_searchsorted(const rw_array *table, const rw_array *keys, rw_side side,
                                 rw_array **result);

typedef struct rw_interp_options {
    size_t size;
    /** 0-d values for points below and above the samples. NULL: the first and last of `fp`. */
    const rw_array *left, *right;
} rw_interp_options;

/**
 * Linear interpolation at `x` between samples `fp` at the rising places `xp`, like `numpy.interp`.
 *
 * The result, of float64 or complex128, has the shape and blocks of `x`. `options` may be NULL.
 */
RW_API rw_status rw_interp(const rw_array *x, const rw_array *xp, const rw_array *fp,
                           const rw_interp_options *options, rw_array **result);

#endif
