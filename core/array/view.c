/* Views. Every rank works out every rank's part of one, so making it sends nothing. */
#include "rankwise/view.h"

#include <inttypes.h>
#include <string.h>

#include "core/array/check.h"
#include "core/array/layout_memo.h"
#include "core/array/watch.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"

static rw_status start_view(const char *operation, const rw_array *array, rw_array **result) {
    rw_status status = rw_check_handles(operation, array, result);
    if (status || (status = rw_array_share(array, result)))
        return status;
    (*result)->weak = RW_STRONG;
    return RW_OK;
}

static void append_axis(rw_array *view, int64_t extent, int64_t stride, int64_t whole_stride) {
    view->shape[view->ndim] = extent;
    view->strides[view->ndim] = stride;
    view->whole_strides[view->ndim++] = whole_stride;
}

static void replace_layout(rw_array *view, rw_layout *layout) {
    rw_layout_drop(view->layout);
    view->layout = layout;
}

static int64_t clip_bound(int64_t bound, int64_t extent, int64_t step, bool is_start) {
    int64_t low = step > 0 ? 0 : -1, high = extent + low;
    if (bound == RW_OPEN)
        return is_start == (step > 0) ? low : high;
    return rw_max(low, rw_min(high, bound < 0 ? bound + extent : bound));
}

static rw_status apply_slice(const rw_array *array, int axis, const rw_index *index,
                             rw_array *view) {
    if (!index->step)
        return rw_fail(RW_ERR_VALUE, "slice step cannot be zero");
    int64_t extent = array->shape[axis], step = rw_max(index->step, -INT64_MAX);
    int64_t start = clip_bound(index->start, extent, step, true);
    int64_t distance = (clip_bound(index->stop, extent, step, false) - start) * (step > 0 ? 1 : -1);
    int64_t rows = distance > 0 ? rw_divide_up(distance, rw_abs(step)) : 0;
    if (rows < 2)
        step = 1;
    view->tag = rw_hash(rw_hash(view->tag, (uint64_t)start), (uint64_t)step);
    view->whole_offset += rows ? start * array->whole_strides[axis] : 0;
    if (axis == array->split) {
        view->split = view->ndim;
        if (rows != extent || step != 1) {
            rw_layout *layout = NULL;
            rw_status status =
                rw_recall_sliced(array->ctx, array->layout, start, step, rows, &layout);
            if (status)
                return status;
            replace_layout(view, layout);
        }
        int rank = array->ctx->rank;
        start += view->layout->starts[rank] * step - array->layout->starts[rank];
        if (!view->layout->counts[rank])
            start = 0;
    }
    view->offset += rows ? start * array->strides[axis] : 0;
    append_axis(view, rows, step * array->strides[axis], step * array->whole_strides[axis]);
    return RW_OK;
}

static rw_status apply_integer(const rw_array *array, int axis, int64_t row, rw_array *view,
                               int *owner) {
    int64_t extent = array->shape[axis];
    if (row < -extent || row >= extent)
        return rw_fail(RW_ERR_INDEX,
                       "index %" PRId64 " is out of bounds for axis %d with size %" PRId64, row,
                       axis, extent);
    row += row < 0 ? extent : 0;
    view->tag = rw_hash(view->tag, ~(uint64_t)row);
    view->whole_offset += row * array->whole_strides[axis];
    if (axis == array->split) {
        *owner = rw_layout_owner(array->layout, row);
        row = *owner == array->ctx->rank ? row - array->layout->starts[*owner] : 0;
    }
    view->offset += row * array->strides[axis];
    return RW_OK;
}

