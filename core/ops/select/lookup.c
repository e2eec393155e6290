#include "core/ops/select/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/broadcast.h"
#include "core/comm/local.h"
#include "core/graph/evaluate.h"
#include "core/graph/record.h"
#include "core/move/block.h"
#include "core/move/exchange.h"

enum {
    LONGEST_ITEM = 16,  /* elements; longer rows are better copied whole */
    SMALL_TABLE = 2048, /* bytes; a larger one is copied only for a result that is larger still */
    RESULT_PER_TABLE = 2
};

/* Indices that were undefined at their check can be anything, so each is kept within the table. */
static inline __attribute__((always_inline)) void take(char **args, intptr_t count,
                                                       const intptr_t *steps, size_t size) {
    const char *indices = args[0], *table = NULL;
    memcpy(&table, args[1], sizeof table);
    const uint64_t extent = *(const uint64_t *)args[2];
    const intptr_t step = steps[0], out_step = steps[3];
    char *out = args[3];
#pragma GCC unroll 4
    for (intptr_t i = 0; i < count; i++) {
        uint64_t index = *(const uint64_t *)(indices + i * step);
        if (__builtin_expect(index >= extent, 0))
            index = index + extent < extent ? index + extent : 0;
        memcpy(out + i * out_step, table + index * size, size);
    }
}

#define TAKE(size)                                                                                 \
    static void take_##size(char **args, const intptr_t *dimensions, const intptr_t *steps,        \
                            __attribute__((unused)) void *data) {                                  \
        take(args, dimensions[0], steps, size);                                                    \
    }
TAKE(1)
TAKE(2)
TAKE(4)
TAKE(8)
TAKE(16)

/* `(index, before, extent) -> before * extent + index`. `data` is the mode; `extent` a scalar. */
static void place(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const rw_take_mode mode = *(const rw_take_mode *)data;
    const int64_t extent = *(const int64_t *)args[2];
    const char *indices = args[0], *befores = args[1];
    char *out = args[3];
    const intptr_t count = dimensions[0], step = steps[0], before_step = steps[1];
    for (intptr_t i = 0, out_step = steps[3]; i < count; i++) {
        int64_t index = rw_fit_index(*(const int64_t *)(indices + i * step), extent, mode);
        *(uint64_t *)(out + i * out_step) =
            *(const uint64_t *)(befores + i * before_step) * (uint64_t)extent + (uint64_t)index;
    }
}

static int64_t item_size(const rw_selection *s) {
    const rw_array *view = s->view;
    return rw_product(s->first, view->shape) *
           rw_product(view->ndim - s->first - s->count, view->shape + s->first + s->count);
}

bool rw_is_lookup(rw_selection *s) {
    const rw_array *view = s->view, *const *indices = (const rw_array *const *)s->arrays;
    bool fits = s->collective && s->count && !rw_is_split(view) && rw_array_size(view) &&
                view->dtype->type != RW_TYPE_OPAQUE && item_size(s) <= LONGEST_ITEM;
    for (int k = 0; k < s->count && fits; k++)
        fits = !s->is_mask[k];
    if (!fits || rw_selection_lay_out(s))
        return false;
    for (int k = 0; k < s->count; k++)
        fits &= !rw_must_fetch(indices[k], &s->grid);
    int64_t share = rw_array_size(&s->result_layout) / view->ctx->size;
    return fits && share &&
           rw_array_size(view) <=
               rw_max(SMALL_TABLE / view->dtype->itemsize, share / RESULT_PER_TABLE);
}

static rw_status check_indices(const rw_selection *s) {
    rw_status status = rw_check_current(s->view);
    for (int k = 0; k < s->count && !status; k++) {
        bool found = false;
        int64_t index = 0;
        if (!(status = rw_check_current(s->arrays[k])) && s->mode == RW_TAKE_RAISE)
            status = rw_find_outlier(s->arrays[k], rw_allowed_indices(s, k), &found, &index);
        if (found)
            status = rw_refuse_index(index, s->source_axes[k], s->view->shape[s->first + k]);
    }
    return status;
}

/* Makes `target` from `inputs`, now or later. The last input is `number`. */
static rw_status compute(const rw_loop *loop, const rw_array *first, const rw_array *second,
                         int64_t number, const rw_array *target) {
    if (!rw_local_shape(target, NULL))
        return rw_buffer_allocate(target->buffer);
    rw_array *scalar = NULL;
    rw_status status = rw_array_from_value(target->ctx, rw_int64, &number, &scalar);
    if (status)
        return status;
    rw_box box = rw_box_of(target);
    rw_operand inputs[] = {rw_operand_of(first, &box), rw_operand_of(second, &box),
                           rw_operand_of(scalar, &box)};
    rw_operand output = rw_operand_of(target, &box);
    rw_job job = {loop, inputs, .outputs = output.pieces};
    bool recorded = false;
    if (!(status = rw_record(&box, &job, &recorded)) && !recorded &&
        !(status = rw_buffer_allocate(target->buffer)))
        status = rw_evaluate(&box, &job);
    rw_array_free(scalar);
    return status;
}

/* Replaces `*position`, which is NULL at first, by that within one more axis. */
static rw_status add_axis(const rw_array *index, int64_t extent, rw_take_mode mode,
                          const rw_array_spec *spec, rw_array **position) {
    static const rw_take_mode modes[] = {[RW_TAKE_RAISE] = RW_TAKE_RAISE,
                                         [RW_TAKE_WRAP] = RW_TAKE_WRAP,
                                         [RW_TAKE_CLIP] = RW_TAKE_CLIP};
    rw_loop loop = {place,
                    (void *)&modes[mode],
                    "take",
                    3,
                    1,
                    RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                    .dtypes = {rw_int64, rw_int64, rw_int64, rw_int64}};
    loop.operation = mode == RW_TAKE_RAISE ? "place" : NULL;
    rw_array *before = *position;
    *position = NULL;
    rw_status status =
        before ? RW_OK : rw_array_from_value(index->ctx, rw_int64, &(int64_t){0}, &before);
    if (!status && !(status = rw_array_declare(index->ctx, spec, position)))
        status = compute(&loop, index, before, extent, *position);
    rw_array_free(before);
    return status;
}

