/*
 * The steps of a fold: make the result, plan, agree, run.
 *
 * A rank's positions must be one range. So axes before the split axis are reduced first, within
 * each rank, and the split axis then counts as one flat index with the reduced axes after it.
 */
#include "core/fold/fold.h"

#include "core/array/chain.h"
#include "core/comm/comm.h"
#include "core/engine/copy.h"
#include "core/engine/fp.h"
#include "core/fold/grouped.h"
#include "core/fold/sequential.h"

static rw_status make_result(const rw_lines *lines, const rw_array *array, bool scan,
                             rw_array **result) {
    const rw_fold *fold = lines->fold;
    int64_t shape[RW_MAX_DIMS];
    for (int axis = 0; axis < array->ndim; axis++)
        shape[axis] = !scan && rw_folds_axis(fold, axis) ? 1 : array->shape[axis];
    rw_form form = {fold->loop->dtypes[0], array->ndim,      shape, array->split, array->layout,
                    lines->order,          fold->fingerprint};
    if (!scan && lines->layout)
        form.split = RW_REPLICATED;
    return rw_array_create(array->ctx, &form, result);
}

/* Another library's loop may raise though it is not marked so, and spoil this rank's share. */
static bool may_run_users_loop(const rw_array *array) {
    const rw_chain *chain = array->buffer->pending ? array->ctx->oldest : NULL;
    while (chain && !chain->loop.owner)
        chain = chain->newer;
    return chain != NULL;
}

/* `*doubtful` becomes true on every rank if it is on any. */
static rw_status agree_to_start(const rw_lines *lines, rw_status status, unsigned *doubtful) {
    const rw_fold *fold = lines->fold;
    if (!lines->layout)
        return status;
    rw_status agreed =
        rw_agree_flags(lines->ctx, status, fold->operation, fold->fingerprint, doubtful);
    return agreed ? agreed : status;
}

static rw_status run_lines(rw_lines *lines, bool scan, char *out, unsigned *doubtful) {
    rw_status status = RW_OK;
    if (lines->fold->sequential) {
        rw_sequential plan;
        status = agree_to_start(lines, rw_sequential_plan(lines, scan, out, &plan), doubtful);
        if (!status)
            status = rw_sequential_run(&plan);
        rw_pool_give(lines->ctx, &plan.memory);
    } else {
        rw_grouped plan;
        status = agree_to_start(lines, rw_grouped_plan(lines, scan, out, &plan), doubtful);
        if (!status)
            status = scan ? rw_grouped_scan(&plan) : rw_grouped_reduce(&plan);
        rw_pool_give(lines->ctx, &plan.memory);
    }
    return status;
}

static rw_status run_stage(rw_status status, const rw_fold *fold, const rw_array *array, bool scan,
                           unsigned *doubtful, rw_array **result) {
    rw_lines lines;
    rw_lines_describe(fold, array, &lines);
    *doubtful = lines.layout && may_run_users_loop(array);
    if (!status)
        status = rw_check_current(array);
    if (!status)
        status = make_result(&lines, array, scan, result);
    bool has_work = lines.count && lines.positions;
    if (!status && has_work)
        status = rw_lines_open(&lines, array);
    if (!status && has_work) {
        status = run_lines(&lines, scan, (*result)->buffer->data, doubtful);
    } else if (!(status = agree_to_start(&lines, status, doubtful)) && !scan) {
        int64_t size = (*result)->dtype->itemsize;
        rw_copy_strided((*result)->buffer->data, size, fold->start, 0, lines.count, size);
    }
    rw_lines_close(&lines);
    return status;
}

static rw_status conclude(rw_status status, const rw_fold *fold, const rw_array *array,
                          bool doubtful, rw_array **result) {
    rw_context *ctx = array->ctx;
    bool can_fail = doubtful || fold->loop->flags & RW_LOOP_CAN_FAIL;
    if (rw_is_split(array) && (can_fail || ctx->fp.shared))
        status = rw_agree_outcome(ctx, status, fold->method, fold->fingerprint);
    else if (rw_is_split(array))
        status = rw_tell_later(ctx, status);
    return rw_array_keep_if(status, result);
}

static uint64_t axes_before_split(const rw_fold *fold, const rw_array *array) {
    uint64_t before = 0;
    if (!rw_folds_axis(fold, array->split) || !rw_array_size(array))
        return 0;
    for (int axis = 0; axis < array->split; axis++)
        before |= (uint64_t)(rw_folds_axis(fold, axis) && array->shape[axis] > 1) << axis;
    return before;
}

rw_status rw_fold_reduce(rw_status status, const rw_fold *fold, const rw_array *array,
                         rw_array **result) {
    *result = NULL;
    rw_array *within_rank = NULL;
    unsigned doubtful = 0;
    rw_fold first = *fold;
    first.start = NULL;
    if ((first.axes = axes_before_split(fold, array)))
        status = run_stage(status, &first, array, false, &doubtful, &within_rank);
    status = run_stage(status, fold, within_rank ? within_rank : array, false, &doubtful, result);
    rw_array_free(within_rank);
    return conclude(status, fold, array, doubtful, result);
}

rw_status rw_fold_scan(rw_status status, const rw_fold *fold, const rw_array *array,
                       rw_array **result) {
    *result = NULL;
    unsigned doubtful = 0;
    status = run_stage(status, fold, array, true, &doubtful, result);
    return conclude(status, fold, array, doubtful, result);
}
