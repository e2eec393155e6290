#include "core/ops/map/aligned.h"

#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/exec/parallel.h"
#include "core/graph/flush.h"
#include "core/graph/record.h"
#include "rankwise/context.h"

enum { ONE_CALL_BELOW = 4096 }; /* elements, too few for threads even with a costly loop */

static bool lie_alike(const rw_array *a, const rw_array *b) {
    bool alike = a->ndim == b->ndim && a->split == b->split;
    for (int axis = 0; alike && axis < a->ndim; axis++)
        alike = a->shape[axis] == b->shape[axis];
    return alike && rw_layout_equal(a->layout, b->layout);
}

bool rw_is_one_call(const rw_loop *loop, const rw_array *const *inputs, const rw_array *made) {
    int64_t size = rw_local_shape(made, NULL);
    bool fits = size && size < ONE_CALL_BELOW && loop->nout == 1 && rw_is_contiguous(made);
    for (int k = 0; fits && k < loop->nin; k++)
        fits = inputs[k]->dtype == loop->dtypes[k] && !inputs[k]->buffer->pending &&
               rw_starts_aligned(inputs[k]) &&
               (!inputs[k]->ndim || (lie_alike(inputs[k], made) && rw_is_contiguous(inputs[k])));
    return fits;
}

rw_status rw_run_one_call(const rw_loop *loop, const rw_array *const *inputs,
                          const rw_array *made) {
    rw_status status = rw_buffer_allocate(made->buffer);
    if (status)
        return status;
    char *args[RW_MAX_ARGS];
    intptr_t steps[RW_MAX_ARGS], count = rw_local_shape(made, NULL);
    for (int k = 0; k <= loop->nin; k++) {
        const rw_array *array = k < loop->nin ? inputs[k] : made;
        args[k] = array->buffer->data + array->offset;
        steps[k] = array->ndim || array == made ? array->dtype->itemsize : 0;
    }
    made->ctx->counters[RW_COUNT_PASSES]++;
    rw_begin_loops();
    loop->function(args, &count, steps, loop->data);
    return rw_end_loops(made->ctx, loop->flags & RW_LOOP_QUIET ? NULL : loop->name);
}

/* A result of such inputs is in C order, and has their layout. */
static bool has_falling_strides(const rw_array *array) {
    int64_t limit = INT64_MAX;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t stride = rw_abs(array->whole_strides[axis]);
        if (array->shape[axis] == 1)
            continue;
        if (!stride || stride > limit)
            return false;
        limit = stride;
    }
    return true;
}

/* Whether it lies as `model` does, but for axes within the rows that it is broadcast along. */
static bool fits_rows_of(const rw_array *array, const rw_array *model) {
    bool fits = array->ndim == model->ndim && array->split == model->split;
    for (int axis = 0; fits && axis < array->ndim; axis++)
        fits = array->shape[axis] == model->shape[axis] ||
               (array->shape[axis] == 1 && axis != array->split);
    return fits && rw_layout_equal(array->layout, model->layout);
}

static bool is_usual(const rw_array *array, const rw_context *ctx) {
    return array->ctx == ctx && array->dtype->type != RW_TYPE_OPAQUE &&
           (!array->ndim || rw_is_split(array)) && !rw_check_current(array);
}

/* The first input that has the result's shape, or NULL if the inputs are not of the usual kind. */
static const rw_array *find_leader(const rw_map_call *call) {
    const rw_array *leader = NULL;
    for (int k = 0; k < call->loop->nin; k++) {
        const rw_array *input = call->inputs[k];
        if (!is_usual(input, call->inputs[0]->ctx) || !has_falling_strides(input))
            return NULL;
        if (!input->ndim || (leader && fits_rows_of(input, leader)))
            continue;
        if (leader && !fits_rows_of(leader, input))
            return NULL;
        leader = input;
    }
    return leader;
}

/* Mirrors and watches must hear of a write. */
static bool can_update(const rw_map_call *call) {
    const rw_array *target = *call->out;
    bool fits = target && rw_is_split(target) && !target->buffer->origin &&
                !target->buffer->watched && is_usual(target, target->ctx) &&
                rw_array_writable(target);
    for (int k = 0; fits && k < call->loop->nin; k++) {
        const rw_array *input = call->inputs[k];
        fits = input == target ||
               (is_usual(input, target->ctx) && (!input->ndim || fits_rows_of(input, target)));
    }
    return fits;
}

/* rw_call_fingerprint, given that an array is split. */
static uint64_t fingerprint_of(const rw_map_call *call) {
    uint64_t hash = rw_hash_text(0, call->operation);
    for (int k = 0; k < call->loop->nin; k++)
        hash = rw_input_fingerprint(hash, call->operation, call->inputs[k]);
    return rw_array_fingerprint(hash, call->out ? *call->out : NULL);
}

static rw_status update(const rw_map_call *call, rw_aligned_job *job, bool *done) {
    const rw_array *target = *call->out;
    if (!(*done = can_update(call) && rw_plan_aligned(job, target, true)))
        return RW_OK;
    rw_note_silent_write(target->ctx, target->tag, fingerprint_of(call));
    rw_status status = rw_record_aligned(job, target->buffer);
    if (status)
        rw_note_failed_write(target, target->buffer->writes, status);
    else
        rw_buffer_note_write(target->buffer);
    return status;
}

static rw_status create(const rw_map_call *call, rw_aligned_job *job, rw_array **result,
                        bool *done) {
    const rw_array *leader = find_leader(call);
    bool records = leader && rw_plan_aligned(job, leader, false);
    if (!(*done = records || (leader && rw_is_one_call(call->loop, call->inputs, leader))))
        return RW_OK;
    rw_array_spec spec = rw_array_spec_like(leader, call->loop->dtypes[call->loop->nin]);
    spec.tag = fingerprint_of(call);
    rw_status status = rw_array_declare(leader->ctx, &spec, result);
    if (!status)
        status = records ? rw_record_aligned(job, (*result)->buffer)
                         : rw_run_one_call(call->loop, call->inputs, *result);
    return rw_array_keep_if(status, result);
}

rw_status rw_map_aligned(const rw_map_call *call, rw_array **result, bool *done) {
    const rw_loop *loop = call->loop;
    rw_context *ctx = call->inputs[0]->ctx;
    *done = false;
    if (loop->nout > 1 || (loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_CAN_FAIL)) != RW_LOOP_BUILTIN ||
        loop->dtypes[loop->nin]->type == RW_TYPE_OPAQUE || call->where || call->at_once ||
        ctx->fp.shared || ctx->profile)
        return RW_OK;
    rw_aligned_job job;
    job.loop = loop;
    job.inputs = call->inputs;
    rw_map_bounds before = rw_bounds_before(call);
    rw_status status = call->out ? update(call, &job, done) : create(call, &job, result, done);
    if (*done && !status)
        rw_bounds_after(call, before, result);
    return status ? rw_defer_error(ctx, status) : RW_OK;
}