/* Each element's number within an item, along the result's axes. */
static rw_status number_item(const rw_selection *s, rw_array **result) {
    int64_t shape[RW_MAX_DIMS];
    for (int axis = 0; axis < s->result_layout.ndim; axis++)
        shape[axis] =
            axis >= s->first && axis < s->first + s->grid.ndim ? 1 : s->result_layout.shape[axis];
    rw_array_spec spec = {rw_int64, s->result_layout.ndim, shape, .split = RW_REPLICATED};
    rw_status status = rw_array_create(s->view->ctx, &spec, result);
    for (int64_t i = 0; !status && i < item_size(s); i++)
        ((int64_t *)(*result)->buffer->data)[i] = i;
    return status;
}

/* Where each element of the result lies in the copy of the table. */
static rw_status find_positions(const rw_selection *s, const rw_array_spec *whole,
                                rw_array **result) {
    const rw_array *grid = &s->grid;
    int order[RW_MAX_DIMS];
    rw_result_order(s->count, (const rw_array *const *)s->arrays, grid, order);
    rw_array_spec spec = {rw_int64, grid->ndim, grid->shape, grid->split, grid->layout, order, 0};
    bool as_given = s->count == 1 && s->mode == RW_TAKE_RAISE;
    rw_status status = as_given ? rw_array_share(s->arrays[0], result) : RW_OK;
    for (int k = 0; k < s->count && !as_given && !status; k++)
        status = add_axis(s->arrays[k], s->view->shape[s->first + k], s->mode, &spec, result);
    if (status || !*result)
        return status;
    for (rw_array *picks = *result; picks->ndim < whole->ndim - s->first; picks->ndim++) {
        picks->shape[picks->ndim] = 1;
        picks->strides[picks->ndim] = picks->whole_strides[picks->ndim] = 0;
    }
    if (item_size(s) == 1)
        return RW_OK;
    rw_array *within = NULL;
    spec = *whole;
    spec.dtype = rw_int64;
    if (!(status = number_item(s, &within)))
        status = add_axis(within, item_size(s), RW_TAKE_RAISE, &spec, result);
    rw_array_free(within);
    return status;
}

/* The table as it was at the call. Held as a node, it counts among the tape's memory. */
typedef struct snapshot {
    rw_owner owner;
    rw_node *node;
} snapshot;

static void free_snapshot(rw_owner *owner) {
    rw_node_drop(((snapshot *)owner)->node);
    free(owner);
}

/* With the indexed axes slowest. */
static rw_status copy_table(const rw_selection *s, snapshot **result) {
    int order[RW_MAX_DIMS];
    for (int i = 0; i < s->view->ndim; i++)
        order[i] = i < s->count ? s->first + i : i < s->first + s->count ? i - s->count : i;
    rw_array_spec spec = rw_array_spec_like(s->view, s->view->dtype);
    spec.order = order;
    rw_array *copy = NULL;
    rw_status status = rw_allocate(1, sizeof **result, result);
    if (status)
        return status;
    (*result)->owner.destroy = free_snapshot;
    rw_owner_keep(&(*result)->owner);
    if (!(status = rw_array_create(s->view->ctx, &spec, &copy)) &&
        !(status = rw_copy_block(s->view, copy)))
        status = rw_node_of(copy->buffer, &(*result)->node);
    rw_array_free(copy);
    return status;
}

static rw_status read_table(const rw_selection *s, const rw_array *positions,
                            const rw_array *result) {
    static const rw_loop_fn by_size[RW_LARGEST_NUMBER + 1] = {
        [1] = take_1, [2] = take_2, [4] = take_4, [8] = take_8, [16] = take_16};
    snapshot *table = NULL;
    rw_array *address = NULL;
    rw_status status = copy_table(s, &table);
    if (!status)
        status = rw_array_from_value(result->ctx, rw_uint64, &table->node->memory.data, &address);
    rw_loop loop = {by_size[result->dtype->itemsize],
                    NULL,
                    "take",
                    3,
                    1,
                    RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                    .dtypes = {rw_int64, rw_uint64, rw_int64, result->dtype},
                    .owner = (rw_owner *)table,
                    .operation = "take"};
    if (!status)
        status = compute(&loop, positions, address, rw_array_size(s->view), result);
    rw_array_free(address);
    rw_owner_drop(loop.owner);
    return status;
}

rw_status rw_look_up(const rw_selection *s, const int *order, rw_array **result) {
    rw_context *ctx = s->view->ctx;
    const rw_array *layout = &s->result_layout;
    rw_array_spec spec = {s->view->dtype, layout->ndim, layout->shape, layout->split,
                          layout->layout, order,        s->fingerprint};
    rw_array *positions = NULL;
    rw_status status = check_indices(s);
    if (!status && !(status = find_positions(s, &spec, &positions)) &&
        !(status = rw_array_declare(ctx, &spec, result)))
        status = read_table(s, positions, *result);
    rw_array_free(positions);
    return rw_can_be_out_of_bounds(s)
               ? rw_selection_agree(s, ctx, status)
               : rw_end_local_call(ctx, status, s->operation, s->fingerprint);
}
