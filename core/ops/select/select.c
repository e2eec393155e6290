/*
 * Reading and assigning through a key that has arrays in it. Unless items or a part of the key must
 * travel, a rank prepares everything first, so that the call makes one agreement at most.
 */
#include "rankwise/select.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/broadcast.h"
#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/local.h"
#include "core/comm/profile.h"
#include "core/exec/fp.h"
#include "core/exec/loop.h"
#include "core/graph/record.h"
#include "core/move/block.h"
#include "core/move/exchange.h"
#include "core/move/mirror.h"
#include "core/move/redistribute_flat.h"
#include "core/ops/map/map.h"
#include "core/ops/map/scalar.h"
#include "core/ops/select/lookup.h"
#include "core/ops/select/route.h"
#include "core/ops/select/selection.h"
#include "core/ops/select/slices.h"

/* Every rank has all the picks and their values, and assigns those that lie in its block. */
static rw_status write_own_picks(const rw_selection *s, const rw_items *picked,
                                 const rw_items *values, bool uniform) {
    const rw_array *view = s->view;
    int64_t origin = rw_selection_first_held(s), held = rw_selection_held(s);
    int64_t count = s->picks.count, *places = NULL, own = 0;
    rw_status status = rw_allocate(2 * count, sizeof *places, &places);
    if (status)
        return status;
    int64_t *numbers = places + count;
    for (int64_t i = 0; i < count; i++) {
        places[own] = s->picks.positions[i] - origin;
        numbers[own] = i;
        own += places[own] >= 0 && places[own] < held;
    }
    rw_items series = *values;
    rw_memory memory = {0};
    if (own && !uniform &&
        !(status = rw_pool_take(view->ctx, own * rw_item_bytes(values), &memory))) {
        rw_items_packed(values, memory.data, own, &series);
        rw_items_move(view->ctx, &(rw_picks){own, .positions = numbers}, values, &series, false);
    }
    if (!status)
        rw_items_move(view->ctx, &(rw_picks){own, .positions = places}, picked, &series, true);
    rw_pool_give(view->ctx, &memory);
    free(places);
    return status;
}

/* `series` has the selection's shape, with `axes` axes for the picks. */
static rw_status move(const rw_selection *s, const rw_array *series, int axes, bool uniform) {
    if (!rw_array_size(&s->result_layout))
        return RW_OK;
    bool write = s->value != NULL;
    rw_items items, picked;
    rw_items_of(series, s->first, axes, &items);
    if (s->routed && !s->local)
        return rw_route_items(&(rw_route_request){s->operation, s->view, s->first, s->count,
                                                  s->block, &items, uniform, write});
    rw_items_of(s->view, s->first, s->count, &picked);
    if (s->routed)
        return write_own_picks(s, &picked, &items, uniform);
    rw_items_move(s->view->ctx, &s->picks, &picked, &items, write);
    return RW_OK;
}

/* Fetching a table that is smaller than one rank's part of the traffic beats routing the picks. */
static rw_status fetch_small_table(rw_selection *s) {
    enum { LARGEST_TABLE = 16 << 20 };
    int64_t itemsize = s->view->dtype->itemsize, bytes = rw_array_size(s->view) * itemsize;
    int ranks = s->view->ctx->size;
    int64_t traffic = rw_array_size(&s->result_layout) / ranks * itemsize;
    if (bytes > LARGEST_TABLE ||
        bytes - traffic > rw_array_size(&s->grid) / ranks * (int64_t)sizeof(int64_t))
        return RW_OK;
    rw_array *table = NULL;
    rw_status status = rw_gather(s->view, RW_ALL_RANKS, &table);
    rw_array_free(s->view);
    s->view = table;
    s->routed = false;
    return status;
}

/* As in NumPy the picks are slowest in memory, and an item keeps the order of its axes. */
static void order_items(const rw_selection *s, int *order) {
    int by_stride[RW_MAX_DIMS], placed = 0, added = s->grid.ndim - s->count;
    for (; placed < s->grid.ndim; placed++)
        order[placed] = s->first + placed;
    rw_order_by_stride(s->view->ndim, s->view->whole_strides, by_stride);
    for (int i = 0; i < s->view->ndim; i++)
        if (by_stride[i] < s->first)
            order[placed++] = by_stride[i];
        else if (by_stride[i] >= s->first + s->count)
            order[placed++] = by_stride[i] + added;
}

