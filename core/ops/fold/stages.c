#include "core/ops/fold/stages.h"

#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/copy.h"
#include "core/exec/held.h"
#include "core/graph/node.h"
#include "core/ops/fold/grouped.h"
#include "core/ops/fold/row_loop.h"
#include "core/ops/fold/sequential.h"

enum { ONE_CALL_BELOW = 1 << 14 }; /* elements */

static rw_status make_result(const rw_lines *lines, const rw_array *array, bool scan,
                             rw_array **result) {
    int64_t shape[RW_MAX_DIMS];
    rw_array_spec spec = rw_lines_result(lines, array, scan, shape);
    return rw_array_create(array->ctx, &spec, result);
}

/* Another library's loop may raise though it is not marked so, and spoil this rank's share. */
static bool may_run_users_loop(const rw_array *array) {
    return array->buffer->pending && array->buffer->pending->foreign;
}

/* `*may_fail` becomes true on every rank if it is on any. */
static rw_status agree_to_start(const rw_lines *lines, rw_status status, unsigned *may_fail) {
    const rw_fold *fold = lines->fold;
    if (!lines->layout)
        return status;
    rw_status agreed =
        rw_agree_flags(lines->ctx, status, fold->operation, fold->fingerprint, may_fail);
    return agreed ? agreed : status;
}

/* A few whole lines in memory need no plan. */
static bool is_one_call(const rw_lines *lines, rw_loop *loop) {
    rw_fold once = *lines->fold;
    once.retry_on = 0; /* a second attempt is for the whole call, with all its stages */
    return lines->reduces && lines->reader.direct && !lines->widening && lines->inner == 1 &&
           (!lines->layout || lines->ctx->size == 1) &&
           lines->count * lines->positions < ONE_CALL_BELOW &&
           rw_row_loop(&once, once.loop->dtypes[1], loop);
}

static rw_status run_one_call(const rw_lines *lines, const rw_loop *loop, char *out) {
    intptr_t size = lines->reader.itemsize;
    rw_begin_loops();
    loop->function((char *[]){(char *)lines->reader.direct, out, (char *)lines->fold->start},
                   (intptr_t[]){lines->count, lines->positions, true},
                   (intptr_t[]){lines->positions * size, size, size}, loop->data);
    return rw_end_loops_holding(lines->ctx, loop->name, lines->held);
}

static rw_status run_lines(rw_lines *lines, bool scan, char *out, unsigned *may_fail) {
    rw_status status = RW_OK;
    rw_loop loop;
    if (is_one_call(lines, &loop)) {
        if (!(status = agree_to_start(lines, RW_OK, may_fail)))
            status = run_one_call(lines, &loop, out);
    } else if (lines->fold->sequential) {
        rw_sequential plan;
        status = agree_to_start(lines, rw_sequential_plan(lines, scan, out, &plan), may_fail);
        if (!status)
            status = rw_sequential_run(&plan);
        rw_pool_give(lines->ctx, &plan.memory);
    } else {
        rw_grouped plan;
        status = agree_to_start(lines, rw_grouped_plan(lines, scan, out, &plan), may_fail);
        if (!status)
            status = scan ? rw_grouped_scan(&plan) : rw_grouped_reduce(&plan);
        rw_pool_give(lines->ctx, &plan.memory);
    }
    return status;
}

rw_status rw_fold_stage(rw_status status, const rw_fold *fold, const rw_array *array,
                        rw_fold_call *call, rw_array **result) {
    bool scan = call->scan;
    unsigned *may_fail = &call->may_fail;
    rw_lines lines;
    rw_lines_describe(fold, array, &lines);
    lines.held = fold->retry_on ? &call->raised : NULL;
    lines.reduces = !scan && !fold->sequential;
    *may_fail = lines.layout && may_run_users_loop(array);
    if (!status)
        status = rw_check_current(array);
    if (!status)
        status = make_result(&lines, array, scan, result);
    bool has_work = lines.count && lines.positions;
    if (!status && has_work)
        status = rw_lines_open(&lines, array);
    if (!status && has_work) {
        status = run_lines(&lines, scan, (*result)->buffer->data, may_fail);
    } else if (!(status = agree_to_start(&lines, status, may_fail)) && !scan) {
        int64_t size = (*result)->dtype->itemsize;
        rw_copy_strided((*result)->buffer->data, size, fold->start, 0, lines.count, size);
    }
    rw_lines_close(&lines);
    return status;
}

uint64_t rw_axes_before_split(const rw_fold *fold, const rw_array *array) {
    uint64_t before = 0;
    if (!rw_folds_axis(fold, array->split) || !rw_array_size(array))
        return 0;
    for (int axis = 0; axis < array->split; axis++)
        before |= (uint64_t)(rw_folds_axis(fold, axis) && array->shape[axis] > 1) << axis;
    return before;
}

rw_status rw_fold_in_stages(rw_status status, const rw_fold *fold, const rw_array *array,
                            rw_fold_call *call, rw_array **result) {
    uint64_t before = rw_axes_before_split(fold, array);
    if (!before)
        return rw_fold_stage(status, fold, array, call, result);
    rw_fold first = *fold, second = *fold;
    first.axes = before;
    first.start = NULL;
    second.prepare = NULL;
    rw_array *within_rank = NULL;
    status = rw_fold_stage(status, &first, array, call, &within_rank);
    status = rw_fold_stage(status, &second, within_rank ? within_rank : array, call, result);
    rw_array_free(within_rank);
    return status;
}
