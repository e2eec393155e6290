#include "core/ops/fold/rows.h"

#include <string.h>

#include "core/graph/flush.h"
#include "core/graph/frame.h"
#include "core/graph/record.h"
#include "core/ops/fold/lines.h"

enum {
    /* Threads share out rows, and each holds one. A longer row has left the cache by its end. */
    ROWS_PER_THREAD = 4,
    LONGEST_ROW_BYTES = 1 << 20,
    MOST_PLANES = 32 /* that a kernel computes side by side */
};

static bool suits_rows(const rw_lines *lines, const rw_loop *loop) {
    const rw_context *ctx = lines->ctx;
    int64_t fewest = ctx->fusion == RW_FUSE_ALL ? 2 : ROWS_PER_THREAD * ctx->threads;
    return lines->outer >= fewest && lines->positions > 1 &&
           lines->positions * lines->inner <= LONGEST_ROW_BYTES / loop->dtypes[0]->itemsize;
}

/* For a short axis that is slower than the rows, as that of a lattice's populations is. */
static void put_folded_axes_last(rw_lines *lines, int ndim) {
    int order[RW_MAX_DIMS], placed = 0;
    for (int folded = 0; folded < 2; folded++)
        for (int i = 0; i < ndim; i++)
            if (rw_folds_axis(lines->fold, lines->order[i]) == folded)
                order[placed++] = lines->order[i];
    memcpy(lines->order, order, (size_t)ndim * sizeof *order);
    lines->outer = lines->count;
    lines->inner = 1;
}

/* The step along a line, if one serves all the folded axes; otherwise 0. */
static int64_t step_in_line(const rw_fold *fold, const rw_frame *frame, const rw_edge *view) {
    int64_t step = 0, length = 1;
    for (int own = frame->form.ndim - 1; own >= 0; own--) {
        if (!rw_folds_axis(fold, frame->axes[own]))
            continue;
        if (length == 1)
            step = view->strides[own];
        else if (view->strides[own] != step * length)
            return 0;
        length *= frame->form.shape[own];
    }
    return step;
}

/* The reduction has all of a pending node computed, and its loop takes no cast or odd address. */
static bool can_be_read(const rw_lines *lines, const rw_frame *frame, const rw_edge *view,
                        const rw_array *array) {
    if (!view->node || view->dtype != frame->form.dtype || !step_in_line(lines->fold, frame, view))
        return false;
    if (array->buffer->pending)
        return rw_is_packed(array, lines->order) && array->dtype == view->node->form.dtype &&
               rw_local_shape(array, NULL) * array->dtype->itemsize == array->buffer->bytes &&
               view->node->form.shape[0] == frame->form.shape[0];
    int64_t bits = view->offset;
    for (int own = 0; own < frame->form.ndim; own++)
        bits |= view->strides[own];
    return !(bits & (view->dtype->alignment - 1));
}

static rw_status read_values(const rw_lines *lines, const rw_frame *frame, const rw_array *array,
                             rw_edge *result) {
    rw_operand operand = rw_operand_of(array, frame->box);
    rw_status status = rw_frame_operand(frame, &operand, result);
    if (status || can_be_read(lines, frame, result, array))
        return status;
    rw_edge given = *result;
    return rw_frame_map(frame, array->ctx, NULL, &given, frame->form.dtype, result);
}

static void add_edges(rw_node *node, const rw_fold *fold, const rw_frame *frame,
                      const rw_edge *values) {
    rw_edge edge = *values;
    int kept = 0;
    for (int own = 0; own < frame->form.ndim; own++)
        if (!rw_folds_axis(fold, frame->axes[own]))
            edge.strides[kept++] = values->strides[own];
    edge.strides[kept] = step_in_line(fold, frame, values);
    rw_node_add_edge(node, &edge);
    if (!fold->start)
        return;
    edge = (rw_edge){.dtype = node->loop.dtypes[1]};
    memcpy(edge.constant, fold->start, (size_t)edge.dtype->itemsize);
    rw_node_add_edge(node, &edge);
}

static rw_status record(const rw_lines *lines, const rw_frame *frame, const rw_loop *loop,
                        const rw_array *array, rw_buffer *buffer) {
    rw_edge values;
    rw_node *node = NULL;
    rw_status status = rw_flush_to_make_room(array->ctx, buffer->bytes);
    /* Windows overlap, so their source costs less to store than they do to copy. */
    if (!status && rw_local_shape(array, NULL) * array->dtype->itemsize > array->buffer->bytes)
        status = rw_flush(array->buffer);
    if (status || (status = read_values(lines, frame, array, &values)))
        return status;
    if ((status = rw_node_create(array->ctx, RW_NODE_FOLD, &buffer->form, loop->nin, &node))) {
        rw_node_drop(values.node);
        return status;
    }
    node->loop = *loop;
    node->length = lines->positions;
    add_edges(node, lines->fold, frame, &values);
    rw_node_append(node);
    rw_node_attach(node, buffer);
    rw_node_drop(node);
    return RW_OK;
}

rw_status rw_record_row_fold(const rw_fold *fold, const rw_loop *loop, const rw_array *array,
                             rw_array **result) {
    *result = NULL;
    if (!rw_is_worth_recording(array) || rw_buffer_is_reachable(array->buffer))
        return RW_OK;
    rw_lines as_it_lies;
    rw_lines_describe(fold, array, &as_it_lies);
    rw_lines lines = as_it_lies;
    if (!suits_rows(&lines, loop) && lines.positions <= MOST_PLANES)
        put_folded_axes_last(&lines, array->ndim);
    rw_box box = rw_box_of(array);
    rw_frame frame;
    if (!suits_rows(&lines, loop) || !rw_frame_in_order(&box, lines.order, loop->dtypes[0], &frame))
        return RW_OK;
    int64_t shape[RW_MAX_DIMS];
    rw_array_spec spec = rw_lines_result(&as_it_lies, array, false, shape);
    spec.dtype = loop->dtypes[loop->nin];
    rw_status status = rw_check_current(array);
    if (status || (status = rw_array_declare(array->ctx, &spec, result)))
        return status;
    return rw_array_keep_if(record(&lines, &frame, loop, array, (*result)->buffer), result);
}
