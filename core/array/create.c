/* Arrays made from nothing, or from the user's memory. */
#include "core/array/create.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/array/chain.h"
#include "core/array/evaluate.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "rankwise/context.h"

rw_status rw_check_handles(const char *operation, const void *handle, rw_array **result) {
    if (result)
        *result = NULL;
    if (!handle || !result)
        return rw_fail(RW_ERR_VALUE, "%s: a handle or the result pointer is NULL", operation);
    return RW_OK;
}

rw_status rw_check_split(const char *operation, int split, int ndim, int *result) {
    *result = RW_REPLICATED;
    if (split == RW_REPLICATED || (!ndim && !split))
        return RW_OK;
    if (split < -ndim || split >= ndim)
        return rw_fail(RW_ERR_AXIS, "%s: split axis %d is out of bounds for array of dimension %d",
                       operation, split, ndim);
    *result = split < 0 ? split + ndim : split;
    return RW_OK;
}

uint64_t rw_new_tag(const rw_context *ctx) {
    return rw_hash(0, (uint64_t)ctx->counters[RW_COUNT_AGREEMENTS]);
}

static rw_status agree_on_new(rw_context *ctx, rw_status status, const char *operation,
                              uint64_t arguments, rw_array **result) {
    status = rw_agree(ctx, status, operation, rw_array_fingerprint(arguments, *result));
    return rw_array_keep_if(status, result);
}

static rw_status fill(const rw_array *array, const void *value) {
    const rw_dtype *dtype = array->dtype;
    rw_array *element = NULL;
    rw_status status =
        rw_array_create(array->ctx, &(rw_form){.dtype = dtype, .split = RW_REPLICATED}, &element);
    if (status)
        return status;
    if (value)
        memcpy(element->buffer->data, value, (size_t)dtype->itemsize);
    else
        memset(element->buffer->data, 0, (size_t)dtype->itemsize);
    rw_frame frame = rw_frame_of(array);
    rw_operand from = rw_operand_of(element, &frame), to = rw_operand_of(array, &frame);
    status = rw_copy_piece(&frame, from.pieces, to.pieces);
    rw_array_free(element);
    return status;
}

static rw_status make(rw_context *ctx, const char *operation, rw_form form, bool filled,
                      const void *value, rw_array **result) {
    rw_status status = rw_check_handles(operation, ctx, result);
    if (status)
        return status;
    RW_PROFILED(ctx, operation);
    bool collective = form.split != RW_REPLICATED && form.ndim != 0;
    form.tag = rw_new_tag(ctx);
    status = form.dtype ? rw_check_shape(operation, form.ndim, form.shape, form.dtype->itemsize)
                        : rw_fail(RW_ERR_VALUE, "%s: the dtype is NULL", operation);
    if (!status)
        status = rw_check_split(operation, form.split, form.ndim, &form.split);
    if (!status)
        status = rw_array_create(ctx, &form, result);
    if (!status && filled)
        status = fill(*result, value);
    return collective ? agree_on_new(ctx, status, operation, 0, result)
                      : rw_array_keep_if(status, result);
}

rw_status rw_empty(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                   int split, rw_array **result) {
    return make(ctx, "empty", (rw_form){dtype, ndim, shape, .split = split}, false, NULL, result);
}

rw_status rw_full(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape, int split,
                  const void *value, rw_array **result) {
    return make(ctx, "full", (rw_form){dtype, ndim, shape, .split = split}, true, value, result);
}

rw_status rw_empty_like(const rw_array *model, const rw_dtype *dtype, rw_array **result) {
    rw_status status = rw_check_handles("empty_like", model, result);
    if (status)
        return status;
    int order[RW_MAX_DIMS];
    rw_order_axes(model->ndim, model->whole_strides, order);
    rw_form form = {dtype ? dtype : model->dtype,
                    model->ndim,
                    model->shape,
                    model->split,
                    model->layout,
                    .order = order};
    return make(model->ctx, "empty_like", form, false, NULL, result);
}

static rw_status count(rw_context *ctx, const rw_form *form, int64_t origin, const int64_t *weights,
                       rw_array **result) {
    rw_status status = rw_array_declare(ctx, form, result);
    return status ? status : rw_array_keep_if(rw_chain_count(origin, weights, *result), result);
}

rw_status rw_array_of_indices(const rw_array *model, int64_t origin, const int64_t *weights,
                              rw_array **result) {
    rw_form form = {rw_int64,     model->ndim,   model->shape,
                    model->split, model->layout, .tag = rw_hash_values(1, model->ndim, weights)};
    return count(model->ctx, &form, origin, weights, result);
}

rw_status rw_arange(rw_context *ctx, int64_t start, int64_t stop, int64_t step, rw_array **result) {
    rw_status status = rw_check_handles("arange", ctx, result);
    if (status)
        return status;
    RW_PROFILED(ctx, "arange");
    uint64_t distance =
        step > 0 ? (uint64_t)stop - (uint64_t)start : (uint64_t)start - (uint64_t)stop;
    uint64_t stride = step > 0 ? (uint64_t)step : -(uint64_t)step;
    int64_t length = 0;
    if (!step)
        status = rw_fail(RW_ERR_VALUE, "arange: the step is zero");
    else if (step > 0 ? start < stop : start > stop)
        length = (distance - 1) / stride < INT64_MAX ? (int64_t)((distance - 1) / stride) + 1
                                                     : INT64_MAX;
    if (!status)
        status = count(ctx, &(rw_form){rw_int64, 1, &length, .tag = rw_new_tag(ctx)}, start, &step,
                       result);
    return agree_on_new(ctx, status, "arange", rw_hash((uint64_t)start, (uint64_t)step), result);
}

