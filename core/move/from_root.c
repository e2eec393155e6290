/* Arrays that start on one rank. */
#include "rankwise/transfer.h"

#include "core/array/check.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/move/bcast_metadata.h"
#include "core/move/block.h"
#include "core/move/redistribute.h"

/* Collective, with the caller's `status`. */
static rw_status copy_to_all(rw_status status, const char *operation, rw_context *ctx,
                             const rw_array *array, int root, const rw_metadata *metadata,
                             rw_array **result) {
    rw_array_spec spec = {metadata->dtype, metadata->ndim, metadata->shape, .split = RW_REPLICATED};
    if (!status)
        status = rw_array_create(ctx, &spec, result);
    if (!status && ctx->rank == root)
        status = rw_copy_block(array, *result);
    status = rw_agree(ctx, status, operation, 0);
    if (!status)
        status = rw_comm_bcast(ctx, root, (*result)->buffer->data, (*result)->buffer->bytes);
    return rw_array_keep_if(status, result);
}

rw_status rw_bcast(rw_context *ctx, const rw_array *array, int root, rw_array **result) {
    static const char operation[] = "bcast";
    RW_PROFILED(ctx, operation);
    rw_metadata metadata = {0};
    rw_status local_status = RW_OK, status = rw_check_handles(operation, ctx, result);
    if (!status)
        status = rw_bcast_metadata(operation, ctx, array, root, &metadata, &local_status);
    return status ? status
                  : copy_to_all(local_status, operation, ctx, array, root, &metadata, result);
}

/* The root's array as a split one, whose rows all lie on the root. Local. */
static rw_status as_split(rw_context *ctx, const rw_array *array, int root,
                          const rw_metadata *metadata, int split, rw_array **result) {
    rw_array_spec spec = {metadata->dtype, metadata->ndim, metadata->shape, .split = split};
    rw_status status = rw_layout_on_one_rank(ctx->size, root, spec.shape[split], &spec.layout);
    if (!status && ctx->rank != root)
        status = rw_array_create(ctx, &spec, result);
    else if (!status && !(status = rw_array_share(array, result))) {
        (*result)->layout = rw_layout_keep(spec.layout);
        (*result)->split = split;
        (*result)->tag = spec.tag;
    }
    rw_layout_drop(spec.layout);
    return status;
}

rw_status rw_scatter(rw_context *ctx, const rw_array *array, int root, int split,
                     const int64_t *counts, rw_array **result) {
    static const char operation[] = "scatter";
    RW_PROFILED(ctx, operation);
    rw_metadata metadata = {0};
    rw_status local_status = RW_OK, status = rw_check_handles(operation, ctx, result);
    if (!status)
        status = rw_bcast_metadata(operation, ctx, array, root, &metadata, &local_status);
    if (status)
        return status;
    status = local_status ? local_status : rw_check_split(operation, split, metadata.ndim, &split);
    if (!status && split == RW_REPLICATED)
        return copy_to_all(status, operation, ctx, array, root, &metadata, result);
    rw_layout *layout = NULL;
    rw_array *source = NULL;
    if (!status)
        status = rw_read_counts(operation, ctx, metadata.shape[split], counts, &layout);
    if (!status)
        status = as_split(ctx, array, root, &metadata, split, &source);
    status = status ? rw_agree(ctx, status, operation, 0)
                    : rw_relayout(status, operation, source, split, layout, result);
    rw_array_free(source);
    rw_layout_drop(layout);
    return status;
}
