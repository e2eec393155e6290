/* Array handles: making, describing and freeing them, and reaching their data. */
#include "core/array/array.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/layout_memo.h"
#include "core/array/link.h"
#include "core/array/watch.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/graph/flush.h"

rw_status rw_check_shape(const char *operation, int ndim, const int64_t *shape, int64_t itemsize) {
    if (ndim < 0 || ndim > RW_MAX_DIMS)
        return rw_fail(RW_ERR_VALUE, "%s: an array has 0 to %d dimensions, not %d", operation,
                       RW_MAX_DIMS, ndim);
    if (ndim && !shape)
        return rw_fail(RW_ERR_VALUE, "%s: the shape is NULL", operation);
    int64_t bytes = rw_max(1, itemsize);
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] < 0)
            return rw_fail(RW_ERR_VALUE, "%s: negative dimensions are not allowed, as in %s",
                           operation, rw_shape_text(ndim, shape).text);
        if (__builtin_mul_overflow(bytes, rw_max(1, shape[axis]), &bytes))
            return rw_fail(RW_ERR_VALUE, "%s: an array of shape %s is too big", operation,
                           rw_shape_text(ndim, shape).text);
    }
    return RW_OK;
}

/* Sets both kinds of stride, and returns the bytes of this rank's block. */
static int64_t pack(rw_array *array, const int *order) {
    int64_t local = array->dtype->itemsize, whole = local, bytes = local;
    for (int i = array->ndim - 1; i >= 0; i--) {
        int axis = order ? order[i] : i;
        int64_t extent = rw_local_extent(array, axis);
        array->strides[axis] = local;
        array->whole_strides[axis] = whole;
        local *= rw_max(1, extent);
        whole *= rw_max(1, array->shape[axis]);
        bytes *= extent;
    }
    return bytes;
}

static void describe_block(const rw_array *array, const int *order, rw_block_form *form) {
    form->dtype = array->dtype;
    for (int i = 0; i < array->ndim && form->ndim >= 0; i++) {
        int64_t extent = rw_local_extent(array, order ? order[i] : i);
        if (extent != 1 && form->ndim == RW_BLOCK_DIMS)
            form->ndim = -1;
        else if (extent != 1)
            form->shape[form->ndim++] = extent;
    }
}

rw_status rw_array_declare(rw_context *ctx, const rw_array_spec *spec, rw_array **result) {
    *result = NULL;
    rw_array *array = NULL;
    rw_status status = rw_check_shape("array", spec->ndim, spec->shape, spec->dtype->itemsize);
    if (!status)
        status = rw_take_record(&ctx->pool.handles, sizeof *array, &array);
    if (status)
        return status;
    memset(array, 0, offsetof(rw_array, shape));
    array->ctx = ctx;
    array->dtype = spec->dtype;
    array->tag = spec->tag;
    array->ndim = spec->ndim;
    array->split = spec->split;
    for (int axis = 0; axis < spec->ndim; axis++)
        array->shape[axis] = spec->shape[axis];
    if (spec->split >= 0 && spec->layout)
        array->layout = rw_layout_keep(spec->layout);
    else if (spec->split >= 0)
        status = rw_recall_balanced(ctx, spec->shape[spec->split], &array->layout);
    if (!status)
        status = rw_buffer_create(ctx, pack(array, spec->order), &array->buffer);
    if (!status)
        describe_block(array, spec->order, &array->buffer->form);
    *result = array;
    return rw_array_keep_if(status, result);
}

rw_status rw_array_create(rw_context *ctx, const rw_array_spec *spec, rw_array **result) {
    rw_status status = rw_array_declare(ctx, spec, result);
    return status ? status : rw_array_keep_if(rw_buffer_allocate((*result)->buffer), result);
}

rw_status rw_array_from_value(rw_context *ctx, const rw_dtype *dtype, const void *value,
                              rw_array **result) {
    rw_status status =
        rw_array_create(ctx, &(rw_array_spec){.dtype = dtype, .split = RW_REPLICATED}, result);
    if (!status)
        memcpy((*result)->buffer->data, value, (size_t)dtype->itemsize);
    return status;
}

