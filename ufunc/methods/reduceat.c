/* `ufunc.reduceat`: the arguments and the dtypes. core/ops/segments does the work. */
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/profile.h"
#include "core/ops/segments/segments.h"
#include "rankwise/indexed.h"
#include "ufunc/dispatch/resolve.h"
#include "ufunc/methods/algebra.h"
#include "ufunc/methods/method.h"

static rw_status check_indices(const char *operation, const rw_array *array,
                               const rw_array *indices) {
    if (!indices || indices->ndim != 1)
        return rw_fail(RW_ERR_VALUE, "%s: the indices must be a vector", operation);
    if (!rw_can_cast(indices->dtype, rw_int64, RW_CAST_SAFE))
        return rw_fail(RW_ERR_TYPE, "%s: cannot cast indices of %s safely to int64", operation,
                       indices->dtype->name);
    return rw_check_context(operation, array, indices);
}

static rw_status plan_fold(const rw_ufunc *ufunc, const rw_array *array, const rw_array *indices,
                           const rw_reduceat_options *options, rw_fold *fold) {
    const char *operation = fold->operation;
    int axis = 0;
    rw_status status = rw_resolve_fold(ufunc, RW_REDUCEAT, array->dtype, options->dtype,
                                       options->out ? options->out->dtype : NULL, &fold->loop);
    if (status)
        return status;
    status = check_indices(operation, array, indices);
    if (status)
        return status;
    if (!array->ndim)
        return rw_fail(RW_ERR_TYPE, "%s: cannot reduceat on a scalar", operation);
    status = rw_check_axis(operation, options->axis, array->ndim, &axis);
    if (status)
        return status;
    int64_t shape[RW_MAX_DIMS];
    for (int k = 0; k < array->ndim; k++)
        shape[k] = k == axis ? indices->shape[0] : array->shape[k];
    fold->retry_on = rw_regrouping_exceptions(ufunc, fold->loop->dtypes[0]);
    fold->is_sum = ufunc->flags & RW_UFUNC_ADDS;
    fold->axes = (uint64_t)1 << axis;
    uint64_t hash = rw_hash(rw_hash_text(fold->axes, operation), fold->loop->dtypes[0]->hash);
    const rw_array *arrays[] = {array, indices, options->out};
    fold->fingerprint = rw_call_fingerprint(hash, operation, 2, 3, arrays);
    status = rw_check_out(operation, array, options->out, array->ndim, shape);
    return status ? status : rw_choose_grouping(ufunc, array, NULL, fold);
}

/* Like NumPy, sums and multiplies float16 in float32. */
static rw_status run_widened(const rw_ufunc *ufunc, rw_fold *fold, const rw_array *array,
                             const rw_array *indices, rw_array **result) {
    rw_array *rounded = NULL, *wide = NULL;
    rw_status status =
        rw_resolve_fold(ufunc, RW_REDUCEAT, rw_float32, rw_float32, NULL, &fold->loop);
    if (!status && array->dtype != rw_float16)
        status = rw_astype(array, rw_float16, &rounded);
    status = status ? rw_refuse(status, fold->operation, rw_is_split(array) ? array : indices)
                    : rw_fold_segments(fold, rounded ? rounded : array, indices, &wide);
    if (!status)
        status = rw_astype(wide, rw_float16, result);
    rw_array_free(rounded);
    rw_array_free(wide);
    return status;
}

rw_status rw_reduceat(const rw_ufunc *ufunc, const rw_array *array, const rw_array *indices,
                      const rw_reduceat_options *options, rw_array **result) {
    rw_name name;
    rw_name_method(ufunc, "reduceat", &name);
    rw_reduceat_options given;
    rw_status status =
        rw_open_method(name.text, array, options, &given, sizeof given, &given.out, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, name.text);
    rw_fold fold = {.operation = name.text, .fp_name = "reduceat"};
    if ((status = plan_fold(ufunc, array, indices, &given, &fold)))
        return rw_refuse(status, name.text, rw_is_split(array) || !indices ? array : indices);
    rw_array *made = NULL;
    status = fold.loop->flags & RW_LOOP_WIDENS ? run_widened(ufunc, &fold, array, indices, &made)
                                               : rw_fold_segments(&fold, array, indices, &made);
    status = rw_deliver(status, name.text, made, given.out, result);
    return given.out && (rw_is_split(array) || rw_is_split(indices))
               ? rw_confirm(status, name.text, array, result)
               : status;
}
