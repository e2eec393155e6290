#include "ufunc/gufunc/plan.h"

#include <string.h>

#include "core/array/broadcast.h"
#include "core/comm/comm.h"
#include "core/exec/fp.h"
#include "core/graph/evaluate.h"
#include "core/graph/flush.h"
#include "core/move/block.h"
#include "core/move/exchange.h"
#include "core/ops/map/map.h"

int rw_core_largest(const rw_core_call *call, int first, int end, bool on_loop_axis) {
    int largest = -1;
    for (int k = first; k < end; k++) {
        const rw_array *view = &call->views[k];
        if (!call->arrays[k] || !rw_is_split(view) ||
            (on_loop_axis && view->split >= call->shapes.nloop))
            continue;
        if (largest < 0 || rw_array_size(view) > rw_array_size(&call->views[largest]))
            largest = k;
    }
    return largest;
}

static void start_model(const rw_core_call *call, int ndim, const int64_t *shape, rw_array *model) {
    memset(model, 0, offsetof(rw_array, shape));
    model->ctx = call->ctx;
    model->ndim = ndim;
    model->split = call->axis;
    model->layout = call->layout;
    memcpy(model->shape, shape, (size_t)ndim * sizeof *shape);
}

rw_status rw_core_follow(rw_core_call *call, int k) {
    const rw_placement *place = &call->shapes.operands[k];
    rw_array model;
    start_model(call, place->ndim, place->shape, &model);
    rw_status status = rw_follow_layout(&call->views[k], &model);
    call->axis = model.split;
    call->layout = model.layout;
    return status;
}

rw_status rw_core_spread(rw_core_call *call, const int64_t *shape) {
    for (int axis = 0; axis < call->shapes.nloop; axis++)
        if (shape[axis] != 1 && (call->axis < 0 || shape[axis] > shape[call->axis]))
            call->axis = axis;
    return call->axis < 0 ? RW_OK
                          : rw_layout_balanced(call->ctx->size, shape[call->axis], &call->layout);
}

bool rw_core_needed_whole(const rw_core_call *call, int k) {
    const rw_array *view = &call->views[k];
    if (!rw_is_split(view))
        return false;
    return call->axis < 0 || view->shape[call->axis] != call->shapes.operands[k].shape[call->axis];
}

/* As in NumPy, the loop dimensions lie in memory as those of the operands do. */
static void order_loop_dims(const rw_core_call *call, int count, int *places) {
    rw_array stacks[RW_MAX_ARGS];
    const rw_array *given[RW_MAX_ARGS] = {0};
    for (int k = 0; k < call->nargs; k++)
        if (call->arrays[k]) {
            stacks[k] = call->views[k];
            stacks[k].ndim = count;
            given[k] = &stacks[k];
        }
    rw_result_order(call->nargs, given, given[0], places);
}

/* In memory the core dimensions come last, in the signature's order, as loops expect. */
rw_status rw_core_declare_result(rw_core_call *call, int k) {
    const rw_placement *place = &call->shapes.operands[k];
    int64_t shape[RW_MAX_DIMS];
    int order[RW_MAX_DIMS], ndim = 0, axis = call->axis;
    int loop_places[RW_MAX_DIMS] = {0};
    int nstack = call->shapes.nloop - call->shapes.nrecast;
    if (nstack > 1)
        order_loop_dims(call, nstack, loop_places);
    for (int next = 0; next < place->ndim; next++) {
        int i = next < nstack ? loop_places[next] : next;
        if (place->axes[i] >= 0) {
            shape[place->axes[i]] = place->shape[i];
            order[ndim++] = place->axes[i];
        }
    }
    rw_array_spec spec = {call->loop->dtypes[k],
                          ndim,
                          shape,
                          axis < 0 ? axis : place->axes[axis],
                          call->layout,
                          order,
                          call->fingerprint + (uint64_t)k};
    rw_status status = rw_array_declare(call->ctx, &spec, &call->made[k]);
    if (!status)
        rw_standard_view(call->made[k], place, &call->views[k]);
    return status;
}

static rw_status create_result(rw_core_call *call, int k) {
    rw_status status = call->made[k] ? RW_OK : rw_core_declare_result(call, k);
    return status ? status : rw_buffer_allocate(call->made[k]->buffer);
}