rw_status rw_array_share(const rw_array *array, rw_array **result) {
    rw_status status = rw_take_record(&array->ctx->pool.handles, sizeof *array, result);
    if (status)
        return status;
    rw_array *copy = *result;
    memcpy(copy, array, offsetof(rw_array, shape));
    for (int axis = 0; axis < array->ndim; axis++) {
        copy->shape[axis] = array->shape[axis];
        copy->strides[axis] = array->strides[axis];
        copy->whole_strides[axis] = array->whole_strides[axis];
    }
    rw_layout_keep(copy->layout);
    copy->buffer->references++;
    return RW_OK;
}

void rw_array_free(rw_array *array) {
    if (!array)
        return;
    rw_buffer *buffer = array->buffer;
    rw_layout_drop(array->layout);
    rw_give_record(&array->ctx->pool.handles, array);
    rw_drop_handle(buffer);
}

rw_status rw_array_keep_if(rw_status status, rw_array **array) {
    if (status) {
        rw_array_free(*array);
        *array = NULL;
    }
    return status;
}

rw_context *rw_array_context(const rw_array *array) { return array->ctx; }
const rw_dtype *rw_array_dtype(const rw_array *array) { return array->dtype; }
int rw_array_ndim(const rw_array *array) { return array->ndim; }
const int64_t *rw_array_shape(const rw_array *array) { return array->shape; }
int64_t rw_array_size(const rw_array *array) { return rw_product(array->ndim, array->shape); }
int rw_array_split(const rw_array *array) { return array->split; }
const int64_t *rw_array_strides(const rw_array *array) { return array->strides; }

bool rw_may_repeat(const rw_array *array) {
    for (int axis = 0; axis < array->ndim && rw_array_size(array); axis++) {
        int64_t stride = rw_abs(array->whole_strides[axis]), span = array->dtype->itemsize;
        for (int faster = 0; faster < array->ndim; faster++)
            if (faster != axis && rw_abs(array->whole_strides[faster]) <= stride)
                span += (array->shape[faster] - 1) * rw_abs(array->whole_strides[faster]);
        if (array->shape[axis] > 1 && span > stride)
            return true;
    }
    return false;
}

bool rw_array_writable(const rw_array *array) {
    const rw_buffer *buffer = array->buffer;
    return !array->readonly && !buffer->outdated && !buffer->one_way &&
           !(buffer->has_repeats && rw_may_repeat(array)) && !rw_has_held_relative(buffer);
}

const int64_t *rw_array_counts(const rw_array *array) {
    return array->layout ? array->layout->counts : NULL;
}

const int64_t *rw_array_offsets(const rw_array *array) {
    return array->layout ? array->layout->starts : NULL;
}

int64_t rw_local_shape(const rw_array *array, int64_t *shape) {
    int64_t size = 1;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t extent = rw_local_extent(array, axis);
        if (shape)
            shape[axis] = extent;
        size *= extent;
    }
    return size;
}

rw_array rw_own_block(const rw_array *array) {
    rw_array block = *array;
    rw_local_shape(array, block.shape);
    memcpy(block.whole_strides, array->strides, (size_t)array->ndim * sizeof *array->strides);
    block.layout = NULL;
    block.split = RW_REPLICATED;
    return block;
}

void rw_block_span(const rw_array *array, int64_t *first, int64_t *end) {
    *first = *end = 0;
    if (!rw_local_shape(array, NULL))
        return;
    *first = array->offset;
    *end = *first + array->dtype->itemsize;
    for (int axis = 0; axis < array->ndim; axis++)
        *(array->strides[axis] < 0 ? first : end) +=
            (rw_local_extent(array, axis) - 1) * array->strides[axis];
}

rw_watched_bytes rw_exposed_bytes(const rw_array *array) {
    int64_t first = 0, end = 0;
    rw_block_span(array, &first, &end);
    const char *data = array->buffer->data;
    return array->buffer->exposed && first < end ? (rw_watched_bytes){data + first, data + end, 0}
                                                 : (rw_watched_bytes){0};
}

bool rw_is_packed(const rw_array *array, const int *order) {
    int64_t expected = array->dtype->itemsize;
    bool packed = true;
    for (int i = array->ndim - 1; i >= 0; i--) {
        int axis = order ? order[i] : i;
        int64_t extent = rw_local_extent(array, axis);
        if (!extent)
            return true;
        packed &= extent == 1 || array->strides[axis] == expected;
        expected *= extent;
    }
    return packed;
}

