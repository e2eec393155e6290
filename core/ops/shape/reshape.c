/*
 * Reshaping. Two questions, both answered from what all ranks know, settle what happens: whether
 * strides can describe the new shape, as they must for NumPy to give a view; and whether each row
 * of the split axis becomes whole rows of one new axis, so that nothing need move. Nor need it if
 * the blocks happen to be those of the new shape, and if they nearly are, a halo is enough. But no
 * error may depend on that.
 */
#include <stdlib.h>
#include <string.h>

#include "core/array/broadcast.h"
#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/graph/record.h"
#include "core/move/block.h"
#include "core/move/halo.h"
#include "core/move/mirror.h"
#include "core/move/redistribute_flat.h"
#include "core/ops/map/map.h"
#include "rankwise/view.h"

static const char operation[] = "reshape";

typedef struct goal {
    int ndim, split;
    bool stays; /* every rank keeps its elements, at any rank count */
    /* Otherwise, the old rows of each rank's new block, or NULL if a block ends within a row. */
    rw_layout *old_rows;
    int64_t shape[RW_MAX_DIMS];
} goal;

static rw_status read_shape(const rw_array *array, int ndim, const int64_t *shape, goal *to) {
    int unknown = -1;
    for (int axis = 0; shape && axis < ndim && axis < RW_MAX_DIMS; axis++) {
        if (shape[axis] < 0 && unknown >= 0)
            return rw_fail(RW_ERR_VALUE, "reshape: can only specify one unknown dimension");
        unknown = shape[axis] < 0 ? axis : unknown;
        to->shape[axis] = shape[axis] < 0 ? 1 : shape[axis];
    }
    to->ndim = ndim;
    rw_status status =
        rw_check_shape(operation, ndim, shape ? to->shape : NULL, array->dtype->itemsize);
    if (status)
        return status;
    int64_t size = rw_array_size(array), known = rw_product(ndim, to->shape);
    if (unknown < 0 ? known != size : !known || size % known)
        return rw_fail(RW_ERR_VALUE, "cannot reshape array of size %lld into shape %s",
                       (long long)size, rw_shape_text(ndim, shape).text);
    if (unknown >= 0)
        to->shape[unknown] = size / known;
    return RW_OK;
}

/* The axis of the same length as the split axis, with as many elements before it; or -1. */
static int same_axis(const rw_array *array, const goal *to) {
    int64_t before = rw_product(array->split, array->shape);
    int found = -1;
    /* Several can fit, where lengths are 0 or 1. Then the split axis keeps its number if it can. */
    for (int axis = 0; axis < to->ndim; axis++)
        if (to->shape[axis] == array->shape[array->split] &&
            rw_product(axis, to->shape) == before && (found < 0 || axis == array->split))
            found = axis;
    return found;
}

/* Otherwise the split goes to the slowest axis that a step along the old one can advance. */
static void choose_split(const rw_array *array, goal *to) {
    to->split = RW_REPLICATED;
    to->stays = !rw_is_split(array);
    if (!rw_is_split(array) || !to->ndim)
        return;
    to->split = same_axis(array, to);
    to->stays = to->split >= 0 || !rw_array_size(array);
    if (to->stays) {
        to->split = (int)rw_max(to->split, 0);
        return;
    }
    int64_t rows = array->shape[array->split], before = rw_product(array->split, array->shape);
    for (to->split = 0; to->split + 1 < to->ndim; to->split++)
        if (rw_product(to->split + 1, to->shape) > before)
            break;
    to->stays = rows == 1 ||
                (rw_product(to->split, to->shape) == before && to->shape[to->split] % rows == 0);
}

static rw_status find_old_rows(const rw_array *array, goal *to) {
    int ranks = array->ctx->size;
    if (to->stays || !to->ndim || ranks == 1 ||
        rw_product(to->split, to->shape) != rw_product(array->split, array->shape))
        return RW_OK;
    rw_layout *layout = NULL;
    rw_status status = rw_layout_balanced(ranks, to->shape[to->split], &layout);
    if (status)
        return rw_defer_error(array->ctx, status);
    int64_t row = rw_row_size(array);
    int64_t new_row = rw_product(to->ndim - to->split - 1, to->shape + to->split + 1);
    for (int rank = 0; rank < ranks; rank++) {
        if (layout->counts[rank] * new_row % row) {
            rw_layout_drop(layout);
            return RW_OK;
        }
        layout->counts[rank] = layout->counts[rank] * new_row / row;
    }
    rw_layout_complete(to->old_rows = layout, false);
    return RW_OK;
}

