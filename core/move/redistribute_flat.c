/*
 * A packed block is a series of runs of the flat index, one for each index before the split axis.
 * The sender cuts its runs where the receivers' end, and the receiver where the senders' end, so
 * both list the elements that they share in the same order. A share that is one stretch of a block
 * travels straight from or to it; the others are staged.
 */
#include "core/move/redistribute_flat.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/check.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/move/block.h"

/* What this rank has in common with one peer. */
typedef struct share {
    int64_t first, bytes; /* in the block */
    bool scattered;
    char *data; /* the message */
    int64_t done;
} share;

typedef struct side {
    const rw_array *block, *other;
    share *shares;
    rw_memory staging;
} side;

typedef enum step { MEASURE, PACK, UNPACK } step;

static inline void visit(share *with, step what, char *block, int64_t offset, int64_t bytes) {
    if (what == MEASURE) {
        if (!with->bytes)
            with->first = offset;
        with->scattered |= offset != with->first + with->bytes;
        with->bytes += bytes;
    } else if (with->scattered) {
        char *staged = with->data + with->done;
        memcpy(what == PACK ? staged : block + offset, what == PACK ? block + offset : staged,
               (size_t)bytes);
        with->done += bytes;
    }
}

/* The rank that holds an element, and in `*end` the flat index at which its run ends. */
static int find_run(const rw_array *array, int64_t flat, int64_t *end) {
    int64_t width = rw_row_size(array), rows = flat / width,
            row = rows % array->shape[array->split];
    int rank = rw_layout_owner(array->layout, row);
    *end = (rows - row + array->layout->starts[rank] + array->layout->counts[rank]) * width;
    return rank;
}

static void walk(const side *own, step what) {
    const rw_array *block = own->block;
    int split = block->split, peer = 0;
    int64_t size = block->dtype->itemsize, width = rw_row_size(block);
    int64_t length = rw_local_extent(block, split) * width, offset = 0, peer_end = 0;
    int64_t runs = length ? rw_product(split, block->shape) : 0;
    for (int64_t run = 0; run < runs; run++) {
        int64_t flat = (run * block->shape[split] + rw_local_start(block, split)) * width;
        for (int64_t end = flat + length; flat < end;) {
            if (flat >= peer_end)
                peer = find_run(own->other, flat, &peer_end);
            int64_t count = rw_min(end, peer_end) - flat;
            visit(&own->shares[peer], what, rw_block_data(block), offset, count * size);
            flat += count;
            offset += count * size;
        }
    }
}

static rw_status plan_side(side *own) {
    rw_context *ctx = own->block->ctx;
    rw_status status = rw_allocate(ctx->size, sizeof *own->shares, &own->shares);
    if (status)
        return status;
    walk(own, MEASURE);
    int64_t staged = 0;
    for (int peer = 0; peer < ctx->size; peer++)
        staged += own->shares[peer].scattered ? own->shares[peer].bytes : 0;
    if (staged && (status = rw_pool_take(ctx, staged, &own->staging)))
        return status;
    for (int peer = 0; peer < ctx->size; peer++) {
        share *with = &own->shares[peer];
        staged -= with->scattered ? with->bytes : 0;
        with->data =
            with->scattered ? own->staging.data + staged : rw_block_data(own->block) + with->first;
    }
    return RW_OK;
}

static rw_status move(const side *from, const side *to, rw_message *messages) {
    rw_context *ctx = from->block->ctx;
    if (from->staging.data)
        walk(from, PACK);
    int count = 0;
    for (int peer = 0; peer < ctx->size; peer++) {
        const share *out = &from->shares[peer], *in = &to->shares[peer];
        if (peer == ctx->rank && in->bytes)
            memcpy(in->data, out->data, (size_t)in->bytes);
        if (peer == ctx->rank)
            continue;
        messages[count++] = (rw_message){peer, false, in->data, in->bytes};
        messages[count++] = (rw_message){peer, true, out->data, out->bytes};
    }
    rw_status status = rw_comm_exchange(ctx, count, messages);
    if (!status && to->staging.data)
        walk(to, UNPACK);
    return status;
}

static rw_status copy_as(rw_status status, const char *operation, const rw_array *array,
                         const rw_array_spec *spec, rw_array **result) {
    rw_context *ctx = array->ctx;
    rw_array *packed = NULL;
    rw_message *messages = NULL;
    *result = NULL;
    status = rw_block_of(status, operation, array, array, array->dtype, &packed);
    if (!status)
        status = rw_array_create(ctx, spec, result);
    side from = {.block = packed, .other = *result}, to = {.block = *result, .other = packed};
    if (!status)
        status = plan_side(&from);
    if (!status)
        status = plan_side(&to);
    if (!status)
        status = rw_allocate(2 * (int64_t)ctx->size, sizeof *messages, &messages);
    status = rw_agree(ctx, status, operation,
                      rw_array_fingerprint(rw_array_fingerprint(0, array), *result));
    if (!status)
        status = move(&from, &to, messages);
    free(messages);
    free(from.shares);
    free(to.shares);
    rw_pool_give(ctx, &from.staging);
    rw_pool_give(ctx, &to.staging);
    rw_array_free(packed);
    return rw_array_keep_if(status, result);
}

rw_status rw_redistribute_flat(rw_status status, const char *operation, const rw_array *array,
                               int ndim, const int64_t *shape, int split, rw_array **result) {
    rw_array_spec spec = {array->dtype, ndim, shape, split, .tag = rw_new_tag(array->ctx)};
    return copy_as(status, operation, array, &spec, result);
}

rw_status rw_redistribute_flat_as(rw_status status, const char *operation, const rw_array *array,
                                  const rw_array *model, rw_array **result) {
    rw_array_spec spec = rw_array_spec_like(model, array->dtype);
    return copy_as(status, operation, array, &spec, result);
}
