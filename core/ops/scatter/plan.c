#include "core/ops/scatter/plan.h"

#include <string.h>

#include "core/array/broadcast.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/move/exchange.h"

/* Axis `i` of the view is the array's `axes[i]`, or a new one if that is negative. */
static void describe(const rw_array *array, int ndim, const int *axes, rw_array *view) {
    memcpy(view, array, offsetof(rw_array, shape));
    view->ndim = ndim;
    view->weak = RW_STRONG;
    for (int i = 0; i < ndim; i++) {
        bool added = axes[i] < 0;
        view->shape[i] = added ? 1 : array->shape[axes[i]];
        view->strides[i] = added ? 0 : array->strides[axes[i]];
        view->whole_strides[i] = added ? 0 : array->whole_strides[axes[i]];
        if (!added && axes[i] == array->split)
            view->split = i;
    }
}

static const rw_array *index_of(const rw_scatter_call *call, int axis) {
    return axis >= 0 && axis < call->count ? call->indices[axis] : NULL;
}

static void arrange_target(rw_scatter_plan *plan) {
    const rw_scatter_call *call = plan->call;
    const rw_array *target = call->target;
    int placed = 0;
    if (index_of(call, target->split))
        plan->axes[placed++] = target->split;
    for (int axis = 0; axis < target->ndim; axis++)
        if (index_of(call, axis) && axis != target->split)
            plan->axes[placed++] = axis;
    plan->naxes = placed;
    for (int axis = 0; axis < target->ndim; axis++)
        if (!index_of(call, axis))
            plan->axes[placed++] = axis;
    describe(target, target->ndim, plan->axes, &plan->target);
    plan->width = rw_product(target->ndim - plan->naxes, plan->target.shape + plan->naxes);
}

/* In `target[indices]`, the index axes take the place of adjacent indexed axes, or come first. */
static int axes_before_indices(const rw_scatter_plan *plan) {
    int low = plan->target.ndim, high = 0;
    for (int k = 0; k < plan->naxes; k++) {
        low = (int)rw_min(low, plan->axes[k]);
        high = (int)rw_max(high, plan->axes[k]);
    }
    return high - low + 1 == plan->naxes ? low : 0;
}

/* `added` is 1 if the domain has an index axis that `target[indices]` lacks. */
static rw_status arrange_values(rw_scatter_plan *plan, int added) {
    const rw_array *values = plan->call->values, *domain = &plan->domain;
    int ndim = domain->ndim - added, index_ndim = plan->index_ndim - added;
    int before = axes_before_indices(plan), axes[RW_MAX_DIMS] = {-1};
    int64_t wanted[RW_MAX_DIMS];
    bool fits = values->ndim <= ndim;
    for (int i = 0; i < ndim; i++) {
        int place = i < index_ndim ? before + i : i - index_ndim < before ? i - index_ndim : i;
        int own = axes[added + i] = place - (ndim - values->ndim);
        wanted[place] = domain->shape[added + i];
        fits &= own < 0 || values->shape[own] == 1 || values->shape[own] == wanted[place];
    }
    if (!fits)
        return rw_fail(RW_ERR_VALUE,
                       "%s: values of shape %s cannot be broadcast to the indexed shape %s",
                       plan->call->operation, rw_shape_text(values->ndim, values->shape).text,
                       rw_shape_text(ndim, wanted).text);
    describe(values, domain->ndim, axes, &plan->operands[plan->naxes]);
    return RW_OK;
}

static rw_status arrange_updates(rw_scatter_plan *plan) {
    const rw_scatter_call *call = plan->call;
    rw_array *domain = &plan->domain;
    if (rw_broadcast_shapes(call->operation, call->count, call->indices, domain))
        return rw_thread_error()->status = RW_ERR_INDEX; /* NumPy's error, with that message */
    domain->ctx = plan->ctx;
    /* A lone cell gets an axis too, so that there is one to split. */
    int added = !domain->ndim && plan->target.ndim - plan->naxes < RW_MAX_DIMS;
    if (added)
        domain->shape[domain->ndim++] = 1;
    plan->index_ndim = domain->ndim;
    plan->cells = rw_product(domain->ndim, domain->shape);
    if (domain->ndim + plan->target.ndim - plan->naxes > RW_MAX_DIMS)
        return rw_fail(RW_ERR_INDEX, "%s: the index would give more than %d dimensions",
                       call->operation, RW_MAX_DIMS);
    for (int axis = plan->naxes; axis < plan->target.ndim; axis++)
        domain->shape[domain->ndim++] = plan->target.shape[axis];
    for (int k = 0; k < plan->naxes; k++) {
        const rw_array *index = call->indices[plan->axes[k]];
        int axes[RW_MAX_DIMS];
        for (int i = 0; i < plan->index_ndim; i++)
            axes[i] = i - (plan->index_ndim - index->ndim);
        describe(index, plan->index_ndim, axes, &plan->operands[k]);
    }
    rw_status status = rw_check_shape(call->operation, domain->ndim, domain->shape, 1);
    return status || !call->values ? status : arrange_values(plan, added);
}

