/*
 * Views, through which writes go to the same data, and copies in other shapes. The caller owns
 * every result, and a view keeps its data alive.
 */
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
 *
 * In a packed record the elements may be unaligned, and so is what rw_array_acquire gives.
 */
RW_API rw_status rw_field(const rw_array *array, const rw_dtype *dtype, int64_t offset,
                          rw_array **result);

/**
 * Reads the bytes along the last axis as elements of `dtype`, like `ndarray.view`. That axis must
 * be contiguous and not split, and hold a whole number of the new elements. Local.
 */
RW_API rw_status rw_reinterpret(const rw_array *array, const rw_dtype *dtype, rw_array **result);

/** Like `numpy.diagonal`: a read-only view, with the diagonal as its last axis. Local. */
RW_API rw_status rw_diagonal(const rw_array *array, int64_t offset, int axis1, int axis2,
                             rw_array **result);

typedef enum rw_copying {
    RW_COPY_IF_NEEDED,
    RW_COPY_ALWAYS,
    RW_COPY_NEVER /**< fail with RW_ERR_VALUE instead */
} rw_copying;

/**
 * Like `numpy.reshape`, in C order. One extent may be -1.
 *
 * Collective, but sends nothing if each row of the split axis becomes whole rows of one new axis,
 * as in flattening an array that is split on its first axis. The result is then split on that axis,
 * and is a view wherever NumPy's is. Otherwise it is a copy in balanced blocks.
 *
 * Where NumPy has a view, that result is a view too if each rank has its block already, and else a
 * mirror (see rw_mirror). RW_COPY_NEVER refuses both, and so acts alike at any rank count.
 */
RW_API rw_status rw_reshape(const rw_array *array, int ndim, const int64_t *shape,
                            rw_copying copying, rw_array **result);

/**
 * Makes a new array, which has the dtype of `source` and its elements in C order, a mirror of it.
 * Both must be split. Collective.
 *
 * A mirror acts as a view. While both are held, each call that writes to either, or to a view of
 * either, is collective and ends by passing on what it wrote; and rw_array_acquire refuses
 * RW_WRITE. After a write through an older pointer, using the mirror fails on the ranks whose
 * blocks changed, until a call writes to the source. Wrapped memory must outlive its array's
 * mirrors.
 */
RW_API rw_status rw_mirror(rw_array *copy, const rw_array *source);

/**
 * The view of `shape` whose element (i, j, ...) is that of `array` at `start + i * steps[0] +
 * j * steps[1] + ...`. `start` has an entry for each axis of `array`, and `steps` has such a row
 * for each new axis. So `{1}, {1}` gives the sliding windows of a vector. It must stay within
 * `array`, and is split on the axis `split` if `array` is split.
 *
 * Collective. If another axis than `split` moves along the split axis of `array`, then on several
 * ranks the view lies on a mirror (see rw_mirror), which has each rank's rows and a halo.
 * Otherwise it sends nothing. A call may write to any part of a `writable` view whose elements do
 * not overlap.
 */
RW_API rw_status rw_affine_view(const rw_array *array, int ndim, const int64_t *shape, int split,
                                const int64_t *start, const int64_t *steps, bool writable,
                                rw_array **result);

/**
 * Gives each rank r a copy of the `counts[r]` rows from `starts[r]` on of the split axis, such as
 * its own with a halo. The ranges may overlap. The result is not split, and is in C order.
 * Collective.
 */
RW_API rw_status rw_fetch_rows(const rw_array *array, const int64_t *starts, const int64_t *counts,
                               rw_array **result);

typedef struct rw_watch rw_watch;

/**
 * For a caller that keeps a copy of one element on every rank, or with a NULL `index` of the whole
 * array, and fetches it again after each call that writes. Local, but every rank must call it.
 *
 * If a rank changes it through rw_array_acquire or in wrapped memory, the next global call fails on
 * every rank with RW_ERR_VALUE, and so does each one until the watch is freed. The result may be
 * NULL on a rank that has nothing to watch.
 */
RW_API rw_status rw_watch_create(const rw_array *array, const int64_t *index, rw_watch **result);

/** NULL is allowed. Local. */
RW_API void rw_watch_free(rw_watch *watch);

/**
 * Like `numpy.concatenate`, with any cast. A NULL `dtype` stands for the arrays' common one.
 *
 * Collective, unless all are replicated. The result is split as the largest split array is, and
 * its axes lie in memory as those of the arrays do.
 */
RW_API rw_status rw_concatenate(int count, const rw_array *const *arrays, int axis,
                                const rw_dtype *dtype, rw_array **result);

/**
 * Like `numpy.roll`, with a shift of any size and sign for each axis.
 *
 * Collective, unless the array is replicated. The result lies as the array does.
 */
RW_API rw_status rw_roll(const rw_array *array, const int64_t *shifts, rw_array **result);

/** The strides that the array would have on one rank, which decide views. Local. */
RW_API const int64_t *rw_array_whole_strides(const rw_array *array);

/** Where on one rank its first element would lie among those of the same rw_array_note. Local. */
RW_API int64_t rw_array_whole_offset(const rw_array *array);

/**
 * A number that changes, on every rank, with each call that writes to the array or to any view of
 * its data. Writes through rw_array_acquire do not count. Local.
 */
RW_API uint64_t rw_array_version(const rw_array *array);

/**
 * A number for the caller's own use, which starts at 0. All views and mirrors of the same data
 * share it, so its address tells whether two arrays do. Local.
 */
RW_API uint64_t *rw_array_note(const rw_array *array);

/** Whether this handle is marked read-only. Views take the mark from their source. Local. */
RW_API bool rw_array_readonly(const rw_array *array);

/** Sets that mark. Clear it only if the memory is writable and no elements overlap. Local. */
RW_API void rw_array_set_readonly(rw_array *array, bool readonly);

#endif
