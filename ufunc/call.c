/* Calling a ufunc. Every check here is of what all ranks know, so none needs an agreement. */
#include "ufunc/call.h"

#include <math.h>
#include <string.h>

#include "core/array/map.h"
#include "core/array/scalar.h"
#include "core/base/error.h"
#include "ufunc/gufunc/general.h"
#include "ufunc/gufunc/product.h"
#include "ufunc/resolve.h"

rw_status rw_check_call(const rw_ufunc *ufunc, rw_array *const *inputs) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "call: the ufunc is NULL; check its name");
    for (int k = 0; k < ufunc->nin; k++)
        if (!inputs || !inputs[k])
            return rw_fail(RW_ERR_VALUE, "%s: input %d of %d is NULL", ufunc->name, k, ufunc->nin);
    return RW_OK;
}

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
    double stand_in = copysign(INFINITY, number.real);
    if (other_by_value) {
        status = rw_scalar_number(call->inputs[1 - k], &other);
        if (!status)
            status = order_integers(ufunc, &number, &other, &stand_in);
        if (!status)
            status = replace_input(call, 1 - k, 0);
    }
    if (!status)
        status = replace_input(call, k, stand_in);
    const rw_dtype *doubles[] = {rw_float64, rw_float64, NULL};
    const rw_call_options options = {.signature = doubles, .casting = RW_CAST_UNSAFE};
    return status ? status : rw_resolve_call(ufunc, call->inputs, &options, &call->loop);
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

static rw_status check_outputs(const rw_ufunc *ufunc, rw_array *const *results,
                               const rw_call_options *options) {
    for (int k = 0; !results && k < ufunc->nout; k++)
        if (!options->out || !options->out[k])
            return rw_fail(RW_ERR_VALUE, "%s: output %d has nowhere to go; give `results` or `out`",
                           ufunc->name, k);
    if (options->where && options->where->dtype != rw_bool)
        return rw_fail(RW_ERR_TYPE, "%s: `where` has dtype %s, but must be bool", ufunc->name,
                       options->where->dtype->name);
    return RW_OK;
}

static rw_status call_elementwise(const rw_ufunc *ufunc, const rw_bound_call *call,
                                  rw_array **results, const rw_call_options *options) {
    if (options->axes || options->axis || options->keepdims)
        return rw_fail(RW_ERR_TYPE,
                       "%s: `axes`, `axis` and `keepdims` are for ufuncs with core dimensions",
                       ufunc->name);
    return rw_map(
        &(rw_map_call){ufunc->name, call->loop, call->inputs, options->out, options->where, NULL},
        results);
}

/* As in NumPy, a signature without any core dimension is that of an elementwise ufunc. */
static rw_status call_bound(const rw_ufunc *ufunc, const rw_bound_call *call,
                            const rw_ufunc *blocks, rw_array **results,
                            const rw_call_options *options) {
    rw_signature signature;
    signature.ndims = 0;
    rw_status status = RW_OK;
    if (ufunc->signature)
        status =
            rw_parse_signature(ufunc->name, ufunc->signature, ufunc->nin, ufunc->nout, &signature);
    if (status)
        return status;
    return signature.ndims ? rw_call_generalised(ufunc, &signature, call, blocks, options, results)
                           : call_elementwise(ufunc, call, results, options);
}

rw_status rw_clear_results_if(rw_status status, const rw_ufunc *ufunc, rw_array **results) {
    for (int k = 0; status && results && k < (ufunc ? ufunc->nout : 1); k++)
        results[k] = NULL;
    return status;
}

static rw_status call_with(const rw_ufunc *ufunc, const rw_ufunc *blocks, rw_array *const *inputs,
                           rw_array **results, const rw_call_options *options) {
    rw_call_options given;
    rw_status status = rw_check_call(ufunc, inputs);
    if (!status)
        status = rw_read_options(ufunc->name, options, &given, sizeof given);
    if (!status)
        status = check_outputs(ufunc, results, &given);
    if (status)
        return rw_clear_results_if(status, ufunc, results);
    rw_bound_call call;
    status = rw_bind_call(ufunc, (const rw_array *const *)inputs, &given, &call);
    if (!status)
        status = call_bound(ufunc, &call, blocks, results, &given);
    rw_unbind_call(&call);
    return rw_clear_results_if(status, ufunc, results);
}

rw_status rw_call(const rw_ufunc *ufunc, rw_array *const *inputs, rw_array **results,
                  const rw_call_options *options) {
    return call_with(ufunc, NULL, inputs, results, options);
}

static bool multiplies_matrices(const rw_ufunc *ufunc) {
    static const uint8_t cores[3][2] = {{0, 1}, {1, 2}, {0, 2}};
    rw_signature signature;
    if (!ufunc || ufunc->flags & RW_UFUNC_PRODUCT || !ufunc->signature ||
        rw_parse_signature(ufunc->name, ufunc->signature, 2, 1, &signature))
        return false;
    for (int k = 0; k < 3; k++)
        if (signature.counts[k] != 2 || signature.dims[k].size > 0 ||
            memcmp(signature.cores[k], cores[k], sizeof *cores) != 0)
            return false;
    return true;
}

rw_status rw_matmul(const rw_ufunc *blocks, rw_array *const *inputs, rw_array **results,
                    const rw_call_options *options) {
    if (!multiplies_matrices(blocks))
        return rw_clear_results_if(
            rw_fail(RW_ERR_VALUE, "matmul: `blocks` must be a ufunc of your own with the "
                                  "signature (n,k),(k,m)->(n,m); without one, use rw_call"),
            NULL, results);
    return call_with(rw_builtin("matmul"), blocks, inputs, results, options);
}
