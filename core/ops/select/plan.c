/*
 * Deciding where a selection lies, and what each rank picks.
 *
 * A mask on its own is applied where the array lies, as long as the ranks' picks then follow each
 * other in C order. Any other mask becomes index arrays. Those are broadcast to one grid of
 * picks: whole on every rank if they leave the split axis alone, or if each rank can assign its own
 * part of them unaided, and otherwise split.
 */
#include <stdlib.h>
#include <string.h>

#include "core/array/broadcast.h"
#include "core/base/numbers.h"
#include "core/comm/local.h"
#include "core/move/block.h"
#include "core/move/exchange.h"
#include "core/move/halo.h"
#include "core/move/redistribute.h"
#include "core/ops/map/map.h"
#include "core/ops/select/counts.h"
#include "core/ops/select/owners.h"
#include "core/ops/select/selection.h"
#include "core/ops/select/slices.h"

rw_status rw_selection_agree(const rw_selection *selection, rw_context *ctx, rw_status status) {
    return selection->collective
               ? rw_agree(ctx, status, selection->operation, selection->fingerprint)
               : status;
}

rw_status rw_selection_settle(rw_selection *s, rw_status status) {
    if (!s->collective)
        return status;
    unsigned routed = !status && s->routed && !rw_selection_picks_own(s);
    rw_status agreed = rw_agree_flags(s->view->ctx, status, s->operation, s->fingerprint, &routed);
    if (!agreed && s->routed && !routed) {
        s->routed = false;
        s->picks.origin = rw_selection_first_held(s);
    }
    return agreed ? agreed : status;
}

rw_status rw_selection_fetch(const rw_selection *s, const rw_array *array, const rw_array *model,
                             const rw_dtype *dtype, rw_array **result) {
    rw_array_spec spec = {dtype,        model->ndim,   model->shape,
                          model->split, model->layout, .tag = s->fingerprint};
    rw_status status = rw_array_create(array->ctx, &spec, result);
    if (!status)
        status = rw_map_copy(s->operation, *result, array, NULL);
    return rw_array_keep_if(status, result);
}

rw_status rw_selection_block(const rw_selection *selection, rw_status status, const rw_array *array,
                             const rw_array *result_layout, const rw_dtype *dtype,
                             rw_array **result) {
    if (selection->local && rw_must_fetch(array, result_layout))
        return status ? status : rw_selection_fetch(selection, array, result_layout, dtype, result);
    const rw_buffer *target = selection->view->buffer;
    /* The user may have wrapped the same memory twice. */
    bool may_overlap = array->buffer == target || (array->buffer->exposed && target->exposed);
    return (selection->value && may_overlap ? rw_block_copy : rw_block_of)(
        status, selection->operation, array, result_layout, dtype, result);
}

/* Leaves `result_layout` without a reference of its own to the layout. */
static rw_status plan_result_layout(rw_selection *s) {
    const rw_array *view = s->view, *grid = &s->grid;
    rw_array *result_layout = &s->result_layout;
    int added = grid->ndim - s->count;
    if (view->ndim + added > RW_MAX_DIMS)
        return rw_fail(RW_ERR_INDEX, "the index would give more than %d dimensions", RW_MAX_DIMS);
    result_layout->ctx = view->ctx;
    result_layout->ndim = view->ndim + added;
    for (int axis = 0; axis < result_layout->ndim; axis++) {
        int own = axis - s->first;
        result_layout->shape[axis] = own < 0            ? view->shape[axis]
                                     : own < grid->ndim ? grid->shape[own]
                                                        : view->shape[axis - added];
    }
    if (rw_is_split(grid) || rw_selection_indexes_split(s)) {
        result_layout->layout = grid->layout;
        result_layout->split = rw_is_split(grid) ? s->first + grid->split : RW_REPLICATED;
    } else {
        result_layout->layout = view->layout;
        result_layout->split = view->split < s->first ? view->split : view->split + added;
    }
    return rw_check_shape(s->operation, result_layout->ndim, result_layout->shape,
                          view->dtype->itemsize);
}

/* Whether every pick gets the same value, when a lone mask makes one axis of them. */
static bool order_is_free(const rw_selection *s) {
    if (!s->value)
        return false;
    int axis = s->value->ndim - 1 - (s->view->ndim - s->first - s->count);
    return axis < 0 || s->value->shape[axis] == 1;
}

static bool mask_applies_in_place(const rw_selection *s) {
    const rw_array *mask = s->arrays[0], *view = s->view;
    if (!s->is_mask[0] || mask->ndim != s->count ||
        memcmp(mask->shape, view->shape + s->first, (size_t)s->count * sizeof *mask->shape) != 0)
        return false;
    if (!rw_selection_indexes_split(s))
        return rw_is_split(view) || !rw_is_split(mask);
    return rw_product(view->split - s->first, mask->shape) == 1 || view->ctx->size == 1 ||
           order_is_free(s);
}

