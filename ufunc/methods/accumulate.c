/* `ufunc.accumulate`: the arguments. core/ops/fold does the work. */
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/profile.h"
#include "core/ops/fold/fold.h"
#include "ufunc/dispatch/resolve.h"
#include "ufunc/methods/algebra.h"
#include "ufunc/methods/method.h"

static rw_status plan_scan(const rw_ufunc *ufunc, const rw_array *array,
                           const rw_accumulate_options *options, rw_fold *fold) {
    const rw_array *out = options->out;
    int axis = 0;
    rw_status status = rw_resolve_fold(ufunc, RW_ACCUMULATE, array->dtype, options->dtype,
                                       out ? out->dtype : NULL, &fold->loop);
    if (status)
        return status;
    if (!array->ndim)
        return rw_fail(RW_ERR_TYPE, "%s: cannot accumulate on a scalar", fold->operation);
    status = rw_check_axis(fold->operation, options->axis, array->ndim, &axis);
    if (status)
        return status;
    status = rw_check_out(fold->operation, array, out, array->ndim, array->shape);
    if (status)
        return status;
    fold->retry_on = rw_regrouping_exceptions(ufunc, fold->loop->dtypes[0]);
    fold->axes = (uint64_t)1 << axis;
    uint64_t hash = rw_hash(rw_hash_text(fold->axes, fold->operation), fold->loop->dtypes[0]->hash);
    fold->fingerprint =
        rw_call_fingerprint(hash, fold->operation, 1, 2, (const rw_array *[]){array, out});
    return rw_choose_grouping(ufunc, array, NULL, fold);
}

rw_status rw_accumulate(const rw_ufunc *ufunc, const rw_array *array,
                        const rw_accumulate_options *options, rw_array **result) {
    rw_name name;
    rw_name_method(ufunc, "accumulate", &name);
    rw_accumulate_options given;
    rw_status status =
        rw_open_method(name.text, array, options, &given, sizeof given, &given.out, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, name.text);
    rw_fold fold = {.operation = name.text, .fp_name = "accumulate"};
    if ((status = plan_scan(ufunc, array, &given, &fold)))
        return rw_refuse(status, name.text, array);
    rw_array *made = NULL;
    status = rw_fold_scan(RW_OK, &fold, array, &made);
    status = rw_deliver(status, name.text, made, given.out, result);
    return given.out && rw_folds_axis(&fold, array->split)
               ? rw_confirm(status, name.text, array, result)
               : status;
}
