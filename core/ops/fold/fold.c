/*
 * A regrouped sum or product that overflows or underflows gets a second attempt; see overflow.h.
 * Along the split axis the ranks decide that together. Along other axes each rank decides alone, so
 * only the lines that need it may change. Otherwise the result would depend on which lines share a
 * rank.
 */
#include "core/ops/fold/fold.h"

#include "core/comm/comm.h"
#include "core/exec/fp.h"
#include "core/exec/program.h"
#include "core/ops/fold/lines.h"
#include "core/ops/fold/overflow.h"
#include "core/ops/fold/row_loop.h"
#include "core/ops/fold/rows.h"
#include "core/ops/fold/short.h"
#include "core/ops/fold/stages.h"
#include "core/ops/map/map.h"
#include "rankwise/view.h"

static rw_status conclude(rw_status status, const rw_fold *fold, const rw_array *array,
                          bool may_fail, rw_array **result) {
    rw_context *ctx = array->ctx;
    bool can_fail = may_fail || fold->loop->flags & RW_LOOP_CAN_FAIL;
    if (rw_is_split(array) && (can_fail || ctx->fp.shared))
        status = rw_agree_outcome(ctx, status, fold->fp_name, fold->fingerprint);
    else if (rw_is_split(array))
        status = rw_defer_error(ctx, status);
    return rw_array_keep_if(status, result);
}

/* Along the split axis, tells every rank of the exceptions that call for a second attempt. */
static rw_status share_exceptions(rw_status status, const rw_fold *fold, const rw_array *array,
                                  const rw_fold_call *call, const rw_array *result,
                                  unsigned *raised) {
    if (!rw_folds_axis(fold, array->split) || array->ctx->size == 1)
        return status;
    /* Every rank has the totals of a sum, and an overflow shows in them. */
    if (!call->may_fail && (status || (fold->is_sum && !rw_sum_may_have_overflowed(result))))
        return status;
    rw_status agreed =
        rw_agree_flags(array->ctx, status, fold->operation, fold->fingerprint, raised);
    return agreed ? agreed : status;
}

static rw_status sum_scaled(const rw_fold *fold, const rw_array *array, rw_fold_call *call,
                            rw_array *totals) {
    int64_t terms = 1;
    for (int axis = 0; axis < array->ndim; axis++)
        terms *= rw_folds_axis(fold, axis) ? array->shape[axis] : 1;
    rw_scaled_sum sum;
    rw_scale_sum(fold, terms, &sum);
    rw_array *scaled = NULL;
    rw_status status = rw_fold_in_stages(RW_OK, &sum.fold, array, call, &scaled);
    if (!status)
        call->raised |= rw_unscale_totals(&sum.scaling, scaled, totals);
    rw_array_free(scaled);
    return status;
}

/* The folded axes change places among themselves, to come slowest first. */
static void order_as_in_memory(const rw_fold *fold, const rw_array *array, int *axes) {
    int by_stride[RW_MAX_DIMS];
    rw_order_axes(array->ndim, array->whole_strides, by_stride);
    for (int axis = 0, next = 0; axis < array->ndim; axis++) {
        while (rw_folds_axis(fold, axis) && !rw_folds_axis(fold, by_stride[next]))
            next++;
        axes[axis] = rw_folds_axis(fold, axis) ? by_stride[next++] : axis;
    }
}

/* In NumPy's order. That leaves no room for a stage within each rank, so the array may move. */
static rw_status fold_from_left(const rw_fold *fold, const rw_array *array, rw_fold_call *call,
                                rw_array **result) {
    rw_fold left = *fold;
    left.sequential = true;
    left.retry_on = 0;
    if (!(fold->axes & (fold->axes - 1)))
        return rw_fold_stage(RW_OK, &left, array, call, result);
    rw_array *view = NULL, *moved = NULL;
    int axes[RW_MAX_DIMS];
    order_as_in_memory(fold, array, axes);
    rw_status status = rw_transpose(array, axes, &view);
    if (rw_folds_axis(fold, array->split))
        status = rw_agree(array->ctx, status, fold->operation, fold->fingerprint);
    uint64_t before = status ? 0 : rw_axes_before_split(fold, view);
    if (before)
        status = rw_redistribute(view, __builtin_ctzll(before), NULL, &moved);
    if (!status)
        status = rw_fold_stage(RW_OK, &left, moved ? moved : view, call, result);
    rw_array_free(view);
    rw_array_free(moved);
    return status;
}

