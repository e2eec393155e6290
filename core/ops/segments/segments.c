/* The steps of `reduceat`: give each rank the indices of its rows of the result, check, fold. */
#include "core/ops/segments/segments.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/comm/local.h"
#include "core/exec/fp.h"
#include "core/move/block.h"
#include "core/ops/fold/overflow.h"
#include "core/ops/segments/list.h"

typedef struct job {
    const rw_fold *fold;
    const rw_array *array, *indices;
    int axis;
    rw_lines lines;
    rw_span_list list;
    rw_array *gathered, *converted;
    int64_t *firsts; /* of each rank's block of split indices */
    unsigned raised; /* the exceptions of a fold with `retry_on`, which are not yet reported */
} job;

static rw_status make_result(const job *work, rw_array **result) {
    const rw_array *array = work->array, *indices = work->indices;
    int64_t shape[RW_MAX_DIMS];
    for (int axis = 0; axis < array->ndim; axis++)
        shape[axis] = axis == work->axis ? indices->shape[0] : array->shape[axis];
    rw_array_spec spec = {work->fold->loop->dtypes[0],
                          array->ndim,
                          shape,
                          array->split,
                          array->layout,
                          work->lines.order,
                          work->fold->fingerprint};
    if (array->split == work->axis || rw_is_split(indices)) {
        spec.split = work->axis;
        spec.layout = indices->layout;
    }
    return rw_array_create(array->ctx, &spec, result);
}

/* This rank's indices as packed int64 and, if they are replicated, the one that follows. */
static rw_status read_indices(job *work, const rw_array *result) {
    rw_span_list *list = &work->list;
    rw_array own = *work->indices;
    rw_status status = rw_array_read(work->indices, &(const char *){NULL});
    int64_t first = rw_local_start(result, work->axis);
    list->count = rw_local_extent(result, work->axis);
    bool one_more = !rw_is_split(&own) && first + list->count < own.shape[0];
    own.offset += rw_is_split(&own) ? 0 : first * own.strides[0];
    own.shape[0] = list->count + one_more;
    own.layout = NULL;
    own.split = RW_REPLICATED;
    if (!status)
        status = rw_block_as(&own, rw_int64, &work->converted);
    if (!status)
        status = rw_array_read(work->converted, (const char **)&list->indices);
    if (!status)
        list->following = one_more ? list->indices[list->count] : work->lines.positions;
    return status;
}

static rw_status check_indices(const job *work) {
    const rw_span_list *list = &work->list;
    for (int64_t i = 0; i < list->count; i++)
        if ((uint64_t)list->indices[i] >= (uint64_t)work->lines.positions)
            return rw_fail(RW_ERR_INDEX, "%s: index %" PRId64 " out-of-bounds in [0, %" PRId64 ")",
                           work->fold->operation, list->indices[i], work->lines.positions);
    return RW_OK;
}

static rw_status fetch_following(job *work) {
    const rw_array *indices = work->indices;
    rw_span_list *list = &work->list;
    int64_t first = list->count ? list->indices[0] : 0;
    int64_t next = rw_local_start(indices, 0) + list->count;
    rw_status status = rw_comm_allgather(indices->ctx, &first, sizeof first, work->firsts);
    if (next < indices->shape[0])
        list->following = work->firsts[rw_layout_owner(indices->layout, next)];
    return status;
}

static rw_status prepare(job *work, rw_array **result) {
    rw_status status = rw_check_current(work->array);
    if (!status)
        status = make_result(work, result);
    if (!status)
        status = read_indices(work, *result);
    if (!status)
        status = check_indices(work);
    if (!status && rw_is_split(work->indices))
        status = rw_allocate(work->array->ctx->size, sizeof *work->firsts, &work->firsts);
    return status;
}