static rw_status create_stage(rw_core_call *call, int k) {
    const rw_placement *place = &call->shapes.operands[k];
    rw_array_spec spec = {
        call->loop->dtypes[k],          place->ndim, place->shape, call->axis, call->layout, NULL,
        call->fingerprint + (uint64_t)k};
    return rw_array_create(call->ctx, &spec, &call->made[k]);
}

static bool takes_results_directly(const rw_core_call *call, int k) {
    const rw_array *out = &call->views[k];
    return out->dtype == call->loop->dtypes[k] && out->split == call->axis && rw_is_aligned(out) &&
           (!rw_is_split(out) || rw_layout_equal(out->layout, call->layout));
}

rw_status rw_core_open_outputs(rw_core_call *call, bool staged) {
    for (int k = call->nin; k < call->nargs; k++) {
        rw_status status = RW_OK;
        if (!call->arrays[k])
            status = create_result(call, k);
        else if (staged || !takes_results_directly(call, k))
            status = create_stage(call, k);
        else
            status = rw_array_write(call->arrays[k], &(char *){NULL});
        if (status)
            return status;
        const rw_array *target = call->arrays[k] && call->made[k] ? call->made[k] : &call->views[k];
        rw_box part = rw_box_of(target);
        call->pieces[k] = rw_operand_of(target, &part).pieces[0];
    }
    return RW_OK;
}

typedef struct reach {
    uintptr_t low, high;
} reach;

static reach reach_of(const rw_array *array) {
    if (!rw_local_shape(array, NULL))
        return (reach){0, 0};
    uintptr_t start = (uintptr_t)(array->buffer->data + array->offset);
    reach result = {start, start + (uintptr_t)array->dtype->itemsize};
    for (int axis = 0; axis < array->ndim; axis++)
        *(array->strides[axis] < 0 ? &result.low : &result.high) +=
            (uintptr_t)((rw_local_extent(array, axis) - 1) * array->strides[axis]);
    return result;
}

/* A core loop may read any of its input after any write, so even the same elements collide. */
static bool overlaps_an_output(const rw_core_call *call, const rw_array *array) {
    reach read = reach_of(array);
    for (int k = call->nin; k < call->nargs; k++) {
        reach written = call->made[k] ? (reach){0, 0} : reach_of(call->arrays[k]);
        if (read.low < written.high && written.low < read.high)
            return true;
    }
    return false;
}

/* Copies `part` of an operand to one piece. Unless `packed`, repeats stay one element. */
static rw_status join(const rw_core_call *call, const rw_operand *operand, rw_box part,
                      const rw_dtype *dtype, bool packed, rw_piece *result) {
    rw_array like;
    start_model(call, part.ndim, part.shape, &like);
    like.dtype = dtype;
    const rw_array *source = operand->pieces->array;
    for (int axis = 0; axis < call->shapes.nloop && operand->count == 1 && !packed; axis++)
        if (like.shape[axis] > 1 && (source->shape[axis] == 1 || !source->strides[axis])) {
            like.shape[axis] = 1;
            if (axis == part.axis && part.first < part.end)
                part.end = part.first + 1;
        }
    part.shape = like.shape;
    rw_status status = rw_piece_create(&like, like.shape, part.axis, part.first, part.end, result);
    return status ? status : rw_evaluate(&part, &(rw_job){.inputs = operand, .outputs = result});
}

static rw_status keep_piece(const rw_piece *piece, rw_piece *result) {
    *result = (rw_piece){NULL, piece->first, piece->end, true};
    return rw_array_share(piece->array, &result->array);
}

static void free_piece(rw_piece *piece) {
    if (piece->owned)
        rw_array_free(piece->array);
    *piece = (rw_piece){0};
}