static rw_status refold_marked_lines(const rw_fold *fold, const rw_array *array, rw_fold_call *call,
                                     rw_array **result) {
    rw_marking_fold marking;
    rw_mark_exceptions(fold, &marking);
    rw_array *left = NULL;
    rw_status status =
        rw_fold_stage(RW_OK, &marking.fold, array, &(rw_fold_call){.scan = call->scan}, result);
    if (!status)
        status = fold_from_left(fold, array, call, &left);
    rw_lines lines;
    rw_lines_describe(fold, array, &lines);
    if (!status)
        rw_replace_marked_lines(*result, left, lines.outer, call->scan ? lines.positions : 1,
                                lines.inner);
    rw_array_free(left);
    return status;
}

/* Copies, since the result of an array that has moved is in another memory order. */
static rw_status refold_all_lines(const rw_fold *fold, const rw_array *array, rw_fold_call *call,
                                  rw_array *totals) {
    rw_array *left = NULL;
    rw_status status = fold_from_left(fold, array, call, &left);
    if (!status)
        status = rw_map_copy(fold->operation, totals, left, NULL);
    rw_array_free(left);
    return status;
}

static rw_status try_again(const rw_fold *fold, const rw_array *array, rw_fold_call *call,
                           rw_array **result) {
    call->raised = 0;
    if (fold->is_sum)
        return sum_scaled(fold, array, call, *result);
    bool decides_alone = rw_is_split(array) && !rw_folds_axis(fold, array->split);
    if (!decides_alone && !call->scan)
        return refold_all_lines(fold, array, call, *result);
    rw_array_free(*result);
    *result = NULL;
    return decides_alone ? refold_marked_lines(fold, array, call, result)
                         : fold_from_left(fold, array, call, result);
}

static rw_status run_call(rw_status status, const rw_fold *fold, const rw_array *array, bool scan,
                          rw_array **result) {
    *result = NULL;
    rw_fold_call call = {.scan = scan};
    status = rw_fold_in_stages(status, fold, array, &call, result);
    if (fold->retry_on) {
        unsigned raised = call.raised & fold->retry_on;
        status = share_exceptions(status, fold, array, &call, *result, &raised);
        if (!status && raised)
            status = try_again(fold, array, &call, result);
        rw_note_fp(array->ctx, fold->fp_name, call.raised);
    }
    return conclude(status, fold, array, call.may_fail, result);
}

/* A row loop takes the folded axes in C order, and a second attempt from the left as they lie. */
static bool suits_row_loop(const rw_fold *fold, const rw_array *array) {
    if (!fold->retry_on || fold->is_sum || !(fold->axes & (fold->axes - 1)))
        return true;
    int axes[RW_MAX_DIMS];
    order_as_in_memory(fold, array, axes);
    for (int axis = 0; axis < array->ndim; axis++)
        if (axes[axis] != axis)
            return false;
    return true;
}

static rw_status record(const rw_fold *fold, const rw_array *array, rw_array **result) {
    if (rw_folds_axis(fold, array->split))
        return RW_OK;
    rw_loop loop;
    rw_status status = rw_record_short_fold(fold, array, result);
    return status || *result || !suits_row_loop(fold, array) ||
                   !rw_row_loop(fold, array->dtype, &loop)
               ? status
               : rw_record_row_fold(fold, &loop, array, result);
}

rw_status rw_fold_reduce(rw_status status, const rw_fold *fold, const rw_array *array,
                         rw_array **result) {
    *result = NULL;
    if (status || (!(status = record(fold, array, result)) && !*result))
        return run_call(status, fold, array, false, result);
    return conclude(status, fold, array, false, result);
}

rw_status rw_fold_scan(rw_status status, const rw_fold *fold, const rw_array *array,
                       rw_array **result) {
    return run_call(status, fold, array, true, result);
}
