/* `ufunc.reduce`: the arguments, the start value and the dtypes. core/ops/fold does the work. */
#include "ufunc/methods/reduce.h"

#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/profile.h"
#include "core/ops/map/scalar.h"
#include "ufunc/dispatch/resolve.h"
#include "ufunc/methods/algebra.h"
#include "ufunc/methods/method.h"

static rw_status read_axes(const char *operation, const rw_array *array,
                           const rw_reduce_options *options, uint64_t *axes) {
    *axes = options->axes ? 0 : ((uint64_t)1 << array->ndim) - 1;
    if (options->naxes < 0)
        return rw_fail(RW_ERR_VALUE, "%s: the number of axes is %d", operation, options->naxes);
    for (int i = 0; options->axes && i < options->naxes; i++) {
        int axis = 0;
        rw_status status = rw_check_axis(operation, options->axes[i], array->ndim, &axis);
        if (status)
            return status;
        if (*axes >> axis & 1)
            return rw_fail(RW_ERR_VALUE, "%s: duplicate value in 'axis'", operation);
        *axes |= (uint64_t)1 << axis;
    }
    return RW_OK;
}

rw_status rw_reduced_axes(const char *operation, const rw_array *array,
                          const rw_reduce_options *options, uint64_t *axes) {
    rw_status status = read_axes(operation, array, options, axes);
    if (status || !options->out)
        return status;
    int64_t shape[RW_MAX_DIMS];
    int ndim = 0;
    for (int axis = 0; axis < array->ndim; axis++)
        if (!(*axes >> axis & 1) || options->keepdims)
            shape[ndim++] = *axes >> axis & 1 ? 1 : array->shape[axis];
    return rw_check_out(operation, array, options->out, ndim, shape);
}

bool rw_reduces_nothing(const rw_array *array, uint64_t axes) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (axes >> axis & 1 && !array->shape[axis])
            return true;
    return false;
}

void rw_drop_axes(rw_array *array, uint64_t axes) {
    int kept = 0, split = array->split;
    for (int axis = 0; axis < array->ndim; axis++) {
        if (axes >> axis & 1)
            continue;
        if (axis == split)
            array->split = kept;
        array->shape[kept] = array->shape[axis];
        array->strides[kept] = array->strides[axis];
        array->whole_strides[kept++] = array->whole_strides[axis];
    }
    array->ndim = kept;
}

static rw_status check_mask(const char *operation, const rw_array *array, const rw_array *where) {
    if (where->dtype != rw_bool)
        return rw_fail(RW_ERR_TYPE, "%s: `where` must be bool, not %s", operation,
                       where->dtype->name);
    bool fits = where->ndim <= array->ndim;
    for (int axis = 0; fits && axis < where->ndim; axis++)
        fits = where->shape[axis] == 1 ||
               where->shape[axis] == array->shape[axis + array->ndim - where->ndim];
    if (!fits)
        return rw_fail(RW_ERR_VALUE, "%s: `where` of shape %s could not be broadcast to shape %s",
                       operation, rw_shape_text(where->ndim, where->shape).text,
                       rw_shape_text(array->ndim, array->shape).text);
    return rw_check_context(operation, array, where);
}

static bool has_start(const rw_ufunc *ufunc, const rw_reduce_options *options) {
    return options->initial || (ufunc->identity && !options->ignore_identity);
}

static rw_status check_start(const rw_ufunc *ufunc, const rw_array *array,
                             const rw_reduce_options *options, const rw_fold *fold) {
    const char *operation = fold->operation;
    if (options->initial && options->initial->ndim)
        return rw_fail(RW_ERR_VALUE, "%s: `initial` must be a scalar, not of shape %s", operation,
                       rw_shape_text(options->initial->ndim, options->initial->shape).text);
    if (has_start(ufunc, options))
        return rw_check_context(operation, array, options->initial);
    if (options->where)
        return rw_fail(RW_ERR_VALUE,
                       "%s: reduction operation '%s' does not have an identity, so to use a where "
                       "mask one has to specify 'initial'",
                       operation, ufunc->name);
    if (rw_reduces_nothing(array, fold->axes))
        return rw_fail(RW_ERR_EMPTY,
                       "%s: zero-size array to reduction operation %s which has no identity",
                       operation, ufunc->name);
    return RW_OK;
}

static rw_status plan_fold(const rw_ufunc *ufunc, const rw_array *array,
                           const rw_reduce_options *options, rw_fold *fold) {
    const char *operation = fold->operation;
    rw_status status = rw_resolve_fold(ufunc, RW_REDUCE, array->dtype, options->dtype,
                                       options->out ? options->out->dtype : NULL, &fold->loop);
    if (status)
        return status;
    status = rw_reduced_axes(operation, array, options, &fold->axes);
    if (status)
        return status;
    if (options->where && (status = check_mask(operation, array, options->where)))
        return status;
    status = check_start(ufunc, array, options, fold);
    if (status)
        return status;
    fold->retry_on = rw_regrouping_exceptions(ufunc, fold->loop->dtypes[0]);
    fold->is_sum = ufunc->flags & RW_UFUNC_ADDS;
    uint64_t choices =
        fold->axes << 2 | (uint64_t)options->keepdims << 1 | options->ignore_identity;
    uint64_t hash = rw_hash(rw_hash_text(choices, operation), fold->loop->dtypes[0]->hash);
    const rw_array *arrays[] = {array, options->initial, options->where, options->out};
    fold->fingerprint = rw_call_fingerprint(hash, operation, 3, 4, arrays);
    return rw_choose_grouping(ufunc, array, options->where, fold);
}