rw_status rw_scatter_arrange(const rw_scatter_call *call, rw_scatter_plan *plan) {
    plan->call = call;
    plan->ctx = call->target->ctx;
    plan->collective = rw_is_split(call->target);
    plan->local = false;
    const rw_array *operands[RW_MAX_DIMS + 2];
    plan->domain.layout = NULL;
    memset(plan->fetched, 0, sizeof plan->fetched);
    for (int k = 0; k <= call->count; k++) {
        const rw_array *array = k < call->count ? call->indices[k] : call->values;
        rw_status status =
            array ? rw_check_same_context(call->operation, call->target, array) : RW_OK;
        if (status || (array && (status = rw_check_current(array))))
            return status;
        plan->collective |= array && rw_is_split(array);
        operands[k] = array;
    }
    /* An assignment does not read its target, which may be uninitialised. */
    int count = call->count + 2, nin = count - (call->loop->flags & RW_LOOP_COPIES ? 1 : 0);
    operands[count - 1] = call->target;
    plan->fingerprint = rw_call_fingerprint(0, call->operation, nin, count, operands);
    arrange_target(plan);
    return arrange_updates(plan);
}

static int count_operands(const rw_scatter_plan *plan) {
    return plan->naxes + (plan->call->values != NULL);
}

const rw_array *rw_scatter_largest_operand(const rw_scatter_plan *plan) {
    const rw_array *operands[RW_MAX_DIMS + 1];
    for (int k = 0; k < count_operands(plan); k++)
        operands[k] = &plan->operands[k];
    const rw_array *largest = rw_leading_array(count_operands(plan), operands);
    return largest && rw_is_split(largest) ? largest : NULL;
}

static rw_status split_domain(rw_scatter_plan *plan, int axis, rw_layout *layout) {
    rw_array *domain = &plan->domain;
    const rw_array *largest = rw_scatter_largest_operand(plan);
    domain->split = axis;
    if (axis == RW_REPLICATED)
        return RW_OK;
    /* Updates that broadcasting has multiplied must not pile up on one rank. */
    if (!layout && largest && largest->split == axis &&
        largest->shape[axis] == domain->shape[axis] &&
        (largest->layout->holders > 1 || rw_array_size(largest) == rw_array_size(domain)))
        layout = largest->layout;
    domain->layout = rw_layout_keep(layout);
    return layout ? RW_OK
                  : rw_layout_balanced(plan->ctx->size, domain->shape[axis], &domain->layout);
}

/* Leaves the operand split as the domain is, or whole if it is broadcast along that axis. */
static rw_status fetch(rw_scatter_plan *plan, int k) {
    rw_array *operand = &plan->operands[k];
    int axis = plan->domain.split;
    bool has_rows =
        axis >= 0 && axis < operand->ndim && operand->shape[axis] == plan->domain.shape[axis];
    rw_array_spec spec = {operand->dtype, operand->ndim, operand->shape,
                          has_rows ? axis : RW_REPLICATED,
                          .layout = has_rows ? plan->domain.layout : NULL};
    if (!rw_is_split(operand) || plan->ctx->size == 1 ||
        (operand->split == spec.split && rw_layout_equal(operand->layout, spec.layout)))
        return RW_OK;
    rw_status status = rw_array_create(plan->ctx, &spec, &plan->fetched[k]);
    rw_operand copy = {0};
    if (!status) {
        rw_box box = rw_box_of(plan->fetched[k]);
        copy = rw_operand_of(plan->fetched[k], &box);
    }
    rw_wanted_rows wants = {spec.layout, spec.split, RW_ALL_RANKS, false};
    status = rw_exchange(status, plan->call->operation, operand, &wants, &copy);
    if (!status)
        *operand = *plan->fetched[k];
    return status;
}

rw_status rw_scatter_distribute(rw_scatter_plan *plan, int axis, rw_layout *layout,
                                bool agrees_next) {
    rw_status status = split_domain(plan, axis, layout);
    if (plan->collective && (status || !agrees_next))
        status = rw_agree(plan->ctx, status, plan->call->operation, plan->fingerprint);
    for (int k = 0; k < count_operands(plan) && !status; k++)
        status = fetch(plan, k);
    return status;
}

void rw_scatter_plan_free(rw_scatter_plan *plan) {
    rw_layout_drop(plan->domain.layout);
    for (int k = 0; k <= RW_MAX_DIMS; k++)
        rw_array_free(plan->fetched[k]);
}
