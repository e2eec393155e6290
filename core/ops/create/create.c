/* Arrays made from nothing. */
#include <string.h>

#include "core/array/broadcast.h"
#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/profile.h"
#include "core/graph/evaluate.h"
#include "core/graph/flush.h"
#include "core/graph/record.h"
#include "rankwise/context.h"

static rw_status fill(const rw_array *array, const void *value) {
    const rw_dtype *dtype = array->dtype;
    rw_array *element = NULL;
    rw_status status = rw_array_create(
        array->ctx, &(rw_array_spec){.dtype = dtype, .split = RW_REPLICATED}, &element);
    if (status)
        return status;
    if (value)
        memcpy(element->buffer->data, value, (size_t)dtype->itemsize);
    else
        memset(element->buffer->data, 0, (size_t)dtype->itemsize);
    if (value && rw_is_split(array))
        rw_input_fingerprint(0, "full", element); /* the next agreement compares it */
    rw_box box = rw_box_of(array);
    rw_operand from = rw_operand_of(element, &box), to = rw_operand_of(array, &box);
    bool recorded = false;
    if (!(status = rw_record_fill(array, element->buffer->data, &recorded)) && !recorded)
        status = rw_copy_piece(&box, from.pieces, to.pieces);
    rw_array_free(element);
    return status;
}

static rw_status make(rw_context *ctx, const char *operation, rw_array_spec spec, bool filled,
                      const void *value, rw_array **result) {
    rw_status status = rw_check_handles(operation, ctx, result);
    if (status)
        return status;
    RW_PROFILED(ctx, operation);
    bool collective = spec.split != RW_REPLICATED && spec.ndim != 0;
    status = spec.dtype ? rw_check_shape(operation, spec.ndim, spec.shape, spec.dtype->itemsize)
                        : rw_fail(RW_ERR_VALUE, "%s: the dtype is NULL", operation);
    if (!status)
        status = rw_check_split(operation, spec.split, spec.ndim, &spec.split);
    if (!status && collective)
        status = rw_flush_to_free_blocks(ctx);
    if (!status)
        status = rw_array_create(ctx, &spec, result);
    /* Even an array that is left pending has had its memory, so a lack of that shows here. */
    if (!status)
        status = filled ? fill(*result, value) : rw_record_fill(*result, NULL, &(bool){false});
    return collective ? rw_finish_new_array(ctx, status, operation, &spec, 0, result)
                      : rw_array_keep_if(status, result);
}

rw_status rw_empty(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                   int split, rw_array **result) {
    return make(ctx, "empty", (rw_array_spec){dtype, ndim, shape, .split = split}, false, NULL,
                result);
}

rw_status rw_full(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape, int split,
                  const void *value, rw_array **result) {
    return make(ctx, "full", (rw_array_spec){dtype, ndim, shape, .split = split}, true, value,
                result);
}

rw_status rw_empty_like(const rw_array *model, const rw_dtype *dtype, rw_array **result) {
    rw_status status = rw_check_handles("empty_like", model, result);
    if (status)
        return status;
    int order[RW_MAX_DIMS];
    rw_order_by_stride(model->ndim, model->whole_strides, order);
    rw_array_spec spec = rw_array_spec_like(model, dtype ? dtype : model->dtype);
    spec.order = order;
    spec.tag = 0;
    return make(model->ctx, "empty_like", spec, false, NULL, result);
}

rw_status rw_empty_beside(const rw_array *model, const rw_dtype *dtype, int ndim,
                          const int64_t *shape, int split, rw_array **result) {
    static const char operation[] = "empty_beside";
    rw_status status = rw_check_handles(operation, shape ? model : NULL, result);
    if (status || !shape || (status = rw_check_axis(operation, split, ndim, &split)))
        return status;
    if (!rw_is_split(model) || shape[split] != model->shape[model->split])
        return rw_fail(RW_ERR_VALUE, "%s: the model has no split axis as long as axis %d of %s",
                       operation, split, rw_shape_text(ndim, shape).text);
    rw_array_spec spec = {dtype, ndim,          shape,
                          split, model->layout, .tag = rw_array_fingerprint(0, model)};
    return make(model->ctx, operation, spec, false, NULL, result);
}

static rw_status count(rw_context *ctx, const rw_array_spec *spec, int64_t origin,
                       const int64_t *weights, rw_array **result) {
    rw_status status = rw_array_declare(ctx, spec, result);
    return status ? status : rw_array_keep_if(rw_record_count(*result, origin, weights), result);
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
    rw_array_spec spec = {rw_int64, 1, &length, .split = 0};
    if (!status)
        status = count(ctx, &spec, start, &step, result);
    return rw_finish_new_array(ctx, status, "arange", &spec,
                               rw_hash((uint64_t)start, (uint64_t)step), result);
}