/* Whether the value broadcasts to one item, so that nobody need know how many a lone mask picks. */
static bool value_is_one_item(const rw_selection *s) {
    const rw_array *value = s->value, *view = s->view;
    int ndim = view->ndim - s->count + 1;
    bool fits = value->ndim <= ndim;
    for (int own = 0; own < value->ndim && fits; own++) {
        int axis = own - value->ndim + ndim;
        fits = value->shape[own] == 1 ||
               (axis != s->first &&
                value->shape[own] == view->shape[axis < s->first ? axis : axis + s->count - 1]);
    }
    return fits;
}

static bool key_is_replicated(const rw_selection *s) {
    for (int k = 0; k < s->count; k++)
        if (s->arrays[k] && rw_is_split(s->arrays[k]))
            return false;
    return true;
}

/* Whether the key is replicated integers that broadcast together, to the shape of `grid`. */
static bool has_replicated_grid(const rw_selection *s, rw_array *grid) {
    for (int k = 0; k < s->count; k++)
        if (s->is_mask[k])
            return false;
    return key_is_replicated(s) &&
           !rw_broadcast_shapes(s->operation, s->count, (const rw_array *const *)s->arrays, grid);
}

static bool can_be_local(const rw_selection *s, bool *by_slices, bool *by_owners) {
    const rw_array *view = s->view, *value = s->value;
    if (!rw_is_split(view) || s->one_element || (value && view->ctx->fp.shared))
        return false;
    if (!rw_selection_indexes_split(s))
        return key_is_replicated(s);
    bool all_have_values = value && !rw_is_split(value);
    if (mask_applies_in_place(s))
        return (all_have_values && value_is_one_item(s)) || (*by_owners = rw_can_count_mask(s));
    rw_array grid;
    if (!has_replicated_grid(s, &grid))
        return false;
    if (all_have_values)
        return rw_array_size(&grid) <= RW_MOST_UNSHARED_INDICES;
    *by_slices = view->ctx->size > 1 && rw_makes_few_slices(s, &grid) && rw_array_size(view) &&
                 (!value || value->ndim <= view->ndim - s->count + 1);
    return *by_slices || (*by_owners = rw_can_count_indices(s, &grid));
}

void rw_selection_choose_route(rw_selection *selection) {
    selection->local = can_be_local(selection, &selection->by_slices, &selection->by_owners);
    selection->collective &= !selection->local;
}

static rw_status plan_mask(rw_selection *s) {
    const rw_array *view = s->view;
    bool spread = rw_selection_indexes_split(s);
    rw_array place = *s->arrays[0];
    place.split = spread ? view->split - s->first : RW_REPLICATED;
    place.layout = spread ? view->layout : NULL;
    const rw_array *mask = s->arrays[0];
    rw_status status = rw_must_fetch(mask, &place) && rw_fetches_halo(mask, &place)
                           ? rw_selection_fetch(s, mask, &place, rw_bool, &s->block)
                           : rw_selection_block(s, RW_OK, mask, &place, rw_bool, &s->block);
    if (!status)
        status = rw_picks_from_mask(s->block, &s->picks);
    s->grid = (rw_array){.ctx = view->ctx, .ndim = 1, .split = RW_REPLICATED};
    s->grid.shape[0] = s->picks.count;
    /* Ranks that were given different replicated masks may differ in the shape. */
    s->fingerprint += spread ? 0 : (uint64_t)s->picks.count;
    if (status || !spread || s->local)
        return status ? status : plan_result_layout(s);
    status = rw_layout_on_one_rank(view->ctx->size, view->ctx->rank, s->picks.count, &s->counts);
    return status ? status : rw_selection_take_counts(s, s->counts);
}

rw_status rw_selection_take_counts(rw_selection *s, rw_layout *layout) {
    rw_layout_drop(s->grid.layout);
    s->grid.layout = rw_layout_keep(layout);
    s->grid.split = 0;
    s->grid.shape[0] = rw_layout_rows(layout);
    return plan_result_layout(s);
}

rw_status rw_selection_count(rw_selection *s, rw_status status) {
    status = rw_share_counts(status, s->operation, s->fingerprint, s->view, s->counts);
    return status ? status : rw_selection_take_counts(s, s->counts);
}

/* A lone mask on the split axis is split first, since its indices take many times its memory. */
static rw_status list_mask(const rw_selection *s, const rw_array *mask, rw_array **results) {
    if (rw_is_split(mask) || mask->ndim < s->count || !rw_selection_indexes_split(s))
        return rw_nonzero(mask, results);
    rw_array *split = NULL;
    rw_status status =
        rw_relayout(RW_OK, s->operation, mask, s->view->split - s->first, NULL, &split);
    if (!status)
        status = rw_nonzero(split, results);
    rw_array_free(split);
    return status;
}

