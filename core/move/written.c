/*
 * The sender knows what was written as runs of its own memory. It finds where each lies in the C
 * order of `from`, cuts it where the receivers' blocks end, and sends each piece behind its place
 * in that order. So a receiver needs to know nothing of the call that wrote.
 */
#include "core/move/written.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/broadcast.h"
#include "core/comm/comm.h"
#include "core/graph/flush.h"
#include "core/move/block.h"
#include "rankwise/view.h"

/* Stands before its bytes in a message. Both count bytes of the whole array in C order. */
typedef struct header {
    int64_t position, bytes;
} header;

static const rw_array *index_on(const rw_written *written, int axis) {
    return axis < written->indexed ? written->indices[axis] : NULL;
}

rw_written rw_written_in(const rw_array *view, int indexed, const rw_array *const *indices) {
    rw_written written = {0, view, indexed, indices, .runs = NULL};
    rw_array cells;
    bool any = false, overwritten = false;
    for (int axis = 0; axis < indexed; axis++) {
        any |= indices[axis] != NULL;
        overwritten |= indices[axis] && rw_array_note(indices[axis]) == rw_array_note(view);
    }
    if (!any || overwritten || rw_broadcast_shapes("write", indexed, indices, &cells))
        written.indexed = 0;
    double elements = written.indexed ? (double)rw_array_size(&cells) : 1;
    for (int axis = 0; axis < view->ndim; axis++)
        elements *= index_on(&written, axis) ? 1 : (double)view->shape[axis];
    if (elements >= (double)rw_array_size(view)) {
        elements = (double)rw_array_size(view);
        written.indexed = 0;
    }
    written.cost = elements * (double)(view->dtype->itemsize + sizeof(rw_run) + sizeof(header));
    return written;
}

static rw_status add_run(rw_written *written, int64_t offset, int64_t bytes) {
    int64_t last = written->count - 1;
    if (last >= 0 && written->runs[last].offset + written->runs[last].bytes == offset) {
        written->runs[last].bytes += bytes;
        return RW_OK;
    }
    if (written->count == written->capacity) {
        rw_run *more = NULL;
        rw_status status = rw_allocate(2 * written->count + 8, sizeof *more, &more);
        if (status)
            return status;
        if (last >= 0)
            memcpy(more, written->runs, (size_t)written->count * sizeof *more);
        free(written->runs);
        written->runs = more;
        written->capacity = 2 * written->count + 8;
    }
    written->runs[written->count++] = (rw_run){offset, bytes};
    return RW_OK;
}

/* Some axes of this rank's block, in the order of rising addresses. */
typedef struct walk {
    int ndim;
    int64_t offset; /* of the lowest element */
    int axes[RW_MAX_DIMS];
    int64_t extents[RW_MAX_DIMS], strides[RW_MAX_DIMS]; /* from 2, and from 0 */
} walk;

/* Leaves out the axes that `written`, which may be NULL, has an index for. */
static walk walk_of(const rw_array *array, const rw_written *written) {
    walk result = {.offset = array->offset};
    int order[RW_MAX_DIMS];
    rw_order_by_stride(array->ndim, array->strides, order);
    for (int i = 0; i < array->ndim; i++) {
        int64_t extent = rw_local_extent(array, order[i]), stride = array->strides[order[i]];
        if (extent < 2 || (written && index_on(written, order[i])))
            continue;
        result.offset += rw_min(0, (extent - 1) * stride);
        result.axes[result.ndim] = order[i];
        result.extents[result.ndim] = extent;
        result.strides[result.ndim++] = rw_abs(stride);
    }
    return result;
}

static rw_status add_box(rw_written *written, const walk *box, int depth, int64_t offset,
                         int64_t bytes) {
    if (depth == box->ndim)
        return add_run(written, offset, bytes);
    if (depth == box->ndim - 1 && box->strides[depth] == bytes)
        return add_run(written, offset, box->extents[depth] * bytes);
    rw_status status = RW_OK;
    for (int64_t i = 0; i < box->extents[depth] && !status; i++)
        status = add_box(written, box, depth + 1, offset + i * box->strides[depth], bytes);
    return status;
}

/* All of an index on every rank, as packed int64. Collective if it is split. */
static rw_status whole_index(const rw_array *index, const rw_array *cells, rw_array **result) {
    rw_array *gathered = NULL, *spread = NULL;
    rw_status status = rw_gather(index, RW_ALL_RANKS, &gathered);
    if (!status)
        status = rw_broadcast_to(gathered, cells->ndim, cells->shape, &spread);
    if (!status)
        status = rw_block_as(spread, rw_int64, result);
    rw_array_free(gathered);
    rw_array_free(spread);
    return status;
}

