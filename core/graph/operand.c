#include "core/graph/operand.h"

#include "core/base/numbers.h"

rw_box rw_box_of(const rw_array *array) {
    rw_box box = {array->ndim, array->shape, array->split, 0, 1};
    if (rw_is_split(array)) {
        box.first = rw_local_start(array, array->split);
        box.end = box.first + rw_local_extent(array, array->split);
    }
    return box;
}

int64_t rw_box_extents(const rw_box *box, int64_t *extents) {
    for (int axis = 0; axis < box->ndim; axis++)
        extents[axis] = axis == box->axis ? box->end - box->first : box->shape[axis];
    return rw_product(box->ndim, extents);
}

rw_operand rw_operand_of(const rw_array *array, const rw_box *box) {
    rw_operand operand;
    operand.count = 1;
    operand.pieces[0] = (rw_piece){(rw_array *)array, 0, INT64_MAX, false};
    if (rw_is_split(array) && array->split + box->ndim - array->ndim == box->axis)
        operand.pieces[0].first = rw_local_start(array, array->split);
    return operand;
}

void rw_operand_free(rw_operand *operand) {
    for (int i = 0; i < operand->count; i++)
        if (operand->pieces[i].owned)
            rw_array_free(operand->pieces[i].array);
    operand->count = 0;
}

const rw_piece *rw_operand_piece(const rw_operand *operand, int64_t row) {
    int i = 0;
    while (i + 1 < operand->count && operand->pieces[i].end <= row)
        i++;
    return &operand->pieces[i];
}

int64_t rw_piece_offset(const rw_piece *piece, const rw_box *box, int64_t *strides) {
    const rw_array *array = piece->array;
    int missing = box->ndim - array->ndim;
    for (int axis = 0; axis < box->ndim; axis++) {
        int own = axis - missing;
        strides[axis] = own < 0 || array->shape[own] == 1 ? 0 : array->strides[own];
    }
    int64_t skipped = box->axis < 0 ? 0 : (box->first - piece->first) * strides[box->axis];
    return array->offset + skipped;
}

rw_box rw_part_in(const rw_piece *piece, const rw_box *box) {
    rw_box part = *box;
    part.first = rw_max(box->first, piece->first);
    part.end = rw_max(part.first, rw_min(box->end, piece->end));
    return part;
}

typedef struct reach {
    uintptr_t low, high;
} reach;

static reach reach_of(const rw_piece *piece, const rw_box *box) {
    int64_t extents[RW_MAX_DIMS], strides[RW_MAX_DIMS];
    if (!rw_box_extents(box, extents))
        return (reach){0, 0};
    uintptr_t start = (uintptr_t)rw_piece_locate(piece, box, strides);
    reach result = {start, start + (uintptr_t)piece->array->dtype->itemsize};
    for (int axis = 0; axis < box->ndim; axis++)
        *(strides[axis] < 0 ? &result.low : &result.high) +=
            (uintptr_t)((extents[axis] - 1) * strides[axis]);
    return result;
}

static bool same_elements(const rw_piece *a, const rw_piece *b, const rw_box *box) {
    int64_t extents[RW_MAX_DIMS], a_strides[RW_MAX_DIMS], b_strides[RW_MAX_DIMS];
    rw_box_extents(box, extents);
    bool same = rw_piece_locate(a, box, a_strides) == rw_piece_locate(b, box, b_strides) &&
                a->array->dtype->itemsize == b->array->dtype->itemsize;
    for (int axis = 0; same && axis < box->ndim; axis++)
        same = extents[axis] == 1 || a_strides[axis] == b_strides[axis];
    return same;
}

/* By address, not by buffer: the user may have wrapped the same memory twice. */
static bool meet(reach a, reach b) { return a.low < b.high && b.low < a.high; }

bool rw_pieces_collide(const rw_piece *source, const rw_piece *target, const rw_box *box) {
    if (source->array->buffer->pending)
        return false;
    rw_box part = rw_part_in(source, box);
    return meet(reach_of(source, &part), reach_of(target, box)) &&
           !same_elements(source, target, &part);
}

static reach reach_of_block(const rw_array *array) {
    rw_box box = rw_box_of(array);
    return reach_of(rw_operand_of(array, &box).pieces, &box);
}

bool rw_blocks_overlap(const rw_array *source, const rw_array *target) {
    return !source->buffer->pending && meet(reach_of_block(source), reach_of_block(target));
}

rw_status rw_piece_declare(const rw_array *like, const int64_t *shape, int axis, int64_t first,
                           int64_t end, rw_piece *result) {
    int64_t extents[RW_MAX_DIMS];
    for (int i = 0; i < like->ndim; i++)
        extents[i] = i == axis ? end - first : shape[i];
    *result = (rw_piece){NULL, first, end, true};
    rw_array_spec spec = {like->dtype, like->ndim, extents, .split = RW_REPLICATED};
    return rw_array_declare(like->ctx, &spec, &result->array);
}

rw_status rw_piece_create(const rw_array *like, const int64_t *shape, int axis, int64_t first,
                          int64_t end, rw_piece *result) {
    rw_status status = rw_piece_declare(like, shape, axis, first, end, result);
    return status ? status
                  : rw_array_keep_if(rw_buffer_allocate(result->array->buffer), &result->array);
}