static rw_status expand_masks(rw_selection *s) {
    rw_status status = RW_OK;
    for (int k = 0; k < s->count; k++) {
        if (!s->is_mask[k])
            continue;
        /* A rank that could not read the key must not find the others in another call. */
        if ((status = rw_selection_agree(s, s->view->ctx, status)))
            break;
        rw_array *mask = s->arrays[k];
        s->arrays[k] = NULL;
        status = list_mask(s, mask, &s->arrays[k]);
        rw_array_free(mask);
        s->is_mask[k] = false;
    }
    return status;
}

static rw_status plan_grid(rw_selection *s) {
    const rw_array *const *arrays = (const rw_array *const *)s->arrays;
    rw_array *grid = &s->grid;
    if (rw_broadcast_shapes("shape mismatch of indexing arrays", s->count, arrays, grid))
        return rw_thread_error()->status = RW_ERR_INDEX;
    bool indexes_split = rw_selection_indexes_split(s);
    s->routed = indexes_split && grid->ctx->size > 1;
    if ((s->local && !s->by_slices) || (rw_is_split(s->view) && !indexes_split))
        return RW_OK;
    const rw_array *leader = rw_leading_array(s->count, arrays);
    if (rw_is_split(leader) && !rw_is_split(s->view) && s->value)
        return rw_fail(RW_ERR_UNSUPPORTED,
                       "%s: a replicated array cannot be written through a split index; gather the "
                       "index, or split the array",
                       s->operation);
    if (rw_is_split(leader) || !indexes_split)
        return rw_follow_layout(leader, grid);
    for (grid->split = 0; grid->split + 1 < grid->ndim && grid->shape[grid->split] == 1;)
        grid->split++;
    return rw_layout_balanced(grid->ctx->size, grid->shape[grid->split], &grid->layout);
}

/* Renumbers the picks with the split axis slowest, so that each rank holds one range of them. */
static rw_status put_split_axis_first(rw_selection *s) {
    int order[RW_MAX_DIMS], split = s->view->split, k = split - s->first;
    for (int axis = 0; axis < s->view->ndim; axis++)
        order[axis] = axis == split ? s->first : axis == s->first ? split : axis;
    rw_array *view = NULL, *array = s->arrays[k];
    rw_status status = rw_transpose(s->view, order, &view);
    if (status)
        return status;
    rw_array_free(s->view);
    s->view = view;
    s->arrays[k] = s->arrays[0];
    s->arrays[0] = array;
    int axis = s->source_axes[k];
    s->source_axes[k] = s->source_axes[0];
    s->source_axes[0] = axis;
    return RW_OK;
}

rw_status rw_selection_lay_out(rw_selection *selection) {
    rw_layout_drop(selection->grid.layout);
    selection->grid.layout = NULL;
    rw_status status = plan_grid(selection);
    return status ? status : plan_result_layout(selection);
}

static rw_status plan_indices(rw_selection *s) {
    rw_status status = expand_masks(s);
    if (!status)
        status = rw_selection_lay_out(s);
    if (!status && s->routed)
        status = put_split_axis_first(s);
    s->fingerprint += (uint64_t)rw_array_size(&s->grid);
    return status;
}

static rw_status lay_out_by_owner(rw_selection *s) {
    rw_layout *counts = NULL;
    rw_status status = rw_count_by_owner(s, &counts);
    if (!status) {
        s->fingerprint += counts->hash;
        status = rw_selection_take_counts(s, counts);
    }
    rw_layout_drop(counts);
    return status;
}

rw_status rw_selection_plan(rw_selection *selection, bool *agreed) {
    bool masked = mask_applies_in_place(selection);
    rw_status status = masked ? plan_mask(selection) : plan_indices(selection);
    /* The others' next step, whichever it is, starts with an agreement. */
    if ((*agreed = status != RW_OK))
        return rw_selection_agree(selection, selection->view->ctx, status);
    if (!masked)
        status = rw_selection_number(selection);
    if (status || !selection->by_owners)
        return status;
    *agreed = (status = lay_out_by_owner(selection)) != RW_OK;
    return status;
}

void rw_selection_free(rw_selection *selection) {
    for (int k = 0; k < selection->count; k++)
        rw_array_free(selection->arrays[k]);
    rw_array_free(selection->view);
    rw_array_free(selection->block);
    rw_layout_drop(selection->grid.layout);
    rw_layout_drop(selection->counts);
    free(selection->picks.before);
}
