#include "core/graph/record.h"

#include <fenv.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/run.h"
#include "core/graph/flush.h"
#include "core/graph/frame.h"
#include "core/graph/index_map.h"
#include "core/graph/slices.h"

enum {
    RECORDED_FROM = 4096,         /* elements; below this, temporaries stay in the L1 cache */
    COPIED_UP_TO_BYTES = 64 << 10 /* of an input that the user can reach */
};

static bool is_recording(const rw_context *ctx) {
    return ctx->fusion != RW_FUSE_NONE && !ctx->fp.shared && fegetround() == FE_TONEAREST;
}

static bool may_record(const rw_array *result) {
    return rw_is_split(result) && result->dtype->itemsize && result->buffer->form.ndim >= 0 &&
           is_recording(result->ctx);
}

static int64_t least_size(const rw_context *ctx) {
    return ctx->fusion == RW_FUSE_ALL ? 1 : RECORDED_FROM;
}

static bool is_large(const rw_array *result) {
    return rw_local_shape(result, NULL) >= least_size(result->ctx);
}

bool rw_is_worth_recording(const rw_array *result) {
    return is_large(result) && may_record(result);
}

/* Running it now would cost all those ranks a latency. */
static bool has_shared_halo(const rw_job *job) {
    return job->stage.number && job->outputs->array->layout->holders > 1;
}

static bool must_read_now(const rw_job *job) {
    for (int k = 0; k < rw_count_inputs(job); k++)
        for (int i = 0; i < job->inputs[k].count; i++) {
            const rw_array *input = job->inputs[k].pieces[i].array;
            if (rw_buffer_is_reachable(input->buffer) &&
                rw_local_shape(input, NULL) * input->dtype->itemsize > COPIED_UP_TO_BYTES)
                return true;
        }
    return false;
}

/* `where(mask, value, old)`. Other loops, and casts, could warn of the elements left out. */
static rw_status record_masked(const rw_frame *frame, const rw_job *job, rw_edge *result) {
    rw_operand operands[] = {job->inputs[1], job->inputs[0], {1, {*job->outputs}}};
    rw_loop select;
    rw_select_loop(frame->form.dtype, &select);
    return rw_frame_call(frame, &select, operands, frame->form.dtype, result);
}

static bool only_copies(const rw_job *job) {
    return (!job->loop || job->loop->flags & RW_LOOP_COPIES) &&
           job->inputs->pieces->array->dtype == job->outputs->array->dtype;
}

static rw_status record_value(const rw_frame *frame, const rw_job *job, rw_edge *result) {
    return job->masked ? record_masked(frame, job, result)
                       : rw_frame_call(frame, job->loop, job->inputs, frame->form.dtype, result);
}

/* Takes the node. */
static void replace_version(rw_buffer *buffer, rw_node *node) {
    node->written = buffer->data || (buffer->pending && buffer->pending->nedges);
    rw_node_attach(node, buffer);
    rw_node_drop(node);
}

static rw_status record_whole(const rw_frame *frame, const rw_job *job) {
    rw_edge value;
    rw_status status = record_value(frame, job, &value);
    if (!status)
        replace_version(job->outputs->array->buffer, value.node);
    return status;
}

static bool reads_own_buffer(const rw_job *job) {
    bool reads = false;
    for (int i = 0; i < job->inputs->count; i++)
        reads |= job->inputs->pieces[i].array->buffer == job->outputs->array->buffer;
    return reads;
}

static bool needs_fold(const rw_array *input) {
    return input->buffer->pending && input->buffer->pending->folded;
}

static bool reads_fold(const rw_job *job) {
    bool reads = false;
    for (int k = 0; k < rw_count_inputs(job); k++)
        for (int i = 0; i < job->inputs[k].count; i++)
            reads |= needs_fold(job->inputs[k].pieces[i].array);
    return reads;
}

static rw_status record_part(const rw_frame *frame, const rw_job *job, const rw_patch *patch) {
    rw_edge value;
    /* A copy within the block gets a node, so that it can be stored on its way. */
    rw_status status = only_copies(job) && !job->masked && !reads_own_buffer(job)
                           ? rw_frame_operand(frame, job->inputs, &value)
                           : record_value(frame, job, &value);
    return status ? status : rw_record_patch(patch, &value);
}