/* NumPy lays single elements out as the index arrays lie. Gives whether that changes `order`. */
static bool follow_index_arrays(const rw_selection *s, int *order) {
    if (s->in_c_order || s->grid.ndim < 2 ||
        rw_array_size(&s->result_layout) > rw_array_size(&s->grid))
        return false;
    rw_result_order(s->count, (const rw_array *const *)s->arrays, &s->grid, order);
    bool same = true;
    for (int i = 0; i < s->grid.ndim; i++) {
        same &= order[i] == i;
        order[i] += s->first;
    }
    return !same;
}

static rw_status look_up(const rw_selection *s, rw_array **result) {
    int order[RW_MAX_DIMS];
    order_items(s, order);
    follow_index_arrays(s, order);
    return rw_look_up(s, s->in_c_order ? NULL : order, result);
}

/* A key of integers and 0-d arrays. */
static rw_status copy_view(const rw_selection *s, rw_array **result) {
    const rw_array *view = s->view;
    int order[RW_MAX_DIMS];
    rw_order_by_stride(view->ndim, view->whole_strides, order);
    rw_array_spec spec = rw_array_spec_like(view, view->dtype);
    spec.order = s->in_c_order ? NULL : order;
    rw_status status = rw_array_create(view->ctx, &spec, result);
    return status ? status : rw_copy_block(view, *result);
}

static rw_array_spec result_spec(const rw_selection *s, const int *order) {
    rw_array_spec spec = rw_array_spec_like(&s->result_layout, s->view->dtype);
    spec.order = s->in_c_order ? NULL : order;
    spec.tag = s->collective ? rw_hash(rw_new_tag(s->view->ctx), s->fingerprint) : s->fingerprint;
    return spec;
}

/*
 * Each rank selects from its own block, and only then learns what the others have found. The picks
 * are slowest in memory, so no stride depends on their number.
 */
static rw_status read_masked(rw_selection *s, rw_status status, rw_array *result) {
    if (!(status = rw_selection_count(s, status ? status : move(s, result, 1, false))))
        result->shape[s->first] = s->grid.shape[0];
    return status;
}

/* Replaces what indices have picked from each block by the same in even blocks. */
static rw_status even_out(const rw_selection *s, rw_array_spec spec, rw_array **result) {
    rw_array *picked = *result;
    rw_status status = rw_layout_balanced(picked->ctx->size, s->grid.shape[0], &spec.layout);
    if (!status && !rw_layout_equal(spec.layout, picked->layout)) {
        *result = NULL;
        if (!(status = rw_array_create(picked->ctx, &spec, result)))
            status = rw_map_copy(s->operation, *result, picked, NULL);
        rw_array_free(picked);
    }
    rw_layout_drop(spec.layout);
    return status;
}

static rw_status read_items(rw_selection *s, rw_array **result) {
    bool agreed = false, cannot_fail = s->collective && !rw_is_split(s->view);
    for (int k = 0; k < s->count; k++)
        cannot_fail &= !s->is_mask[k];
    cannot_fail = cannot_fail && !rw_can_be_out_of_bounds(s);
    s->collective &= !cannot_fail;
    rw_status status = rw_selection_plan(s, &agreed);
    s->local |= cannot_fail;
    if (agreed)
        return status;
    if (!status)
        status = rw_array_read(s->view, &(const char *){NULL});
    int order[RW_MAX_DIMS];
    order_items(s, order);
    rw_array_spec spec = result_spec(s, order);
    if (!status)
        status = rw_array_create(s->view->ctx, &spec, result);
    if (s->counts)
        return read_masked(s, status, *result);
    status = rw_selection_settle(s, status);
    if (!status && s->routed)
        status = fetch_small_table(s);
    if (!status)
        status = move(s, *result, s->grid.ndim, false);
    if (!status && s->by_owners && !s->is_mask[0])
        status = even_out(s, spec, result);
    return status || !follow_index_arrays(s, order) ? status : rw_repack(order, result);
}

