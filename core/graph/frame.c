#include "core/graph/frame.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/fp.h"
#include "core/graph/index_map.h"
#include "core/graph/job.h"

static int64_t extent_of(const rw_box *box, int axis) {
    return axis == box->axis ? box->end - box->first : box->shape[axis];
}

bool rw_frame_in_order(const rw_box *box, const int *order, const rw_dtype *dtype,
                       rw_frame *frame) {
    *frame = (rw_frame){box, .form.dtype = dtype};
    for (int i = 0; i < box->ndim; i++) {
        if (extent_of(box, order[i]) == 1)
            continue;
        if (frame->form.ndim == RW_BLOCK_DIMS)
            return false;
        frame->axes[frame->form.ndim] = order[i];
        frame->form.shape[frame->form.ndim++] = extent_of(box, order[i]);
    }
    return true;
}

bool rw_frame_of(const rw_box *box, const rw_piece *piece, rw_frame *frame) {
    int64_t strides[RW_MAX_DIMS];
    int order[RW_MAX_DIMS];
    rw_piece_offset(piece, box, strides);
    for (int axis = 0; axis < box->ndim; axis++) {
        int at = axis;
        for (; at && rw_abs(strides[order[at - 1]]) < rw_abs(strides[axis]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    if (!rw_frame_in_order(box, order, piece->array->dtype, frame))
        return false;
    for (int own = 0; own < frame->form.ndim; own++)
        frame->reversed |= (unsigned)(strides[frame->axes[own]] < 0) << own;
    return true;
}

/* `part` is the frame's box, or some of its rows. */
static void view_part(const rw_frame *frame, const rw_box *part, const rw_piece *piece,
                      rw_edge *view) {
    int64_t strides[RW_MAX_DIMS];
    view->node = NULL;
    view->dtype = piece->array->dtype;
    view->offset = rw_piece_offset(piece, part, strides);
    for (int own = 0; own < frame->form.ndim; own++) {
        int64_t extent = extent_of(part, frame->axes[own]);
        int64_t stride = extent > 1 ? strides[frame->axes[own]] : 0;
        bool reversed = frame->reversed >> own & 1;
        view->offset += reversed ? (extent - 1) * stride : 0;
        view->strides[own] = reversed ? -stride : stride;
    }
}

void rw_frame_view(const rw_frame *frame, const rw_piece *piece, rw_edge *view) {
    view_part(frame, frame->box, piece, view);
}

/* A program must see that a load and a store are the same memory, so they get the same base. */
static rw_status borrow(const rw_frame *frame, const rw_array *array, rw_edge *view) {
    char *start = array->buffer->data + view->offset;
    rw_status status = RW_OK;
    if (frame->target && rw_blocks_overlap(array, frame->target)) {
        view->node = frame->target_node;
        view->node->references++;
    } else {
        status = rw_node_borrow(array->ctx, start - (uintptr_t)start % RW_CACHE_LINE, &view->node);
    }
    if (!status)
        view->offset = (int64_t)((uintptr_t)start - (uintptr_t)view->node->memory.data);
    return status;
}

rw_status rw_frame_borrow(const rw_frame *frame, const rw_piece *piece, rw_edge *result) {
    rw_frame_view(frame, piece, result);
    return borrow(frame, piece->array, result);
}

static bool is_constant(const rw_frame *frame, const rw_edge *view) {
    bool constant = view->dtype->itemsize <= RW_LARGEST_NUMBER;
    for (int own = 0; own < frame->form.ndim; own++)
        constant &= !view->strides[own];
    return constant;
}

static rw_status read_part(const rw_frame *frame, const rw_box *part, const rw_piece *piece,
                           rw_edge *result) {
    rw_buffer *buffer = piece->array->buffer;
    view_part(frame, part, piece, result);
    if (buffer->pending || (buffer->stored && buffer->stored->ticket))
        return rw_node_of(buffer, &result->node);
    if (is_constant(frame, result)) {
        memcpy(result->constant, buffer->data + result->offset, (size_t)result->dtype->itemsize);
        return RW_OK;
    }
    if (frame->immediate)
        return borrow(frame, piece->array, result);
    if (!rw_buffer_is_reachable(buffer))
        return rw_node_of(buffer, &result->node);
    rw_piece copy = *piece;
    copy.owned = false;
    rw_status status = rw_piece_detach(&copy, part);
    if (status)
        return status;
    status = read_part(frame, part, &copy, result);
    rw_array_free(copy.array);
    return status;
}

static rw_status finish(rw_node *node, rw_status status, rw_edge *result) {
    if (status) {
        rw_node_drop(node);
        result->node = NULL;
        return status;
    }
    rw_node_append(node);
    rw_edge_to_all(node, result);
    return RW_OK;
}

/* The rank's own rows, and those fetched from its neighbours. */
static rw_status join_pieces(const rw_frame *frame, int rows_axis, const rw_operand *operand,
                             rw_edge *result) {
    const rw_array *array = operand->pieces->array;
    const rw_box *box = frame->box;
    rw_block_form form = frame->form;
    form.dtype = array->dtype;
    rw_node *node = NULL;
    rw_status status = rw_node_create(array->ctx, RW_NODE_PIECES, &form, operand->count, &node);
    rw_box part = *box;
    for (int i = 0; i < operand->count && !status; i++, part.first = part.end) {
        part.end = i + 1 < operand->count ? rw_min(box->end, operand->pieces[i].end) : box->end;
        if (part.end <= part.first) {
            part.end = part.first;
            continue;
        }
        rw_edge edge;
        if ((status = read_part(frame, &part, &operand->pieces[i], &edge)))
            break;
        bool reversed = frame->reversed >> rows_axis & 1;
        node->ranges[node->nedges] = rw_whole_ranges(&form);
        node->ranges[node->nedges].along[rows_axis] = (rw_range){
            reversed ? box->end - part.end : part.first - box->first, 1, part.end - part.first};
        rw_node_add_edge(node, &edge);
    }
    return finish(node, status, result);
}

rw_status rw_frame_operand(const rw_frame *frame, const rw_operand *operand, rw_edge *result) {
    for (int own = 0; own < frame->form.ndim && operand->count > 1; own++)
        if (frame->axes[own] == frame->box->axis)
            return join_pieces(frame, own, operand, result);
    return read_part(frame, frame->box, rw_operand_piece(operand, frame->box->first), result);
}

rw_status rw_frame_map(const rw_frame *frame, rw_context *ctx, const rw_loop *loop,
                       const rw_edge *inputs, const rw_dtype *dtype, rw_edge *result) {
    int count = loop ? loop->nin : 1;
    rw_block_form form = frame->form;
    form.dtype = dtype;
    rw_node *node = NULL;
    rw_status status = rw_node_create(ctx, RW_NODE_MAP, &form, count, &node);
    for (int k = 0; k < count; k++)
        if (status)
            rw_node_drop(inputs[k].node);
        else
            rw_node_add_edge(node, &inputs[k]);
    if (status)
        return finish(NULL, status, result);
    if (loop)
        node->loop = *loop;
    else
        status = rw_cast_loop(inputs->dtype, inputs->dtype, &node->loop);
    rw_owner_keep(node->loop.owner);
    node->foreign |= !(node->loop.flags & RW_LOOP_BUILTIN);
    if ((node->immediate = frame->immediate))
        node->watched = rw_watched_fp(ctx);
    return finish(node, status, result);
}

rw_status rw_frame_call(const rw_frame *frame, const rw_loop *loop, const rw_operand *inputs,
                        const rw_dtype *dtype, rw_edge *result) {
    rw_edge edges[RW_MAX_ARGS];
    for (int k = 0; k < (loop ? loop->nin : 1); k++) {
        rw_status status = rw_frame_operand(frame, &inputs[k], &edges[k]);
        if (!status)
            continue;
        while (k--)
            rw_node_drop(edges[k].node);
        return finish(NULL, status, result);
    }
    return rw_frame_map(frame, inputs->pieces->array->ctx, loop, edges, dtype, result);
}
