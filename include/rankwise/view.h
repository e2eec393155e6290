/* Views: other arrays over the same data. Writes go through. */
#ifndef RANKWISE_VIEW_H
#define RANKWISE_VIEW_H

#include "rankwise/base.h"

typedef enum rw_index_kind {
    RW_INDEX_SLICE,    /**< `start:stop:step` */
    RW_INDEX_INTEGER,  /**< `start` alone, which drops the axis */
    RW_INDEX_NEW_AXIS, /**< `None` */
    RW_INDEX_ELLIPSIS  /**< `...` */
} rw_index_kind;

/** A `start` or `stop` that is left out. */
#define RW_OPEN INT64_MIN

/** One entry of a basic index. Negative values count from the end, and slices are clipped. */
typedef struct rw_index {
    rw_index_kind kind;
    int64_t start, stop, step;
} rw_index;

/**
 * NumPy's basic indexing.
 *
 * Local, and a view. An integer on the split axis leaves an array that lies on one rank and is
 * split on its first axis. The exception is a 0-d result from a split array: that call is
 * collective, and gives a read-only replicated copy.
 */
RW_API rw_status rw_slice(const rw_array *array, int count, const rw_index *indices,
                          rw_array **result);

/** Like `numpy.transpose`. NULL `axes` reverses them. The split axis moves along. Local. */
RW_API rw_status rw_transpose(const rw_array *array, const int *axes, rw_array **result);

/** Like `numpy.broadcast_to`: a read-only view. Local. */
RW_API rw_status rw_broadcast_to(const rw_array *array, int ndim, const int64_t *shape,
                                 rw_array **result);

/**
 * Reads the bytes at `offset` within each element as `dtype`, like `ndarray.getfield`: the real
 * or imaginary part, a field of a record, or another dtype of the same size. Local.
 */
RW_API rw_status rw_field(const rw_array *array, const rw_dtype *dtype, int64_t offset,
                          rw_array **result);

#endif
