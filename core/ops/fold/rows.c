#include "core/ops/fold/rows.h"

#include <string.h>

#include "core/graph/band.h"
#include "core/graph/flush.h"
#include "core/graph/frame.h"
#include "core/graph/record.h"
#include "core/ops/fold/lines.h"

enum {
    /* For a band with planes. Otherwise its parts of them are too short for memory's pace. */
    FEWEST_ADJACENT_LINES = 64,
    MOST_PLANES = 512,
    COPIED_SHARE = 8 /* a factor that the user can reach is copied, if it is that much smaller */
};

static bool suits_band(const rw_lines *lines, const rw_loop *loop) {
    int64_t row_bytes = lines->positions * lines->inner * loop->dtypes[0]->itemsize;
    return lines->positions > 1 && lines->count > 1 &&
           (lines->ctx->fusion == RW_FUSE_ALL ||
            rw_are_good_rows(lines->ctx, lines->outer, row_bytes) ||
            (lines->inner >= FEWEST_ADJACENT_LINES && lines->positions <= MOST_PLANES));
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

static rw_status copy_values(const rw_lines *lines, const rw_frame *frame, rw_edge *values) {
    rw_edge given = *values;
    return rw_frame_map(frame, lines->ctx, NULL, &given, frame->form.dtype, values);
}

static rw_status read_values(const rw_lines *lines, const rw_frame *frame, const rw_array *array,
                             rw_edge *result) {
    rw_operand operand = rw_operand_of(array, frame->box);
    rw_status status = rw_frame_operand(frame, &operand, result);
    return status || can_be_read(lines, frame, result, array) ? status
                                                              : copy_values(lines, frame, result);
}

static bool are_same_view(const rw_array *a, const rw_array *b) {
    size_t bytes = (size_t)a->ndim * sizeof(int64_t);
    return a->buffer == b->buffer && a->offset == b->offset && a->dtype == b->dtype &&
           a->split == b->split && !memcmp(a->shape, b->shape, bytes) &&
           !memcmp(a->strides, b->strides, bytes);
}

/* Reads the second of two arrays into `values[1]`. */
static rw_status read_factor(const rw_lines *lines, const rw_frame *frame, const rw_array *arrays,
                             rw_edge *values) {
    if (are_same_view(arrays, arrays + 1)) {
        values[1] = values[0];
        values->node->references++;
        return RW_OK;
    }
    rw_status status = read_values(lines, frame, arrays + 1, values + 1);
    /* A draft would take them for one load, since it does not see the steps within lines. */
    bool alike =
        !status && values[0].node == values[1].node && values[0].offset == values[1].offset;
    return alike ? copy_values(lines, frame, values + 1) : status;
}

static void add_lines(rw_node *node, const rw_fold *fold, const rw_frame *frame,
                      const rw_edge *values) {
    rw_edge edge = *values;
    int kept = 0;
    for (int own = 0; own < frame->form.ndim; own++)
        if (!rw_folds_axis(fold, frame->axes[own]))
            edge.strides[kept++] = values->strides[own];
    edge.strides[kept] = step_in_line(fold, frame, values);
    rw_node_add_edge(node, &edge);
}

static void add_start(rw_node *node, const void *start) {
    rw_edge edge = {.dtype = node->loop.dtypes[1]};
    memcpy(edge.constant, start, (size_t)edge.dtype->itemsize);
    rw_node_add_edge(node, &edge);
}

/* Windows overlap, so their source costs less to store than they do to copy. */
static rw_status prepare_to_read(const rw_array *array) {
    rw_status status = rw_check_current(array);
    bool overlaps = rw_local_shape(array, NULL) * array->dtype->itemsize > array->buffer->bytes;
    return status || !overlaps ? status : rw_flush(array->buffer);
}

static rw_status record(const rw_lines *lines, const rw_frame *frame, const rw_loop *loop,
                        int count, const rw_array *arrays, rw_buffer *buffer) {
    rw_edge values[2] = {0};
    rw_node *node = NULL;
    rw_status status = rw_flush_to_make_room(lines->ctx, buffer->bytes);
    for (int k = 0; k < count && !status; k++)
        status = prepare_to_read(&arrays[k]);
    if (!status)
        status = read_values(lines, frame, arrays, values);
    if (!status && count > 1)
        status = read_factor(lines, frame, arrays, values);
    if (status ||
        (status = rw_node_create(lines->ctx, RW_NODE_FOLD, &buffer->form, loop->nin, &node))) {
        rw_node_drop(values[0].node);
        rw_node_drop(values[1].node);
        return status;
    }
    node->loop = *loop;
    rw_owner_keep(loop->owner);
    node->foreign = !(loop->flags & RW_LOOP_BUILTIN);
    node->length = lines->positions;
    for (int k = 0; k < count; k++)
        add_lines(node, lines->fold, frame, &values[k]);
    if (lines->fold->start)
        add_start(node, lines->fold->start);
    rw_node_append(node);
    rw_node_attach(node, buffer);
    rw_node_drop(node);
    return RW_OK;
}

/* False if the reduction is better run now. */
static bool frame_lines(const rw_fold *fold, const rw_loop *loop, const rw_array *array,
                        const rw_box *box, rw_lines *lines, rw_frame *frame) {
    if (!rw_is_worth_recording(array) || rw_buffer_is_reachable(array->buffer))
        return false;
    rw_lines_describe(fold, array, lines);
    return suits_band(lines, loop) && rw_frame_in_order(box, lines->order, loop->dtypes[0], frame);
}

rw_status rw_record_row_fold(const rw_fold *fold, const rw_loop *loop, const rw_array *array,
                             rw_array **result) {
    *result = NULL;
    rw_box box = rw_box_of(array);
    rw_lines lines;
    rw_frame frame;
    if (!frame_lines(fold, loop, array, &box, &lines, &frame))
        return RW_OK;
    int64_t shape[RW_MAX_DIMS];
    rw_array_spec spec = rw_lines_result(&lines, array, false, shape);
    spec.dtype = loop->dtypes[loop->nin];
    rw_status status = rw_array_declare(array->ctx, &spec, result);
    if (status)
        return status;
    return rw_array_keep_if(record(&lines, &frame, loop, 1, array, (*result)->buffer), result);
}

static bool lies_as_lines(const rw_lines *lines, const rw_array *result, int ndim) {
    int order[RW_MAX_DIMS], placed = 0;
    for (int i = 0; i < ndim; i++)
        if (!rw_folds_axis(lines->fold, lines->order[i]))
            order[placed++] = lines->order[i];
    for (; placed < result->ndim; placed++)
        order[placed] = placed;
    return rw_is_packed(result, order);
}

rw_status rw_record_row_dot(const rw_loop *loop, const rw_array factors[2], int model,
                            const rw_array *result, bool *recorded) {
    const rw_array *whole = &factors[model], *other = &factors[1 - model];
    rw_fold fold = {.loop = loop, .axes = (uint64_t)1 << (whole->ndim - 1)};
    rw_box box = rw_box_of(whole);
    rw_lines lines;
    rw_frame frame;
    *recorded = frame_lines(&fold, loop, whole, &box, &lines, &frame) &&
                lies_as_lines(&lines, result, whole->ndim) &&
                (!rw_buffer_is_reachable(other->buffer) ||
                 rw_local_shape(other, NULL) <= rw_local_shape(whole, NULL) / COPIED_SHARE);
    return *recorded ? record(&lines, &frame, loop, 2, factors, result->buffer) : RW_OK;
}
