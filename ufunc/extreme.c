/*
 * argmin and argmax, in two reductions: the extreme value, then the least index at which it lies.
 * If a line has a NaN, its extreme is NaN and equals nothing, so the NaNs alone are candidates.
 */
#include "core/array/create.h"
#include "core/base/hash.h"
#include "core/comm/profile.h"
#include "ufunc/method.h"
#include "ufunc/reduce.h"
#include "ufunc/resolve.h"

static rw_status check_search(const char *operation, const rw_array *array,
                              const rw_reduce_options *options, uint64_t *axes) {
    if (options->initial || options->where || options->dtype ||
        (options->axes && options->naxes != 1))
        return rw_fail(RW_ERR_VALUE, "%s: takes one axis or all, `keepdims` and `out` only",
                       operation);
    if (array->dtype->type == RW_TYPE_OPAQUE)
        return rw_fail(RW_ERR_TYPE, "%s: elements of dtype %s have no order here", operation,
                       array->dtype->name);
    if (options->out && !rw_can_cast(options->out->dtype, rw_int64, RW_CAST_SAFE))
        return rw_fail(RW_ERR_TYPE, "%s: `out` has dtype %s, but indices are int64", operation,
                       options->out->dtype->name);
    rw_status status = rw_reduced_axes(operation, array, options, axes);
    if (!status && rw_reduces_nothing(array, *axes))
        return rw_fail(RW_ERR_EMPTY, "%s: attempt to get %s of an empty sequence", operation,
                       operation);
    return status;
}

static rw_status reduce_with(rw_status status, const char *name, const rw_dtype *dtype,
                             rw_fold fold, const rw_array *array, rw_array **result) {
    rw_status found = rw_resolve_fold(rw_builtin(name), RW_REDUCE, dtype, NULL, NULL, &fold.loop);
    return found ? found : rw_fold_reduce(status, &fold, array, result);
}

enum { EXTREME, EQUAL, IS_NAN, EITHER, INDICES, NOWHERE, CANDIDATES, STEPS };

static rw_status mark_candidates(const rw_array *array, uint64_t axes, rw_array **made) {
    rw_array *compared[] = {(rw_array *)array, made[EXTREME]};
    rw_status status = rw_call(rw_builtin("equal"), compared, &made[EQUAL], NULL);
    bool has_nan = array->dtype->kind == 'f' || array->dtype->kind == 'c';
    if (!status && has_nan)
        status = rw_call(rw_builtin("isnan"), compared, &made[IS_NAN], NULL);
    if (!status && has_nan)
        status = rw_call(rw_builtin("logical_or"), &made[EQUAL], &made[EITHER], NULL);
    int64_t weights[RW_MAX_DIMS], weight = 1;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        weights[axis] = axes >> axis & 1 ? weight : 0;
        weight *= axes >> axis & 1 ? array->shape[axis] : 1;
    }
    if (!status)
        status = rw_array_of_indices(array, 0, weights, &made[INDICES]);
    if (!status)
        status = rw_array_from_value(array->ctx, rw_int64, &weight, &made[NOWHERE]);
    return status ? status
                  : rw_where(made[has_nan ? EITHER : EQUAL], made[INDICES], made[NOWHERE],
                             &made[CANDIDATES]);
}

static rw_status search(const char *operation, const char *ufunc, const rw_array *array,
                        const rw_reduce_options *options, rw_array **result) {
    rw_reduce_options given;
    rw_status status = rw_read_options(operation, options, &given, sizeof given);
    rw_status handles = rw_check_method(operation, array, given.out, result);
    if (status || handles)
        return handles ? handles : status;
    RW_PROFILED(array->ctx, operation);
    rw_fold fold = {.operation = operation, .method = operation};
    if ((status = check_search(operation, array, &given, &fold.axes)))
        return rw_refuse(status, operation, array);
    uint64_t hash = rw_hash_text(fold.axes << 1 | given.keepdims, operation);
    fold.fingerprint = rw_array_fingerprint(rw_array_fingerprint(hash, array), given.out);

    rw_array *made[STEPS] = {0}, *found = NULL;
    status = reduce_with(RW_OK, ufunc, array->dtype, fold, array, &made[EXTREME]);
    if (!status)
        status = mark_candidates(array, fold.axes, made);
    status =
        reduce_with(status, "minimum", rw_int64, fold, status ? array : made[CANDIDATES], &found);
    for (int step = STEPS - 1; step >= 0; step--)
        rw_array_free(made[step]);
    if (!status && !given.keepdims)
        rw_drop_axes(found, fold.axes);
    return rw_deliver(status, operation, found, given.out, result);
}

rw_status rw_argmin(const rw_array *array, const rw_reduce_options *options, rw_array **result) {
    return search("argmin", "minimum", array, options, result);
}

rw_status rw_argmax(const rw_array *array, const rw_reduce_options *options, rw_array **result) {
    return search("argmax", "maximum", array, options, result);
}