static bool is_aligned(const rw_array *array, const void *data) {
    uint64_t bits = (uintptr_t)data;
    for (int axis = 0; axis < array->ndim; axis++)
        bits |= array->shape[axis] > 1 ? (uint64_t)array->strides[axis] : 0;
    return data && bits % (uint64_t)array->dtype->alignment == 0;
}

rw_status rw_wrap(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                  void *data, const rw_wrap_options *options, rw_array **result) {
    static _Alignas(RW_CACHE_LINE) char nothing[RW_CACHE_LINE];
    rw_wrap_options given;
    rw_status status = rw_check_handles("wrap", dtype ? ctx : NULL, result);
    if (!status)
        status = rw_read_options("wrap", options, &given, sizeof given);
    if (!status)
        status =
            rw_array_declare(ctx, &(rw_form){dtype, ndim, shape, .split = RW_REPLICATED}, result);
    if (status)
        return status;
    rw_array *array = *result;
    bool is_empty = !rw_array_size(array);
    for (int axis = 0; given.strides && !is_empty && axis < ndim; axis++)
        array->strides[axis] = array->whole_strides[axis] = given.strides[axis];
    if (!is_empty && !is_aligned(array, data))
        return rw_array_keep_if(rw_fail(RW_ERR_VALUE,
                                        "wrap: the data is NULL, or not aligned to the %" PRId64
                                        " bytes that %s needs",
                                        dtype->alignment, dtype->name),
                                result);
    array->readonly = given.readonly;
    rw_buffer *buffer = array->buffer;
    buffer->data = is_empty ? nothing : data;
    buffer->exposed = 1;
    buffer->release = given.release;
    buffer->owner = given.owner;
    return RW_OK;
}

enum { ROWS, IRREGULAR, READONLY, FACTS };

/* Shares the block's memory. How it is packed on other ranks is only known if all are in C order.
 */
static void adopt(rw_array *array, const rw_array *block, const int64_t *facts) {
    rw_buffer_drop(array->buffer);
    array->buffer = block->buffer;
    array->buffer->references++;
    array->offset = block->offset;
    memcpy(array->strides, block->strides, (size_t)block->ndim * sizeof *block->strides);
    bool irregular = false;
    for (int rank = 0; rank < array->ctx->size; rank++) {
        irregular |= facts[rank * FACTS + IRREGULAR] != 0;
        array->readonly |= facts[rank * FACTS + READONLY] != 0;
    }
    /* Gaps between all axes: then no reshape takes the array for packed. */
    for (int axis = 0; irregular && axis < array->ndim; axis++)
        array->whole_strides[axis] = 2 * array->whole_strides[axis] + array->ndim - axis;
}

static rw_status join(const rw_array *block, rw_form form, bool copy, int64_t *facts,
                      rw_array **result) {
    rw_context *ctx = block->ctx;
    int64_t shape[RW_MAX_DIMS], *counts = facts + (int64_t)ctx->size * FACTS;
    memcpy(shape, block->shape, (size_t)block->ndim * sizeof *shape);
    shape[form.split] = 0;
    for (int rank = 0; rank < ctx->size; rank++) {
        counts[rank] = facts[rank * FACTS + ROWS];
        if (__builtin_add_overflow(shape[form.split], counts[rank], &shape[form.split]))
            return rw_fail(RW_ERR_VALUE, "from_local: the blocks together are too big");
    }
    form.shape = shape;
    rw_status status = rw_layout_from_counts(ctx->size, counts, false, &form.layout);
    if (!status)
        status = (copy ? rw_array_create : rw_array_declare)(ctx, &form, result);
    rw_layout_drop(form.layout);
    if (status)
        return status;
    if (!copy) {
        adopt(*result, block, facts);
        return RW_OK;
    }
    rw_frame frame = rw_frame_of(*result);
    rw_piece from = {(rw_array *)block, frame.first, frame.end, false};
    return rw_copy_piece(&frame, &from, rw_operand_of(*result, &frame).pieces);
}

rw_status rw_from_local(const rw_array *block, int split, bool copy, rw_array **result) {
    static const char operation[] = "from_local";
    rw_status status = rw_check_handles(operation, block, result);
    if (status)
        return status;
    rw_context *ctx = block->ctx;
    RW_PROFILED(ctx, operation);
    rw_form form = {block->dtype, block->ndim, .tag = rw_new_tag(ctx)};
    status = rw_is_split(block) || !block->ndim
                 ? rw_fail(RW_ERR_VALUE, "from_local: the block is 0-d or is split already")
                 : rw_check_axis(operation, split, block->ndim, &form.split);
    int64_t *facts = NULL;
    if (!status)
        status = rw_allocate(ctx->size, (FACTS + 1) * sizeof *facts, &facts);
    uint64_t fingerprint = rw_hash(block->dtype->hash, copy);
    for (int axis = 0; axis < block->ndim; axis++)
        fingerprint =
            rw_hash(fingerprint, axis == form.split ? UINT64_MAX : (uint64_t)block->shape[axis]);
    status = rw_agree(ctx, status, operation, fingerprint);
    if (!status) {
        int64_t mine[FACTS] = {block->shape[form.split], !rw_is_contiguous(block), block->readonly};
        status = rw_comm_allgather(ctx, mine, sizeof mine, facts);
        if (!status)
            status = join(block, form, copy, facts, result);
        status = agree_on_new(ctx, status, operation, 0, result);
    }
    free(facts);
    return status;
}
