#include "core/array/broadcast.h"

#include <stdio.h>
#include <string.h>

#include "core/engine/program.h"

static rw_status refuse_shapes(const char *operation, int count, const rw_array *const *arrays) {
    char shapes[RW_MESSAGE_BYTES] = "";
    for (int k = 0; k < count; k++) {
        size_t used = strlen(shapes);
        if (arrays[k])
            snprintf(shapes + used, sizeof shapes - used, " %s",
                     rw_shape_text(arrays[k]->ndim, arrays[k]->shape).text);
    }
    return rw_fail(RW_ERR_VALUE, "%s: operands could not be broadcast together with shapes%s",
                   operation, shapes);
}

rw_status rw_broadcast_shapes(const char *operation, int count, const rw_array *const *arrays,
                              rw_array *outline) {
    memset(outline, 0, offsetof(rw_array, shape));
    outline->split = RW_REPLICATED;
    for (int k = 0; k < count; k++) {
        if (!arrays[k])
            continue;
        if (outline->ctx && outline->ctx != arrays[k]->ctx)
            return rw_fail(RW_ERR_VALUE, "%s: the arrays belong to different contexts", operation);
        outline->ctx = arrays[k]->ctx;
        if (arrays[k]->ndim > outline->ndim)
            outline->ndim = arrays[k]->ndim;
    }
    for (int axis = 0; axis < outline->ndim; axis++) {
        int64_t extent = 1;
        for (int k = 0; k < count; k++) {
            int own = arrays[k] ? axis - (outline->ndim - arrays[k]->ndim) : -1;
            if (own < 0 || arrays[k]->shape[own] == 1)
                continue;
            if (extent != 1 && extent != arrays[k]->shape[own])
                return refuse_shapes(operation, count, arrays);
            extent = arrays[k]->shape[own];
        }
        outline->shape[axis] = extent;
    }
    return rw_check_shape(operation, outline->ndim, outline->shape, 1);
}

const rw_array *rw_leading_array(int count, const rw_array *const *arrays) {
    const rw_array *leader = NULL;
    for (int k = 0; k < count; k++) {
        const rw_array *array = arrays[k];
        if (array && (!leader || (rw_is_split(array) != rw_is_split(leader)
                                      ? rw_is_split(array)
                                      : rw_array_size(array) > rw_array_size(leader))))
            leader = array;
    }
    return leader;
}

static bool repeats_elements(const rw_array *array) {
    for (int axis = 0; axis < array->ndim; axis++)
        if (array->shape[axis] > 1 && !array->whole_strides[axis])
            return true;
    return false;
}

rw_status rw_follow_layout(const rw_array *leader, rw_array *outline) {
    if (!rw_is_split(leader))
        return RW_OK;
    outline->split = leader->split + outline->ndim - leader->ndim;
    int64_t rows = outline->shape[outline->split];
    /* A result that broadcasting has enlarged must not pile up on one rank. */
    bool piles_up = leader->layout->holders < 2 && outline->ctx->size > 1 &&
                    (rw_array_size(outline) > rw_array_size(leader) || repeats_elements(leader));
    if (piles_up || rows != leader->shape[leader->split])
        return rw_layout_balanced(outline->ctx->size, rows, &outline->layout);
    outline->layout = rw_layout_keep(leader->layout);
    return RW_OK;
}

void rw_follow_order(const rw_array *leader, const rw_array *outline, int *order) {
    int64_t strides[RW_MAX_DIMS];
    for (int axis = 0; axis < outline->ndim; axis++) {
        int own = axis - (outline->ndim - leader->ndim);
        strides[axis] = own >= 0 && leader->shape[own] > 1 ? leader->whole_strides[own] : 0;
    }
    rw_order_axes(outline->ndim, strides, order);
}