/* Whether, at this rank count, each rank has just the elements of its balanced block of `to`. */
static bool happens_to_stay(const rw_array *array, const goal *to) {
    return array->layout && to->ndim &&
           (array->layout->ranks == 1 ||
            (to->old_rows && rw_layout_equal(to->old_rows, array->layout)));
}

static bool moves_a_halo(const rw_array *array, const goal *to) {
    rw_array target = *array;
    target.layout = to->old_rows;
    return to->old_rows && !happens_to_stay(array, to) && rw_fetches_halo(array, &target);
}

/*
 * Finds strides for the new shape, from the fastest axis on. A new axis takes its elements from
 * what is `left` of an evenly spaced stretch of old axes. The stride of `unused` is not compared.
 */
static bool restride(const rw_array *array, const int64_t *old, int unused, const goal *to,
                     int64_t *strides) {
    int64_t left = 1, stride = array->dtype->itemsize;
    int from = rw_array_size(array) ? array->ndim : 0;
    for (int axis = to->ndim - 1; axis >= 0; axis--) {
        int64_t extent = rw_max(1, to->shape[axis]);
        while (left % extent && from-- > 0) {
            if (array->shape[from] == 1)
                continue;
            if (left == 1)
                stride = old[from];
            else if (old[from] != left * stride && from != unused)
                return false;
            left *= array->shape[from];
        }
        strides[axis] = stride;
        stride *= extent;
        left = rw_max(1, left / extent);
    }
    return true;
}

static rw_status lay_out(const rw_array *array, const goal *to, rw_layout **result) {
    int ranks = array->ctx->size;
    int64_t rows = array->shape[array->split], new_rows = to->shape[to->split];
    if (rows == new_rows) {
        *result = rw_layout_keep(array->layout);
        return RW_OK;
    }
    if (!rw_array_size(array) || ranks == 1 || !to->stays)
        return rw_layout_balanced(ranks, new_rows, result);
    int64_t *counts = NULL;
    rw_status status = rw_allocate(ranks, sizeof *counts, &counts);
    for (int rank = 0; rank < ranks && !status; rank++)
        counts[rank] = array->layout->counts[rank] * (new_rows / rows);
    if (!status)
        status = rw_layout_from_counts(ranks, counts, array->layout->descending, result);
    free(counts);
    return status;
}

static rw_status make_view(const rw_array *array, const goal *to, rw_array **result) {
    rw_status status = rw_array_share(array, result);
    if (status)
        return status;
    rw_array *view = *result;
    view->weak = RW_STRONG;
    view->ndim = to->ndim;
    view->split = to->split;
    view->tag = rw_hash_values(array->tag, to->ndim, to->shape);
    memcpy(view->shape, to->shape, (size_t)to->ndim * sizeof *to->shape);
    restride(array, array->whole_strides, -1, to, view->whole_strides);
    memcpy(view->strides, view->whole_strides, (size_t)to->ndim * sizeof *view->strides);
    if (!rw_is_split(array))
        return RW_OK;
    rw_layout_drop(view->layout);
    view->layout = NULL;
    status = lay_out(array, to, &view->layout);
    int unused = rw_local_extent(array, array->split) == 1 ? array->split : -1;
    if (!status && rw_local_shape(array, NULL) &&
        !restride(array, array->strides, unused, to, view->strides))
        status = rw_fail(RW_ERR_UNSUPPORTED, "reshape: this rank's block has gaps that the others "
                                             "do not know of; reshape a copy");
    return rw_array_keep_if(rw_defer_error(array->ctx, status), result);
}

static rw_status copy_in_place(const rw_array *array, const goal *to, rw_array **result) {
    rw_array *packed = NULL;
    rw_status status = rw_block_copy(RW_OK, operation, array, array, array->dtype, &packed);
    if (!status)
        status = make_view(packed, to, result);
    rw_array_free(packed);
    return rw_is_split(array) ? rw_defer_error(array->ctx, status) : status;
}

