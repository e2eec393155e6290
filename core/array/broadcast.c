#include "core/array/broadcast.h"

#include <stdio.h>
#include <string.h>

#include "core/array/layout_memo.h"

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
                              rw_array *result_layout) {
    memset(result_layout, 0, offsetof(rw_array, shape));
    result_layout->split = RW_REPLICATED;
    for (int k = 0; k < count; k++) {
        if (!arrays[k])
            continue;
        if (result_layout->ctx && result_layout->ctx != arrays[k]->ctx)
            return rw_fail(RW_ERR_VALUE, "%s: the arrays belong to different contexts", operation);
        result_layout->ctx = arrays[k]->ctx;
        if (arrays[k]->ndim > result_layout->ndim)
            result_layout->ndim = arrays[k]->ndim;
    }
    for (int axis = 0; axis < result_layout->ndim; axis++) {
        int64_t extent = 1;
        for (int k = 0; k < count; k++) {
            int own = arrays[k] ? axis - (result_layout->ndim - arrays[k]->ndim) : -1;
            if (own < 0 || arrays[k]->shape[own] == 1)
                continue;
            if (extent != 1 && extent != arrays[k]->shape[own])
                return refuse_shapes(operation, count, arrays);
            extent = arrays[k]->shape[own];
        }
        result_layout->shape[axis] = extent;
    }
    return rw_check_shape(operation, result_layout->ndim, result_layout->shape, 1);
}

/* As `x[:, None]` against `x[None, :]`: of all pairs, each rank then has whole rows. */
static bool gives_rows(const rw_array *array, const rw_array *other) {
    int axis = array->split - array->ndim + other->ndim;
    return rw_is_split(array) && axis < other->split && (axis < 0 || other->shape[axis] == 1);
}

static bool leads(const rw_array *array, const rw_array *other) {
    if (rw_is_split(array) != rw_is_split(other))
        return rw_is_split(array);
    int64_t size = rw_array_size(array), other_size = rw_array_size(other);
    return size > other_size ||
           (size == other_size && gives_rows(array, other) && array->shape[array->split] > 1);
}

const rw_array *rw_leading_array(int count, const rw_array *const *arrays) {
    const rw_array *leader = NULL;
    for (int k = 0; k < count; k++) {
        const rw_array *array = arrays[k];
        if (array && (!leader || leads(array, leader)))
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

rw_status rw_follow_layout(const rw_array *leader, rw_array *result_layout) {
    if (!rw_is_split(leader))
        return RW_OK;
    result_layout->split = leader->split + result_layout->ndim - leader->ndim;
    int64_t rows = result_layout->shape[result_layout->split];
    /* A result that broadcasting has enlarged must not pile up on one rank. */
    bool lands_on_one_rank =
        leader->layout->holders < 2 && result_layout->ctx->size > 1 &&
        (rw_array_size(result_layout) > rw_array_size(leader) || repeats_elements(leader));
    if (lands_on_one_rank || rows != leader->shape[leader->split])
        return rw_recall_balanced(result_layout->ctx, rows, &result_layout->layout);
    result_layout->layout = rw_layout_keep(leader->layout);
    return RW_OK;
}

typedef enum verdict { UNDECIDED, KEEP, EXCHANGE } verdict;

/*
 * Whether the axis `slow` should be made faster than `fast`. Every array that has both must ask
 * for it, so C order wins if they disagree. Strides of 0 are ignored unless `repeats_count` is set.
 */
static verdict compare_axes(int count, const rw_array *const *arrays, int ndim, int slow, int fast,
                            bool repeats_count) {
    verdict found = UNDECIDED;
    for (int k = 0; k < count; k++) {
        const rw_array *array = arrays[k];
        if (!array)
            continue;
        int one = slow - (ndim - array->ndim), other = fast - (ndim - array->ndim);
        if (one < 0 || other < 0 || array->shape[one] == 1 || array->shape[other] == 1)
            continue;
        int64_t a = rw_abs(array->whole_strides[one]), b = rw_abs(array->whole_strides[other]);
        if (!repeats_count && !(a && b))
            continue;
        if (a >= b)
            return KEEP;
        found = EXCHANGE;
    }
    return found;
}

/*
 * Both are insertion sorts that pass over undecided pairs. That is no total order, so the end from
 * which they start shows in the result: the iterator's is the fastest axis.
 */
void rw_result_order(int count, const rw_array *const *arrays, const rw_array *result_layout,
                     int *order) {
    int ndim = result_layout->ndim;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        int place = axis;
        verdict found = UNDECIDED;
        for (int next = axis + 1; next < ndim && found != KEEP; next++)
            if ((found = compare_axes(count, arrays, ndim, axis, order[next], false)) == EXCHANGE)
                place = next;
        for (int i = axis; i < place; i++)
            order[i] = order[i + 1];
        order[place] = axis;
    }
}

void rw_joined_order(int count, const rw_array *const *arrays, int *order) {
    int ndim = arrays[0]->ndim;
    for (int axis = 0; axis < ndim; axis++) {
        int place = axis;
        verdict found = UNDECIDED;
        for (int before = axis - 1; before >= 0 && found != KEEP; before--)
            if ((found = compare_axes(count, arrays, ndim, order[before], axis, true)) == EXCHANGE)
                place = before;
        for (int i = axis; i > place; i--)
            order[i] = order[i - 1];
        order[place] = axis;
    }
}

void rw_order_by_stride(int ndim, const int64_t *strides, int *order) {
    for (int axis = 0; axis < ndim; axis++) {
        int place = axis;
        for (; place > 0 && rw_abs(strides[order[place - 1]]) < rw_abs(strides[axis]); place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
}