static rw_status read_slices(rw_selection *s, rw_array **result) {
    rw_status status = rw_selection_lay_out(s);
    if (status)
        return status;
    int order[RW_MAX_DIMS];
    order_items(s, order);
    rw_array_spec spec = result_spec(s, order);
    if (!(status = rw_array_create(s->view->ctx, &spec, result)))
        status = rw_record_fill(*result, NULL, &(bool){false});
    return status ? status : rw_move_slices(s, *result);
}

static rw_status read_planned(rw_selection *s, rw_array **result) {
    if (s->by_slices)
        return read_slices(s, result);
    if (rw_is_lookup(s))
        return look_up(s, result);
    if (s->count)
        return read_items(s, result);
    if (!s->one_element)
        return rw_selection_agree(s, s->view->ctx, copy_view(s, result));
    rw_status status = rw_selection_agree(s, s->view->ctx, RW_OK);
    return status ? status : rw_reshape(s->view, 0, NULL, RW_COPY_ALWAYS, result);
}

static rw_status read_selection(rw_selection *s, const rw_array *array, int count,
                                const rw_selector *key, rw_array **result) {
    RW_PROFILED(array->ctx, s->operation);
    rw_status status = rw_selection_read(s, array, count, key);
    if (!status)
        rw_selection_choose_route(s);
    status = status ? rw_selection_agree(s, array->ctx, status) : read_planned(s, result);
    if (s->local)
        status = rw_end_local_call(array->ctx, status, s->operation, s->fingerprint);
    rw_selection_free(s);
    return rw_array_keep_if(status, result);
}

rw_status rw_select(const rw_array *array, int count, const rw_selector *key, rw_array **result) {
    rw_selection s = {.operation = "indexing"};
    rw_status status = rw_check_handles(s.operation, array, result);
    return status ? status : read_selection(&s, array, count, key, result);
}

rw_status rw_take(const rw_array *array, const rw_array *indices, int axis, rw_take_mode mode,
                  rw_array **result) {
    rw_selection s = {.operation = "take", .mode = mode, .bools_count = true, .in_c_order = true};
    rw_status status = rw_check_handles(s.operation, indices ? array : NULL, result);
    if (!status && (unsigned)mode > RW_TAKE_CLIP)
        status = rw_fail(RW_ERR_VALUE, "take: %d is not an rw_take_mode", (int)mode);
    if (!status)
        status = rw_check_axis(s.operation, axis, array->ndim, &axis);
    if (status)
        return status;
    rw_selector key[RW_MAX_DIMS];
    for (int other = 0; other < axis; other++)
        key[other] = (rw_selector){.basic = {RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1}};
    key[axis] = (rw_selector){.array = indices};
    return read_selection(&s, array, axis + 1, key, result);
}

static rw_status check_value(const rw_selection *s, bool *uniform) {
    const rw_array *value = s->value, *result_layout = &s->result_layout;
    bool fits = true;
    *uniform = !(s->by_owners && rw_is_split(value)); /* one item would have to be gathered */
    for (int own = 0; own < value->ndim; own++) {
        int axis = own - value->ndim + result_layout->ndim;
        int64_t extent = value->shape[own];
        fits &= extent == 1 || (axis >= 0 && extent == result_layout->shape[axis]);
        *uniform &= extent == 1 || axis < s->first || axis >= s->first + s->grid.ndim;
    }
    if (!fits)
        return rw_fail(RW_ERR_VALUE,
                       "shape mismatch: value array of shape %s could not be broadcast to indexing "
                       "result of shape %s",
                       rw_shape_text(value->ndim, value->shape).text,
                       rw_shape_text(result_layout->ndim, result_layout->shape).text);
    return RW_OK;
}

/* The values for this rank's picks; if `uniform`, the one item that they all get. */
static rw_status fetch_values(const rw_selection *s, rw_status status, bool uniform,
                              rw_array **result) {
    rw_array place = s->result_layout;
    for (int axis = 0; uniform && axis < s->grid.ndim; axis++)
        place.shape[s->first + axis] = 1;
    if (uniform && rw_is_split(&s->grid)) {
        place.split = RW_REPLICATED;
        place.layout = NULL;
    }
    return rw_selection_block(s, status, s->value, &place, s->view->dtype, result);
}