/* Gives the number of axes that an ellipsis, or else the end of the index, stands for. */
static rw_status check_indices(const rw_array *array, int count, const rw_index *indices,
                               int *rest) {
    int of_kind[RW_INDEX_ELLIPSIS + 1] = {0};
    for (int i = 0; i < count; i++) {
        if (!indices || (unsigned)indices[i].kind > RW_INDEX_ELLIPSIS)
            return rw_fail(RW_ERR_VALUE, "slice: index %d is NULL or of no known kind", i);
        of_kind[indices[i].kind]++;
    }
    *rest = array->ndim - of_kind[RW_INDEX_SLICE] - of_kind[RW_INDEX_INTEGER];
    if (of_kind[RW_INDEX_ELLIPSIS] > 1)
        return rw_fail(RW_ERR_INDEX, "an index can only have a single ellipsis ('...')");
    if (*rest < 0)
        return rw_fail(RW_ERR_INDEX,
                       "too many indices for array: array is %d-dimensional, but %d were indexed",
                       array->ndim, array->ndim - *rest);
    if (array->ndim - of_kind[RW_INDEX_INTEGER] + of_kind[RW_INDEX_NEW_AXIS] > RW_MAX_DIMS)
        return rw_fail(RW_ERR_INDEX, "the index would give more than %d dimensions", RW_MAX_DIMS);
    return RW_OK;
}

