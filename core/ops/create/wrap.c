/* Arrays made from the user's memory. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/graph/evaluate.h"
#include "core/move/block.h"

rw_status rw_wrap(rw_context *ctx, const rw_dtype *dtype, int ndim, const int64_t *shape,
                  void *data, const rw_wrap_options *options, rw_array **result) {
    static _Alignas(RW_CACHE_LINE) char nothing[RW_CACHE_LINE];
    rw_wrap_options given;
    rw_status status = rw_check_handles("wrap", dtype ? ctx : NULL, result);
    if (!status)
        status = rw_read_options("wrap", options, &given, sizeof given);
    if (!status)
        status = rw_array_declare(ctx, &(rw_array_spec){dtype, ndim, shape, .split = RW_REPLICATED},
                                  result);
    if (status)
        return status;
    rw_array *array = *result;
    bool is_empty = !rw_array_size(array);
    for (int axis = 0; given.strides && !is_empty && axis < ndim; axis++)
        array->strides[axis] = array->whole_strides[axis] = given.strides[axis];
    rw_buffer *buffer = array->buffer;
    buffer->data = is_empty ? nothing : data;
    if (!is_empty && !(data && rw_is_aligned(array)))
        return rw_array_keep_if(rw_fail(RW_ERR_VALUE,
                                        "wrap: the data is NULL, or not aligned to the %" PRId64
                                        " bytes that %s needs",
                                        array->dtype->alignment, array->dtype->name),
                                result);
    array->readonly = given.readonly;
    buffer->exposed = 1;
    buffer->release = given.release;
    buffer->owner = given.owner;
    return RW_OK;
}

enum { ROWS, IRREGULAR, READONLY, INFO_FIELDS };
static const int64_t LONGEST_STRIDE = INT64_C(1) << 48;

/* Shares the block's memory. Its packing on other ranks is only known if all are in C order. */
static void share_block_memory(rw_array *array, const rw_array *block, const int64_t *block_info) {
    rw_buffer_drop(array->buffer);
    array->buffer = block->buffer;
    array->buffer->references++;
    array->buffer->pinned = true;
    array->offset = block->offset;
    memcpy(array->strides, block->strides, (size_t)block->ndim * sizeof *block->strides);
    bool irregular = false;
    for (int rank = 0; rank < array->ctx->size; rank++) {
        irregular |= block_info[rank * INFO_FIELDS + IRREGULAR] != 0;
        array->readonly |= block_info[rank * INFO_FIELDS + READONLY] != 0;
    }
    /* Leave a gap after each axis, so that no reshape treats the array or a slice as packed. */
    int64_t stride = 2 * array->dtype->itemsize;
    for (int axis = array->ndim - 1; irregular && axis >= 0; axis--) {
        array->whole_strides[axis] = stride;
        if (array->shape[axis] > 1 && array->shape[axis] < LONGEST_STRIDE / (stride + 1))
            stride *= 2 * array->shape[axis];
    }
}

static rw_status join(const rw_array *block, rw_array_spec spec, bool copy, int64_t *block_info,
                      rw_array **result) {
    rw_context *ctx = block->ctx;
    int64_t shape[RW_MAX_DIMS], *counts = block_info + (int64_t)ctx->size * INFO_FIELDS;
    memcpy(shape, block->shape, (size_t)block->ndim * sizeof *shape);
    shape[spec.split] = 0;
    for (int rank = 0; rank < ctx->size; rank++) {
        counts[rank] = block_info[rank * INFO_FIELDS + ROWS];
        if (__builtin_add_overflow(shape[spec.split], counts[rank], &shape[spec.split]))
            return rw_fail(RW_ERR_VALUE, "from_local: the blocks together are too big");
    }
    spec.shape = shape;
    rw_status status = rw_layout_from_counts(ctx->size, counts, false, &spec.layout);
    if (!status)
        status = (copy ? rw_array_create : rw_array_declare)(ctx, &spec, result);
    rw_layout_drop(spec.layout);
    if (status)
        return status;
    if (!copy) {
        share_block_memory(*result, block, block_info);
        return RW_OK;
    }
    rw_box box = rw_box_of(*result);
    rw_piece from = {(rw_array *)block, box.first, box.end, false};
    return rw_copy_piece(&box, &from, rw_operand_of(*result, &box).pieces);
}

rw_status rw_from_local(const rw_array *block, int split, bool copy, rw_array **result) {
    static const char operation[] = "from_local";
    rw_status status = rw_check_handles(operation, block, result);
    if (status)
        return status;
    rw_context *ctx = block->ctx;
    RW_PROFILED(ctx, operation);
    rw_array_spec spec = {block->dtype, block->ndim, .tag = rw_new_tag(ctx)};
    status = rw_is_split(block) || !block->ndim
                 ? rw_fail(RW_ERR_VALUE, "from_local: the block is 0-d or is split already")
                 : rw_check_axis(operation, split, block->ndim, &spec.split);
    int64_t *block_info = NULL;
    if (!status)
        status = rw_allocate(ctx->size, (INFO_FIELDS + 1) * sizeof *block_info, &block_info);
    uint64_t fingerprint = rw_hash(block->dtype->hash, copy);
    for (int axis = 0; axis < block->ndim; axis++)
        fingerprint =
            rw_hash(fingerprint, axis == spec.split ? UINT64_MAX : (uint64_t)block->shape[axis]);
    status = rw_agree(ctx, status, operation, fingerprint);
    if (!status) {
        int64_t mine[INFO_FIELDS] = {block->shape[spec.split], !rw_is_contiguous(block),
                                     block->readonly};
        status = rw_comm_allgather(ctx, mine, sizeof mine, block_info);
        if (!status)
            status = join(block, spec, copy, block_info, result);
        status = rw_agree(ctx, status, operation, rw_array_fingerprint(0, *result));
    }
    free(block_info);
    return rw_array_keep_if(status, result);
}
