#include "core/ops/fold/short.h"

#include <string.h>

#include "core/graph/flush.h"
#include "core/graph/frame.h"
#include "core/graph/record.h"
#include "core/ops/fold/lines.h"
#include "core/ops/fold/short_sum.h"

enum { LONGEST_AXIS = 16, FEWEST_LINES = 64 };

typedef struct slices {
    const rw_fold *fold;
    const rw_array *array;
    int axis;
    rw_frame frame;
} slices;

static rw_status read_slice(const slices *s, int64_t index, rw_edge *result) {
    rw_array slice = *s->array;
    slice.offset += index * slice.strides[s->axis];
    slice.shape[s->axis] = 1;
    rw_operand operand = rw_operand_of(&slice, s->frame.box);
    return rw_frame_operand(&s->frame, &operand, result);
}

static rw_edge start_of(const rw_fold *fold) {
    rw_edge start = {.dtype = fold->loop->dtypes[0]};
    memcpy(start.constant, fold->start, (size_t)start.dtype->itemsize);
    return start;
}

static rw_status combine(const slices *s, const rw_loop *loop, const rw_edge *inputs,
                         rw_edge *result) {
    rw_loop named = *loop;
    named.name = s->fold->fp_name;
    return rw_frame_map(&s->frame, s->array->ctx, &named, inputs, loop->dtypes[0], result);
}

/* The grouping of partial.h. */
static rw_status record_tree(const slices *s, int64_t first, int64_t count, rw_edge *result) {
    if (count == 1)
        return read_slice(s, first, result);
    int64_t half = rw_power_below(count - 1);
    rw_edge halves[2];
    rw_status status = record_tree(s, first, half, &halves[0]);
    if (status)
        return status;
    if (!(status = record_tree(s, first + half, count - half, &halves[1])))
        return combine(s, s->fold->loop, halves, result);
    rw_node_drop(halves[0].node);
    return status;
}

static rw_status record_fold(const slices *s, int64_t count, rw_edge *result) {
    rw_status status = record_tree(s, 0, count, result);
    if (status || !s->fold->start)
        return status;
    return combine(s, s->fold->loop, (rw_edge[]){start_of(s->fold), *result}, result);
}

static rw_status record_sum(const slices *s, int64_t count, rw_edge *result) {
    rw_edge inputs[RW_MAX_ARGS] = {start_of(s->fold)};
    for (int64_t k = 0; k < count; k++) {
        rw_status status = read_slice(s, k, &inputs[1 + k]);
        if (!status)
            continue;
        while (k)
            rw_node_drop(inputs[k--].node);
        return status;
    }
    rw_loop sum;
    rw_short_sum_loop(s->fold->loop, (int)count, &sum);
    return combine(s, &sum, inputs, result);
}

static bool is_short(const rw_fold *fold, const rw_array *array) {
    const rw_loop *loop = fold->loop;
    if (!fold->axes || fold->axes & (fold->axes - 1) || fold->sequential || fold->prepare ||
        loop->dtypes[0]->type == RW_TYPE_OPAQUE ||
        (loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_CAN_FAIL)) != RW_LOOP_BUILTIN)
        return false;
    int64_t count = array->shape[__builtin_ctzll(fold->axes)];
    bool fits = fold->retry_on ? fold->is_sum && fold->start && count <= RW_MOST_SHORT_TERMS
                               : count <= LONGEST_AXIS;
    int64_t fewest = array->ctx->fusion == RW_FUSE_ALL ? 1 : FEWEST_LINES;
    return fits && count > 1 && rw_local_shape(array, NULL) >= fewest * count &&
           rw_is_worth_recording(array) && !rw_buffer_is_reachable(array->buffer);
}

static rw_status record(const rw_fold *fold, const rw_array *array, int axis, rw_array *result) {
    rw_box box = rw_box_of(result);
    slices s = {fold, array, .axis = axis};
    rw_status status = rw_flush_to_make_room(array->ctx, result->buffer->bytes);
    if (status || !rw_frame_of(&box, rw_operand_of(result, &box).pieces, &s.frame))
        return status;
    rw_edge total;
    if ((status = (fold->retry_on ? record_sum : record_fold)(&s, array->shape[axis], &total)))
        return status;
    rw_node_attach(total.node, result->buffer);
    rw_node_drop(total.node);
    return RW_OK;
}

rw_status rw_record_short_fold(const rw_fold *fold, const rw_array *array, rw_array **result) {
    *result = NULL;
    if (!is_short(fold, array))
        return RW_OK;
    int axis = __builtin_ctzll(fold->axes);
    rw_lines lines;
    rw_lines_describe(fold, array, &lines);
    int64_t shape[RW_MAX_DIMS];
    rw_array_spec spec = rw_lines_result(&lines, array, false, shape);
    rw_status status = rw_check_current(array);
    if (status || (status = rw_array_declare(array->ctx, &spec, result)))
        return status;
    status = record(fold, array, axis, *result);
    if (!(*result)->buffer->pending) {
        rw_array_free(*result);
        *result = NULL;
    }
    return status;
}
