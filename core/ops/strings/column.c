/* Making columns, and the columns that pick rows of another. */
#include "core/ops/strings/column.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/move/block.h"
#include "core/move/redistribute.h"

rw_rows rw_rows_of(const rw_strings *strings) {
    const rw_array *starts = strings->starts, *bytes = strings->bytes;
    return (rw_rows){rw_local_extent(starts, 0), starts->strides[0] / (int64_t)sizeof(int64_t),
                     (const int64_t *)(starts->buffer->data + starts->offset),
                     bytes->buffer->data + bytes->offset};
}

rw_status rw_check_column(const char *operation, const void *handle, rw_strings **result) {
    if (result)
        *result = NULL;
    if (!handle || !result)
        return rw_fail(RW_ERR_VALUE, "%s: a handle or the result pointer is NULL", operation);
    return RW_OK;
}

void rw_strings_free(rw_strings *strings) {
    if (!strings)
        return;
    rw_array_free(strings->starts);
    rw_array_free(strings->bytes);
    free(strings);
}

rw_status rw_column_keep_if(rw_status status, rw_strings **strings) {
    if (status) {
        rw_strings_free(*strings);
        *strings = NULL;
    }
    return status;
}

/* A column with the same bytes, and no `starts` yet. */
static rw_status start_column(const rw_array *bytes, rw_strings **result) {
    rw_status status = rw_allocate(1, sizeof **result, result);
    return status ? status : rw_column_keep_if(rw_array_share(bytes, &(*result)->bytes), result);
}

static void set_layout(rw_array *starts, rw_column_spec spec) {
    starts->shape[0] = spec.size;
    starts->layout = rw_layout_keep(spec.layout);
    starts->split = spec.layout ? 0 : RW_REPLICATED;
    starts->tag = spec.tag;
}

rw_status rw_column_create(const rw_array *bytes, rw_column_spec spec, int64_t **numbers,
                           rw_strings **result) {
    rw_context *ctx = bytes->ctx;
    int64_t rows = spec.layout ? spec.layout->counts[ctx->rank] : spec.size;
    int64_t count = spec.pairs ? 2 * rows : rows + 1;
    rw_status status = start_column(bytes, result);
    if (!status)
        status = rw_array_create(ctx, &(rw_array_spec){rw_int64, 1, &count, .split = RW_REPLICATED},
                                 &(*result)->starts);
    if (status)
        return rw_column_keep_if(status, result);
    rw_array *starts = (*result)->starts;
    set_layout(starts, spec);
    starts->strides[0] = starts->whole_strides[0] *= spec.pairs ? 2 : 1;
    *numbers = (int64_t *)starts->buffer->data;
    return RW_OK;
}

rw_status rw_column_vector(const rw_strings *strings, const rw_dtype *dtype, uint64_t arguments,
                           rw_array **result) {
    const rw_array *starts = strings->starts;
    rw_array_spec spec = rw_array_spec_like(starts, dtype);
    spec.tag = rw_hash(starts->tag, arguments);
    return rw_array_create(starts->ctx, &spec, result);
}

static rw_status check_offsets(int64_t count, const int64_t *offsets, const char *bytes) {
    if (count < 0 || !offsets)
        return rw_fail(RW_ERR_VALUE, "strings: the count is negative, or the offsets are NULL");
    for (int64_t i = 0; i <= count; i++)
        if (offsets[i] < (i ? offsets[i - 1] : 0))
            return rw_fail(RW_ERR_VALUE,
                           "strings: offset %" PRId64 " is %" PRId64
                           ", but the offsets must be from 0 and never fall",
                           i, offsets[i]);
    if (!bytes && offsets[count] > offsets[0])
        return rw_fail(RW_ERR_VALUE, "strings: the bytes are NULL");
    return RW_OK;
}

rw_status rw_strings_create(rw_context *ctx, int64_t count, const int64_t *offsets,
                            const char *bytes, rw_strings **result) {
    rw_status status = rw_check_column("strings", ctx, result);
    if (!status)
        status = check_offsets(count, offsets, bytes);
    if (status)
        return status;
    RW_PROFILED(ctx, "strings");
    int64_t total = offsets[count] - offsets[0], *kept = NULL;
    rw_array *copy = NULL;
    status =
        rw_array_create(ctx, &(rw_array_spec){rw_uint8, 1, &total, .split = RW_REPLICATED}, &copy);
    if (status)
        return status;
    if (total)
        memcpy(copy->buffer->data, bytes + offsets[0], (size_t)total);
    status = rw_column_create(copy, (rw_column_spec){.size = count}, &kept, result);
    rw_array_free(copy);
    if (status)
        return status;
    for (int64_t i = 0; i <= count; i++)
        kept[i] = offsets[i] - offsets[0];
    return RW_OK;
}

