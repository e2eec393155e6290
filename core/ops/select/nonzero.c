/* The indices of the elements that are not zero. Each rank lists its own, and keeps them. */
#include <stdlib.h>

#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/exec/loop.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"
#include "core/move/redistribute_flat.h"
#include "core/ops/select/counts.h"
#include "core/ops/select/picks.h"
#include "rankwise/select.h"

static const char operation[] = "nonzero";

typedef struct job {
    rw_picks picks;
    int64_t origin; /* the flat index of this rank's first element */
    int ndim;
    const int64_t *shape;
    int64_t *lists[RW_MAX_DIMS];
} job;

/* Turns rising flat indices into those on an axis, and leaves the quotients in `rest`. */
static void peel_axis(int64_t *indices, int64_t *rest, int64_t count, int64_t extent) {
    int64_t row = 0, row_first = 0;
    for (int64_t i = 0; i < count; i++) {
        if (indices[i] - row_first >= extent) {
            row = indices[i] / extent;
            row_first = row * extent;
        }
        indices[i] -= row_first;
        rest[i] = row;
    }
}

static void list_tile(void *pointer, int64_t tile, int thread) {
    (void)thread;
    const job *j = pointer;
    int64_t first = j->picks.before[tile], count = j->picks.before[tile + 1] - first;
    int64_t *flat = j->lists[j->ndim - 1] + first, origin = j->origin;
    rw_picks_list(&j->picks, tile, flat);
    for (int64_t i = 0; origin && i < count; i++)
        flat[i] += origin;
    for (int axis = j->ndim - 1; axis > 0; axis--)
        peel_axis(j->lists[axis] + first, j->lists[axis - 1] + first, count, j->shape[axis]);
}

/* A packed bool array in which each rank has one range of the flat index. */
static rw_status flat_mask(const rw_array *array, rw_array **result) {
    rw_status status = rw_block_as(array, rw_bool, result);
    int64_t size = rw_array_size(array);
    if (!rw_is_split(array) || array->ctx->size == 1 || !size ||
        rw_product(array->split, array->shape) == 1)
        return status;
    rw_array *interleaved = *result;
    status =
        rw_redistribute_flat(status, operation, status ? array : interleaved, 1, &size, 0, result);
    rw_array_free(interleaved);
    return status;
}

/* Lists this rank's indices. If the mask is split, `*layout` is the results', with those alone. */
static rw_status list_block(const rw_array *mask, job *j, rw_layout **layout, rw_array **results) {
    rw_context *ctx = mask->ctx;
    rw_status status = rw_picks_from_mask(mask, &j->picks);
    if (!status && rw_is_split(mask)) {
        j->origin = rw_local_start(mask, mask->split) * rw_row_size(mask);
        status = rw_layout_on_one_rank(ctx->size, ctx->rank, j->picks.count, layout);
    }
    rw_array_spec spec = {rw_int64, 1, &j->picks.count, *layout ? 0 : RW_REPLICATED,
                          .layout = *layout};
    for (int axis = 0; axis < j->ndim && !status; axis++) {
        spec.tag = rw_hash(rw_new_tag(ctx), (uint64_t)axis);
        if (!(status = rw_array_create(ctx, &spec, &results[axis])))
            j->lists[axis] = (int64_t *)rw_block_data(results[axis]);
    }
    int threads = rw_threads_for(ctx, j->picks.length / 4 + j->picks.count * j->ndim);
    return status ? status
                  : rw_parallel_for(ctx, NULL, threads, rw_divide_up(j->picks.length, RW_PICK_TILE),
                                    list_tile, j);
}

static rw_status find(const rw_array *array, int ndim, rw_array **results) {
    RW_PROFILED(array->ctx, operation);
    rw_status status = rw_cast_loop(array->dtype, rw_bool, &(rw_loop){0});
    if (status)
        return status;
    job j = {.ndim = ndim, .shape = array->shape};
    rw_array *mask = NULL;
    rw_layout *layout = NULL;
    if (!(status = flat_mask(array, &mask)))
        status = list_block(mask, &j, &layout, results);
    const rw_array *rows = status ? array : mask;
    if (rw_is_split(array))
        status = rw_share_counts(status, operation, rw_array_fingerprint((uint64_t)ndim, rows),
                                 rows, layout);
    for (int axis = 0; axis < ndim; axis++)
        if (!rw_array_keep_if(status, &results[axis]) && layout)
            results[axis]->shape[0] = rw_layout_rows(layout);
    rw_layout_drop(layout);
    free(j.picks.before);
    rw_array_free(mask);
    return status;
}

rw_status rw_nonzero(const rw_array *array, rw_array **results) {
    if (!array || !results)
        return rw_fail(RW_ERR_VALUE, "nonzero: the array or the result pointer is NULL");
    if (!array->ndim)
        return rw_fail(RW_ERR_VALUE, "nonzero: a 0-d array has no indices");
    for (int axis = 0; axis < array->ndim; axis++)
        results[axis] = NULL;
    rw_status status = find(array, array->ndim, results);
    /* NumPy's are the columns of one matrix, so that `ravel` copies them. */
    for (int axis = 0; axis < array->ndim && !status && rw_is_split(array); axis++)
        results[axis]->whole_strides[0] *= array->ndim;
    return status;
}

rw_status rw_flatnonzero(const rw_array *array, rw_array **result) {
    rw_status status = rw_check_handles(operation, array, result);
    return status ? status : find(array, 1, result);
}
