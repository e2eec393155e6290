#include "ufunc/dispatch/bind.h"

#include <math.h>

#include "core/ops/map/scalar.h"
#include "ufunc/dispatch/resolve.h"

static rw_status replace_input(rw_bound_call *call, int k, double value) {
    rw_array **made = &call->converted[call->nconverted];
    rw_status status = rw_array_from_value(call->inputs[k]->ctx, rw_float64, &value, made);
    if (!status) {
        call->inputs[k] = *made;
        call->nconverted++;
    }
    return status;
}

static rw_status convert_input(rw_bound_call *call, int k) {
    const rw_array *input = call->inputs[k];
    const rw_dtype *dtype = rw_weak_input_dtype(call->loop, k, input);
    if (dtype == input->dtype && !rw_scalar_is_huge(input))
        return RW_OK;
    rw_array **made = &call->converted[call->nconverted];
    rw_status status = rw_scalar_convert(input, dtype, made);
    if (status)
        return rw_fail(status, "%s: %s", call->loop->name, rw_last_error());
    call->inputs[k] = *made;
    call->nconverted++;
    return RW_OK;
}

/* A float with the sign of `a - b`, for weak integers of which `a` does not fit int64. */
static rw_status order_integers(const rw_ufunc *ufunc, const rw_number *a, const rw_number *b,
                                double *order) {
    if (a->has_bits && b->has_bits && b->real >= 0)
        *order = (a->bits > b->bits) - (a->bits < b->bits);
    else if (b->has_bits)
        *order = a->real;
    else if (a->has_bits)
        *order = -b->real;
    else if (a->real != b->real)
        *order = a->real > b->real ? 1 : -1;
    else
        return rw_fail(RW_ERR_OVERFLOW,
                       "%s: two Python integers near %g are too large to tell apart; compare "
                       "them in Python",
                       ufunc->name, a->real);
    return RW_OK;
}

/*
 * A weak integer beyond the loop's range compares with every element as an infinity does, so the
 * float64 loop gives the exact answer.
 */
static rw_status compare_by_value(const rw_ufunc *ufunc, rw_bound_call *call, int k,
                                  bool other_by_value) {
    rw_number number, other;
    rw_status status = rw_scalar_number(call->inputs[k], &number);
    if (status || rw_number_fits(&number, call->loop->dtypes[k]))
        return status;
    double substitute = copysign(INFINITY, number.real);
    if (other_by_value) {
        status = rw_scalar_number(call->inputs[1 - k], &other);
        if (status || (status = order_integers(ufunc, &number, &other, &substitute)) ||
            (status = replace_input(call, 1 - k, 0)))
            return status;
    }
    if ((status = replace_input(call, k, substitute)))
        return status;
    const rw_dtype *doubles[] = {rw_float64, rw_float64, NULL};
    const rw_call_options options = {.signature = doubles, .casting = RW_CAST_UNSAFE};
    return rw_resolve_call(ufunc, call->inputs, &options, &call->loop);
}

rw_status rw_bind_call(const rw_ufunc *ufunc, const rw_array *const *inputs,
                       const rw_call_options *options, rw_bound_call *call) {
    bool any_weak = false;
    call->nconverted = 0;
    for (int k = 0; k < ufunc->nin; k++) {
        call->inputs[k] = inputs[k];
        any_weak |= inputs[k]->weak != RW_STRONG;
    }
    rw_status status = rw_resolve_call(ufunc, inputs, options, &call->loop);
    if (!any_weak)
        return status;
    const rw_dtype *const *signature = options ? options->signature : NULL;
    for (int k = 0; !status && k < ufunc->nin; k++)
        if (rw_compares_by_value(ufunc, call->inputs, signature, k))
            status = compare_by_value(ufunc, call, k,
                                      rw_compares_by_value(ufunc, inputs, signature, 1 - k));
    for (int k = 0; !status && k < ufunc->nin; k++)
        if (call->inputs[k]->weak)
            status = convert_input(call, k);
    return status;
}

void rw_unbind_call(rw_bound_call *call) {
    while (call->nconverted)
        rw_array_free(call->converted[--call->nconverted]);
}