/* `*owner` is set if an integer picks one row of the split axis. */
static rw_status apply_indices(const rw_array *array, int count, const rw_index *indices,
                               rw_array *view, int *owner) {
    static const rw_index everything = {RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    int rest = 0, axis = 0;
    rw_status status = check_indices(array, count, indices, &rest);
    view->ndim = 0;
    for (int i = 0; i <= rw_max(count, 0) && !status; i++) {
        rw_index_kind kind = i < count ? indices[i].kind : RW_INDEX_ELLIPSIS;
        if (kind == RW_INDEX_SLICE)
            status = apply_slice(array, axis++, &indices[i], view);
        else if (kind == RW_INDEX_INTEGER)
            status = apply_integer(array, axis++, indices[i].start, view, owner);
        else if (kind == RW_INDEX_NEW_AXIS)
            append_axis(view, 1, 0, 0);
        else
            for (; rest > 0 && !status; rest--)
                status = apply_slice(array, axis++, &everything, view);
    }
    return status;
}

static rw_status broadcast_element(const rw_array *array, const rw_array *view, int owner,
                                   rw_array **result) {
    rw_context *ctx = array->ctx;
    RW_PROFILED(ctx, "reading an element");
    rw_profile_element(ctx);
    const char *data = NULL;
    rw_status status = rw_array_read(view, &data);
    if (!status && ctx->rank == owner)
        status = rw_array_from_value(ctx, view->dtype, data, result);
    else if (!status)
        status =
            rw_array_create(ctx, &(rw_array_spec){view->dtype, .split = RW_REPLICATED}, result);
    uint64_t word = 0;
    size_t bytes = (size_t)view->dtype->itemsize;
    if (!status && ctx->rank == owner && bytes <= sizeof word)
        memcpy(&word, data, bytes);
    status = rw_agree_carrying(ctx, status, "reading an element",
                               rw_array_fingerprint(view->tag, array), &word);
    if (!status) {
        (*result)->readonly = true;
        if (bytes <= sizeof word)
            memcpy((*result)->buffer->data, &word, bytes);
        else
            status = rw_comm_bcast(ctx, owner, (*result)->buffer->data, view->dtype->itemsize);
    }
    return rw_array_keep_if(status, result);
}

static rw_status put_on_one_rank(rw_array *view, int owner, int axis) {
    rw_layout *layout = NULL;
    rw_status status = rw_recall_on_one_rank(view->ctx, owner, view->shape[axis], &layout);
    replace_layout(view, layout);
    view->split = axis;
    return status;
}

/* The view is worked out on the stack, so that nothing can fail before an element's agreement. */
rw_status rw_slice(const rw_array *array, int count, const rw_index *indices, rw_array **result) {
    rw_status status = rw_check_handles("slice", array, result);
    if (status)
        return status;
    rw_array view;
    memcpy(&view, array, offsetof(rw_array, shape));
    view.weak = RW_STRONG;
    rw_layout_keep(view.layout);
    int owner = -1;
    status = apply_indices(array, count, indices, &view, &owner);
    bool is_element = owner >= 0 && !view.ndim;
    if (!status && owner >= 0 && !is_element)
        status = put_on_one_rank(&view, owner, 0);
    if (!status)
        status = is_element ? broadcast_element(array, &view, owner, result)
                            : rw_array_share(&view, result);
    rw_layout_drop(view.layout);
    return status;
}

rw_status rw_transpose(const rw_array *array, const int *axes, rw_array **result) {
    rw_status status = start_view("transpose", array, result);
    if (status)
        return status;
    rw_array *view = *result;
    bool used[RW_MAX_DIMS] = {false};
    for (view->ndim = 0; view->ndim < array->ndim;) {
        int axis = array->ndim - 1 - view->ndim;
        if (axes && (status = rw_check_axis("transpose", axes[view->ndim], array->ndim, &axis)))
            break;
        if (used[axis]) {
            status = rw_fail(RW_ERR_VALUE, "transpose: axis %d is repeated", axis);
            break;
        }
        used[axis] = true;
        if (axis == array->split)
            view->split = view->ndim;
        view->tag = rw_hash(view->tag, (uint64_t)axis);
        append_axis(view, array->shape[axis], array->strides[axis], array->whole_strides[axis]);
    }
    return rw_array_keep_if(status, result);
}

static rw_status stretch(const rw_array *array, int ndim, const int64_t *shape, rw_array *view) {
    int missing = ndim - array->ndim;
    bool fits = missing >= 0;
    view->ndim = 0;
    for (int own = -missing; fits && own < array->ndim; own++) {
        int64_t extent = shape[own + missing];
        if (own >= 0 && array->shape[own] == extent)
            append_axis(view, extent, array->strides[own], array->whole_strides[own]);
        else if ((fits = own < 0 || array->shape[own] == 1))
            append_axis(view, extent, 0, 0);
    }
    if (!fits)
        return rw_fail(RW_ERR_VALUE, "broadcast_to: cannot broadcast shape %s to %s",
                       rw_shape_text(array->ndim, array->shape).text,
                       rw_shape_text(ndim, shape).text);
    view->readonly = true;
    if (!rw_is_split(array))
        return RW_OK;
    view->split += missing;
    return shape[view->split] == array->shape[array->split]
               ? RW_OK
               : put_on_one_rank(view, rw_layout_owner(array->layout, 0), view->split);
}

rw_status rw_broadcast_to(const rw_array *array, int ndim, const int64_t *shape,
                          rw_array **result) {
    rw_status status = start_view("broadcast_to", array, result);
    if (status)
        return status;
    status = rw_check_shape("broadcast_to", ndim, shape, array->dtype->itemsize);
    return rw_array_keep_if(status ? status : stretch(array, ndim, shape, *result), result);
}

rw_status rw_field(const rw_array *array, const rw_dtype *dtype, int64_t offset,
                   rw_array **result) {
    if (!dtype)
        return rw_check_handles("field", NULL, result);
    rw_status status = rw_check_handles("field", array, result);
    if (status)
        return status;
    if (offset < 0 || offset > array->dtype->itemsize - dtype->itemsize)
        return rw_fail(RW_ERR_VALUE, "field: %s at byte %" PRId64 " does not lie within %s",
                       dtype->name, offset, array->dtype->name);
    if ((status = start_view("field", array, result)))
        return status;
    (*result)->offset += offset;
    (*result)->whole_offset += offset;
    (*result)->dtype = dtype;
    (*result)->tag = rw_hash(array->tag, (uint64_t)offset);
    return RW_OK;
}

rw_status rw_reinterpret(const rw_array *array, const rw_dtype *dtype, rw_array **result) {
    rw_status status = rw_check_handles("view", dtype ? array : NULL, result);
    if (status || !dtype)
        return status;
    int last = array->ndim - 1;
    if (last < 0 || last == array->split)
        return rw_fail(RW_ERR_VALUE, "view: the array needs a last axis that is not split");
    int64_t itemsize = array->dtype->itemsize, bytes = array->shape[last] * itemsize;
    if (array->shape[last] != 1 && rw_array_size(array) && array->whole_strides[last] != itemsize)
        return rw_fail(RW_ERR_VALUE, "view: the last axis must be contiguous");
    if (bytes % dtype->itemsize)
        return rw_fail(RW_ERR_VALUE, "view: %" PRId64 " bytes are no whole number of %s", bytes,
                       dtype->name);
    if ((status = start_view("view", array, result)))
        return status;
    (*result)->ndim = last;
    append_axis(*result, bytes / dtype->itemsize, dtype->itemsize, dtype->itemsize);
    (*result)->dtype = dtype;
    return RW_OK;
}

uint64_t *rw_array_note(const rw_array *array) {
    return &(array->buffer->origin ? array->buffer->origin : array->buffer)->note;
}

bool rw_array_readonly(const rw_array *array) { return array->readonly; }
void rw_array_set_readonly(rw_array *array, bool readonly) { array->readonly = readonly; }

/* Element i lies at (i, i) of `square`, whose two axes have one length. */
static void merge_axes(const rw_array *square, int first, int second, rw_array *view) {
    view->ndim = 0;
    for (int axis = 0; axis < square->ndim; axis++) {
        if (axis == square->split)
            view->split = axis == first || axis == second ? square->ndim - 2 : view->ndim;
        if (axis != first && axis != second)
            append_axis(view, square->shape[axis], square->strides[axis],
                        square->whole_strides[axis]);
    }
    append_axis(view, square->shape[first], square->strides[first] + square->strides[second],
                square->whole_strides[first] + square->whole_strides[second]);
    if (rw_local_shape(square, NULL))
        view->offset += rw_local_start(square, first) * square->strides[second] +
                        rw_local_start(square, second) * square->strides[first];
    view->tag = rw_hash(rw_hash(view->tag, (uint64_t)first), (uint64_t)second);
    view->readonly = true;
}

rw_status rw_diagonal(const rw_array *array, int64_t offset, int axis1, int axis2,
                      rw_array **result) {
    rw_status status = rw_check_handles("diagonal", array, result);
    if (!status && array->ndim < 2)
        status = rw_fail(RW_ERR_VALUE, "diagonal requires an array of at least two dimensions");
    if (!status)
        status = rw_check_axis("diagonal", axis1, array->ndim, &axis1);
    if (!status)
        status = rw_check_axis("diagonal", axis2, array->ndim, &axis2);
    if (!status && axis1 == axis2)
        status = rw_fail(RW_ERR_VALUE, "diagonal: axis1 and axis2 cannot be the same");
    if (status)
        return status;
    offset = rw_max(-array->shape[axis1], rw_min(offset, array->shape[axis2]));
    int64_t row = rw_max(0, -offset), column = rw_max(0, offset);
    int64_t length = rw_min(array->shape[axis1] - row, array->shape[axis2] - column);
    rw_index index[RW_MAX_DIMS];
    for (int axis = 0; axis < array->ndim; axis++)
        index[axis] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    index[axis1] = (rw_index){RW_INDEX_SLICE, row, row + length, 1};
    index[axis2] = (rw_index){RW_INDEX_SLICE, column, column + length, 1};
    status = rw_slice(array, array->ndim, index, result);
    if (!status) {
        rw_array square = **result;
        merge_axes(&square, axis1, axis2, *result);
    }
    return status;
}

const int64_t *rw_array_whole_strides(const rw_array *array) { return array->whole_strides; }

int64_t rw_array_whole_offset(const rw_array *array) { return array->whole_offset; }

rw_status rw_watch_create(const rw_array *array, const int64_t *index, rw_watch **result) {
    if (!array || !result)
        return rw_fail(RW_ERR_VALUE, "watch: the array or the result pointer is NULL");
    *result = NULL;
    int64_t first = array->offset, end = 0;
    bool mine = true;
    for (int axis = 0; index && axis < array->ndim; axis++) {
        int64_t row = index[axis] + (index[axis] < 0 ? array->shape[axis] : 0);
        if (row < 0 || row >= array->shape[axis])
            return rw_fail(RW_ERR_INDEX, "watch: the index is out of bounds for axis %d", axis);
        row -= rw_local_start(array, axis);
        mine &= row >= 0 && row < rw_local_extent(array, axis);
        first += row * array->strides[axis];
    }
    if (!index)
        rw_block_span(array, &first, &end);
    else if (mine)
        end = first + array->dtype->itemsize;
    else
        first = 0;
    return rw_watch_bytes(array->buffer, first, end, result);
}

uint64_t rw_array_version(const rw_array *array) { return array->buffer->writes; }
