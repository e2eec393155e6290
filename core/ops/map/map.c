/*
 * An elementwise call: choose where the result lies, fetch the rows that each rank lacks, and run
 * the loop or leave it pending.
 *
 * An `out` array is written directly where that is safe. Otherwise the result is staged in a new
 * array and assigned afterwards: when the loop can fail, so that a failure loses nothing, and when
 * `out` lies differently from the rows being computed.
 */
#include "core/ops/map/map.h"

#include <string.h>

#include "core/array/broadcast.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/halo.h"
#include "core/comm/profile.h"
#include "core/exec/fp.h"
#include "core/graph/evaluate.h"
#include "core/graph/record.h"
#include "core/move/exchange.h"
#include "core/move/halo.h"
#include "core/move/mirror.h"
#include "core/ops/map/aligned.h"

typedef struct map_plan {
    const rw_map_call *call;
    int nread; /* the inputs and the mask */
    bool can_fail, any_split, any_staged;
    bool beyond_halo; /* fetches more than a halo, so an extra agreement costs little */
    rw_halo_reader halos;
    uint64_t fingerprint;
    const rw_array *arrays[RW_MAX_ARGS + 1]; /* the inputs, the mask, and `out` or NULLs */
    rw_array *made[RW_MAX_ARGS];             /* new or staged results; NULL to write `out` */
    rw_operand operands[RW_MAX_ARGS];
    int order[RW_MAX_DIMS];
    rw_array result_layout; /* the shape and layout being computed */
} map_plan;

static const rw_array *out_of(const map_plan *plan, int k) { return plan->arrays[plan->nread + k]; }

/* The sign bit is in the last byte: the supported processors are little-endian. */
static bool can_fail(const rw_map_call *call) {
    const rw_loop *loop = call->loop;
    const rw_array *last = call->inputs[loop->nin - 1];
    bool fails_if_negative = loop->flags & RW_LOOP_FAILS_IF_NEGATIVE;
    if (fails_if_negative && (last->dtype->kind == 'b' || last->dtype->kind == 'u') &&
        last->dtype->itemsize < loop->dtypes[loop->nin - 1]->itemsize)
        return false;
    if (!fails_if_negative || last->ndim || last->dtype != loop->dtypes[loop->nin - 1])
        return loop->flags & RW_LOOP_CAN_FAIL;
    return (signed char)last->buffer->data[last->offset + last->dtype->itemsize - 1] < 0;
}

static rw_status check_out(const map_plan *plan, const rw_array *out) {
    const rw_array *result_layout = &plan->result_layout;
    rw_status status = rw_check_writable(plan->call->operation, out);
    if (status)
        return status;
    if (out->ndim != result_layout->ndim ||
        memcmp(out->shape, result_layout->shape, (size_t)out->ndim * sizeof *out->shape) != 0)
        return rw_fail(RW_ERR_VALUE,
                       "%s: a destination of shape %s cannot take a result of shape %s",
                       plan->call->operation, rw_shape_text(out->ndim, out->shape).text,
                       rw_shape_text(result_layout->ndim, result_layout->shape).text);
    return RW_OK;
}

static rw_status check_cast(const rw_dtype *from, const rw_dtype *to) {
    rw_loop unused;
    return from == to ? RW_OK : rw_cast_loop(from, to, &unused);
}

