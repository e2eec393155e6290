/*
 * Each pair of ranks shares one box of the array: the sender's block, cut to the rows that the
 * receiver wants. A box travels in C order, straight from or to memory where it lies packed, and
 * through a staging block otherwise. A pending array computes just the boxes that it sends.
 */
#include "core/move/exchange.h"

#include <stdlib.h>

#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/graph/evaluate.h"
#include "core/graph/node.h"
#include "core/move/rows.h"

typedef struct message_box {
    rw_box box;
    rw_piece in_array; /* where the box lies in the source or the target */
    rw_piece staging;  /* without an array if the message uses `in_array` itself */
} message_box;

typedef struct plan {
    const rw_array *array;
    const rw_wanted_rows *wants;
    const rw_operand *target;
    bool transposed; /* rows are wanted along another axis than the array is split on */
    int64_t source_shape[RW_MAX_DIMS];
    int count;
    message_box *boxes;
    rw_message *messages;
} plan;

/* The rows that `receiver` wants, along the wanted axis. */
static rw_box wanted_by(const plan *p, int receiver) {
    const rw_wanted_rows *wants = p->wants;
    rw_box box = {p->array->ndim, p->array->shape, p->array->split, 0, 0};
    if (wants->layout) {
        box.axis = wants->axis;
        box.first = wants->layout->starts[receiver];
        box.end = box.first + wants->layout->counts[receiver];
    } else if (wants->root == RW_ALL_RANKS || wants->root == receiver) {
        box.end = box.shape[box.axis];
    }
    return box;
}

static rw_box held_by(const plan *p, int sender) {
    const rw_array *array = p->array;
    int64_t first = array->layout->starts[sender];
    return (rw_box){array->ndim, array->shape, array->split, first,
                    first + array->layout->counts[sender]};
}

static rw_box common_rows(rw_box a, rw_box b) {
    a.first = rw_max(a.first, b.first);
    a.end = rw_max(a.first, rw_min(a.end, b.end));
    return a;
}

static message_box outgoing(const plan *p, int receiver) {
    message_box result = {.box = wanted_by(p, receiver)};
    if (p->transposed)
        result.box.shape = p->source_shape;
    else
        result.box = common_rows(result.box, held_by(p, p->array->ctx->rank));
    result.in_array = rw_operand_of(p->array, &result.box).pieces[0];
    return result;
}

static message_box incoming(const plan *p, int sender, int64_t *target_shape) {
    message_box result = {.box = held_by(p, sender)};
    if (p->transposed) {
        rw_local_shape(p->target->pieces->array, target_shape);
        result.box.shape = target_shape;
        result.in_array = (rw_piece){.array = p->target->pieces->array};
    } else {
        result.box = common_rows(result.box, wanted_by(p, p->array->ctx->rank));
        if (result.box.first < result.box.end)
            result.in_array = *rw_operand_piece(p->target, result.box.first);
    }
    return result;
}

static rw_status add_message(plan *p, message_box item, int peer, bool is_outgoing) {
    int64_t extents[RW_MAX_DIMS];
    int64_t bytes = rw_box_extents(&item.box, extents) * p->array->dtype->itemsize;
    if (!bytes || !item.in_array.array)
        return RW_OK;
    char *data = rw_packed_address(&item.in_array, &item.box);
    /* In a gather every rank gets the same box, which is packed once. */
    if (is_outgoing && !p->wants->layout && p->count && p->messages[p->count - 1].outgoing)
        data = p->messages[p->count - 1].data;
    rw_status status = RW_OK;
    if (!data) {
        rw_piece staging;
        status = is_outgoing ? rw_pack_rows(&item.in_array, &item.box, &staging)
                             : rw_piece_create(p->array, item.box.shape, item.box.axis,
                                               item.box.first, item.box.end, &staging);
        item.staging = staging;
        data = status ? NULL : staging.array->buffer->data;
    }
    p->boxes[p->count] = item;
    p->messages[p->count++] = (rw_message){peer, is_outgoing, data, bytes};
    return status;
}

static rw_status copy_own_box(const plan *p) {
    message_box own = outgoing(p, p->array->ctx->rank);
    if (p->wants->keep_own || own.box.first == own.box.end)
        return RW_OK;
    rw_piece to = p->target->pieces[0];
    rw_array shifted = *to.array;
    if (p->transposed) {
        int split = p->array->split;
        shifted.offset += rw_local_start(p->array, split) * shifted.strides[split];
        to.array = &shifted;
    }
    return rw_copy_piece(&own.box, &own.in_array, &to);
}

