/*
 * The public sort. If the split axis is sorted, and there are at least as many lanes as ranks, each
 * rank is sent whole lanes, which is far fewer messages than sorting each lane across all of them.
 */
#include "rankwise/sort.h"

#include "core/array/check.h"
#include "core/array/interval.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/local.h"
#include "core/comm/profile.h"
#include "core/move/block.h"
#include "core/ops/sort/lanes.h"

/* A sorted split axis is the slowest in memory, so that the block is a matrix of rows by lanes. */
static rw_status make_result(const rw_sorting *s, const rw_dtype *dtype, rw_array **result) {
    rw_context *ctx = s->array->ctx;
    int order[RW_MAX_DIMS];
    rw_array_spec spec = rw_array_spec_like(s->array, dtype);
    spec.tag = rw_hash_text(rw_sorting_fingerprint(s), s->operation);
    if (s->axis == spec.split) {
        rw_order_from(s->axis, spec.ndim, order);
        spec.order = order;
        spec.layout = NULL;
    }
    return rw_array_declare(ctx, &spec, result);
}

static rw_status sort_where_lanes_lie(rw_sorting *s, bool values, bool indices) {
    rw_status status = values ? make_result(s, s->array->dtype, &s->values) : RW_OK;
    if (!status && indices)
        status = make_result(s, rw_int64, &s->indices);
    return rw_sort_lanes(status, s);
}

static int64_t count_lanes(const rw_sorting *s) {
    return rw_array_size(s->array) / rw_max(1, s->array->shape[s->axis]);
}

/* A description, which holds no references, of an array whose split axis is the slowest. */
static rw_array as_matrix(const rw_sorting *s, const rw_array *packed) {
    rw_array matrix = *packed;
    matrix.ndim = 2;
    matrix.split = 0;
    matrix.shape[0] = packed->shape[s->axis];
    matrix.shape[1] = count_lanes(s);
    matrix.strides[1] = matrix.whole_strides[1] = packed->dtype->itemsize;
    matrix.strides[0] = matrix.whole_strides[0] = matrix.shape[1] * packed->dtype->itemsize;
    return matrix;
}

/* Splits `matrix` by rows again, as the memory of `result`, which has none yet. Frees `matrix`. */
static rw_status take_rows(rw_status status, rw_array *matrix, rw_array *result) {
    rw_array *rows = NULL;
    if (!status && matrix)
        status = rw_redistribute(matrix, 0, NULL, &rows);
    if (rows) {
        rw_buffer *empty = result->buffer;
        result->buffer = rows->buffer;
        rows->buffer = empty;
    }
    rw_array_free(rows);
    rw_array_free(matrix);
    return status;
}

static rw_status sort_by_whole_lanes(rw_sorting *s, bool values, bool indices) {
    rw_array *packed = NULL, *lanes = NULL;
    int order[RW_MAX_DIMS];
    rw_order_from(s->axis, s->array->ndim, order);
    rw_status status = rw_pack_block(s->array, order, &packed, &(const char *){NULL});
    if (!status && values)
        status = make_result(s, s->array->dtype, &s->values);
    if (!status && indices)
        status = make_result(s, rw_int64, &s->indices);
    status = rw_agree(s->array->ctx, status, s->operation, rw_array_fingerprint(0, s->array));
    if (!status) {
        rw_array matrix = as_matrix(s, packed);
        status = rw_redistribute(&matrix, 1, NULL, &lanes);
    }
    rw_array_free(packed);
    rw_sorting inner = {s->operation, lanes, .format = s->format};
    if (!status)
        status =
            rw_agree(s->array->ctx, sort_where_lanes_lie(&inner, values, indices), s->operation, 0);
    rw_array_free(lanes);
    status = take_rows(status, inner.values, s->values);
    return take_rows(status, inner.indices, s->indices);
}

rw_status rw_sort(const rw_array *array, int axis, rw_array **values, rw_array **indices) {
    rw_sorting s = {values ? "sort" : "argsort", .array = array};
    if (indices)
        *indices = NULL;
    rw_status status = rw_check_handles(s.operation, array, values ? values : indices);
    if (!status)
        status = rw_check_axis(s.operation, axis, array->ndim, &s.axis);
    if (!status)
        status = rw_format_of(s.operation, array->dtype, &s.format);
    if (status)
        return status;
    RW_PROFILED(array->ctx, s.operation);
    if (rw_lanes_span_ranks(&s) && count_lanes(&s) >= array->ctx->size)
        status = sort_by_whole_lanes(&s, values, indices);
    else
        status = sort_where_lanes_lie(&s, values, indices);
    if (rw_is_split(array) && !rw_lanes_span_ranks(&s))
        status = rw_end_local_call(array->ctx, status, s.operation, rw_sorting_fingerprint(&s));
    rw_array_keep_if(status, &s.values);
    rw_array_keep_if(status, &s.indices);
    rw_share_bounds(s.indices, (rw_bounds){0, rw_max(0, array->shape[s.axis] - 1)});
    if (values)
        *values = s.values;
    if (indices)
        *indices = s.indices;
    return status;
}