/* Checks only what every rank knows, so a failure needs no agreement. */
static rw_status check_call(map_plan *plan) {
    const rw_map_call *call = plan->call;
    const rw_loop *loop = call->loop;
    int count = 0;
    for (; count < loop->nin; count++)
        plan->arrays[count] = call->inputs[count];
    if (call->where)
        plan->arrays[count++] = call->where;
    plan->nread = count;
    for (int k = 0; k < loop->nout; k++)
        plan->arrays[count++] = call->out ? call->out[k] : NULL;
    rw_status status =
        rw_broadcast_shapes(call->operation, count, plan->arrays, &plan->result_layout);
    for (int k = 0; k < plan->nread && !status; k++)
        status = rw_check_current(plan->arrays[k]);
    for (int k = 0; k < loop->nin && !status; k++)
        status = check_cast(call->inputs[k]->dtype, loop->dtypes[k]);
    for (int k = 0; k < loop->nout && !status; k++)
        if (out_of(plan, k) && !(status = check_out(plan, out_of(plan, k))))
            status = check_cast(loop->dtypes[loop->nin + k], out_of(plan, k)->dtype);
    if (!status && loop->nout > 1)
        status = rw_check_outputs_apart(call->operation, loop->nout, plan->arrays + plan->nread);
    for (int k = 0; k < count; k++)
        plan->any_split |= plan->arrays[k] && rw_is_split(plan->arrays[k]);
    if (!status)
        plan->fingerprint = rw_call_fingerprint(rw_hash_text(0, call->operation), call->operation,
                                                plan->nread, count, plan->arrays);
    plan->can_fail = can_fail(call);
    return status;
}

static rw_status choose_layout(map_plan *plan) {
    const rw_map_call *call = plan->call;
    const rw_array *out = rw_leading_array(call->loop->nout, plan->arrays + plan->nread);
    const rw_array *leader = rw_leading_array(plan->nread, plan->arrays);
    if (call->model && rw_is_split(call->model))
        leader = call->model;
    /* For a replicated `out`, one result is less to gather than several inputs. */
    if (out && (rw_is_split(out) || call->loop->flags & RW_LOOP_COPIES))
        leader = out;
    rw_result_order(plan->nread + call->loop->nout, plan->arrays, &plan->result_layout,
                    plan->order);
    rw_status status = rw_follow_layout(leader, &plan->result_layout);
    if (status || out || call->model || !rw_is_split(leader) || leader->ctx->size == 1)
        return status;
    return rw_centre_layout(plan->nread, plan->arrays, &plan->result_layout);
}

static bool is_staged(const map_plan *plan, const rw_array *out) {
    return plan->can_fail || out->split != plan->result_layout.split ||
           !rw_layout_equal(out->layout, plan->result_layout.layout);
}

static rw_status declare_results(map_plan *plan) {
    const rw_loop *loop = plan->call->loop;
    const rw_array *result_layout = &plan->result_layout;
    rw_status status = RW_OK;
    for (int k = 0; k < loop->nout && !status; k++) {
        if (out_of(plan, k) && !is_staged(plan, out_of(plan, k)))
            continue;
        plan->any_staged |= out_of(plan, k) != NULL;
        rw_array_spec spec = {loop->dtypes[loop->nin + k],    result_layout->ndim,
                              result_layout->shape,           result_layout->split,
                              result_layout->layout,          plan->order,
                              plan->fingerprint + (uint64_t)k};
        status = rw_array_declare(result_layout->ctx, &spec, &plan->made[k]);
    }
    return status;
}

static bool can_be_pending(const map_plan *plan) {
    const rw_loop *loop = plan->call->loop;
    return (loop->flags & RW_LOOP_BUILTIN || loop->owner) && loop->nout == 1 && !plan->can_fail &&
           !plan->call->at_once;
}

static const rw_array *first_target(const map_plan *plan) {
    return plan->made[0] ? plan->made[0] : out_of(plan, 0);
}

static rw_status record(const map_plan *plan, const rw_box *box, bool *recorded) {
    const rw_array *target = first_target(plan);
    rw_operand output = rw_operand_of(target, box);
    rw_job job = {plan->call->loop, plan->operands, plan->call->where != NULL,
                  .outputs = output.pieces, .stage = plan->halos.stage};
    rw_status status = rw_record(box, &job, recorded);
    if (!status && *recorded && !plan->made[0])
        rw_buffer_note_write(target->buffer);
    return status;
}

static rw_status open_new(const map_plan *plan, const rw_array *made) {
    rw_status status = rw_buffer_allocate(made->buffer);
    if (!status && plan->call->where)
        memset(made->buffer->data, 0, (size_t)made->buffer->bytes);
    return status;
}