typedef struct start_value {
    rw_array *converted;
    _Alignas(RW_LARGEST_NUMBER) char numbers[2][RW_LARGEST_NUMBER], filler[RW_LARGEST_NUMBER];
} start_value;

/* Points `*value` to a copy in `room`, unless the dtypes are the same. */
static rw_status cast_value(const void **value, const rw_dtype *from, const rw_dtype *to,
                            char *room) {
    rw_loop cast;
    rw_status status = from == to ? RW_OK : rw_cast_loop(from, to, &cast);
    if (from == to || status)
        return status;
    cast.function((char *[]){(char *)*value, room}, &(intptr_t){1},
                  (intptr_t[]){from->itemsize, to->itemsize}, cast.data);
    *value = room;
    return RW_OK;
}

static rw_status find_start(const rw_ufunc *ufunc, const rw_reduce_options *options,
                            start_value *start, rw_fold *fold) {
    const rw_dtype *dtype = fold->loop->dtypes[0];
    if (options->initial) {
        rw_status status = rw_scalar_convert(options->initial, dtype, &start->converted);
        return status ? status : rw_array_read(start->converted, (const char **)&fold->start);
    }
    if (!has_start(ufunc, options))
        return RW_OK;
    fold->start = ufunc->identity;
    return cast_value(&fold->start, ufunc->identity_dtype, dtype, start->numbers[0]);
}

/* Like NumPy, sums and multiplies float16 in float32. `*rounded` is the input, if it needs that. */
static rw_status widen(const rw_ufunc *ufunc, const rw_array *array, start_value *start,
                       rw_fold *fold, rw_array **rounded) {
    rw_status status = rw_resolve_fold(ufunc, RW_REDUCE, rw_float32, rw_float32, NULL, &fold->loop);
    if (!status && fold->start)
        status = cast_value(&fold->start, rw_float16, rw_float32, start->numbers[1]);
    return status || array->dtype == rw_float16 ? status : rw_astype(array, rw_float16, rounded);
}

/* A value that can take the place of the elements that `where` leaves out, or NULL. */
static rw_status find_filler(const rw_ufunc *ufunc, const rw_reduce_options *options,
                             const rw_fold *fold, char *room, const void **filler) {
    const rw_dtype *dtype = fold->loop->dtypes[0];
    *filler = NULL;
    /* Times 1+0j, an infinite part gives NaN, and a zero can change its sign. */
    if (fold->sequential || rw_is_long_double(dtype) ||
        (ufunc->flags & RW_UFUNC_MULTIPLIES && dtype->kind == 'c'))
        return RW_OK;
    if (ufunc->flags & (RW_UFUNC_ADDS | RW_UFUNC_MULTIPLIES)) {
        *filler = room;
        return rw_find_neutral(ufunc, dtype, room);
    }
    /* To NumPy, a user's identity is only the value to start from. */
    if (!ufunc->is_users && (!options->initial || ufunc->flags & RW_UFUNC_IDEMPOTENT))
        *filler = fold->start;
    return RW_OK;
}

static rw_status run(const rw_ufunc *ufunc, const rw_array *array, const rw_reduce_options *options,
                     rw_fold *fold, rw_array **result) {
    start_value start = {0};
    rw_array *rounded = NULL, *made = NULL;
    bool widens = fold->loop->flags & RW_LOOP_WIDENS;
    rw_status status = find_start(ufunc, options, &start, fold);
    if (!status && widens)
        status = widen(ufunc, array, &start, fold, &rounded);
    if (rounded)
        array = rounded;
    const void *filler = NULL;
    if (!status && options->where)
        status = find_filler(ufunc, options, fold, start.filler, &filler);
    status = options->where ? rw_reduce_where(status, fold, array, options->where, filler, &made)
                            : rw_fold_reduce(status, fold, array, &made);
    rw_array_free(start.converted);
    rw_array_free(rounded);
    if (!status && !options->keepdims)
        rw_drop_axes(made, fold->axes);
    if (status || !widens) {
        *result = made;
        return status;
    }
    status = rw_astype(made, rw_float16, result);
    rw_array_free(made);
    return status;
}

rw_status rw_reduce(const rw_ufunc *ufunc, const rw_array *array, const rw_reduce_options *options,
                    rw_array **result) {
    rw_name name;
    rw_name_method(ufunc, "reduce", &name);
    rw_reduce_options given;
    rw_status status =
        rw_open_method(name.text, array, options, &given, sizeof given, &given.out, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, name.text);
    rw_fold fold = {.operation = name.text, .fp_name = "reduce"};
    if ((status = plan_fold(ufunc, array, &given, &fold)))
        return rw_refuse(status, name.text, array);
    rw_array *made = NULL;
    status = run(ufunc, array, &given, &fold, &made);
    status = rw_deliver(status, name.text, made, given.out, result);
    return (given.out || given.where) && rw_folds_axis(&fold, array->split)
               ? rw_confirm(status, name.text, array, result)
               : status;
}
