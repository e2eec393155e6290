/* Neighbours are found by searching the layouts, so nothing here takes time for each rank. */
#include "core/move/halo.h"

#include "core/array/layout_memo.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/graph/evaluate.h"
#include "core/move/rows.h"

/*
 * A halo is copied into its messages. Beyond these limits that would cost more, in time and memory,
 * than the agreement after which rows are sent from where they lie.
 */
enum { MOST_NEIGHBOURS = 8, THIN_ROWS = 16, THICK_BYTES = 8 << 20, THIN_BYTES = 256 << 20 };

typedef struct message_block {
    rw_piece rows;         /* without an array if the message uses another's */
    const rw_piece *piece; /* where they go, if they are incoming */
} message_block;

typedef struct plan {
    const rw_array *array;
    int count;
    rw_message messages[2 * MOST_NEIGHBOURS];
    message_block blocks[2 * MOST_NEIGHBOURS];
} plan;

static int64_t bytes_without_repeats(const rw_array *array) {
    int64_t bytes = array->dtype->itemsize;
    for (int axis = 0; axis < array->ndim; axis++)
        bytes *= array->whole_strides[axis] ? array->shape[axis] : 1;
    return bytes;
}

bool rw_fetches_halo(const rw_array *array, const rw_array *target) {
    int axis = rw_aligned_axis(array, target);
    int64_t rows = array->shape[array->split];
    int64_t bytes = bytes_without_repeats(array);
    if (axis < 0)
        return array->layout->holders == 1 && rw_is_split(target) &&
               target->layout->holders <= MOST_NEIGHBOURS && bytes <= THIN_BYTES;
    if (axis != array->split || (rows > 1 && !array->whole_strides[axis]))
        return false;
    rw_distance distance = rw_recall_distance(array->ctx, array->layout, target->layout);
    bool thin =
        distance.rows <= THIN_ROWS || (array->layout->holders == 1 && target->layout->holders == 1);
    return distance.ranks <= MOST_NEIGHBOURS &&
           bytes / rows * distance.rows <= (thin ? THIN_BYTES : THICK_BYTES);
}

static rw_box rows_of(const rw_array *array, int64_t first, int64_t end) {
    return (rw_box){array->ndim, array->shape, array->split, first, end};
}

static void add_message(plan *p, int peer, bool outgoing, const rw_piece *block,
                        message_block held) {
    const rw_buffer *buffer = block->array->buffer;
    p->blocks[p->count] = held;
    p->messages[p->count++] = (rw_message){peer, outgoing, buffer->data, buffer->bytes};
}

static rw_status add_outgoing(plan *p, int peer, int64_t first, int64_t end) {
    rw_piece block;
    rw_status status = rw_room_for_rows(p->array, p->array->split, first, end, &block);
    if (status)
        return status;
    add_message(p, peer, true, &block, (message_block){.rows = block});
    rw_box box = rows_of(p->array, first, end);
    rw_operand source = rw_operand_of(p->array, &box);
    return rw_evaluate(&box, &(rw_job){.inputs = &source, .peek = true, .outputs = &block});
}

static rw_status add_incoming(plan *p, int peer, int64_t first, int64_t end,
                              const rw_piece *piece) {
    if (first == piece->first && end == piece->end) {
        add_message(p, peer, false, piece, (message_block){0});
        return RW_OK;
    }
    rw_piece block;
    rw_status status = rw_room_for_rows(p->array, p->array->split, first, end, &block);
    if (!status)
        add_message(p, peer, false, &block, (message_block){block, piece});
    return status;
}

static rw_status plan_shift(plan *p, const rw_array *target, rw_operand *result) {
    const rw_array *array = p->array;
    int rank = array->ctx->rank, peer = 0;
    rw_box own = rw_box_of(array), wanted = rw_box_of(target);
    rw_status status = rw_room_around_own_rows(array, &wanted, result);
    for (int64_t row = own.first, end = 0; row < own.end && !status; row = end) {
        end = rw_layout_run_end(target->layout, row, own.end, &peer);
        if (peer != rank)
            status = add_outgoing(p, peer, row, end);
    }
    for (int64_t row = wanted.first, end = 0; row < wanted.end && !status; row = end) {
        end = rw_layout_run_end(array->layout, row, wanted.end, &peer);
        if (peer != rank)
            status = add_incoming(p, peer, row, end, rw_operand_piece(result, row));
    }
    return status;
}

/* The array lies on one rank, and each rank that has rows of the target needs all of it. */
static rw_status plan_broadcast(plan *p, const rw_array *target, rw_operand *result) {
    const rw_array *array = p->array;
    int rank = array->ctx->rank, owner = rw_layout_owner(array->layout, 0), peer = 0;
    rw_piece *piece = &result->pieces[result->count++];
    rw_status status = RW_OK;
    if (rank != owner && target->layout->counts[rank]) {
        if (!(status = rw_room_for_rows(array, -1, 0, INT64_MAX, piece)))
            add_message(p, owner, false, piece, (message_block){0});
        return status;
    }
    *piece = (rw_piece){NULL, 0, INT64_MAX, true};
    status = rw_array_share(array, &piece->array);
    int64_t rows = rank == owner ? target->shape[target->split] : 0;
    for (int64_t row = 0; row < rows && !status;) {
        row = rw_layout_run_end(target->layout, row, rows, &peer);
        if (peer != rank && p->count)
            add_message(p, peer, true, &p->blocks->rows, (message_block){0});
        else if (peer != rank)
            status = add_outgoing(p, peer, 0, array->shape[array->split]);
    }
    return status;
}

static rw_status unpack(const plan *p) {
    rw_status status = RW_OK;
    for (const message_block *each = p->blocks; each < p->blocks + p->count && !status; each++) {
        rw_box box = rows_of(p->array, each->rows.first, each->rows.end);
        if (each->piece)
            status = rw_copy_piece(&box, &each->rows, each->piece);
    }
    return status;
}

rw_status rw_fetch_halo(const char *operation, const rw_array *array, const rw_array *target,
                        rw_operand *result) {
    rw_array view;
    plan p;
    p.array = &view;
    p.count = result->count = 0;
    rw_status status = rw_without_repeats(array, &view);
    if (!status)
        status = rw_prepare_to_send(&view);
    if (!status)
        status = rw_aligned_axis(array, target) < 0 ? plan_broadcast(&p, target, result)
                                                    : plan_shift(&p, target, result);
    uint64_t wanted = rw_hash(target->layout->hash, (uint64_t)rw_aligned_axis(array, target));
    if (!status)
        status = rw_comm_exchange_halos(array->ctx, operation, rw_array_fingerprint(wanted, &view),
                                        p.count, p.messages);
    if (!status)
        status = unpack(&p);
    for (int i = 0; i < p.count; i++)
        rw_array_free(p.blocks[i].rows.array);
    rw_layout_drop(view.layout);
    if (status)
        rw_operand_free(result);
    return status;
}