rw_status rw_check_same_context(const char *operation, const rw_array *a, const rw_array *b) {
    if (a->ctx != b->ctx)
        return rw_fail(RW_ERR_VALUE, "%s: the arrays belong to different contexts", operation);
    return RW_OK;
}

void rw_note_failed_write(const rw_array *target, uint64_t writes_before, rw_status status) {
    if (status == RW_ERR_MEMORY && target && rw_is_split(target) && target->ctx->size > 1)
        target->buffer->torn |=
            !rw_thread_error()->agreed || target->buffer->writes != writes_before;
}

rw_status rw_check_current(const rw_array *array) {
    /* As a lack of memory, since that is the one failure that some ranks may have alone. */
    if (rw_is_split(array) && rw_buffer_is_torn(array->buffer)) {
        rw_status status = rw_check_in_step(array->ctx, "an array that lacks rows");
        return status ? status
                      : rw_fail(RW_ERR_MEMORY,
                                "this array may have been written only in part, because a rank ran "
                                "out of memory or its rows never came; make it again");
    }
    if (array->buffer->origin && rw_has_missed_write(array->buffer))
        return rw_fail(RW_ERR_VALUE,
                       "this array comes from a reshape, or from windows, that moved data between "
                       "ranks, and has missed a write to its source that failed or went through a "
                       "rank's own block; reshape again, or take the windows again");
    return RW_OK;
}

rw_status rw_check_writable(const char *operation, const rw_array *array) {
    if (array->readonly || array->buffer->one_way)
        return rw_fail(RW_ERR_VALUE, "%s: the destination is read-only; write to a copy of it",
                       operation);
    if (array->buffer->has_repeats && rw_may_repeat(array))
        return rw_fail(RW_ERR_VALUE,
                       "%s: elements of the destination overlap, as sliding windows do; write to "
                       "its source, to one window at a time, or to a copy()",
                       operation);
    return rw_check_current(array);
}

rw_status rw_array_read(const rw_array *array, const char **data) {
    rw_status status = rw_check_current(array);
    if (!status)
        status = rw_flush(array->buffer);
    *data = status ? NULL : array->buffer->data + array->offset;
    return status;
}

rw_status rw_array_prepare_write(const rw_array *array, char **data) {
    *data = NULL;
    rw_status status = rw_check_writable("write", array);
    if (status || (status = rw_flush_for_write(array->buffer)))
        return status;
    *data = array->buffer->data + array->offset;
    return RW_OK;
}

rw_status rw_array_write(const rw_array *array, char **data) {
    rw_status status = rw_array_prepare_write(array, data);
    if (!status)
        rw_buffer_note_write(array->buffer);
    return status;
}

/* This counts no write, since one rank may call it alone and all ranks' counts must stay equal. */
rw_status rw_array_acquire(rw_array *array, rw_access access, void **data) {
    if (!array || !data)
        return rw_fail(RW_ERR_VALUE, "acquire: the array or the result pointer is NULL");
    char *start = *data = NULL;
    /* Only a write that every rank knows of can reach a mirror. */
    if (access != RW_READ && rw_has_held_relative(array->buffer))
        return rw_fail(RW_ERR_VALUE,
                       "acquire: the block is read-only while the array is tied to a mirror; free "
                       "the other first, or reshape with RW_COPY_ALWAYS");
    rw_status status = access == RW_READ ? rw_array_read(array, (const char **)&start)
                                         : rw_array_prepare_write(array, &start);
    if (!status && access != RW_READ)
        rw_arm_watches(array->buffer);
    array->buffer->exposed += !status;
    *data = start;
    return status;
}

void rw_array_release(rw_array *array) {
    if (array && array->buffer->exposed > 0)
        array->buffer->exposed--;
}

uint64_t rw_array_fingerprint(uint64_t hash, const rw_array *array) {
    if (!array)
        return rw_hash(hash, 0);
    /* Tags, layouts and dtypes are hashes already. Apart from `hash`, the operands of a call
     * overlap. */
    uint64_t own = array->dtype->hash;
    if (rw_is_split(array))
        own = rw_hash(own ^ array->layout->hash, array->tag) + (uint64_t)array->split;
    for (int axis = 0; axis < array->ndim; axis++)
        own = own * 0x9E3779B97F4A7C15U + (uint64_t)array->shape[axis];
    return rw_hash(hash, own);
}