/* Where the ranks' picks interleave, redistribute them so that the last write still wins. */
static rw_status put_in_order(rw_selection *s, rw_array **values) {
    const rw_array *result_layout = &s->result_layout;
    int64_t shape[RW_MAX_DIMS], count = rw_array_size(&s->grid);
    int joined = s->grid.ndim - 1;
    for (int axis = 0; axis < result_layout->ndim - joined; axis++)
        shape[axis] =
            axis == s->first ? count : result_layout->shape[axis < s->first ? axis : axis + joined];
    rw_array *positions = s->block, *given = *values;
    rw_status status =
        rw_redistribute_flat(RW_OK, s->operation, positions, 1, &count, 0, &s->block);
    status = rw_redistribute_flat(status, s->operation, given, result_layout->ndim - joined, shape,
                                  s->first, values);
    rw_array_free(positions);
    rw_array_free(given);
    return rw_selection_agree(s, result_layout->ctx, status);
}

/* NumPy lets a value have more axes than the selection, if they have length 1. */
static rw_status drop_leading_axes(rw_selection *s, rw_array **result) {
    rw_index firsts[RW_MAX_DIMS] = {0};
    int extra = s->value->ndim - s->result_layout.ndim;
    if (extra <= 0)
        return RW_OK;
    for (int axis = 0; axis < extra; axis++)
        firsts[axis].kind = RW_INDEX_INTEGER;
    rw_status status = rw_slice(s->value, extra, firsts, result);
    s->value = status ? s->value : *result;
    return status;
}

static rw_status prepare_values(const rw_selection *s, rw_status status, bool uniform,
                                rw_array **values) {
    status = fetch_values(s, status, uniform, values);
    return status ? status : rw_array_prepare_write(s->view, &(char *){NULL});
}

static rw_status store(const rw_selection *s, const rw_array *values, int axes, bool uniform) {
    rw_status status = move(s, values, axes, uniform);
    if (!status)
        rw_buffer_note_write(s->view->buffer);
    return status;
}

static rw_status write_values(rw_selection *s, rw_status status, bool uniform) {
    rw_context *ctx = s->view->ctx;
    rw_array *values = NULL;
    status = rw_selection_settle(s, prepare_values(s, status, uniform, &values));
    /* A cast of the values may have raised a floating-point exception that all must hear of. */
    if (s->collective && ctx->fp.shared)
        status = rw_agree_outcome(ctx, status, s->operation, s->fingerprint);
    bool reordered = !status && s->routed && !s->local && !uniform &&
                     rw_array_size(&s->result_layout) &&
                     rw_product(s->grid.split, s->grid.shape) > 1;
    if (reordered)
        status = put_in_order(s, &values);
    if (!status)
        status = store(s, values, reordered ? 1 : s->grid.ndim, uniform);
    rw_array_free(values);
    return status;
}

/* Whether the value's blocks may be those that the mask picks, as in `x[mask] = f(y[mask])`. */
static bool value_may_lie_in_place(const rw_selection *s) {
    const rw_array *value = s->value;
    int missing = s->result_layout.ndim - value->ndim;
    return rw_is_split(value) && missing >= 0 && value->split + missing == s->first &&
           (value->layout->holders < 2 ||
            value->layout->descending == s->view->layout->descending) &&
           !value->ctx->fp.shared;
}

/* If they are on every rank, nobody need count the picks. Otherwise nothing is written. */
static rw_status write_in_place(rw_selection *s, bool *written) {
    rw_array *values = NULL;
    bool uniform = false;
    unsigned differs = s->picks.count != rw_local_extent(s->value, s->value->split);
    differs |= rw_selection_take_counts(s, s->value->layout) || check_value(s, &uniform) ||
               rw_must_fetch(s->value, &s->result_layout);
    rw_status status = differs ? RW_OK : prepare_values(s, RW_OK, false, &values);
    status = rw_agree_flags(s->view->ctx, status, s->operation, s->fingerprint, &differs);
    if ((*written = !status && !differs))
        status = store(s, values, 1, false);
    rw_array_free(values);
    return status;
}

static rw_status count_for_write(rw_selection *s, bool *written) {
    rw_status status = value_may_lie_in_place(s) ? write_in_place(s, written) : RW_OK;
    return status || *written ? status : rw_selection_count(s, RW_OK);
}

