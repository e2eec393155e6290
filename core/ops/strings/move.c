/*
 * Moving columns between ranks. A column is taken apart into two arrays, its rows' lengths and its
 * bytes end to end; the collectives for arrays move both, and the receiver puts them together.
 */
#include <string.h>

#include "core/array/check.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/move/redistribute.h"
#include "core/move/route_rows.h"
#include "core/ops/strings/column.h"
#include "rankwise/transfer.h"

typedef struct parts {
    rw_array *lengths, *bytes;
} parts;

static void free_parts(parts *both) {
    rw_array_free(both->lengths);
    rw_array_free(both->bytes);
}

static int64_t total_of(const rw_array *lengths) {
    const int64_t *each = (const int64_t *)lengths->buffer->data;
    int64_t total = 0;
    for (int64_t row = rw_local_extent(lengths, 0) - 1; row >= 0; row--)
        total += each[row];
    return total;
}

/* This rank's bytes as a vector that is not split: a view, if the rows lie end to end. */
static rw_status pack_bytes(const rw_strings *strings, int64_t total, rw_array **result) {
    rw_rows rows = rw_rows_of(strings);
    bool in_place = rows.count && rows.step == 1;
    rw_array_spec spec = {rw_uint8, 1, &total, .split = RW_REPLICATED};
    rw_status status = in_place ? rw_array_share(strings->bytes, result)
                                : rw_array_create(strings->bytes->ctx, &spec, result);
    if (status)
        return status;
    rw_array *bytes = *result;
    if (in_place) {
        rw_layout_drop(bytes->layout);
        bytes->layout = NULL;
        bytes->split = RW_REPLICATED;
        bytes->shape[0] = total;
        bytes->offset += rows.starts[0];
        return RW_OK;
    }
    char *next = bytes->buffer->data;
    for (int64_t row = 0; row < rows.count; row++) {
        rw_string span = rw_row(rows, row);
        memcpy(next, span.text, (size_t)span.length);
        next += span.length;
    }
    return RW_OK;
}

/* Local. The lengths have the column's blocks, and the bytes are this rank's. */
static rw_status decompose(const rw_strings *strings, parts *result) {
    rw_status status = rw_column_vector(strings, rw_int64, 0, &result->lengths);
    if (status)
        return status;
    rw_rows rows = rw_rows_of(strings);
    int64_t *lengths = (int64_t *)result->lengths->buffer->data;
    for (int64_t row = 0; row < rows.count; row++)
        lengths[row] = rw_row(rows, row).length;
    return pack_bytes(strings, total_of(result->lengths), &result->bytes);
}

static rw_status agree_on_layout(rw_status status, const char *operation, rw_context *ctx,
                                 int64_t mine, bool descending, rw_layout **result) {
    status = rw_share_layout(status, operation, ctx, 0, mine, descending, result);
    return rw_agree(ctx, status, operation, 0);
}

/* Collective, with the caller's `status`. The bytes of a split column make one split vector. */
static rw_status decompose_on_all_ranks(rw_status status, const char *operation,
                                        const rw_strings *strings, parts *result) {
    const rw_array *starts = strings->starts;
    if (!status)
        status = decompose(strings, result);
    if (!rw_is_split(starts))
        return rw_agree(starts->ctx, status, operation, 0);
    rw_layout *layout = NULL;
    status = agree_on_layout(status, operation, starts->ctx, status ? 0 : result->bytes->shape[0],
                             starts->layout->descending, &layout);
    if (!status && result->bytes) {
        result->bytes->layout = rw_layout_keep(layout);
        result->bytes->split = 0;
        result->bytes->shape[0] = rw_layout_rows(layout);
        result->bytes->tag = starts->tag;
    }
    rw_layout_drop(layout);
    return status;
}

static rw_status compose(const parts *both, rw_strings **result) {
    const rw_array *lengths = both->lengths;
    rw_column_spec spec = {lengths->shape[0], lengths->layout, .tag = lengths->tag};
    int64_t *offsets = NULL, rows = rw_local_extent(lengths, 0);
    rw_status status = rw_column_create(both->bytes, spec, &offsets, result);
    if (status)
        return status;
    const int64_t *each = (const int64_t *)lengths->buffer->data;
    offsets[0] = 0;
    for (int64_t row = 0; row < rows; row++)
        offsets[row + 1] = offsets[row] + each[row];
    return RW_OK;
}

/* Collective unless `status`, which all ranks share, is a failure. Frees the parts. */
static rw_status finish(rw_status status, const char *operation, rw_context *ctx, parts *from,
                        parts *to, rw_strings **result) {
    free_parts(from);
    if (!status)
        status = rw_agree(ctx, to->lengths ? compose(to, result) : RW_OK, operation, 0);
    free_parts(to);
    return rw_column_keep_if(status, result);
}

/* Collective. The layout of the bytes that belong to split lengths. */
static rw_status layout_of_bytes(const char *operation, const rw_array *lengths,
                                 rw_layout **result) {
    return agree_on_layout(RW_OK, operation, lengths->ctx, total_of(lengths),
                           lengths->layout->descending, result);
}

