#include "core/graph/record.h"

#include <fenv.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/run.h"
#include "core/graph/flush.h"
#include "core/graph/frame.h"
#include "core/graph/index_map.h"

enum {
    RECORDED_FROM = 4096,          /* elements; below this, temporaries stay in the L1 cache */
    COPIED_UP_TO_BYTES = 64 << 10, /* of an input that the user can reach */
    /* A *patch* is a write to part of a block. Each adds seams, and so regions to plan and run. */
    LONGEST_PATCH_STEP = 4,
    THIN_BELOW = 32, /* a thin patch takes less than one part in this many, so is never unrolled */
    THIN_PATCH_WEIGHT = 5,
    MOST_PATCHES = 128 /* by weight, in a row */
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

bool rw_may_record_aligned(int count, const rw_array *const *inputs, const rw_array *model,
                           int64_t size) {
    bool worth = size >= least_size(model->ctx);
    for (int k = 0; k < count; k++) {
        if (inputs[k]->ndim && rw_buffer_is_reachable(inputs[k]->buffer))
            return false;
        worth |= size && inputs[k]->buffer->pending;
    }
    return worth && model->ndim <= RW_BLOCK_DIMS && is_recording(model->ctx);
}

static rw_status read_aligned(const rw_array *input, const rw_array *result, rw_edge *edge) {
    edge->dtype = input->dtype;
    edge->node = NULL;
    if (!input->ndim) {
        memcpy(edge->constant, input->buffer->data + input->offset, (size_t)input->dtype->itemsize);
        return RW_OK;
    }
    edge->offset = input->offset;
    for (int axis = 0, own = 0; axis < input->ndim; axis++)
        if (rw_local_extent(result, axis) != 1)
            edge->strides[own++] = input->shape[axis] == 1 ? 0 : input->strides[axis];
    return rw_node_of(input->buffer, &edge->node);
}

rw_status rw_record_aligned(const rw_loop *loop, const rw_array *const *inputs,
                            const rw_array *result) {
    rw_block_form form = {.dtype = result->dtype};
    for (int axis = 0; axis < result->ndim; axis++)
        if (rw_local_extent(result, axis) != 1)
            form.shape[form.ndim++] = rw_local_extent(result, axis);
    rw_node *node = NULL;
    rw_status status = rw_node_create(result->ctx, RW_NODE_MAP, &form, loop->nin, &node);
    for (int k = 0; k < loop->nin && !status; k++)
        if (!(status = read_aligned(inputs[k], result, &node->edges[k])))
            rw_node_count_edge(node);
    if (status) {
        rw_node_drop(node);
        return status;
    }
    node->loop = *loop;
    rw_node_append(node);
    replace_version(result->buffer, node);
    return RW_OK;
}

typedef struct patch {
    rw_block_form form; /* of the whole block */
    rw_index_map map;   /* from the frame to that */
    int weight;
} patch;

/* The axes that a view implies, for one that was reshaped. */
static bool form_of_view(const rw_edge *view, int ndim, int64_t bytes, rw_block_form *form) {
    *form = (rw_block_form){view->dtype, 0, {0}};
    for (int own = 0; own <= ndim; own++) {
        int64_t stride = own < ndim ? view->strides[own] : view->dtype->itemsize;
        if (!stride || bytes % stride || form->ndim == RW_BLOCK_DIMS)
            return false;
        if (bytes > stride)
            form->shape[form->ndim++] = bytes / stride;
        bytes = stride;
    }
    return true;
}

static bool locate_patch(const rw_frame *frame, const rw_edge *view, const rw_buffer *buffer,
                         patch *p) {
    int ndim = frame->form.ndim;
    p->form = buffer->form;
    if (!rw_index_map_of(view, ndim, frame->form.shape, &p->form, &p->map) &&
        !(form_of_view(view, ndim, buffer->bytes, &p->form) &&
          rw_index_map_of(view, ndim, frame->form.shape, &p->form, &p->map)))
        return false;
    for (int own = 0; own < p->form.ndim; own++)
        if (p->map.rules[own].step > LONGEST_PATCH_STEP)
            return false;
    return true;
}

static bool has_large_reader(const rw_buffer *buffer) {
    for (const rw_node *node = buffer->ctx->tape.newest; node && buffer->stored; node = node->older)
        for (int k = 0; k < node->nedges; k++)
            if (node->edges[k].node == buffer->stored && node->bytes >= buffer->bytes / 4)
                return true;
    return false;
}

static bool has_too_many_patches(const rw_buffer *buffer) {
    return buffer->pending && buffer->pending->patches + THIN_PATCH_WEIGHT > MOST_PATCHES;
}

static void forget_stored_patches(const rw_buffer *buffer) {
    rw_node *base = buffer->pending;
    while (rw_node_is_pending(base) && base->patches)
        base = base->edges[0].node;
    for (rw_node *node = buffer->pending; node != base; node = node->edges[0].node)
        node->patches -= base->patches;
    if (base)
        base->patches = 0;
}

/* The count would otherwise run over in the middle of some time step, and flush there. */
static rw_status recount_patches(const rw_buffer *buffer) {
    rw_status status = RW_OK;
    for (int window = 0; window < 2 && !status && has_too_many_patches(buffer); window++) {
        status = (window ? rw_flush_window : rw_flush_earlier_steps)(buffer->ctx);
        forget_stored_patches(buffer);
    }
    return status;
}

/* A stored block takes a small write at once, unless that would force much other work. */
static bool is_worth_patching(const rw_job *job, int64_t bytes, patch *p) {
    const rw_buffer *buffer = job->outputs->array->buffer;
    bool thin = bytes < buffer->bytes / THIN_BELOW;
    p->weight = (thin ? THIN_PATCH_WEIGHT : 1) + (buffer->pending ? buffer->pending->patches : 0);
    if (buffer->pending)
        return p->weight <= MOST_PATCHES;
    if (thin)
        return !rw_has_pending_input(job) && has_large_reader(buffer);
    return buffer->stored || has_shared_halo(job) || rw_has_pending_input(job) ||
           bytes >= buffer->bytes / 2;
}

static bool reads_own_buffer(const rw_job *job) {
    bool reads = false;
    for (int i = 0; i < job->inputs->count; i++)
        reads |= job->inputs->pieces[i].array->buffer == job->outputs->array->buffer;
    return reads;
}

static void add_patch(rw_node *node, const rw_frame *frame, const patch *p, rw_edge value) {
    rw_edge along_block = value;
    for (int own = 0; own < p->form.ndim; own++) {
        const rw_index_rule *rule = &p->map.rules[own];
        node->ranges[1].along[own] = (rw_range){rule->start, rw_max(1, rule->step),
                                                rule->axis < 0 ? 1 : frame->form.shape[rule->axis]};
        if (value.node)
            along_block.strides[own] = rule->axis < 0 ? 0 : value.strides[rule->axis];
    }
    rw_node_add_edge(node, &along_block);
}

static rw_status record_patch(const rw_frame *frame, const rw_job *job, const patch *p) {
    rw_buffer *buffer = job->outputs->array->buffer;
    rw_edge value, old = {.dtype = p->form.dtype};
    /* A copy within the block gets a node, so that it can be stored on its way. */
    rw_status status = only_copies(job) && !job->masked && !reads_own_buffer(job)
                           ? rw_frame_operand(frame, job->inputs, &value)
                           : record_value(frame, job, &value);
    if (status)
        return status;
    rw_node *node = NULL;
    if ((status = rw_node_create(buffer->ctx, RW_NODE_PIECES, &p->form, 2, &node)) ||
        (status = rw_node_of(buffer, &old.node))) {
        rw_node_drop(value.node);
        rw_node_drop(node);
        return status;
    }
    rw_packed_strides(&p->form, old.strides);
    node->ranges[0] = rw_whole_ranges(&p->form);
    rw_node_add_edge(node, &old);
    add_patch(node, frame, p, value);
    node->written = true;
    node->patches = p->weight;
    rw_node_append(node);
    rw_node_attach(node, buffer);
    rw_node_drop(node);
    return RW_OK;
}

static bool is_whole(const rw_frame *frame, const rw_edge *view, const rw_buffer *buffer) {
    int64_t stride = view->dtype->itemsize;
    for (int own = frame->form.ndim - 1; own >= 0; stride *= frame->form.shape[own--])
        if (view->strides[own] != stride)
            return false;
    return stride == buffer->bytes;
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
    rw_edge view;
    rw_frame_view(&frame, job->outputs, &view);
    if ((*recorded = is_whole(&frame, &view, buffer)))
        return record_whole(&frame, job);
    if ((status = recount_patches(buffer)))
        return status;
    patch p;
    int64_t bytes = rw_product(frame.form.ndim, frame.form.shape) * view.dtype->itemsize;
    *recorded = is_worth_patching(job, bytes, &p) && locate_patch(&frame, &view, buffer, &p);
    return *recorded ? record_patch(&frame, job, &p) : RW_OK;
}

rw_status rw_record(const rw_box *box, const rw_job *job, bool *recorded) {
    rw_status status = record_job(box, job, recorded);
    if (!status && *recorded && job->stage.number)
        rw_raise_stage(job->outputs->array->buffer, job->stage);
    return status;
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