static rw_status avoid_collisions(map_plan *plan, const rw_piece *target, const rw_box *box) {
    rw_status status = RW_OK;
    for (int k = 0; k < plan->nread; k++)
        for (int i = 0; i < plan->operands[k].count && !status; i++)
            if (rw_pieces_collide(&plan->operands[k].pieces[i], target, box))
                status = rw_piece_detach(&plan->operands[k].pieces[i], box);
    return status;
}

static rw_status run_now(map_plan *plan, const rw_box *box) {
    const rw_loop *loop = plan->call->loop;
    rw_piece outputs[RW_MAX_ARGS];
    rw_status status = rw_await_halos(plan->result_layout.ctx, plan->halos.stage.ticket);
    for (int k = 0; k < loop->nout && !status; k++) {
        const rw_array *made = plan->made[k];
        outputs[k] = rw_operand_of(made ? made : out_of(plan, k), box).pieces[0];
        status = made ? open_new(plan, made) : rw_array_write(outputs[k].array, &(char *){NULL});
        if (!status && !made)
            status = avoid_collisions(plan, &outputs[k], box);
    }
    rw_job job = {loop, plan->operands, plan->call->where != NULL, .outputs = outputs};
    return status ? status : rw_evaluate(box, &job);
}

static rw_status compute(map_plan *plan) {
    rw_box box = rw_box_of(&plan->result_layout);
    rw_status status = RW_OK;
    if (!rw_local_shape(&plan->result_layout, NULL)) {
        /* Unless the others are sure to record it, they may be waiting for this rank's rows. */
        if (!can_be_pending(plan) || plan->call->where || !first_target(plan)->buffer->pending)
            rw_send_halos(plan->result_layout.ctx, plan->halos.stage.ticket);
        for (int k = 0; k < plan->call->loop->nout && !status; k++)
            status = plan->made[k] ? rw_buffer_allocate(plan->made[k]->buffer) : RW_OK;
        return status;
    }
    bool recorded = false;
    if (can_be_pending(plan))
        status = record(plan, &box, &recorded);
    return status || recorded ? status : run_now(plan, &box);
}

static bool is_one_call(const map_plan *plan) {
    const rw_array *made = plan->made[0];
    return !plan->call->where && !out_of(plan, 0) &&
           rw_is_one_call(plan->call->loop, plan->arrays, made) &&
           !(can_be_pending(plan) && rw_is_worth_recording(made));
}

static bool must_agree(const map_plan *plan) {
    return plan->any_split &&
           (plan->can_fail || plan->any_staged || plan->result_layout.ctx->fp.shared);
}

/*
 * In a call that agrees anyway, each fetch starts with an agreement, which shares any failure so
 * far. In any other, a rank that has failed sends nothing, and the others learn of it later.
 */
static rw_status fetch_operands(map_plan *plan, rw_status status) {
    const rw_array *target = &plan->result_layout;
    bool fetches[RW_MAX_ARGS];
    for (int k = 0; k < plan->nread; k++) {
        plan->operands[k].count = 0;
        fetches[k] = rw_must_fetch(plan->arrays[k], target);
        plan->beyond_halo |= fetches[k] && !rw_fetches_halo(plan->arrays[k], target);
    }
    const char *operation = plan->call->operation;
    plan->halos = (rw_halo_reader){operation, plan->fingerprint, {0}};
    bool agrees = plan->beyond_halo || must_agree(plan);
    for (int k = 0; k < plan->nread; k++)
        if (agrees || !fetches[k])
            status = rw_fetch(status, operation, plan->arrays[k], target, &plan->operands[k]);
        else if (!status)
            status = rw_fetch_halo(&plan->halos, plan->arrays[k], target, &plan->operands[k]);
    return status;
}

