/* Copies of an array that lie differently over the ranks. */
#include <inttypes.h>

#include "core/array/chain.h"
#include "core/array/create.h"
#include "core/array/evaluate.h"
#include "core/array/exchange.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"

static rw_status read_counts(const rw_array *array, int split, const int64_t *counts,
                             rw_layout **result) {
    int ranks = array->ctx->size;
    int64_t rows = array->shape[split], left = rows;
    if (!counts)
        return rw_layout_balanced(ranks, rows, result);
    for (int rank = 0; rank < ranks && left >= 0; rank++)
        left = counts[rank] < 0 ? -1 : left - counts[rank];
    if (left)
        return rw_fail(RW_ERR_VALUE,
                       "redistribute: the counts %s must be from 0 and add up to %" PRId64
                       ", the length of axis %d",
                       rw_shape_text(ranks, counts).text, rows, split);
    return rw_layout_from_counts(ranks, counts, false, result);
}

static rw_status copy_own_rows(const rw_array *replicated, const rw_array *target) {
    rw_frame frame = rw_frame_of(target);
    rw_operand from = rw_operand_of(replicated, &frame), to = rw_operand_of(target, &frame);
    return rw_copy_piece(&frame, from.pieces, to.pieces);
}

rw_status rw_redistribute(const rw_array *array, int split, const int64_t *counts,
                          rw_array **result) {
    static const char operation[] = "redistribute";
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    rw_context *ctx = array->ctx;
    rw_form form = {array->dtype, array->ndim, array->shape, .tag = rw_new_tag(ctx)};
    status = rw_check_split(operation, split, array->ndim, &form.split);
    if (!status && form.split == RW_REPLICATED)
        return rw_gather(array, RW_ALL_RANKS, result);
    if (!status)
        status = read_counts(array, form.split, counts, &form.layout);
    if (!status)
        status = rw_array_create(ctx, &form, result);
    if (rw_is_split(array)) {
        rw_operand target = {0};
        if (!status) {
            rw_frame frame = rw_frame_of(*result);
            target = rw_operand_of(*result, &frame);
        }
        rw_wants wants = {.layout = form.layout, .axis = form.split};
        status = rw_exchange(status, operation, array, &wants, &target);
    } else {
        if (!status)
            status = copy_own_rows(array, *result);
        status = rw_agree(ctx, status, "asarray",
                          rw_array_fingerprint(rw_array_fingerprint(0, array), *result));
    }
    rw_layout_drop(form.layout);
    return rw_array_keep_if(status, result);
}

rw_status rw_gather(const rw_array *array, int root, rw_array **result) {
    static const char operation[] = "gather";
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    rw_context *ctx = array->ctx;
    if (root != RW_ALL_RANKS && (root < 0 || root >= ctx->size))
        status =
            rw_fail(RW_ERR_VALUE, "gather: root %d is not one of the %d ranks", root, ctx->size);
    bool receives = root == RW_ALL_RANKS || root == ctx->rank;
    if (!status && receives)
        status = rw_array_create(
            ctx, &(rw_form){array->dtype, array->ndim, array->shape, .split = RW_REPLICATED},
            result);
    if (rw_is_split(array)) {
        rw_operand target = {receives, {{*result, 0, INT64_MAX, false}}};
        status = rw_exchange(status, operation, array, &(rw_wants){.root = root}, &target);
    } else if (!status && receives) {
        status = copy_own_rows(array, *result);
    }
    return rw_array_keep_if(status, result);
}
