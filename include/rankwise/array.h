/* Arrays: making them, asking about them, reaching their data and moving it. */
#ifndef RANKWISE_ARRAY_H
#define RANKWISE_ARRAY_H

#include "rankwise/base.h"

enum {
    RW_MAX_DIMS = 32,
    /** In place of a split axis: the array is whole, and the same, on every rank. */
    RW_REPLICATED = -32768
};

/*
 * Making arrays. Axes may count from the end, and a 0-d array is always replicated. These calls
 * are collective, except that making a replicated array from nothing or from another is local.
 * The caller owns each result, and gives it up with rw_array_free.
 */

/** Like `numpy.empty`. The blocks differ by at most one row. */
RW_API rw_status rw_empty(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                          int split, rw_array **result);

/** Like `numpy.full`. `value` points to one element of `dtype`; NULL gives zeros. */
RW_API rw_status rw_full(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                         int split, const void *value, rw_array **result);

/** Like `numpy.empty_like`, with the blocks of `model`. A NULL `dtype` keeps the model's. */
RW_API rw_status rw_empty_like(const rw_array *model, const rw_dtype *dtype, rw_array **result);

/**
 * Like rw_empty, but the axis `split` is cut as the split axis of `model` is, and must be as long.
 */
RW_API rw_status rw_empty_beside(const rw_array *model, const rw_dtype *dtype, int ndim,
                                 const int64_t *shape, int split, rw_array **result);

/** Like `numpy.arange`: a split vector of int64. */
RW_API rw_status rw_arange(rw_context *ctx, int64_t start, int64_t stop, int64_t step,
                           rw_array **result);

typedef struct rw_wrap_options {
    size_t size;
    const int64_t *strides; /**< in bytes; NULL for C order */
    bool readonly;
    /** Called with `owner` once nothing uses the memory. Not called if rw_wrap fails. */
    void (*release)(void *owner);
    void *owner;
} rw_wrap_options;

/**
 * A replicated array over the caller's memory, which must be aligned for `dtype` and outlive the
 * array and its views. No work on that memory is ever left pending. Local.
 */
RW_API rw_status rw_wrap(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                         void *data, const rw_wrap_options *options, rw_array **result);

/**
 * Joins one block from each rank, in rank order, along `split`.
 *
 * Collective. `block` has no split axis (it usually comes from rw_wrap), and the blocks agree in
 * dtype and in every other extent. Without `copy` the result shares the blocks' memory.
 */
RW_API rw_status rw_from_local(const rw_array *block, int split, bool copy, rw_array **result);

/*
 * Weak scalars behave as Python's numbers do in NumPy 2: they take the precision of the other
 * operands. They are read-only 0-d arrays, which the caller owns. All local.
 */
RW_API rw_status rw_scalar_int(rw_context *ctx, int64_t value, rw_array **result);
RW_API rw_status rw_scalar_float(rw_context *ctx, double value, rw_array **result);
RW_API rw_status rw_scalar_complex(rw_context *ctx, double real, double imag, rw_array **result);
/** A weak integer of any size, from its decimal digits and an optional minus sign. */
RW_API rw_status rw_scalar_digits(rw_context *ctx, const char *digits, rw_array **result);

/** Gives up a handle. The data lives while any view of it does. Local. NULL is allowed. */
RW_API void rw_array_free(rw_array *array);

/* Properties. All local. Pointers are valid as long as the handle. */
RW_API rw_context *rw_array_context(const rw_array *array);
RW_API const rw_dtype *rw_array_dtype(const rw_array *array);
RW_API int rw_array_ndim(const rw_array *array);
RW_API const int64_t *rw_array_shape(const rw_array *array);
/** The number of elements on all ranks together. */
RW_API int64_t rw_array_size(const rw_array *array);
/** The split axis, from 0, or RW_REPLICATED. */
RW_API int rw_array_split(const rw_array *array);
/** Each rank's number of rows along the split axis; NULL if replicated. */
RW_API const int64_t *rw_array_counts(const rw_array *array);
/** The global index of each rank's first row; NULL if replicated. They fall in a reversed view. */
RW_API const int64_t *rw_array_offsets(const rw_array *array);
/** The strides of this rank's block, in bytes. */
RW_API const int64_t *rw_array_strides(const rw_array *array);
/** Whether rw_array_acquire would allow RW_WRITE. */
RW_API bool rw_array_writable(const rw_array *array);

typedef enum rw_access { RW_READ, RW_WRITE } rw_access;

/**
 * Runs pending work and gives the address of the first element of this rank's block.
 *
 * Local. RW_WRITE allows reading too. The address is valid until the matching rw_array_release,
 * which must come before the handle is freed.
 */
RW_API rw_status rw_array_acquire(rw_array *array, rw_access access, void **data);

/** Ends one rw_array_acquire. Local. */
RW_API void rw_array_release(rw_array *array);

/**
 * The address of the first element if it can be used at once, or else NULL, which is no failure.
 *
 * That needs a context of one rank and no pending work on the data. The address is valid until the
 * next call of the library, other than this one. RW_WRITE counts as a call that writes.
 */
RW_API void *rw_array_peek(rw_array *array, rw_access access);

/**
 * Assigns one element of the array's dtype. `index` has an entry for each axis, which may count
 * from the end. Collective, but sends nothing.
 */
RW_API rw_status rw_set_element(rw_array *array, const int64_t *index, const void *value);

/**
 * Copies an array to another split axis or other block sizes, or splits a replicated one.
 *
 * Collective. `counts` has one entry per rank, or is NULL for balanced blocks. The caller owns the
 * copy, which is in C order.
 */
RW_API rw_status rw_redistribute(const rw_array *array, int split, const int64_t *counts,
                                 rw_array **result);

enum { RW_ALL_RANKS = -1 };

/**
 * Copies the whole array, in C order, to `root` or to RW_ALL_RANKS.
 *
 * Collective; local if the array is not split. The caller owns the result, which has no split axis;
 * ranks other than `root` get NULL.
 */
RW_API rw_status rw_gather(const rw_array *array, int root, rw_array **result);

/**
 * A copy with the same blocks, like `ndarray.astype`. A NULL `dtype` keeps the array's.
 *
 * Collective, but sends nothing. The caller owns the result.
 */
RW_API rw_status rw_astype(const rw_array *array, const rw_dtype *dtype, rw_array **result);

/**
 * A copy with the bytes of each number reversed, like `ndarray.byteswap`, read as `dtype`, which
 * has the same size; NULL keeps the array's. An opaque element counts as numbers as wide as its
 * alignment. Fails with RW_ERR_TYPE for a record.
 *
 * Collective, but sends nothing. The caller owns the result.
 */
RW_API rw_status rw_byteswap(const rw_array *array, const rw_dtype *dtype, rw_array **result);

/**
 * `target[...] = source`, with broadcasting and any cast. The two may overlap.
 *
 * Collective. Sends only the rows that a rank lacks.
 */
RW_API rw_status rw_assign(rw_array *target, const rw_array *source);

/**
 * Has the next global call check that a replicated array has the same values on every rank, as the
 * library does for its own inputs. If not, that call fails with RW_ERR_MISMATCH, and its message
 * names `operation`.
 *
 * Collective, but sends nothing.
 */
RW_API rw_status rw_expect_same(const char *operation, const rw_array *array);

#endif