/* An assignment to a blank array, which can stay pending. */
static rw_status copy_by_halo(const rw_array *array, const goal *to, rw_array **result) {
    rw_context *ctx = array->ctx;
    rw_array_spec spec = {array->dtype, array->ndim, array->shape, array->split,
                          .layout = to->old_rows};
    rw_array *moved = NULL;
    rw_status status = rw_array_create(ctx, &spec, &moved);
    if (!status)
        status = rw_record_fill(moved, NULL, &(bool){false});
    uint64_t shape = rw_hash_values(0, to->ndim, to->shape);
    if (!(status = rw_finish_new_array(ctx, status, operation, &spec, shape, &moved)) &&
        !(status = rw_map_assign(operation, moved, array, NULL)))
        status = make_view(moved, to, result);
    rw_array_free(moved);
    return rw_defer_error(ctx, status);
}

static rw_status make_copy(const rw_array *array, const goal *to, rw_array **result) {
    if (rw_is_split(array) && !to->ndim) {
        rw_status status = rw_gather(array, RW_ALL_RANKS, result);
        if (!status)
            (*result)->ndim = 0;
        return status;
    }
    if (to->stays || happens_to_stay(array, to))
        return copy_in_place(array, to, result);
    if (moves_a_halo(array, to))
        return copy_by_halo(array, to, result);
    return rw_redistribute_flat(RW_OK, operation, array, to->ndim, to->shape, to->split, result);
}

/*
 * Gives a copy the order of axes, and the gaps, of the view that NumPy has in its place, since they
 * decide which reshapes of it are views. `strides` are that view's.
 */
static rw_status lie_as_view(const int64_t *strides, rw_array **copy) {
    rw_array *given = *copy;
    int order[RW_MAX_DIMS], latest = -1;
    bool in_c_order = true;
    rw_order_by_stride(given->ndim, strides, order);
    for (int i = 0; i < given->ndim; i++) {
        if (given->shape[order[i]] < 2)
            continue;
        if (!strides[order[i]])
            return RW_OK; /* a broadcast array, which is never written */
        in_c_order &= order[i] > latest;
        latest = order[i];
    }
    rw_status status = in_c_order ? RW_OK : rw_repack(order, copy);
    if (!status)
        memcpy((*copy)->whole_strides, strides, (size_t)(*copy)->ndim * sizeof *strides);
    return status;
}

/* `strides` are those of NumPy's view, or NULL if it makes a copy. */
static rw_status change_blocks(const rw_array *array, const goal *to, const int64_t *strides,
                               rw_array **result) {
    if (strides && happens_to_stay(array, to))
        return make_view(array, to, result);
    RW_PROFILED(array->ctx, operation);
    rw_status status = make_copy(array, to, result);
    if (status || !strides)
        return status;
    if (!to->ndim) {
        /* It is replicated, so the user gets pointers to it and its writes cannot be tracked. */
        (*result)->readonly = true;
        return RW_OK;
    }
    status = lie_as_view(strides, result);
    if (!status)
        (*result)->whole_offset = array->whole_offset;
    status = (moves_a_halo(array, to) ? rw_make_mirror_locally : rw_make_mirror)(status, operation,
                                                                                 *result, array);
    return rw_array_keep_if(status, result);
}

rw_status rw_reshape(const rw_array *array, int ndim, const int64_t *shape, rw_copying copying,
                     rw_array **result) {
    goal to = {0};
    rw_status status = rw_check_handles(operation, array, result);
    if (!status && (unsigned)copying > RW_COPY_NEVER)
        status = rw_fail(RW_ERR_VALUE, "reshape: %d is not an rw_copying", (int)copying);
    if (!status)
        status = read_shape(array, ndim, shape, &to);
    if (!status)
        status = rw_check_current(array);
    if (status)
        return status;
    choose_split(array, &to);
    int64_t strides[RW_MAX_DIMS];
    bool numpy_views =
        copying != RW_COPY_ALWAYS && restride(array, array->whole_strides, -1, &to, strides);
    if (numpy_views && to.stays)
        return make_view(array, &to, result);
    if (copying == RW_COPY_NEVER)
        return rw_fail(
            RW_ERR_VALUE, "reshape: unable to avoid a copy from shape %s to %s, as %s",
            rw_shape_text(array->ndim, array->shape).text, rw_shape_text(to.ndim, to.shape).text,
            numpy_views ? "rows of the split axis would move" : "the strides do not fit");
    if (!(status = find_old_rows(array, &to)))
        status = change_blocks(array, &to, numpy_views ? strides : NULL, result);
    rw_layout_drop(to.old_rows);
    return status;
}
