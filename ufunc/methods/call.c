/* Calling a ufunc. Every check here is of what all ranks know, so none needs an agreement. */
#include "ufunc/methods/call.h"

#include <string.h>

#include "core/base/error.h"
#include "core/ops/map/map.h"
#include "ufunc/gufunc/general.h"
#include "ufunc/gufunc/product.h"

rw_status rw_check_call(const rw_ufunc *ufunc, rw_array *const *inputs) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "call: the ufunc is NULL; check its name");
    for (int k = 0; k < ufunc->nin; k++)
        if (!inputs || !inputs[k])
            return rw_fail(RW_ERR_VALUE, "%s: input %d of %d is NULL", ufunc->name, k, ufunc->nin);
    return RW_OK;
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
    return rw_map(&(rw_map_call){ufunc->name, call->loop, call->inputs, options->out,
                                 .where = options->where},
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
