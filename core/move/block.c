#include "core/move/block.h"

#include <string.h>

#include "core/comm/comm.h"
#include "core/graph/evaluate.h"
#include "core/move/exchange.h"

static rw_status fill(const rw_operand *source, const rw_array *target) {
    if (!rw_local_shape(target, NULL))
        return RW_OK;
    rw_box box = rw_box_of(target);
    rw_operand to = rw_operand_of(target, &box);
    return rw_evaluate(&box, &(rw_job){.inputs = source, .outputs = to.pieces});
}

rw_status rw_block_fill(rw_status status, const char *operation, const rw_array *array,
                        const rw_array *target) {
    rw_operand source = {0};
    status = rw_fetch(status ? status : rw_check_current(array), operation, array, target, &source);
    if (!status)
        status = fill(&source, target);
    rw_operand_free(&source);
    return status;
}

rw_status rw_block_copy(rw_status status, const char *operation, const rw_array *array,
                        const rw_array *model, const rw_dtype *dtype, rw_array **result) {
    *result = NULL;
    rw_array_spec spec = {dtype,        model->ndim,   model->shape,
                          model->split, model->layout, .tag = array->tag};
    if (!status)
        status = rw_array_create(array->ctx, &spec, result);
    status = rw_block_fill(status, operation, array, status ? model : *result);
    return rw_array_keep_if(status, result);
}

bool rw_is_aligned(const rw_array *array) {
    uint64_t bits = (uintptr_t)array->buffer->data + (uint64_t)array->offset;
    for (int axis = 0; axis < array->ndim; axis++)
        bits |= rw_local_extent(array, axis) > 1 ? (uint64_t)array->strides[axis] : 0;
    return bits % (uint64_t)array->dtype->alignment == 0;
}

static bool lies_as(const rw_array *array, const rw_array *model) {
    return array->ndim == model->ndim && array->split == model->split &&
           !memcmp(array->shape, model->shape, (size_t)array->ndim * sizeof *array->shape) &&
           rw_layout_equal(array->layout, model->layout);
}

rw_status rw_block_of(rw_status status, const char *operation, const rw_array *array,
                      const rw_array *model, const rw_dtype *dtype, rw_array **result) {
    if (array->dtype != dtype || !lies_as(array, model) || !rw_is_contiguous(array) ||
        !rw_is_aligned(array))
        return rw_block_copy(status, operation, array, model, dtype, result);
    *result = NULL;
    if (!status)
        status = rw_array_read(array, &(const char *){NULL});
    return status ? status : rw_array_share(array, result);
}

rw_status rw_copy_block(const rw_array *from, const rw_array *to) {
    int64_t shape[RW_MAX_DIMS];
    rw_local_shape(from, shape);
    rw_box box = {from->ndim, shape, -1, 0, 1};
    rw_status status = rw_array_read(from, &(const char *){NULL});
    return status ? status
                  : rw_copy_piece(&box, &(rw_piece){(rw_array *)from, 0, INT64_MAX, false},
                                  &(rw_piece){(rw_array *)to, 0, INT64_MAX, false});
}

void rw_order_from(int axis, int ndim, int *order) {
    for (int i = 0; i < ndim; i++)
        order[i] = i == 0 ? axis : i - (i <= axis);
}

rw_status rw_pack_block(const rw_array *array, const int *order, rw_array **result,
                        const char **data) {
    rw_array_spec spec = rw_array_spec_like(array, array->dtype);
    spec.order = order;
    bool packed = rw_is_packed(array, order);
    rw_status status =
        packed ? rw_array_share(array, result) : rw_array_create(array->ctx, &spec, result);
    if (!status && !packed)
        status = rw_copy_block(array, *result);
    if (!status)
        status = rw_array_read(*result, data);
    return rw_array_keep_if(status, result);
}

rw_status rw_repack(const int *order, rw_array **array) {
    rw_array *given = *array;
    rw_array_spec spec = rw_array_spec_like(given, given->dtype);
    spec.order = order;
    rw_status status = rw_array_create(given->ctx, &spec, array);
    if (!status)
        status = rw_copy_block(given, *array);
    if (rw_is_split(given))
        status = rw_defer_error(given->ctx, status);
    rw_array_free(given);
    return rw_array_keep_if(status, array);
}