static rw_status record_job(const rw_box *box, const rw_job *job, bool *recorded) {
    const rw_array *target = job->outputs->array;
    rw_buffer *buffer = target->buffer;
    rw_frame frame;
    *recorded = false;
    if (!(is_large(target) || buffer->pending || buffer->stored || has_shared_halo(job) ||
          rw_has_pending_input(job)) ||
        !may_record(target) || rw_buffer_is_reachable(buffer) || buffer->pinned ||
        must_read_now(job) ||
        (job->masked && !(only_copies(job) && (buffer->data || buffer->pending))) ||
        !rw_frame_of(box, job->outputs, &frame))
        return RW_OK;
    rw_status status = rw_flush_to_make_room(target->ctx, buffer->bytes);
    if (status)
        return status;
    rw_patch patch;
    patch.buffer = buffer;
    patch.part = &frame.form;
    rw_frame_view(&frame, job->outputs, &patch.view);
    if ((*recorded = rw_covers_block(&patch)))
        return record_whole(&frame, job);
    if ((status = rw_recount_patches(buffer)))
        return status;
    patch.reads_pending = rw_has_pending_input(job);
    patch.reads_fold = reads_fold(job);
    patch.shares_halo = has_shared_halo(job);
    *recorded = rw_plan_patch(&patch);
    return *recorded ? record_part(&frame, job, &patch) : RW_OK;
}

rw_status rw_record(const rw_box *box, const rw_job *job, bool *recorded) {
    rw_status status = record_job(box, job, recorded);
    if (!status && *recorded && job->stage.number)
        rw_raise_stage(job->outputs->array->buffer, job->stage);
    return status;
}

static void describe_aligned(const rw_array *model, const rw_dtype *dtype, rw_aligned_job *job) {
    job->form.dtype = dtype;
    job->form.ndim = 0;
    job->size = 1;
    for (int axis = 0; axis < model->ndim; axis++) {
        int64_t extent = rw_local_extent(model, axis);
        job->size *= extent;
        job->axes[job->form.ndim] = axis;
        job->form.shape[job->form.ndim] = extent;
        job->form.ndim += extent != 1;
    }
}

static bool plan_aligned_write(const rw_array *target, rw_aligned_job *job) {
    rw_patch *patch = &job->patch;
    patch->buffer = target->buffer;
    patch->part = &job->form;
    patch->shares_halo = false;
    patch->view.dtype = target->dtype;
    patch->view.offset = target->offset;
    int64_t slower = INT64_MAX;
    for (int own = 0; own < job->form.ndim; own++) {
        int64_t stride = patch->view.strides[own] = target->strides[job->axes[own]];
        if (stride <= 0 || stride >= slower)
            return false;
        slower = stride;
    }
    job->is_patch = !rw_covers_block(patch);
    return !job->is_patch || (!rw_has_too_many_patches(patch->buffer) && rw_plan_patch(patch));
}

/* Calls on the columns of a large block come in loops, and each alone would fetch all of it. */
static bool is_large_column(const rw_array *input, int64_t size) {
    int64_t step = input->ndim ? input->strides[input->ndim - 1] : 0, item = input->dtype->itemsize;
    return step > item && size * step == input->buffer->bytes &&
           size * step >= RECORDED_FROM * item && rw_are_few_columns(step / item, size);
}

bool rw_plan_aligned(rw_aligned_job *job, const rw_array *model, bool writes_model) {
    const rw_context *ctx = model->ctx;
    const rw_buffer *target = writes_model ? model->buffer : NULL;
    if (model->ndim > RW_BLOCK_DIMS)
        return false;
    describe_aligned(model, target ? model->dtype : job->loop->dtypes[job->loop->nin], job);
    job->is_patch = job->patch.reads_pending = job->patch.reads_fold = false;
    for (int k = 0; k < job->loop->nin; k++) {
        const rw_array *input = job->inputs[k];
        if (input->ndim && rw_buffer_is_reachable(input->buffer))
            return false;
        job->patch.reads_pending |= input->buffer->pending || is_large_column(input, job->size);
        job->patch.reads_fold |= needs_fold(input);
    }
    bool worth = job->size >= least_size(ctx) || job->patch.reads_pending ||
                 (target && (target->pending || target->stored));
    if (!worth || !job->size || !is_recording(ctx) ||
        rw_tape_is_full(ctx, target ? target->bytes : job->size * job->form.dtype->itemsize))
        return false;
    return !target || (target->form.ndim >= 0 && !rw_buffer_is_reachable(target) &&
                       !target->pinned && plan_aligned_write(model, job));
}

