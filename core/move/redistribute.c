/* Copies of an array that lie differently over the ranks. */
#include "core/move/redistribute.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/graph/evaluate.h"
#include "core/move/block.h"
#include "core/move/exchange.h"

rw_status rw_check_root(const char *operation, const rw_context *ctx, int root) {
    if (root < 0 || root >= ctx->size)
        return rw_fail(RW_ERR_VALUE, "%s: root %d is not one of the %d ranks", operation, root,
                       ctx->size);
    return RW_OK;
}

rw_status rw_read_counts(const char *operation, const rw_context *ctx, int64_t rows,
                         const int64_t *counts, rw_layout **result) {
    int64_t left = rows;
    if (!counts)
        return rw_layout_balanced(ctx->size, rows, result);
    for (int rank = 0; rank < ctx->size && left >= 0; rank++)
        left = counts[rank] < 0 ? -1 : left - counts[rank];
    if (left)
        return rw_fail(RW_ERR_VALUE,
                       "%s: the counts %s must be from 0 and add up to %" PRId64
                       ", the length of the split axis",
                       operation, rw_shape_text(ctx->size, counts).text, rows);
    return rw_layout_from_counts(ctx->size, counts, false, result);
}

rw_status rw_share_layout(rw_status status, const char *operation, rw_context *ctx,
                          uint64_t fingerprint, int64_t mine, bool descending, rw_layout **result) {
    int64_t *counts = NULL;
    *result = NULL;
    if (!status)
        status = rw_allocate(ctx->size, sizeof *counts, &counts);
    status = rw_agree(ctx, status, operation, fingerprint);
    if (!status)
        status = rw_comm_allgather(ctx, &mine, sizeof mine, counts);
    if (!status)
        status = rw_layout_from_counts(ctx->size, counts, descending, result);
    free(counts);
    return status;
}

static rw_status copy_own_rows(const rw_array *replicated, const rw_array *target) {
    rw_box box = rw_box_of(target);
    rw_operand from = rw_operand_of(replicated, &box), to = rw_operand_of(target, &box);
    return rw_copy_piece(&box, from.pieces, to.pieces);
}

rw_status rw_relayout(rw_status status, const char *operation, const rw_array *array, int split,
                      rw_layout *layout, rw_array **result) {
    rw_context *ctx = array->ctx;
    rw_array_spec spec = {array->dtype, array->ndim, array->shape,
                          split,        layout,      .tag = rw_new_tag(ctx)};
    *result = NULL;
    if (!status)
        status = rw_array_create(ctx, &spec, result);
    if (rw_is_split(array)) {
        rw_operand target = {0};
        if (!status) {
            rw_box box = rw_box_of(*result);
            target = rw_operand_of(*result, &box);
        }
        rw_wanted_rows wants = {.layout = layout, .axis = split};
        status = rw_exchange(status, operation, array, &wants, &target);
    } else {
        if (!status)
            status = copy_own_rows(array, *result);
        status = rw_agree(ctx, status, operation,
                          rw_array_fingerprint(rw_input_fingerprint(0, operation, array), *result));
    }
    return rw_array_keep_if(status, result);
}

rw_status rw_align_vector(rw_status status, const char *operation, const rw_array *vector,
                          const rw_dtype *dtype, const rw_array *model, rw_array **result) {
    rw_context *ctx = model->ctx;
    *result = NULL;
    if (!status)
        status = rw_check_same_context(operation, model, vector);
    status = rw_agree(ctx, status, operation,
                      rw_input_fingerprint(rw_array_fingerprint(0, model), operation, vector));
    if (status)
        return status;
    rw_array blocks = {ctx, .layout = model->layout, .ndim = 1, .shape = {vector->shape[0]}};
    status = rw_block_of(RW_OK, operation, vector, &blocks, dtype, result);
    return rw_array_keep_if(rw_agree(ctx, status, operation, 0), result);
}

/* Every rank has its rows already, so this is as local as any other new array. */
static rw_status split_replicated(rw_status status, const rw_array *array, int split,
                                  rw_layout *layout, rw_array **result) {
    static const char operation[] = "asarray";
    rw_array_spec spec = {array->dtype, array->ndim, array->shape, split, .layout = layout};
    if (!status && !(status = rw_array_create(array->ctx, &spec, result)))
        status = copy_own_rows(array, *result);
    return rw_finish_new_array(array->ctx, status, operation, &spec,
                               rw_input_fingerprint(0, operation, array), result);
}

rw_status rw_redistribute(const rw_array *array, int split, const int64_t *counts,
                          rw_array **result) {
    static const char operation[] = "redistribute";
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, rw_is_split(array) ? operation : "asarray");
    status = rw_check_split(operation, split, array->ndim, &split);
    if (!status && split == RW_REPLICATED)
        return rw_gather(array, RW_ALL_RANKS, result);
    rw_layout *layout = NULL;
    if (!status)
        status = rw_read_counts(operation, array->ctx, array->shape[split], counts, &layout);
    status = rw_is_split(array) ? rw_relayout(status, operation, array, split, layout, result)
                                : split_replicated(status, array, split, layout, result);
    rw_layout_drop(layout);
    return status;
}

rw_status rw_gather(const rw_array *array, int root, rw_array **result) {
    static const char operation[] = "gather";
    rw_status status = rw_check_handles(operation, array, result);
    if (status)
        return status;
    RW_PROFILED(array->ctx, operation);
    rw_context *ctx = array->ctx;
    if (root != RW_ALL_RANKS)
        status = rw_check_root(operation, ctx, root);
    bool receives = root == RW_ALL_RANKS || root == ctx->rank;
    if (!status && receives)
        status = rw_array_create(
            ctx, &(rw_array_spec){array->dtype, array->ndim, array->shape, .split = RW_REPLICATED},
            result);
    if (rw_is_split(array)) {
        rw_operand target = {receives, {{*result, 0, INT64_MAX, false}}};
        status = rw_exchange(status, operation, array, &(rw_wanted_rows){.root = root}, &target);
    } else if (!status && receives) {
        status = copy_own_rows(array, *result);
    }
    return rw_array_keep_if(status, result);
}
