/* Assignment and astype: elementwise calls whose loop is a cast. */
#include "core/array/check.h"
#include "core/ops/map/map.h"
#include "core/ops/map/scalar.h"
#include "rankwise/view.h"

rw_status rw_astype(const rw_array *array, const rw_dtype *dtype, rw_array **result) {
    rw_loop cast;
    rw_status status = rw_check_handles("astype", array, result);
    if (!status)
        status = rw_cast_loop(array->dtype, dtype ? dtype : array->dtype, &cast);
    return status ? status : rw_map(&(rw_map_call){"cast", &cast, .inputs = &array}, result);
}

/* NumPy lets a source have more axes than its target, if they have length 1. */
static rw_status drop_leading_axes(const rw_array *source, int count, rw_array **result) {
    rw_index firsts[RW_MAX_DIMS];
    for (int axis = 0; axis < count; axis++) {
        if (source->shape[axis] != 1)
            return RW_OK;
        firsts[axis] = (rw_index){.kind = RW_INDEX_INTEGER};
    }
    return rw_slice(source, count, firsts, result);
}

rw_status rw_assign(rw_array *target, const rw_array *source) {
    if (!target || !source)
        return rw_fail(RW_ERR_VALUE, "assignment: the target or the source is NULL");
    rw_array *adapted = NULL;
    rw_status status = RW_OK;
    if (source->weak)
        status = rw_scalar_convert(source, target->dtype, &adapted);
    else if (source->ndim > target->ndim)
        status = drop_leading_axes(source, source->ndim - target->ndim, &adapted);
    if (!status)
        status = rw_map_assign("assignment", target, adapted ? adapted : source, NULL);
    rw_array_free(adapted);
    return status;
}
