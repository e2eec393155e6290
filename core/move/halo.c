/* Neighbours are found by searching the layouts, so nothing here takes time for each rank. */
#include "core/move/halo.h"

#include "core/array/layout_memo.h"
#include "core/base/hash.h"
#include "core/graph/arrival.h"
#include "core/graph/evaluate.h"
#include "core/move/rows.h"

/*
 * A halo is copied into its messages. Beyond these limits that would cost more, in time and memory,
 * than the agreement after which rows are sent from where they lie.
 */
enum { THIN_ROWS = 16, THICK_BYTES = 8 << 20, THIN_BYTES = 256 << 20 };

/* Rows from one of several ranks that share a piece. They are copied there once they have come. */
typedef struct staged_rows {
    rw_piece rows;
    const rw_piece *piece;
} staged_rows;

typedef struct plan {
    const rw_array *array;
    int nstaged, npacked;
    staged_rows staged[RW_MOST_NEIGHBOURS];
    rw_piece packed[RW_MOST_NEIGHBOURS]; /* rows to send that are pending, or lie apart */
    rw_halo_call call;
} plan;

/* Whether `other` lies across the middle from `layout`, or on it, and both are near. */
static bool is_opposite(const rw_layout *layout, const rw_layout *other) {
    int64_t own = layout->skew - rw_middle_skew(layout),
            theirs = other->skew - rw_middle_skew(other);
    return own && rw_max(rw_abs(own), rw_abs(theirs)) <= 2 * (int64_t)THIN_ROWS &&
           own * theirs <= 0;
}

rw_status rw_centre_layout(int count, const rw_array *const *operands, rw_array *result_layout) {
    rw_status status = RW_OK;
    for (int k = 0; k < count && !status; k++) {
        const rw_array *other = operands[k];
        rw_layout *layout = result_layout->layout, *own = NULL, *theirs = NULL;
        if (!rw_is_split(other) || !is_opposite(layout, other->layout) ||
            rw_layout_equal(layout, other->layout) ||
            rw_aligned_axis(other, result_layout) != other->split)
            continue;
        if (!(status = rw_recall_centred(other->ctx, layout, &own)) &&
            !(status = rw_recall_centred(other->ctx, other->layout, &theirs)) &&
            rw_layout_equal(own, theirs)) {
            result_layout->layout = own;
            own = layout;
        }
        rw_layout_drop(own);
        rw_layout_drop(theirs);
    }
    return status;
}

static int64_t bytes_without_repeats(const rw_array *array) {
    int64_t bytes = array->dtype->itemsize;
    for (int axis = 0; axis < array->ndim; axis++)
        bytes *= array->whole_strides[axis] ? array->shape[axis] : 1;
    return bytes;
}

/*
 * An array that lies on one rank is split on any axis as well as on another. So `u[0][None]`, whose
 * split axis is the second, can be taken for a row again.
 */
static bool can_turn(const rw_array *array, int axis) {
    return axis >= 0 && axis != array->split && array->layout->holders == 1 &&
           array->shape[axis] <= THIN_ROWS &&
           (array->shape[axis] == 1 || array->whole_strides[axis]);
}

static rw_status turn(rw_array *view, int axis) {
    rw_layout *layout = NULL;
    rw_status status = rw_recall_on_one_rank(view->ctx, rw_layout_owner(view->layout, 0),
                                             view->shape[axis], &layout);
    if (status)
        return status;
    rw_layout_drop(view->layout);
    view->layout = layout;
    view->split = axis;
    return RW_OK;
}