static rw_status read_aligned(const rw_aligned_job *job, const rw_array *input, rw_edge *edge) {
    edge->dtype = input->dtype;
    edge->node = NULL;
    if (!input->ndim) {
        memcpy(edge->constant, input->buffer->data + input->offset, (size_t)input->dtype->itemsize);
        return RW_OK;
    }
    edge->offset = input->offset;
    for (int own = 0; own < job->form.ndim; own++) {
        int axis = job->axes[own];
        edge->strides[own] = input->shape[axis] == 1 ? 0 : input->strides[axis];
    }
    return rw_node_of(input->buffer, &edge->node);
}

rw_status rw_record_aligned(const rw_aligned_job *job, rw_buffer *buffer) {
    const rw_loop *loop = job->loop;
    const rw_array *first = job->inputs[0];
    rw_edge value;
    rw_status status = RW_OK;
    if (job->is_patch && loop->flags & RW_LOOP_COPIES && first->dtype == job->form.dtype &&
        first->buffer != buffer) {
        status = read_aligned(job, first, &value);
        return status ? status : rw_record_patch(&job->patch, &value);
    }
    rw_node *node = NULL;
    status = rw_node_create(buffer->ctx, RW_NODE_MAP, &job->form, loop->nin, &node);
    for (int k = 0; k < loop->nin && !status; k++)
        if (!(status = read_aligned(job, job->inputs[k], &node->edges[k])))
            rw_node_count_edge(node);
    if (status) {
        rw_node_drop(node);
        return status;
    }
    node->loop = *loop;
    rw_node_append(node);
    if (!job->is_patch) {
        replace_version(buffer, node);
        return RW_OK;
    }
    rw_edge_to_all(node, &value);
    return rw_record_patch(&job->patch, &value);
}

static rw_status record_leaf(rw_buffer *buffer, rw_node_kind kind, const rw_edge *edge) {
    rw_node *node = NULL;
    rw_status status = rw_flush_to_make_room(buffer->ctx, buffer->bytes);
    if (status || (status = rw_node_create(buffer->ctx, kind, &buffer->form, 1, &node)))
        return status;
    if (kind == RW_NODE_PIECES)
        node->ranges[0] = rw_whole_ranges(&buffer->form);
    if (edge)
        rw_node_add_edge(node, edge);
    rw_node_append(node);
    rw_node_attach(node, buffer);
    rw_node_drop(node);
    return RW_OK;
}

rw_status rw_record_fill(const rw_array *result, const void *value, bool *recorded) {
    rw_edge constant = {.dtype = result->dtype};
    *recorded = result->dtype->itemsize <= RW_LARGEST_NUMBER && rw_is_worth_recording(result);
    if (!*recorded)
        return RW_OK;
    if (value)
        memcpy(constant.constant, value, (size_t)result->dtype->itemsize);
    return record_leaf(result->buffer, RW_NODE_PIECES, value ? &constant : NULL);
}

static rw_status count_now(const rw_array *result, int64_t first, const int64_t *weights) {
    _Alignas(max_align_t) char memory[RW_PROGRAM_BYTES(RW_MAX_DIMS, 1, 1, 0, 0)];
    int64_t shape[RW_MAX_DIMS];
    rw_local_shape(result, shape);
    rw_status status = rw_buffer_allocate(result->buffer);
    if (status)
        return status;
    rw_program *program =
        rw_program_start(memory, (rw_program_room){result->ndim, 1, 1, 0, 0}, shape);
    rw_program_store(program, rw_program_count(program, first, weights),
                     rw_absolute(result->buffer->data), result->strides);
    return rw_program_run(result->ctx, program);
}

rw_status rw_record_count(const rw_array *result, int64_t origin, const int64_t *weights) {
    rw_box box = rw_box_of(result);
    uint64_t skipped = box.axis < 0 ? 0 : (uint64_t)box.first * (uint64_t)weights[box.axis];
    rw_edge counter = {.dtype = rw_int64, .offset = (int64_t)((uint64_t)origin + skipped)};
    rw_frame frame;
    if (!rw_is_worth_recording(result) ||
        !rw_frame_of(&box, rw_operand_of(result, &box).pieces, &frame))
        return count_now(result, counter.offset, weights);
    for (int own = 0; own < frame.form.ndim; own++)
        counter.strides[own] = weights[frame.axes[own]];
    return record_leaf(result->buffer, RW_NODE_COUNTER, &counter);
}
