/* `at`: choosing the loop, and what may be regrouped. Every check is of what all ranks know. */
#include "ufunc/methods/at.h"

#include "core/comm/profile.h"
#include "core/ops/map/scalar.h"
#include "core/ops/scatter/scatter.h"
#include "rankwise/indexed.h"
#include "ufunc/dispatch/resolve.h"
#include "ufunc/methods/algebra.h"
#include "ufunc/methods/method.h"

static rw_status check_ufunc(const rw_ufunc *ufunc, const rw_array *values) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "at: the ufunc is NULL; check its name");
    if (ufunc->signature)
        return rw_fail(RW_ERR_TYPE, "%s.at: not defined for a ufunc with the signature %s",
                       ufunc->name, ufunc->signature);
    if (ufunc->nin < 1 || ufunc->nin > 2 || ufunc->nout != 1)
        return rw_fail(RW_ERR_VALUE,
                       "%s.at: only supported for unary and binary functions with one output",
                       ufunc->name);
    if ((ufunc->nin == 2) != (values != NULL))
        return rw_fail(RW_ERR_VALUE, "%s.at: %s", ufunc->name,
                       values ? "a unary ufunc takes no values" : "a binary ufunc needs values");
    return RW_OK;
}

static rw_status check_indices(const rw_scatter_call *call) {
    if (!call->target || call->count < 0 || (call->count && !call->indices))
        return rw_fail(RW_ERR_VALUE, "%s: the target or the list of %d indices is NULL",
                       call->operation, call->count);
    if (call->count > call->target->ndim)
        return rw_fail(RW_ERR_INDEX,
                       "%s: too many indices: the array is %d-dimensional, but %d were indexed",
                       call->operation, call->target->ndim, call->count);
    for (int k = 0; k < call->count; k++)
        if (call->indices[k] && !rw_is_integer(call->indices[k]->dtype))
            return rw_fail(RW_ERR_INDEX, "%s: the indices for axis %d must be integers, not %s",
                           call->operation, k, call->indices[k]->dtype->name);
    return RW_OK;
}

static rw_status resolve(const rw_ufunc *ufunc, rw_scatter_call *call) {
    const rw_dtype *dtype = call->target->dtype;
    const rw_array *inputs[] = {call->target, call->values};
    rw_call_options options = {.out = (rw_array *const *)inputs, .casting = RW_CAST_UNSAFE};
    rw_status status = rw_resolve_call(ufunc, inputs, &options, &call->loop);
    if (status)
        return status;
    /* NumPy calls the loop for one update at a time, so each exponent is a scalar. */
    if (ufunc->flags & RW_UFUNC_POWER)
        call->loop = rw_scalar_exponent_loop(call->loop);
    /* Apart from extremes, integer loops with folds wrap: a wider one gives the same low bits. */
    bool wraps = ufunc->identity || !(ufunc->flags & RW_UFUNC_IDEMPOTENT);
    if (call->loop->folds && wraps && call->loop->dtypes[0] != dtype && rw_is_integer(dtype) &&
        rw_is_integer(call->loop->dtypes[0])) {
        options.dtype = dtype;
        status = rw_resolve_call(ufunc, inputs, &options, &call->loop);
    }
    return status;
}

/* A cast after each update is part of the operator, unless it only rounds. */
static rw_algebra algebra_of(const rw_ufunc *ufunc, const rw_scatter_call *call) {
    const rw_dtype *const *dtypes = call->loop->dtypes, *target = call->target->dtype;
    if (ufunc->nin != 2 || dtypes[0] != dtypes[1] || dtypes[0] != dtypes[2])
        return RW_SEQUENTIAL;
    bool rounds = target->kind == dtypes[0]->kind && (target->kind == 'f' || target->kind == 'c');
    return target == dtypes[0] || rounds ? ufunc->algebra : RW_SEQUENTIAL;
}

static rw_status run(const rw_ufunc *ufunc, rw_scatter_call call) {
    rw_status status = resolve(ufunc, &call);
    if (status)
        return status;
    _Alignas(RW_LARGEST_NUMBER) char neutral[RW_LARGEST_NUMBER];
    const rw_loop *loop = call.loop;
    bool has_folds = loop->folds && loop->folds->at;
    call.algebra = algebra_of(ufunc, &call);
    if (call.algebra != RW_SEQUENTIAL &&
        (status = rw_test_algebra(call.operation, ufunc, loop, call.values, NULL, &call.algebra)))
        return status;
    call.retry_on = rw_regrouping_exceptions(ufunc, loop->dtypes[0]);
    call.idempotent = has_folds && ufunc->flags & RW_UFUNC_IDEMPOTENT;
    if (has_folds && ufunc->identity) {
        call.neutral = neutral;
        status = rw_find_neutral(ufunc, loop->dtypes[0], neutral);
    }
    return status ? status : rw_scatter_updates(&call);
}

rw_status rw_at(const rw_ufunc *ufunc, rw_array *target, int count, const rw_array *const *indices,
                const rw_array *values) {
    return rw_update_at(ufunc, target, count, indices, values, false);
}

rw_status rw_update_at(const rw_ufunc *ufunc, rw_array *target, int count,
                       const rw_array *const *indices, const rw_array *values, bool from_zero) {
    rw_status status = check_ufunc(ufunc, values);
    if (status)
        return status;
    rw_name name;
    rw_name_method(ufunc, "at", &name);
    rw_scatter_call call = {name.text,          .target = target, .count = count,
                            .indices = indices, .values = values, .from_zero = from_zero};
    status = check_indices(&call);
    if (status)
        return status;
    RW_PROFILED(target->ctx, name.text);
    if (!values || !values->weak)
        return run(ufunc, call);
    if (rw_scalar_is_huge(values))
        return rw_fail(RW_ERR_OVERFLOW, "%s: the value does not fit a 64-bit integer", name.text);
    /* As in NumPy, a weak scalar counts as an array here. */
    rw_array strong = *values;
    strong.weak = RW_STRONG;
    call.values = &strong;
    return run(ufunc, call);
}
