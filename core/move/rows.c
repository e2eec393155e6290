#include "core/move/rows.h"

#include "core/graph/evaluate.h"
#include "core/graph/flush.h"

int rw_aligned_axis(const rw_array *array, const rw_array *target) {
    int axis = rw_is_split(target) ? target->split - (target->ndim - array->ndim) : -1;
    return axis >= 0 && array->shape[axis] == target->shape[target->split] ? axis : -1;
}

rw_status rw_without_repeats(const rw_array *array, rw_array *view) {
    *view = *array;
    rw_layout_keep(view->layout);
    for (int axis = 0; axis < view->ndim; axis++) {
        if (view->whole_strides[axis] || view->shape[axis] < 2)
            continue;
        view->shape[axis] = 1;
        if (axis != view->split)
            continue;
        rw_layout *first_row = NULL;
        rw_status status = rw_layout_sliced(view->layout, 0, 1, 1, &first_row);
        if (status)
            return status;
        rw_layout_drop(view->layout);
        view->layout = first_row;
    }
    return RW_OK;
}

rw_status rw_prepare_to_send(const rw_array *array, int last_stage, rw_halo_stage *stage) {
    rw_status status = rw_check_current(array);
    while (!status && (*stage = rw_stage_of(array)).number > last_stage)
        status = rw_flush_window(array->ctx);
    return status;
}

char *rw_packed_address(const rw_piece *piece, const rw_box *box) {
    if (piece->array->buffer->pending)
        return NULL;
    int64_t extents[RW_MAX_DIMS], strides[RW_MAX_DIMS], expected = piece->array->dtype->itemsize;
    rw_box_extents(box, extents);
    char *address = rw_piece_locate(piece, box, strides);
    for (int axis = box->ndim - 1; axis >= 0; expected *= extents[axis--])
        if (extents[axis] > 1 && strides[axis] != expected)
            return NULL;
    return address;
}

rw_status rw_pack_rows(const rw_piece *piece, const rw_box *box, rw_piece *result) {
    rw_status status =
        rw_piece_create(piece->array, box->shape, box->axis, box->first, box->end, result);
    rw_job job = {.inputs = &(rw_operand){1, {*piece}}, .peek = true, .outputs = result};
    return status ? status : rw_evaluate(box, &job);
}

static rw_status add_room(rw_operand *operand, const rw_array *array, int64_t first, int64_t end) {
    return rw_piece_create(array, array->shape, array->split, first, end,
                           &operand->pieces[operand->count++]);
}

rw_status rw_room_around_own_rows(const rw_array *array, const rw_box *box, rw_operand *result) {
    rw_box own = rw_box_of(array);
    int64_t first = rw_max(own.first, box->first), end = rw_min(own.end, box->end);
    if (first >= end)
        return add_room(result, array, box->first, box->end);
    rw_status status = RW_OK;
    if (box->first < first && (status = add_room(result, array, box->first, first)))
        return status;
    rw_piece *kept = &result->pieces[result->count++];
    *kept = (rw_piece){NULL, own.first, end, true};
    status = rw_array_share(array, &kept->array);
    return status || end == box->end ? status : add_room(result, array, end, box->end);
}