static rw_status write_slices(rw_selection *s) {
    rw_array *values = NULL;
    rw_status status = rw_selection_lay_out(s);
    if (!status && !(status = check_value(s, &(bool){false})) &&
        !(status = rw_selection_fetch(s, s->value, &s->result_layout, s->view->dtype, &values)))
        status = rw_move_slices(s, values);
    rw_array_free(values);
    return status;
}

static rw_status write_items(rw_selection *s) {
    if (s->by_slices)
        return write_slices(s);
    bool agreed = false, written = false, uniform = false;
    rw_status status = rw_selection_plan(s, &agreed);
    if (agreed || (s->counts && ((status = count_for_write(s, &written)) || written)))
        return status;
    rw_status fitting = check_value(s, &uniform);
    if (fitting)
        return rw_selection_agree(s, s->view->ctx, fitting);
    rw_array *trimmed = NULL;
    if (s->value->ndim > s->result_layout.ndim) {
        status =
            rw_selection_agree(s, s->view->ctx, status ? status : drop_leading_axes(s, &trimmed));
        agreed = status != RW_OK;
    }
    if (!agreed)
        status = write_values(s, status, uniform);
    rw_array_free(trimmed);
    return status;
}

static rw_status check_operands(const rw_selection *s, const rw_array *target) {
    rw_status status = rw_check_same_context(s->operation, target, s->value);
    if (!status)
        status = rw_check_writable(s->operation, target);
    return status ? status : rw_cast_loop(s->value->dtype, target->dtype, &(rw_loop){0});
}

static bool is_masked_fill(const rw_array *target, int count, const rw_selector *key,
                           const rw_array *source) {
    const rw_array *mask = count == 1 && key ? key->array : NULL;
    return mask && mask->dtype == rw_bool && rw_is_split(target) && mask->ndim == target->ndim &&
           !memcmp(mask->shape, target->shape, (size_t)mask->ndim * sizeof *mask->shape) &&
           !source->ndim && target->dtype->type != RW_TYPE_OPAQUE &&
           source->dtype->type != RW_TYPE_OPAQUE;
}

/* `x[mask] = number` needs no count of the selected elements, and so no global call. */
static rw_status fill_masked(const char *operation, rw_array *target, const rw_array *mask,
                             const rw_array *number) {
    rw_array *converted = NULL;
    rw_status status = rw_scalar_convert(number, target->dtype, &converted);
    if (!status)
        status = rw_map_assign(operation, target, converted, mask);
    rw_array_free(converted);
    return status;
}

rw_status rw_assign_selected(rw_array *target, int count, const rw_selector *key,
                             const rw_array *source) {
    rw_selection s = {.operation = "indexed assignment", .value = source};
    if (!target || !source)
        return rw_fail(RW_ERR_VALUE, "%s: the target or the source is NULL", s.operation);
    if (is_masked_fill(target, count, key, source))
        return fill_masked(s.operation, target, key->array, source);
    RW_PROFILED(target->ctx, s.operation);
    rw_array *converted = NULL;
    s.fingerprint = rw_call_fingerprint(0, s.operation, 1, 2, (const rw_array *[]){source, target});
    rw_status status = rw_selection_read(&s, target, count, key);
    if (!status)
        status = check_operands(&s, target);
    if (!status && source->weak && !(status = rw_scalar_convert(source, target->dtype, &converted)))
        s.value = converted;
    if (!status)
        rw_selection_choose_route(&s);
    if (s.local)
        status = rw_end_local_call(target->ctx, status, s.operation, s.fingerprint);
    else if (status || !s.count)
        status = rw_selection_agree(&s, target->ctx, status);
    if (!status) {
        if (s.local)
            rw_note_silent_write(target->ctx, target->tag, s.fingerprint);
        uint64_t begun = rw_begin_write(target);
        status = s.count ? write_items(&s)
                         : rw_selection_agree(&s, target->ctx, rw_assign(s.view, s.value));
        if (s.local)
            status = rw_defer_error(target->ctx, status);
        const rw_array *indices[RW_MAX_DIMS] = {0};
        for (int i = 0; i < s.count; i++)
            indices[s.first + i] = s.is_mask[i] ? NULL : s.arrays[i];
        status =
            rw_end_indexed_write(s.view, s.count ? s.first + s.count : 0, indices, begun, status);
    }
    rw_selection_free(&s);
    rw_array_free(converted);
    return status;
}
