/*
 * Views whose indices map to their source's by a matrix, such as sliding windows. If only the
 * view's split axis moves along the source's, each rank has the elements that it needs. Otherwise
 * the view lies on a mirror whose blocks overlap: a rank's own rows, and a halo.
 */
#include <string.h>

#include "core/array/broadcast.h"
#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/move/mirror.h"
#include "rankwise/view.h"

static const char operation[] = "strided view";

typedef struct mapping {
    const rw_array *array;
    int ndim, split;
    const int64_t *shape, *start, *steps;
    /* On the source's split axis, the view's row i needs `lowest + i * step` and `extra` more. */
    int64_t lowest, step, extra;
} mapping;

static int64_t step_of(const mapping *m, int axis, int source_axis) {
    return m->shape[axis] > 1 ? m->steps[axis * m->array->ndim + source_axis] : 0;
}

static rw_status check_bounds(const mapping *m) {
    for (int own = 0; own < m->array->ndim; own++) {
        int64_t ends[] = {m->start[own], m->start[own]}, reach = 0;
        bool overflows = false;
        for (int axis = 0; axis < m->ndim; axis++) {
            overflows |= __builtin_mul_overflow(m->shape[axis] - 1, step_of(m, axis, own), &reach);
            overflows |= __builtin_add_overflow(ends[reach > 0], reach, &ends[reach > 0]);
        }
        if (overflows || ends[0] < 0 || ends[1] >= m->array->shape[own])
            return rw_fail(RW_ERR_VALUE, "%s: it reaches outside axis %d of an array of shape %s",
                           operation, own, rw_shape_text(m->array->ndim, m->array->shape).text);
    }
    return RW_OK;
}

static void find_rows(mapping *m) {
    int own = m->array->split;
    m->lowest = m->start[own];
    m->step = step_of(m, m->split, own);
    for (int axis = 0; axis < m->ndim; axis++) {
        int64_t reach = axis == m->split ? 0 : (m->shape[axis] - 1) * step_of(m, axis, own);
        m->lowest += rw_min(0, reach);
        m->extra += rw_abs(reach);
    }
}

/* A row of the view goes where its middle lies, unless that would leave whole ranks idle. */
static rw_status lay_out(const mapping *m, rw_layout **result) {
    const rw_layout *source = m->array->layout;
    int64_t rows = m->shape[m->split], middle = m->lowest + m->extra / 2;
    if (!m->step)
        return rw_layout_on_one_rank(source->ranks, rw_layout_owner(source, middle), rows, result);
    return m->extra > rw_layout_rows(source) / source->ranks
               ? rw_layout_balanced(source->ranks, rows, result)
               : rw_layout_sliced(source, middle, m->step, rows, result);
}

/* The source's rows that each rank needs. */
static rw_status lay_out_with_halos(const mapping *m, const rw_layout *view, rw_layout **result) {
    rw_status status = rw_layout_from_counts(view->ranks, view->counts, false, result);
    if (status)
        return status;
    rw_layout *ranges = *result;
    for (int rank = 0; rank < view->ranks; rank++) {
        int64_t rows = view->counts[rank], reach = (rows - 1) * m->step;
        ranges->starts[rank] =
            rows ? m->lowest + view->starts[rank] * m->step + rw_min(0, reach) : 0;
        ranges->counts[rank] = rows ? rw_abs(reach) + m->extra + 1 : 0;
    }
    rw_layout_hash_ranges(ranges);
    return RW_OK;
}

static rw_status make_mirror(rw_status status, const mapping *m, const rw_layout *view,
                             bool writable, rw_array **result) {
    const rw_array *array = m->array;
    int order[RW_MAX_DIMS];
    rw_order_by_stride(array->ndim, array->whole_strides, order);
    rw_array_spec spec = rw_array_spec_like(array, array->dtype);
    spec.order = order;
    spec.layout = NULL;
    if (!status && !(status = lay_out_with_halos(m, view, &spec.layout)))
        status = rw_array_declare(array->ctx, &spec, result);
    rw_layout_drop(spec.layout);
    return rw_array_keep_if(rw_make_halo_mirror(status, operation, *result, array, writable),
                            result);
}

/* Turns `view`, a handle on the rows that this rank needs, into the view. It takes `layout`. */
static void apply(const mapping *m, rw_layout *layout, bool empty, rw_array *view) {
    const rw_array *array = m->array, block = *view;
    int rank = array->ctx->rank;
    view->weak = RW_STRONG;
    view->ndim = m->ndim;
    view->split = layout ? m->split : RW_REPLICATED;
    view->layout = layout;
    view->whole_offset = array->whole_offset;
    view->tag = rw_hash_values(array->tag, m->ndim, m->shape);
    for (int axis = 0; axis < m->ndim; axis++) {
        view->shape[axis] = m->shape[axis];
        view->strides[axis] = view->whole_strides[axis] = 0;
    }
    for (int own = 0; own < array->ndim && !empty; own++) {
        int64_t first = m->start[own] - rw_local_start(&block, own);
        if (layout)
            first += layout->starts[rank] * step_of(m, m->split, own);
        view->offset += !layout || layout->counts[rank] ? first * block.strides[own] : 0;
        view->whole_offset += m->start[own] * array->whole_strides[own];
        view->tag = rw_hash(view->tag, (uint64_t)m->start[own]);
        for (int axis = 0; axis < m->ndim; axis++) {
            view->strides[axis] += step_of(m, axis, own) * block.strides[own];
            view->whole_strides[axis] += step_of(m, axis, own) * array->whole_strides[own];
            view->tag = rw_hash(view->tag, (uint64_t)step_of(m, axis, own));
        }
    }
    view->buffer->has_repeats |= rw_may_repeat(view);
    rw_layout_drop(block.layout);
}

static rw_status check_mapping(mapping *m) {
    const rw_array *array = m->array;
    rw_status status = rw_check_shape(operation, m->ndim, m->shape, array->dtype->itemsize);
    if (!status && array->ndim && (!m->start || (m->ndim && !m->steps)))
        status = rw_fail(RW_ERR_VALUE, "%s: the start or the steps are NULL", operation);
    if (!status && rw_is_split(array))
        status = rw_check_axis(operation, m->split, m->ndim, &m->split);
    if (!status && rw_product(m->ndim, m->shape))
        status = check_bounds(m);
    return status;
}

rw_status rw_affine_view(const rw_array *array, int ndim, const int64_t *shape, int split,
                         const int64_t *start, const int64_t *steps, bool writable,
                         rw_array **result) {
    mapping m = {array, ndim, split, shape, start, steps, .extra = 0};
    rw_status status = rw_check_handles(operation, array, result);
    if (status || (status = check_mapping(&m)))
        return status;
    RW_PROFILED(array->ctx, operation);
    bool empty = !rw_product(ndim, shape);
    rw_layout *layout = NULL;
    if (rw_is_split(array) && empty) {
        status = rw_layout_balanced(array->ctx->size, shape[m.split], &layout);
    } else if (rw_is_split(array)) {
        find_rows(&m);
        status = lay_out(&m, &layout);
    }
    writable &= !array->readonly;
    if (m.extra && array->ctx->size > 1)
        status = make_mirror(status, &m, layout, writable, result);
    else if (!status)
        status = rw_array_share(array, result);
    if (status) {
        rw_layout_drop(layout);
        return rw_is_split(array) ? rw_defer_error(array->ctx, status) : status;
    }
    apply(&m, layout, empty, *result);
    (*result)->readonly = !writable;
    return RW_OK;
}