static rw_status produce(map_plan *plan) {
    rw_status status = choose_layout(plan);
    if (!status)
        status = declare_results(plan);
    if (!status && is_one_call(plan))
        return rw_run_one_call(plan->call->loop, plan->arrays, plan->made[0]);
    status = fetch_operands(plan, status);
    if (!status)
        status = compute(plan);
    for (int k = 0; k < plan->nread; k++)
        rw_operand_free(&plan->operands[k]);
    return status;
}

static rw_status copy(const char *operation, const rw_array *target, const rw_array *source,
                      const rw_array *where, bool at_once) {
    rw_loop loop;
    rw_status status = rw_cast_loop(source->dtype, source->dtype, &loop);
    rw_map_call call = {operation, &loop, &source, (rw_array *const *)&target,
                        where,     NULL,  at_once};
    return status ? status : rw_map(&call, NULL);
}

rw_status rw_map_copy(const char *operation, const rw_array *target, const rw_array *source,
                      const rw_array *where) {
    return copy(operation, target, source, where, true);
}

rw_status rw_map_assign(const char *operation, const rw_array *target, const rw_array *source,
                        const rw_array *where) {
    return copy(operation, target, source, where, false);
}

static rw_status deliver(map_plan *plan, rw_array **results) {
    const rw_map_call *call = plan->call;
    rw_status status = RW_OK;
    for (int k = 0; k < call->loop->nout && !status; k++)
        if (plan->made[k] && out_of(plan, k)) {
            status =
                copy(call->operation, out_of(plan, k), plan->made[k], call->where, call->at_once);
            rw_array_free(plan->made[k]);
            plan->made[k] = NULL;
        } else if (out_of(plan, k)) {
            rw_buffer_note_write(out_of(plan, k)->buffer); /* on ranks with no rows too */
        }
    for (int k = 0; k < call->loop->nout && results && !status; k++)
        if (out_of(plan, k))
            status = rw_array_share(out_of(plan, k), &plan->made[k]);
    return status;
}

static rw_status conclude(map_plan *plan, rw_status status, rw_array **results) {
    rw_context *ctx = plan->result_layout.ctx;
    const char *operation = plan->call->operation;
    if (must_agree(plan))
        status = rw_agree_outcome(ctx, status, operation, plan->fingerprint);
    if (!status)
        status = deliver(plan, results);
    if (must_agree(plan) ? plan->any_staged : plan->beyond_halo)
        return rw_agree(ctx, status, operation, plan->fingerprint);
    return plan->any_split ? rw_defer_error(ctx, status) : status;
}

rw_status rw_map(const rw_map_call *call, rw_array **results) {
    bool done = false;
    rw_status status = call->out || results ? rw_map_aligned(call, results, &done) : RW_OK;
    if (done && call->out && results) {
        *results = NULL;
        return status ? status
                      : rw_defer_error((*call->out)->ctx, rw_array_share(*call->out, results));
    }
    if (done)
        return status;
    RW_PROFILED(call->inputs[0]->ctx, call->operation);
    map_plan plan;
    memset(&plan, 0, offsetof(map_plan, operands));
    plan.call = call;
    status = check_call(&plan);
    if (!status) {
        for (int k = 0; k < call->loop->nout; k++)
            if (out_of(&plan, k) && rw_is_split(out_of(&plan, k)))
                rw_note_silent_write(plan.result_layout.ctx, out_of(&plan, k)->tag,
                                     plan.fingerprint);
        rw_map_bounds before = rw_bounds_before(call);
        uint64_t writes[RW_MAX_ARGS] = {0};
        for (int k = 0; k < call->loop->nout; k++)
            writes[k] = rw_begin_write(out_of(&plan, k));
        status = conclude(&plan, produce(&plan), results);
        status = rw_end_writes(call->loop->nout, plan.arrays + plan.nread, writes, status);
        if (!status)
            rw_bounds_after(call, before, plan.made);
        rw_layout_drop(plan.result_layout.layout);
    }
    for (int k = 0; k < call->loop->nout; k++) {
        rw_array_keep_if(status, &plan.made[k]);
        if (results)
            results[k] = plan.made[k];
        else
            rw_array_free(plan.made[k]);
    }
    return status;
}