static rw_status prepare(plan *p, int64_t *target_shape) {
    const rw_context *ctx = p->array->ctx;
    rw_local_shape(p->array, p->source_shape);
    rw_halo_stage stage = {0};
    rw_status status = rw_prepare_to_send(p->array, RW_LAST_STAGE, &stage);
    /* What comes of the rows is off the tape, so their source takes the stage. */
    if (!status && p->array->buffer->pending && !p->array->buffer->pending->least_stage)
        rw_raise_stage(p->array->buffer, (rw_halo_stage){stage.number + 1, 0});
    if (status || (status = rw_allocate(2 * (int64_t)ctx->size, sizeof *p->boxes, &p->boxes)) ||
        (status = rw_allocate(2 * (int64_t)ctx->size, sizeof *p->messages, &p->messages)))
        return status;
    /* Each rank starts with its neighbour, so that no rank is everyone's first. */
    for (int step = 1; step < ctx->size && !status; step++) {
        int peer = (ctx->rank + ctx->size - step) % ctx->size;
        status = add_message(p, incoming(p, peer, target_shape), peer, false);
    }
    for (int step = 1; step < ctx->size && !status; step++) {
        int peer = (ctx->rank + step) % ctx->size;
        status = add_message(p, outgoing(p, peer), peer, true);
    }
    return status ? status : copy_own_box(p);
}

static bool is_to_unpack(const plan *p, int i) {
    return !p->messages[i].outgoing && p->boxes[i].staging.array;
}

static rw_status unpack(const plan *p) {
    rw_status status = RW_OK;
    for (int i = 0; i < p->count && !status; i++) {
        const message_box *item = &p->boxes[i];
        if (is_to_unpack(p, i))
            status = rw_copy_piece(&item->box, &item->staging, &item->in_array);
    }
    return status;
}

rw_status rw_exchange(rw_status status, const char *operation, const rw_array *array,
                      const rw_wanted_rows *wants, const rw_operand *target) {
    rw_context *ctx = array->ctx;
    plan p = {array, wants, target, .transposed = wants->layout && wants->axis != array->split};
    int64_t target_shape[RW_MAX_DIMS];
    if (!status)
        status = prepare(&p, target_shape);
    uint64_t wanted =
        wants->layout ? rw_hash(wants->layout->hash, (uint64_t)wants->axis) : (uint64_t)wants->root;
    /* Unpacking can fail, so if any rank has to, all agree again. */
    unsigned unpacks = 0;
    for (int i = 0; i < p.count; i++)
        unpacks |= is_to_unpack(&p, i);
    status = rw_agree_flags(ctx, status, operation, rw_array_fingerprint(wanted, array), &unpacks);
    if (!status)
        status = rw_comm_exchange(ctx, p.count, p.messages);
    if (!status && unpacks)
        status = rw_agree(ctx, unpack(&p), operation, 0);
    for (int i = 0; i < p.count; i++)
        rw_array_free(p.boxes[i].staging.array);
    free(p.boxes);
    free(p.messages);
    return status;
}

bool rw_must_fetch(const rw_array *array, const rw_array *target) {
    return rw_is_split(array) && rw_array_size(target) > 0 &&
           (rw_aligned_axis(array, target) != array->split ||
            !rw_layout_equal(array->layout, target->layout));
}

rw_status rw_fetch(rw_status status, const char *operation, const rw_array *array,
                   const rw_array *target, rw_operand *result) {
    rw_box box = rw_box_of(target);
    if (!rw_must_fetch(array, target)) {
        *result = rw_operand_of(array, &box);
        return status;
    }
    result->count = 0;
    rw_array view;
    rw_status viewed = rw_without_repeats(array, &view);
    status = status ? status : viewed;
    int axis = rw_aligned_axis(&view, target);
    rw_wanted_rows wants = {axis < 0 ? NULL : target->layout, axis, RW_ALL_RANKS,
                            axis == view.split};
    if (!status && wants.keep_own)
        status = rw_room_around_own_rows(&view, &box, result);
    else if (!status)
        status = rw_piece_create(&view, view.shape, axis, axis < 0 ? 0 : box.first, box.end,
                                 &result->pieces[result->count++]);
    status = rw_exchange(status, operation, &view, &wants, result);
    rw_layout_drop(view.layout);
    if (status)
        rw_operand_free(result);
    return status;
}