int64_t rw_strings_size(const rw_strings *strings) { return strings->starts->shape[0]; }

const int64_t *rw_strings_counts(const rw_strings *strings) {
    return rw_array_counts(strings->starts);
}

const int64_t *rw_strings_offsets(const rw_strings *strings) {
    return rw_array_offsets(strings->starts);
}

const char *rw_strings_at(const rw_strings *strings, int64_t row, int64_t *length) {
    rw_rows rows = rw_rows_of(strings);
    rw_string span = row >= 0 && row < rows.count ? rw_row(rows, row) : (rw_string){0};
    *length = span.length;
    return span.text;
}

static rw_column_spec spec_of(const rw_context *ctx, rw_layout *layout) {
    return (rw_column_spec){rw_layout_rows(layout), layout, .tag = rw_new_tag(ctx)};
}

rw_status rw_strings_from_local(const rw_strings *block, rw_strings **result) {
    static const char operation[] = "from_local of strings";
    rw_status status = rw_check_column(operation, block, result);
    if (status)
        return status;
    RW_PROFILED(block->starts->ctx, operation);
    rw_context *ctx = block->starts->ctx;
    rw_layout *layout = NULL;
    if (rw_is_split(block->starts))
        status = rw_fail(RW_ERR_VALUE, "from_local: the strings are split already");
    status = rw_share_layout(status, operation, ctx, 0, rw_strings_size(block), false, &layout);
    if (!status)
        status = start_column(block->bytes, result);
    if (!status)
        status = rw_array_share(block->starts, &(*result)->starts);
    status = rw_agree(ctx, status, operation, 0);
    if (!status)
        set_layout((*result)->starts, spec_of(ctx, layout));
    rw_layout_drop(layout);
    return rw_column_keep_if(status, result);
}

rw_status rw_strings_slice(const rw_strings *strings, const rw_index *slice, rw_strings **result) {
    rw_status status = rw_check_column("slice", strings, result);
    if (status)
        return status;
    if (!slice || slice->kind != RW_INDEX_SLICE)
        return rw_fail(RW_ERR_VALUE, "slice: strings take one RW_INDEX_SLICE");
    if ((status = start_column(strings->bytes, result)))
        return status;
    return rw_column_keep_if(rw_slice(strings->starts, 1, slice, &(*result)->starts), result);
}

static rw_status check_mask(const rw_array *starts, const rw_array *mask) {
    if (!rw_is_split(starts) || !mask)
        return rw_fail(RW_ERR_VALUE, "compress: the strings must be split, and need a mask");
    if (mask->dtype != rw_bool)
        return rw_fail(RW_ERR_TYPE, "compress: the mask must be bool, not %s", mask->dtype->name);
    if (mask->ndim != 1 || mask->shape[0] != starts->shape[0])
        return rw_fail(RW_ERR_INDEX,
                       "a boolean index of shape %s does not match a column of %" PRId64 " strings",
                       rw_shape_text(mask->ndim, mask->shape).text, starts->shape[0]);
    return RW_OK;
}

static rw_status keep_rows(const rw_strings *strings, const char *keep, rw_layout *layout,
                           rw_strings **result) {
    rw_column_spec spec = spec_of(strings->starts->ctx, layout);
    spec.pairs = true;
    int64_t *pairs = NULL;
    rw_rows rows = rw_rows_of(strings);
    rw_status status = rw_column_create(strings->bytes, spec, &pairs, result);
    if (status)
        return status;
    for (int64_t row = 0; row < rows.count; row++)
        if (keep[row]) {
            memcpy(pairs, rows.starts + row * rows.step, 2 * sizeof *pairs);
            pairs += 2;
        }
    return RW_OK;
}

rw_status rw_strings_compress(const rw_strings *strings, const rw_array *mask,
                              rw_strings **result) {
    static const char operation[] = "compress of strings";
    rw_array *aligned = NULL;
    rw_status status = rw_check_column(operation, strings, result);
    if (status)
        return status;
    RW_PROFILED(strings->starts->ctx, operation);
    const rw_array *starts = strings->starts;
    status = rw_align_vector(check_mask(starts, mask), operation, mask, rw_bool, starts, &aligned);
    if (status)
        return status;
    const char *keep = rw_block_data(aligned);
    int64_t kept = 0;
    for (int64_t row = rw_local_extent(starts, 0) - 1; row >= 0; row--)
        kept += keep[row] != 0;
    rw_layout *layout = NULL;
    status = rw_share_layout(RW_OK, operation, starts->ctx, 0, kept, starts->layout->descending,
                             &layout);
    if (!status)
        status = keep_rows(strings, keep, layout, result);
    status = rw_agree(starts->ctx, status, operation, 0);
    rw_layout_drop(layout);
    rw_array_free(aligned);
    return rw_column_keep_if(status, result);
}
