/* Ufuncs and their methods. `options` may always be NULL, and built-in ufuncs are never freed. */
#ifndef RANKWISE_UFUNC_H
#define RANKWISE_UFUNC_H

#include "rankwise/dtype.h"

/** The built-in ufunc with NumPy's name, or NULL, which every method refuses. Local. */
RW_API const rw_ufunc *rw_builtin(const char *name);

/** The built-in ufunc number `index`, or NULL past the last. Local. */
RW_API const rw_ufunc *rw_builtin_at(int index);

/* Properties. All local. */
RW_API const char *rw_ufunc_name(const rw_ufunc *ufunc);
RW_API int rw_ufunc_nin(const rw_ufunc *ufunc);
RW_API int rw_ufunc_nout(const rw_ufunc *ufunc);
RW_API int rw_ufunc_ntypes(const rw_ufunc *ufunc);
/** The `nin + nout` dtypes of loop number `index`, or NULL past the last. */
RW_API const rw_dtype *const *rw_ufunc_types(const rw_ufunc *ufunc, int index);
/** The identity and its dtype, or NULL if there is none. */
RW_API const void *rw_ufunc_identity(const rw_ufunc *ufunc, const rw_dtype **dtype);
/** The core signature, or NULL for an elementwise ufunc. */
RW_API const char *rw_ufunc_signature(const rw_ufunc *ufunc);

/** The axes that are one operand's core dimensions, in the signature's order. */
typedef struct rw_core_axes {
    int count;
    const int *axes;
} rw_core_axes;

typedef struct rw_call_options {
    size_t size;
    /** `nout` arrays to write to, any of them NULL. They may overlap the inputs. */
    rw_array *const *out;
    /** A bool array. Where it is false `out` keeps its value, and a new result is zero. */
    const rw_array *where;
    /** The dtype of the outputs. */
    const rw_dtype *dtype;
    /** The loop's `nin + nout` dtypes, any of them NULL. Not together with `dtype`. */
    const rw_dtype *const *signature;
    rw_casting casting;

    /* The rest are for generalised ufuncs, which take no `where`. */
    /** `naxes` entries: one per operand, or per input if no output has core dimensions. */
    const rw_core_axes *axes;
    int naxes;
    /** In place of `axes`: the axis of the one core dimension that the operands share. */
    const int *axis;
    /** Outputs without core dimensions keep those of the inputs, with length 1. */
    bool keepdims;
} rw_call_options;

/**
 * Calls a ufunc on `nin` inputs, with broadcasting.
 *
 * Collective, but sends only the rows that a rank lacks; local if no operand is split. On success
 * the caller owns `nout` results. `results` may be NULL if `out` has every output.
 *
 * A generalised ufunc's results are split on a loop dimension, or replicated if there is none. An
 * operand that is split on a core dimension is redistributed; if that would put more than 8 MiB of
 * it on every rank, the call fails with RW_ERR_UNSUPPORTED. "matmul", "vecdot", "matvec" and
 * "vecmat" take any split, and give the same bits for all.
 */
RW_API rw_status rw_call(const rw_ufunc *ufunc, rw_array *const *inputs, rw_array **results,
                         const rw_call_options *options);

/**
 * rw_call on "matmul", in which the loops of `blocks` multiply each rank's blocks: a place for
 * BLAS.
 *
 * Collective. `blocks` has the signature "(n,k),(k,m)->(n,m)". Its loops get matrices that are not
 * empty, whose rows or columns are contiguous, and must overwrite the output. The library's own
 * code takes vectors, tiny matrices, float16 and the dtypes that `blocks` lacks. The bits of a
 * result may depend on the rank count.
 */
RW_API rw_status rw_matmul(const rw_ufunc *blocks, rw_array *const *inputs, rw_array **results,
                           const rw_call_options *options);

/** Like `numpy.ufunc.outer` on two inputs. Otherwise as rw_call. */
RW_API rw_status rw_outer(const rw_ufunc *ufunc, rw_array *const *inputs, rw_array **results,
                          const rw_call_options *options);

/** `numpy.where` with three arguments. Collective as rw_call is. The caller owns `*result`. */
RW_API rw_status rw_where(const rw_array *condition, const rw_array *if_true,
                          const rw_array *if_false, rw_array **result);

typedef struct rw_reduce_options {
    size_t size;
    /** `naxes` axes to reduce. NULL reduces all of them. */
    const int *axes;
    int naxes;
    bool keepdims;
    /** Start from the first element even if the ufunc has an identity. */
    bool ignore_identity;
    /** A 0-d starting value. */
    const rw_array *initial;
    /** A bool array that broadcasts to the input and picks the elements that count. */
    const rw_array *where;
    const rw_dtype *dtype;
    rw_array *out;
} rw_reduce_options;

/**
 * Reduces an array over some axes, like `numpy.ufunc.reduce`.
 *
 * Collective. The result is replicated if the split axis is reduced. On success the caller owns
 * `*result`; `result` may be NULL with `out`. Fails with RW_ERR_EMPTY if an axis is empty and
 * there is no starting value.
 */
RW_API rw_status rw_reduce(const rw_ufunc *ufunc, const rw_array *array,
                           const rw_reduce_options *options, rw_array **result);

/**
 * Like `numpy.argmin` and `numpy.argmax`: the first extreme, or the first NaN.
 *
 * Collective. Of the options they take one axis or all, `keepdims` and `out`. The caller owns
 * `*result`.
 */
RW_API rw_status rw_argmin(const rw_array *array, const rw_reduce_options *options,
                           rw_array **result);
RW_API rw_status rw_argmax(const rw_array *array, const rw_reduce_options *options,
                           rw_array **result);

typedef struct rw_accumulate_options {
    size_t size;
    int axis;
    const rw_dtype *dtype;
    rw_array *out;
} rw_accumulate_options;

/**
 * Running totals along an axis, like `numpy.ufunc.accumulate`.
 *
 * Collective. The caller owns `*result`, which has the blocks of `array`. `result` may be NULL with
 * `out`.
 */
RW_API rw_status rw_accumulate(const rw_ufunc *ufunc, const rw_array *array,
                               const rw_accumulate_options *options, rw_array **result);

#endif