rw_status rw_column_relayout(rw_status status, const char *operation, const rw_strings *strings,
                             rw_layout *layout, rw_strings **result) {
    parts from = {0}, to = {0};
    rw_layout *byte_layout = NULL;
    *result = NULL;
    status = decompose_on_all_ranks(status, operation, strings, &from);
    if (!status)
        status = rw_relayout(RW_OK, operation, from.lengths, 0, layout, &to.lengths);
    if (!status)
        status = layout_of_bytes(operation, to.lengths, &byte_layout);
    if (!status)
        status = rw_relayout(RW_OK, operation, from.bytes, 0, byte_layout, &to.bytes);
    rw_layout_drop(byte_layout);
    return finish(status, operation, strings->starts->ctx, &from, &to, result);
}

rw_status rw_strings_redistribute(const rw_strings *strings, const int64_t *counts,
                                  rw_strings **result) {
    static const char operation[] = "redistribute of strings";
    rw_status status = rw_check_column(operation, strings, result);
    if (status)
        return status;
    RW_PROFILED(strings->starts->ctx, operation);
    rw_layout *layout = NULL;
    status = rw_read_counts("redistribute", strings->starts->ctx, rw_strings_size(strings), counts,
                            &layout);
    status = rw_column_relayout(status, operation, strings, layout, result);
    rw_layout_drop(layout);
    return status;
}

rw_status rw_strings_gather(const rw_strings *strings, int root, rw_strings **result) {
    static const char operation[] = "gather of strings";
    rw_status status = rw_check_column(operation, strings, result);
    if (status)
        return status;
    RW_PROFILED(strings->starts->ctx, operation);
    rw_context *ctx = strings->starts->ctx;
    parts from = {0}, to = {0};
    if (!rw_is_split(strings->starts))
        status = rw_fail(RW_ERR_VALUE, "gather: the strings are not split");
    status = decompose_on_all_ranks(status, operation, strings, &from);
    if (!status)
        status = rw_gather(from.lengths, root, &to.lengths);
    if (!status)
        status = rw_gather(from.bytes, root, &to.bytes);
    return finish(status, operation, ctx, &from, &to, result);
}

/* Collective. */
static rw_status decompose_on_root(const char *operation, rw_context *ctx,
                                   const rw_strings *strings, int root, parts *result) {
    rw_status status = RW_OK;
    if (ctx->rank == root && (!strings || rw_is_split(strings->starts)))
        status =
            rw_fail(RW_ERR_VALUE, "%s: the root must pass a column that is not split", operation);
    else if (ctx->rank == root)
        status = decompose(strings, result);
    return rw_agree(ctx, status, operation, 0);
}

rw_status rw_strings_bcast(rw_context *ctx, const rw_strings *strings, int root,
                           rw_strings **result) {
    static const char operation[] = "bcast of strings";
    rw_status status = rw_check_column(operation, ctx, result);
    if (status)
        return status;
    RW_PROFILED(ctx, operation);
    parts from = {0}, to = {0};
    status = decompose_on_root(operation, ctx, strings, root, &from);
    if (!status)
        status = rw_bcast(ctx, from.lengths, root, &to.lengths);
    if (!status)
        status = rw_bcast(ctx, from.bytes, root, &to.bytes);
    return finish(status, operation, ctx, &from, &to, result);
}

rw_status rw_strings_scatter(rw_context *ctx, const rw_strings *strings, int root,
                             const int64_t *counts, rw_strings **result) {
    static const char operation[] = "scatter of strings";
    rw_status status = rw_check_column(operation, ctx, result);
    if (status)
        return status;
    RW_PROFILED(ctx, operation);
    parts from = {0}, to = {0};
    rw_layout *byte_layout = NULL;
    status = decompose_on_root(operation, ctx, strings, root, &from);
    if (!status)
        status = rw_scatter(ctx, from.lengths, root, 0, counts, &to.lengths);
    if (!status)
        status = layout_of_bytes(operation, to.lengths, &byte_layout);
    if (!status)
        status = rw_scatter(ctx, from.bytes, root, 0, byte_layout->counts, &to.bytes);
    rw_layout_drop(byte_layout);
    return finish(status, operation, ctx, &from, &to, result);
}

/* Collective. */
static rw_status route_bytes(const rw_array *targets, const parts *from, rw_array **result) {
    rw_strings *packed = NULL;
    rw_packed_rows rows = {from->bytes, .data = from->bytes->buffer->data + from->bytes->offset};
    rw_status status = compose(from, &packed);
    if (!status)
        rows.offsets = rw_rows_of(packed).starts;
    status = rw_route_rows(status, targets, &rows, result);
    rw_strings_free(packed);
    return status;
}

rw_status rw_strings_route(const rw_strings *strings, const rw_array *destinations,
                           rw_strings **result) {
    static const char operation[] = "route of strings";
    rw_status status = rw_check_column(operation, strings, result);
    if (status)
        return status;
    RW_PROFILED(strings->starts->ctx, operation);
    parts from = {0}, to = {0};
    rw_array *targets = NULL;
    status = rw_route_targets(strings->starts, destinations, &targets);
    if (!status)
        status = decompose_on_all_ranks(RW_OK, operation, strings, &from);
    if (!status) {
        rw_packed_rows rows = {from.lengths, .data = from.lengths->buffer->data};
        status = rw_route_rows(RW_OK, targets, &rows, &to.lengths);
    }
    if (!status)
        status = route_bytes(targets, &from, &to.bytes);
    rw_array_free(targets);
    return finish(status, operation, strings->starts->ctx, &from, &to, result);
}