bool rw_fetches_halo(const rw_array *array, const rw_array *target) {
    int axis = rw_aligned_axis(array, target);
    int64_t rows = array->shape[array->split];
    int64_t bytes = bytes_without_repeats(array);
    if (axis < 0 || can_turn(array, axis))
        return array->layout->holders == 1 && rw_is_split(target) &&
               target->layout->holders <= RW_MOST_NEIGHBOURS &&
               bytes <= THIN_BYTES / rw_max(1, target->layout->holders - 1);
    if (axis != array->split || (rows > 1 && !array->whole_strides[axis]))
        return false;
    rw_distance distance = rw_recall_distance(array->ctx, array->layout, target->layout);
    bool thin =
        distance.rows <= THIN_ROWS || (array->layout->holders == 1 && target->layout->holders == 1);
    return distance.ranks <= RW_MOST_NEIGHBOURS &&
           bytes / rows * distance.rows <= (thin ? THIN_BYTES : THICK_BYTES);
}

static rw_box rows_of(const rw_array *array, int64_t first, int64_t end) {
    return (rw_box){array->ndim, array->shape, array->split, first, end};
}

static rw_status add_outgoing(plan *p, int peer, int64_t first, int64_t end) {
    int64_t extents[RW_MAX_DIMS];
    rw_box box = rows_of(p->array, first, end);
    rw_operand source = rw_operand_of(p->array, &box);
    rw_message message = {peer, true, rw_packed_address(source.pieces, &box),
                          rw_box_extents(&box, extents) * p->array->dtype->itemsize};
    if (!message.data) {
        rw_piece *block = &p->packed[p->npacked++];
        rw_status status = rw_pack_rows(source.pieces, &box, block);
        if (status)
            return status;
        message.data = block->array->buffer->data;
    }
    p->call.halos[p->call.count++] = (rw_halo){.message = message};
    return RW_OK;
}

/* The same rows as the message before. */
static void repeat_outgoing(plan *p, int peer) {
    rw_halo *halo = &p->call.halos[p->call.count++];
    *halo = halo[-1];
    halo->message.peer = peer;
}

static rw_status add_incoming(plan *p, int peer, int64_t first, int64_t end,
                              const rw_piece *piece) {
    rw_status status = RW_OK;
    if (first != piece->first || end != piece->end) {
        staged_rows *staged = &p->staged[p->nstaged];
        if ((status = rw_piece_create(p->array, p->array->shape, p->array->split, first, end,
                                      &staged->rows)))
            return status;
        p->nstaged++;
        staged->piece = piece;
        piece = &staged->rows;
    }
    status = rw_expect_rows(piece->array->buffer, peer, &p->call.halos[p->call.count]);
    p->call.count += !status;
    return status;
}

static rw_status add_own_rows(plan *p, const rw_layout *to) {
    int rank = p->array->ctx->rank, peer = 0;
    rw_box own = rw_box_of(p->array);
    rw_status status = RW_OK;
    for (int64_t row = own.first, end = 0; row < own.end && !status; row = end) {
        end = rw_layout_run_end(to, row, own.end, &peer);
        if (peer != rank)
            status = add_outgoing(p, peer, row, end);
    }
    return status;
}

/* Ranges may overlap, so a row can go to several ranks. */
static rw_status add_own_rows_for_ranges(plan *p, const rw_layout *to) {
    int rank = p->array->ctx->rank, last = (int)rw_min(to->ranks - 1, rank + RW_RANGE_REACH);
    rw_status status = RW_OK;
    for (int peer = (int)rw_max(0, rank - RW_RANGE_REACH); peer <= last && !status; peer++) {
        int64_t first = 0, rows = rw_layout_common_rows(p->array->layout, rank, to, peer, &first);
        if (rows && peer != rank)
            status = add_outgoing(p, peer, first, first + rows);
    }
    return status;
}

static rw_status plan_shift(plan *p, const rw_array *target, rw_operand *result) {
    const rw_array *array = p->array;
    int rank = array->ctx->rank, peer = 0;
    rw_box wanted = rw_box_of(target);
    rw_status status = rw_room_around_own_rows(array, &wanted, result);
    if (!status)
        status =
            (target->layout->ranges ? add_own_rows_for_ranges : add_own_rows)(p, target->layout);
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
        status = rw_piece_create(array, array->shape, -1, 0, INT64_MAX, piece);
        return status ? status : add_incoming(p, owner, 0, INT64_MAX, piece);
    }
    *piece = (rw_piece){NULL, 0, INT64_MAX, true};
    status = rw_array_share(array, &piece->array);
    int64_t rows = rank == owner ? target->shape[target->split] : 0;
    for (int64_t row = 0; row < rows && !status;) {
        row = rw_layout_run_end(target->layout, row, rows, &peer);
        if (peer != rank && p->call.count)
            repeat_outgoing(p, peer);
        else if (peer != rank)
            status = add_outgoing(p, peer, 0, array->shape[array->split]);
    }
    return status;
}