/* Adds to `*offset` where a cell lies in this rank's block, if it does. */
static bool locate_cell(const rw_written *written, rw_array *const *indices, int64_t cell,
                        int64_t *offset) {
    const rw_array *view = written->view;
    for (int axis = 0; axis < written->indexed; axis++) {
        if (!indices[axis])
            continue;
        int64_t row = ((const int64_t *)rw_block_data(indices[axis]))[cell];
        row += (row < 0 ? view->shape[axis] : 0) - rw_local_start(view, axis);
        if (row < 0 || row >= rw_local_extent(view, axis))
            return false;
        *offset += row * view->strides[axis];
    }
    return true;
}

static rw_status list_runs(rw_written *written) {
    const rw_array *view = written->view;
    rw_array cells = {.ndim = 0}, *indices[RW_MAX_DIMS] = {0};
    rw_status status = RW_OK;
    if (written->indexed)
        status = rw_broadcast_shapes("write", written->indexed, written->indices, &cells);
    for (int axis = 0; axis < written->indexed && !status; axis++)
        if (written->indices[axis])
            status = whole_index(written->indices[axis], &cells, &indices[axis]);
    walk box = walk_of(view, written);
    int64_t count = rw_local_shape(view, NULL) ? rw_array_size(&cells) : 0;
    for (int64_t cell = 0; cell < count && !status; cell++) {
        int64_t offset = box.offset;
        if (locate_cell(written, indices, cell, &offset))
            status = add_box(written, &box, 0, offset, view->dtype->itemsize);
    }
    for (int axis = 0; axis < written->indexed; axis++)
        rw_array_free(indices[axis]);
    written->view = NULL;
    return status;
}

/* The index in the block of the first element that ends after `*offset`, which becomes its start.
 */
static bool next_element(const rw_array *array, const walk *block, int64_t *offset,
                         int64_t *index) {
    int64_t steps[RW_MAX_DIMS], rest = rw_max(0, *offset - block->offset);
    for (int i = 0; i < block->ndim; i++) {
        steps[i] = rw_min(rest / rw_max(1, block->strides[i]), block->extents[i] - 1);
        rest -= steps[i] * block->strides[i];
    }
    if (rest >= array->dtype->itemsize) {
        int i = block->ndim - 1;
        for (; i >= 0 && ++steps[i] == block->extents[i]; i--)
            steps[i] = 0;
        if (i < 0)
            return false;
    }
    memset(index, 0, (size_t)array->ndim * sizeof *index);
    *offset = block->offset;
    for (int i = 0; i < block->ndim; i++) {
        int axis = block->axes[i];
        index[axis] = array->strides[axis] < 0 ? block->extents[i] - 1 - steps[i] : steps[i];
        *offset += steps[i] * block->strides[i];
    }
    return true;
}

/* The bytes from an element's start on that follow each other both in the block and in C order. */
static int64_t stretch_from(const rw_array *array, int64_t last_index) {
    int last = array->ndim - 1;
    int64_t itemsize = array->dtype->itemsize;
    return array->strides[last] == itemsize ? (rw_local_extent(array, last) - last_index) * itemsize
                                            : itemsize;
}

typedef struct transfer {
    const rw_array *from, *to;
    bool has_halo;
    int64_t *sent, *received, *cursors; /* bytes, by rank */
    char *outgoing, *incoming;          /* without the first, the pieces are only measured */
    rw_message *messages;
} transfer;

static void add_piece(transfer *t, int rank, header piece, const char *data) {
    int64_t *cursor = t->outgoing ? &t->cursors[rank] : &t->sent[rank];
    if (t->outgoing) {
        memcpy(t->outgoing + *cursor, &piece, sizeof piece);
        memcpy(t->outgoing + *cursor + sizeof piece, data, (size_t)piece.bytes);
    }
    *cursor += (int64_t)sizeof piece + piece.bytes;
}

static void add_stretch(transfer *t, int64_t position, int64_t bytes, const char *data) {
    const rw_layout *layout = t->to->layout;
    int64_t row_bytes = rw_row_size(t->to) * t->to->dtype->itemsize;
    int64_t period = t->to->shape[t->to->split] * row_bytes, end = position + bytes;
    for (int64_t at = position, stop = 0; at < end; at = stop) {
        int64_t base = at - at % period;
        int rank = t->has_halo ? 0 : rw_layout_owner(layout, (at - base) / row_bytes);
        int64_t rows = t->has_halo ? 0 : layout->starts[rank] + layout->counts[rank];
        stop = rw_min(end, base + (t->has_halo ? period : rows * row_bytes));
        for (int last = t->has_halo ? layout->ranks - 1 : rank; rank <= last; rank++) {
            int64_t low = base + layout->starts[rank] * row_bytes;
            int64_t high = rw_min(stop, low + layout->counts[rank] * row_bytes);
            low = rw_max(low, at);
            if (low < high)
                add_piece(t, rank, (header){low, high - low}, data + (low - position));
        }
    }
}