static rw_status fold_all(job *work, const rw_array *result) {
    rw_lines *lines = &work->lines;
    if (!lines->count || !work->indices->shape[0])
        return RW_OK;
    work->list.lines = lines;
    work->list.out = result->buffer->data;
    rw_status status = rw_lines_open(lines, work->array);
    if (lines->layout && lines->ctx->size > 1)
        status = rw_fold_across_ranks(status, &work->list);
    else if (!status)
        status = rw_fold_spans(&work->list);
    rw_lines_close(lines);
    return status;
}

/* After an overflow or underflow on any rank; see core/ops/fold/overflow.h. */
static rw_status try_again(job *work, bool collective, rw_array *result) {
    const rw_fold *fold = work->fold;
    rw_lines *lines = &work->lines;
    work->raised = 0;
    if (!fold->is_sum) {
        rw_fold left = *fold;
        left.sequential = true;
        lines->fold = &left;
        rw_status status = fold_all(work, result);
        lines->fold = fold;
        return status;
    }
    rw_scaled_sum sum;
    rw_scale_sum(fold, lines->positions, &sum);
    rw_array *scaled = NULL;
    rw_status status = make_result(work, &scaled);
    if (collective)
        status = rw_agree(lines->ctx, status, fold->operation, fold->fingerprint);
    lines->fold = &sum.fold;
    if (!status)
        status = fold_all(work, scaled);
    lines->fold = fold;
    if (!status)
        work->raised |= rw_unscale_totals(&sum.scaling, scaled, result);
    rw_array_free(scaled);
    return status;
}

static rw_status fold_with_retry(job *work, bool collective, rw_array *result) {
    const rw_fold *fold = work->fold;
    rw_context *ctx = work->array->ctx;
    work->lines.held = &work->raised;
    rw_status status = fold_all(work, result);
    unsigned anywhere = work->raised & fold->retry_on;
    if (collective)
        status = rw_agree_flags(ctx, status, fold->operation, fold->fingerprint, &anywhere);
    if (!status && anywhere)
        status = try_again(work, collective, result);
    rw_note_fp(ctx, fold->fp_name, work->raised);
    return status;
}

static rw_status run(job *work, bool collective, rw_array **result) {
    const rw_fold *fold = work->fold;
    rw_context *ctx = work->array->ctx;
    rw_status status = prepare(work, result);
    if (collective)
        status = rw_agree(ctx, status, fold->operation, fold->fingerprint);
    if (status)
        return status;
    if (rw_is_split(work->indices))
        status = fetch_following(work);
    if (!status)
        status =
            fold->retry_on ? fold_with_retry(work, collective, *result) : fold_all(work, *result);
    return collective ? rw_agree_outcome(ctx, status, fold->fp_name, fold->fingerprint) : status;
}

/* A second attempt at a sum changes only the totals that need it, so a rank may decide alone. */
static bool is_local(const job *work) {
    const rw_fold *fold = work->fold;
    const rw_array *array = work->array;
    return rw_is_split(array) && array->split != work->axis && !rw_is_split(work->indices) &&
           (fold->loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_CAN_FAIL)) == RW_LOOP_BUILTIN &&
           (fold->is_sum || !fold->retry_on) && !array->ctx->fp.shared;
}

rw_status rw_fold_segments(const rw_fold *fold, const rw_array *array, const rw_array *indices,
                           rw_array **result) {
    job work = {fold, array, indices, .axis = __builtin_ctzll(fold->axes)};
    *result = NULL;
    rw_lines_describe(fold, array, &work.lines);
    rw_status status = RW_OK;
    bool local = is_local(&work);
    /* Off the split axis, every rank needs every index. */
    if (rw_is_split(indices) && rw_is_split(array) && array->split != work.axis) {
        status = rw_gather(indices, RW_ALL_RANKS, &work.gathered);
        work.indices = work.gathered;
    }
    if (!status)
        status = run(&work, !local && (rw_is_split(array) || rw_is_split(indices)), result);
    if (local)
        status = rw_end_local_call(array->ctx, status, fold->operation, fold->fingerprint);
    rw_array_free(work.gathered);
    rw_array_free(work.converted);
    free(work.firsts);
    return rw_array_keep_if(status, result);
}