static rw_status unpack(const plan *p, uint64_t ticket) {
    rw_status status = p->nstaged ? rw_await_halos(p->array->ctx, ticket) : RW_OK;
    for (const staged_rows *each = p->staged; each < p->staged + p->nstaged && !status; each++) {
        rw_box box = rows_of(p->array, each->rows.first, each->rows.end);
        status = rw_copy_piece(&box, &each->rows, each->piece);
    }
    return status;
}

/*
 * A halo that comes again at a later stage means that the time step has come round. All ranks flush
 * there. If they did so at different calls, each would wait in turn for the other's whole pass.
 */
static rw_status prepare(const rw_array *array, const rw_array *target, rw_halo_stage *stage) {
    int64_t row_bytes = rw_max(1, rw_abs(array->whole_strides[array->split]));
    rw_halo_kind kind = {array->layout, target->layout, array->whole_offset % row_bytes};
    int last = rw_recall_stage(array->ctx, kind, RW_LAST_STAGE);
    rw_halo_stage own = {0};
    rw_status status = rw_prepare_to_send(array, last, &own);
    if (own.number < last)
        rw_remember_stage(array->ctx, kind, own.number);
    /* A neighbour needs those for the rows that it is about to send, even if this rank does not. */
    rw_send_halos(array->ctx, own.ticket);
    stage->number = (int)rw_max(stage->number, own.number + 1);
    return status;
}

static rw_status start(plan *p, const rw_halo_reader *reader, const rw_array *target,
                       rw_status status) {
    const rw_array *array = p->array;
    if (status) {
        rw_release_halos(&p->call, false);
        return status;
    }
    int axis = rw_aligned_axis(array, target);
    p->call.operation = reader->operation;
    p->call.fingerprint = rw_array_fingerprint(
        rw_hash(reader->fingerprint ^ target->layout->hash, (uint64_t)axis), array);
    p->call.source = array->buffer;
    int64_t bytes = bytes_without_repeats(array);
    p->call.block_bytes = bytes / array->layout->holders;
    p->call.most_bytes =
        axis < 0 ? bytes * target->layout->holders
                 : bytes / array->shape[axis] *
                       rw_recall_distance(array->ctx, array->layout, target->layout).rows;
    return rw_start_halos(array->ctx, &p->call);
}

rw_status rw_fetch_halo(rw_halo_reader *reader, const rw_array *array, const rw_array *target,
                        rw_operand *result) {
    rw_array view;
    plan p;
    p.array = &view;
    p.nstaged = p.npacked = p.call.count = result->count = 0;
    uint64_t ticket = rw_next_halo_ticket(array->ctx);
    rw_status status = rw_without_repeats(array, &view);
    int axis = rw_aligned_axis(array, target);
    if (!status && can_turn(array, axis))
        status = turn(&view, axis);
    if (!status)
        status = prepare(&view, target, &reader->stage);
    if (!status)
        status = axis < 0 ? plan_broadcast(&p, target, result) : plan_shift(&p, target, result);
    if (!(status = start(&p, reader, target, status)))
        status = unpack(&p, ticket);
    for (int i = 0; i < p.nstaged; i++)
        rw_array_free(p.staged[i].rows.array);
    for (int i = 0; i < p.npacked; i++)
        rw_array_free(p.packed[i].array);
    rw_layout_drop(view.layout);
    reader->stage.ticket = ticket;
    if (status)
        rw_operand_free(result);
    return status;
}
