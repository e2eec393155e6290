#include "core/ops/select/slices.h"

#include "core/base/numbers.h"
#include "core/move/block.h"
#include "core/ops/map/map.h"

enum { MOST_SLICES = 8 };

/* A slice of picks. Only a lone index array makes one of more than one row. */
typedef struct run {
    int64_t first, count, step;
} run;

/* The picks from `first` whose rows rise or fall one by one. */
static run run_from(const rw_selection *s, const rw_array *indices, int64_t first, int64_t end) {
    run r = {first, 1, 1};
    if (s->count != 1 || first + 1 == end)
        return r;
    int64_t row = rw_selection_row(s, 0, indices, first), extent = s->view->shape[s->first];
    if (row < 0 || row >= extent)
        return r;
    r.step = rw_selection_row(s, 0, indices, first + 1) == row - 1 ? -1 : 1;
    int64_t most = rw_min(end - first, r.step > 0 ? extent - row : row + 1);
    while (r.count < most &&
           rw_selection_row(s, 0, indices, first + r.count) == row + r.count * r.step)
        r.count++;
    return r;
}

bool rw_makes_few_slices(const rw_selection *s, const rw_array *grid) {
    int64_t count = grid->shape[0], next = 0;
    if (grid->ndim != 1 || count <= MOST_SLICES)
        return grid->ndim == 1;
    if (s->arrays[0]->dtype != rw_int64 || !rw_selection_can_scan(s, count))
        return false;
    for (int slices = 0; slices < MOST_SLICES && next < count; slices++)
        next += run_from(s, s->arrays[0], next, count).count;
    return next == count;
}

static rw_status check_row(const rw_selection *s, int k, const rw_array *indices, int64_t i) {
    int64_t row = rw_selection_row(s, k, indices, i), extent = s->view->shape[s->first + k];
    if (row >= 0 && row < extent)
        return RW_OK;
    return rw_refuse_index(((const int64_t *)rw_block_data(indices))[i], s->source_axes[k], extent);
}

static rw_index rows_from(int64_t start, int64_t count, int64_t step) {
    int64_t stop = start + count * step;
    return (rw_index){RW_INDEX_SLICE, start, stop < 0 ? RW_OPEN : stop, step};
}

/* Of the indexed axes only the split one stays, and so stands where the series has its picks. */
static rw_status move_slice(const rw_selection *s, const rw_array *series, rw_array *const *indices,
                            run r) {
    rw_index index[RW_MAX_DIMS];
    for (int axis = 0; axis < s->first; axis++)
        index[axis] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    index[s->first] = rows_from(r.first, r.count, 1);
    rw_array *item = NULL, *picked = NULL;
    rw_status status = rw_slice(series, s->first + 1, index, &item);
    for (int k = 0; k < s->count; k++) {
        index[s->first + k] =
            rows_from(rw_selection_row(s, k, indices[k], r.first), r.count, r.step);
        if (s->first + k != s->view->split)
            index[s->first + k].kind = RW_INDEX_INTEGER;
    }
    if (!status && !(status = rw_slice(s->view, s->first + s->count, index, &picked)))
        status = s->value ? rw_map_assign(s->operation, picked, item, NULL)
                          : rw_map_assign(s->operation, item, picked, NULL);
    rw_array_free(item);
    rw_array_free(picked);
    return status;
}

rw_status rw_move_slices(const rw_selection *s, const rw_array *series) {
    int64_t count = s->grid.shape[0];
    rw_array model = {s->view->ctx, .ndim = 1, .split = RW_REPLICATED, .shape = {count}};
    rw_array *indices[RW_MAX_DIMS] = {0};
    rw_status status = RW_OK;
    for (int k = 0; k < s->count; k++)
        status = rw_block_of(status, s->operation, s->arrays[k], &model, rw_int64, &indices[k]);
    run runs[MOST_SLICES];
    int slices = 0;
    for (int64_t next = 0; next < count && !status; next += runs[slices++].count)
        runs[slices] = run_from(s, indices[0], next, count);
    /* A run ends with its axis, so only its first row can be out of range. */
    for (int k = 0; k < s->count; k++)
        for (int i = 0; i < slices && !status; i++)
            status = check_row(s, k, indices[k], runs[i].first);
    for (int i = 0; i < slices && !status; i++)
        status = move_slice(s, series, indices, runs[i]);
    for (int k = 0; k < s->count; k++)
        rw_array_free(indices[k]);
    return status;
}
