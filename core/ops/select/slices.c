#include "core/ops/select/slices.h"

#include "core/move/block.h"
#include "core/ops/map/map.h"

static rw_status read_indices(const rw_selection *s, int k, int64_t *rows) {
    int64_t count = s->grid.shape[0], extent = s->view->shape[s->first + k];
    rw_array model = {s->view->ctx, .ndim = 1, .split = RW_REPLICATED, .shape = {count}};
    rw_array *packed = NULL;
    rw_status status = rw_block_of(RW_OK, s->operation, s->arrays[k], &model, rw_int64, &packed);
    for (int64_t i = 0; i < count && !status; i++) {
        int64_t index = ((const int64_t *)rw_block_data(packed))[i];
        rows[i] = rw_fit_index(index, extent, s->mode);
        if (rows[i] < 0 || rows[i] >= extent)
            status = rw_refuse_index(index, s->source_axes[k], extent);
    }
    rw_array_free(packed);
    return status;
}

static rw_index one_row(int64_t row) { return (rw_index){RW_INDEX_SLICE, row, row + 1, 1}; }

/* Of the indexed axes only the split one stays, and so stands where the series has its picks. */
static rw_status move_slice(const rw_selection *s, const rw_array *series, int64_t number,
                            int64_t rows[][RW_MOST_SLICES]) {
    rw_index index[RW_MAX_DIMS];
    for (int axis = 0; axis < s->first; axis++)
        index[axis] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    index[s->first] = one_row(number);
    rw_array *item = NULL, *picked = NULL;
    rw_status status = rw_slice(series, s->first + 1, index, &item);
    for (int k = 0; k < s->count; k++) {
        index[s->first + k] = one_row(rows[k][number]);
        if (s->first + k != s->view->split)
            index[s->first + k].kind = RW_INDEX_INTEGER;
    }
    if (!status && !(status = rw_slice(s->view, s->first + s->count, index, &picked)))
        status = s->value ? rw_map_assign(s->operation, picked, item, NULL)
                          : rw_map_copy(s->operation, item, picked, NULL);
    rw_array_free(item);
    rw_array_free(picked);
    return status;
}

rw_status rw_move_slices(const rw_selection *selection, const rw_array *series) {
    int64_t rows[RW_MAX_DIMS][RW_MOST_SLICES] = {0};
    rw_status status = RW_OK;
    for (int k = 0; k < selection->count && !status; k++)
        status = read_indices(selection, k, rows[k]);
    for (int64_t number = 0; number < selection->grid.shape[0] && !status; number++)
        status = move_slice(selection, series, number, rows);
    return status;
}