static rw_status fetch_piece(rw_core_call *call, int k, const rw_array *view, const rw_dtype *dtype,
                             bool packed, rw_piece *result) {
    rw_status status = rw_flush(view->buffer);
    if (status)
        return status;
    rw_array source = *view, target;
    if (call->ctx->size == 1) {
        source.layout = NULL;
        source.split = RW_REPLICATED;
    }
    start_model(call, view->ndim, view->shape, &target);
    if (call->axis >= 0)
        target.shape[call->axis] = call->shapes.operands[k].shape[call->axis];
    rw_operand operand;
    status = rw_fetch(RW_OK, call->name, &source, &target, &operand);
    if (status)
        return status;
    const rw_array *first = operand.pieces->array;
    dtype = dtype ? dtype : view->dtype;
    if (operand.count > 1 || dtype != view->dtype || packed || !rw_is_aligned(first) ||
        overlaps_an_output(call, first))
        status = join(call, &operand, rw_box_of(&target), dtype, packed, result);
    else
        status = keep_piece(operand.pieces, result);
    rw_operand_free(&operand);
    return status;
}

rw_status rw_core_fetch(rw_core_call *call, int k, const rw_array *view, const rw_dtype *dtype,
                        bool packed) {
    free_piece(&call->pieces[k]);
    return fetch_piece(call, k, view, dtype, packed, &call->pieces[k]);
}

rw_status rw_core_prefill(rw_core_call *call, int k) {
    if (!call->arrays[k] || !call->made[k] || call->arrays[k]->dtype != call->made[k]->dtype)
        return RW_OK;
    rw_piece values = {0};
    rw_box part = rw_box_of(call->made[k]);
    rw_status status = fetch_piece(call, k, &call->views[k], NULL, false, &values);
    if (!status)
        status = rw_copy_piece(&part, &values, &call->pieces[k]);
    free_piece(&values);
    return status;
}

void rw_core_box(const rw_core_call *call, rw_loop_box *box) {
    rw_array model;
    start_model(call, call->shapes.operands->ndim, call->shapes.operands->shape, &model);
    rw_box part = rw_box_of(&model);
    rw_box_extents(&part, box->extents);
    box->ndim = call->shapes.nloop;
    box->nargs = call->nargs;
    for (int k = 0; k < call->nargs; k++) {
        part.ndim = call->pieces[k].array->ndim;
        part.axis = call->axis < part.ndim ? call->axis : -1;
        box->data[k] = rw_piece_locate(&call->pieces[k], &part, box->strides[k]);
    }
}

rw_status rw_core_agree(rw_core_call *call, rw_status status) {
    return call->any_split ? rw_agree_outcome(call->ctx, status, call->name, call->fingerprint)
                           : status;
}

/* Ranks may differ in whether `out` is aligned, and so a plain copy to it must not communicate. */
static rw_status copy_stage(const rw_core_call *call, int k) {
    const rw_array *out = &call->views[k], *stage = call->made[k];
    if (out->dtype != stage->dtype || out->split != stage->split ||
        !rw_layout_equal(out->layout, stage->layout))
        return rw_map_copy(call->name, out, stage, NULL);
    rw_box part = rw_box_of(out);
    rw_operand target = rw_operand_of(out, &part);
    rw_status status = rw_array_write(out, &(char *){NULL});
    if (!status)
        status = rw_copy_piece(&part, &call->pieces[k], target.pieces);
    return call->any_split ? rw_defer_error(call->ctx, status) : status;
}

static rw_status deliver(rw_core_call *call, bool results_wanted) {
    rw_status status = RW_OK;
    for (int k = call->nin; k < call->nargs && !status; k++)
        if (call->arrays[k] && call->made[k]) {
            status = copy_stage(call, k);
            rw_array_free(call->made[k]);
            call->made[k] = NULL;
        }
    for (int k = call->nin; k < call->nargs && results_wanted && !status; k++)
        if (call->arrays[k])
            status = rw_array_share(call->arrays[k], &call->made[k]);
    return status;
}

rw_status rw_core_finish(rw_core_call *call, rw_status status, rw_array **results) {
    for (int k = 0; k < call->nin; k++)
        free_piece(&call->pieces[k]);
    if (!status)
        status = deliver(call, results != NULL);
    for (int k = call->nin; k < call->nargs; k++) {
        rw_array_keep_if(status, &call->made[k]);
        if (results)
            results[k - call->nin] = call->made[k];
        else
            rw_array_free(call->made[k]);
    }
    rw_layout_drop(call->layout);
    return status;
}
