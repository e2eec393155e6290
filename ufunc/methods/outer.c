/* `outer`: a call in which the first input has a new axis for each axis of the second. */
#include "core/base/error.h"
#include "core/ops/map/scalar.h"
#include "rankwise/view.h"
#include "ufunc/methods/call.h"

static rw_status check_outer(const rw_ufunc *ufunc, rw_array *const *inputs) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "outer: the ufunc is NULL; check its name");
    if (ufunc->signature)
        return rw_fail(RW_ERR_TYPE, "%s.outer: not defined for a ufunc with the signature %s",
                       ufunc->name, ufunc->signature);
    if (ufunc->nin != 2)
        return rw_fail(RW_ERR_VALUE, "%s.outer: only supported for binary functions", ufunc->name);
    rw_status status = rw_check_call(ufunc, inputs);
    if (status)
        return status;
    if (inputs[0]->ndim + inputs[1]->ndim > RW_MAX_DIMS)
        return rw_fail(RW_ERR_VALUE,
                       "%s.outer: the result would have %d dimensions; the most is %d", ufunc->name,
                       inputs[0]->ndim + inputs[1]->ndim, RW_MAX_DIMS);
    return RW_OK;
}

/* As in NumPy, a weak scalar becomes an ordinary 0-d array, which broadcasts as it is. */
static rw_status append_axes(const rw_array *array, int count, rw_array **result) {
    if (array->weak)
        return rw_scalar_convert(array, rw_scalar_is_huge(array) ? rw_int64 : array->dtype, result);
    rw_index indices[RW_MAX_DIMS + 1] = {{.kind = RW_INDEX_ELLIPSIS}};
    for (int k = 1; k <= count; k++)
        indices[k].kind = RW_INDEX_NEW_AXIS;
    return rw_slice(array, count + 1, indices, result);
}

rw_status rw_outer(const rw_ufunc *ufunc, rw_array *const *inputs, rw_array **results,
                   const rw_call_options *options) {
    rw_array *operands[2] = {NULL, NULL};
    rw_status status = check_outer(ufunc, inputs);
    if (!status)
        status = append_axes(inputs[0], inputs[1]->ndim, &operands[0]);
    if (!status)
        status = append_axes(inputs[1], 0, &operands[1]);
    if (!status)
        status = rw_call(ufunc, operands, results, options);
    rw_array_free(operands[0]);
    rw_array_free(operands[1]);
    return rw_clear_results_if(status, ufunc, results);
}