static void add_runs(transfer *t, const rw_written *written) {
    const rw_array *from = t->from;
    walk block = walk_of(from, NULL);
    for (int64_t k = 0; k < written->count && rw_local_shape(from, NULL); k++) {
        int64_t at = written->runs[k].offset, end = at + written->runs[k].bytes;
        int64_t index[RW_MAX_DIMS], start = at;
        for (; at < end && next_element(from, &block, &start, index) && start < end; start = at) {
            int64_t flat = 0, stop = rw_min(end, start + stretch_from(from, index[from->ndim - 1]));
            for (int axis = 0; axis < from->ndim; axis++)
                flat = flat * from->shape[axis] + rw_local_start(from, axis) + index[axis];
            at = rw_max(at, start);
            add_stretch(t, flat * from->dtype->itemsize + at - start, stop - at,
                        from->buffer->data + at);
            at = stop;
        }
    }
}

static rw_status unpack_piece(const rw_array *to, header piece, const char *data,
                              rw_written *arrived) {
    int64_t itemsize = to->dtype->itemsize;
    rw_status status = RW_OK;
    for (int64_t done = 0, bytes = 0; done < piece.bytes && !status; done += bytes) {
        int64_t flat = (piece.position + done) / itemsize;
        int64_t skipped = (piece.position + done) % itemsize, offset = to->offset + skipped;
        for (int axis = to->ndim - 1; axis >= 0; flat /= to->shape[axis--]) {
            int64_t index = flat % to->shape[axis] - rw_local_start(to, axis);
            offset += index * to->strides[axis];
            if (axis == to->ndim - 1)
                bytes = rw_min(piece.bytes - done, stretch_from(to, index) - skipped);
        }
        memcpy(to->buffer->data + offset, data + done, (size_t)bytes);
        status = add_run(arrived, offset, bytes);
    }
    return status;
}

static rw_status measure(transfer *t, rw_written *written) {
    int ranks = t->from->ctx->size;
    rw_status status = written->view ? list_runs(written) : RW_OK;
    if (status || (written->count && (status = rw_flush(t->from->buffer))) ||
        (status = rw_allocate(3 * (int64_t)ranks, sizeof *t->sent, &t->sent)) ||
        (status = rw_allocate(2 * (int64_t)ranks, sizeof *t->messages, &t->messages)))
        return status;
    t->received = t->sent + ranks;
    t->cursors = t->received + ranks;
    add_runs(t, written);
    return RW_OK;
}

static int64_t sum_of(int count, const int64_t *values) {
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

static rw_status make_room(transfer *t) {
    int ranks = t->from->ctx->size;
    int64_t received = sum_of(ranks, t->received);
    rw_status status = rw_allocate(sum_of(ranks, t->sent), 1, &t->outgoing);
    if (!status)
        status = rw_allocate(received, 1, &t->incoming);
    return status || !received || t->to->buffer->vacant ? status
                                                        : rw_flush_for_write(t->to->buffer);
}

static rw_status exchange(transfer *t, const rw_written *written) {
    rw_context *ctx = t->from->ctx;
    for (int rank = 1; rank < ctx->size; rank++)
        t->cursors[rank] = t->cursors[rank - 1] + t->sent[rank - 1];
    add_runs(t, written);
    int count = 0;
    char *out = t->outgoing, *in = t->incoming;
    for (int rank = 0; rank < ctx->size; out += t->sent[rank], in += t->received[rank++]) {
        if (rank == ctx->rank) {
            memcpy(in, out, (size_t)t->sent[rank]);
            continue;
        }
        t->messages[count++] = (rw_message){rank, false, in, t->received[rank]};
        t->messages[count++] = (rw_message){rank, true, out, t->sent[rank]};
    }
    return rw_comm_exchange(ctx, count, t->messages);
}

static rw_status unpack(const transfer *t, rw_written *arrived) {
    const char *at = t->incoming, *end = at + sum_of(t->to->ctx->size, t->received);
    rw_status status = RW_OK;
    for (header piece; at < end && !status && !t->to->buffer->vacant; at += piece.bytes) {
        memcpy(&piece, at, sizeof piece);
        status = unpack_piece(t->to, piece, at += sizeof piece, arrived);
    }
    t->to->buffer->torn |= status != RW_OK;
    return status;
}

rw_status rw_send_written(rw_status status, const char *operation, rw_written *written,
                          const rw_array *from, const rw_array *to, bool has_halo,
                          rw_written *arrived) {
    rw_context *ctx = from->ctx;
    transfer t = {from, to, has_halo, .sent = NULL};
    *arrived = (rw_written){.cost = written->cost};
    uint64_t fingerprint = rw_array_fingerprint(rw_array_fingerprint(0, from), to);
    status = rw_agree(ctx, status ? status : measure(&t, written), operation, fingerprint);
    if (!status)
        status = rw_comm_alltoall(ctx, t.sent, t.received);
    if (!status)
        status = rw_agree(ctx, make_room(&t), operation, fingerprint);
    if (!status)
        status = exchange(&t, written);
    if (!status)
        status = unpack(&t, arrived);
    free(t.sent);
    free(t.messages);
    free(t.outgoing);
    free(t.incoming);
    return status;
}
