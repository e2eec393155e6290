/* `numpy.where` with three arguments. */
#include "ufunc/methods/where.h"

#include "core/base/error.h"
#include "core/ops/map/map.h"
#include "core/ops/map/scalar.h"
#include "ufunc/dispatch/choose.h"
#include "ufunc/methods/call.h"

const rw_dtype *rw_dtype_of_choice(const rw_array *a, const rw_array *b) {
    if (!a->weak && !b->weak)
        return rw_promote(a->dtype, b->dtype);
    if (a->weak && b->weak)
        return rw_weak_dtype(a->weak > b->weak ? a->weak : b->weak, rw_bool);
    const rw_dtype *strong = a->weak ? b->dtype : a->dtype;
    return strong->type == RW_TYPE_OPAQUE ? NULL
                                          : rw_weak_dtype(a->weak ? a->weak : b->weak, strong);
}

static rw_status choose(const rw_array *condition, const rw_array *if_true,
                        const rw_array *if_false, rw_array **result) {
    if (!condition || !if_true || !if_false || !result)
        return rw_fail(RW_ERR_VALUE, "where: the three inputs and the result must not be NULL");
    if (condition->dtype->type == RW_TYPE_OPAQUE)
        return rw_fail(RW_ERR_TYPE,
                       "where: a condition of dtype %s has no truth value; compare it "
                       "with something first",
                       condition->dtype->name);
    const rw_dtype *dtype = rw_dtype_of_choice(if_true, if_false);
    if (!dtype)
        return rw_fail(RW_ERR_TYPE, "where: %s and %s have no common dtype; convert one of them",
                       if_true->dtype->name, if_false->dtype->name);

    const rw_array *inputs[] = {condition, if_true, if_false};
    rw_array *converted[] = {NULL, NULL, NULL};
    rw_status status = RW_OK;
    for (int k = 1; !status && k < 3; k++)
        if (inputs[k]->weak) {
            status = rw_scalar_convert(inputs[k], dtype, &converted[k]);
            inputs[k] = converted[k];
        }
    if (status) {
        status = rw_fail(status, "where: %s", rw_last_error());
    } else {
        rw_loop loop;
        rw_select_loop(dtype, &loop);
        status =
            rw_map(&(rw_map_call){.operation = "where", .loop = &loop, .inputs = inputs}, result);
    }
    rw_array_free(converted[1]);
    rw_array_free(converted[2]);
    return status;
}

rw_status rw_where(const rw_array *condition, const rw_array *if_true, const rw_array *if_false,
                   rw_array **result) {
    return rw_clear_results_if(choose(condition, if_true, if_false, result), NULL, result);
}
