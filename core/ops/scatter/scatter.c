/*
 * Choosing how updates reach the target. Global sizes and split axes alone decide, so the bits do
 * not depend on the ranks.
 *
 * Many updates to a small target are folded into tables by the ranks that hold the updates.
 * Otherwise they are applied in index order by the ranks that hold their cells. That is also the
 * fallback if a table overflows or underflows, since the same updates in order may not. If every
 * rank has all of those updates, the call is local (local.h).
 */
#include "core/ops/scatter/scatter.h"

#include "core/base/numbers.h"
#include "core/comm/local.h"
#include "core/move/mirror.h"
#include "core/move/redistribute.h"
#include "core/ops/scatter/block.h"
#include "core/ops/scatter/chunks.h"
#include "core/ops/scatter/order.h"
#include "rankwise/select.h"

enum {
    LARGEST_TABLE_BYTES = 32 << 20,
    /* Index order takes a phase of the router for each index of the axes before the split one. */
    MOST_PHASES = 256
};

/* The axis to split the updates on: that of the largest split operand, or else the longest. The
 * axes before it may have at most `most_phases` indices together. */
static int choose_axis(const rw_scatter_plan *plan, int64_t most_phases) {
    const rw_array *largest = rw_scatter_largest_operand(plan);
    const int64_t *shape = plan->domain.shape;
    int longest = 0;
    for (int axis = 0; axis < plan->index_ndim && rw_product(axis, shape) <= most_phases; axis++) {
        if (largest && largest->split == axis && largest->shape[axis] > 1)
            return axis;
        if (shape[axis] > shape[longest])
            longest = axis;
    }
    return longest;
}

static bool suits_tables(const rw_scatter_plan *plan) {
    const rw_scatter_call *call = plan->call;
    int64_t bins = rw_array_size(&plan->target);
    return call->algebra != RW_SEQUENTIAL && bins &&
           bins <= LARGEST_TABLE_BYTES / rw_max(1, call->loop->dtypes[0]->itemsize) &&
           plan->cells * plan->width >= 2 * rw_table_chunk(bins);
}

static rw_status by_tables(rw_scatter_plan *plan, bool *gave_up) {
    int axis = choose_axis(plan, plan->call->algebra == RW_COMMUTATIVE ? INT64_MAX : 1);
    rw_status status =
        rw_scatter_distribute(plan, plan->collective ? axis : RW_REPLICATED, NULL, true);
    return status ? status : rw_scatter_by_tables(plan, gave_up);
}

static rw_status in_order(rw_scatter_plan *plan) {
    const rw_array *target = &plan->target;
    rw_status status = RW_OK;
    if (!rw_is_split(target) || (plan->local && target->split < plan->naxes))
        status = rw_scatter_distribute(plan, RW_REPLICATED, NULL, false);
    else if (target->split < plan->naxes)
        status = rw_scatter_distribute(plan, choose_axis(plan, MOST_PHASES), NULL, false);
    else
        status = rw_scatter_distribute(plan, target->split - plan->naxes + plan->index_ndim,
                                       target->layout, false);
    return status ? status : rw_scatter_in_order(plan);
}

/* For a replicated target that is smaller than the split updates, which must not be gathered. */
static rw_status through_split_copy(rw_scatter_plan *plan) {
    const char *operation = plan->call->operation;
    rw_array whole = plan->target, *copy = NULL, *updated = NULL;
    rw_status status = rw_relayout(RW_OK, operation, &whole, 0, NULL, &copy);
    if (!status) {
        plan->target = *copy;
        status = in_order(plan);
    }
    if (!status)
        status = rw_gather(copy, RW_ALL_RANKS, &updated);
    if (!status)
        status = rw_agree(plan->ctx, rw_array_prepare_write(&whole, &(char *){NULL}), operation, 0);
    /* Nothing may fail from here, or the ranks would be left with different values. */
    if (!status) {
        rw_block_overwrite(&whole, updated);
        rw_buffer_note_write(whole.buffer);
    }
    rw_array_free(updated);
    rw_array_free(copy);
    return status;
}

static bool can_be_local(const rw_scatter_plan *plan) {
    const rw_array *target = &plan->target;
    if (!rw_is_split(target) || plan->ctx->fp.shared ||
        plan->call->loop->flags & RW_LOOP_CAN_FAIL || suits_tables(plan))
        return false;
    for (int k = 0; k < plan->naxes; k++)
        if (rw_is_split(&plan->operands[k]))
            return false;
    const rw_array *values = plan->call->values ? &plan->operands[plan->naxes] : NULL;
    if (values && rw_is_split(values))
        return target->split >= plan->naxes &&
               values->split == target->split - plan->naxes + plan->index_ndim &&
               rw_layout_equal(values->layout, target->layout);
    return target->split >= plan->naxes || plan->cells <= RW_MOST_UNSHARED_INDICES;
}

static rw_status run_locally(rw_scatter_plan *plan) {
    plan->local = true;
    plan->collective = false;
    rw_status status =
        rw_end_local_call(plan->ctx, RW_OK, plan->call->operation, plan->fingerprint);
    if (status)
        return status;
    rw_note_silent_write(plan->ctx, plan->target.tag, plan->fingerprint);
    return rw_defer_error(plan->ctx, in_order(plan));
}

static rw_status choose_and_run(rw_scatter_plan *plan, bool *gave_up) {
    if (can_be_local(plan))
        return run_locally(plan);
    if (suits_tables(plan))
        return by_tables(plan, gave_up);
    bool gathers_too_much = !rw_is_split(&plan->target) && plan->collective &&
                            plan->ctx->size > 1 &&
                            plan->cells * rw_max(1, plan->width) > rw_array_size(&plan->target);
    return gathers_too_much && plan->naxes ? through_split_copy(plan) : in_order(plan);
}

rw_status rw_scatter_updates(const rw_scatter_call *call) {
    rw_status status = rw_check_writable(call->operation, call->target);
    if (status)
        return status;
    rw_scatter_plan plan;
    uint64_t begun = rw_begin_write(call->target);
    status = rw_scatter_arrange(call, &plan);
    bool gave_up = false;
    if (!status)
        status = choose_and_run(&plan, &gave_up);
    rw_scatter_plan_free(&plan);
    status = rw_end_indexed_write(call->target, call->count, call->indices, begun, status);
    if (!gave_up)
        return status;
    rw_scatter_call sequential = *call;
    sequential.algebra = RW_SEQUENTIAL;
    return rw_scatter_updates(&sequential);
}
