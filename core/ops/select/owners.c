#include "core/ops/select/owners.h"

#include "core/base/numbers.h"
#include "core/move/block.h"

enum { MOST_ELEMENTS = 1 << 20 /* that indices select, since one rank may hold them all */ };

bool rw_can_count_mask(const rw_selection *s) {
    const rw_array *mask = s->arrays[0], *view = s->view;
    return view->ctx->size > 1 && !rw_is_split(mask) &&
           rw_product(view->split - s->first, mask->shape) == 1 &&
           rw_selection_can_scan(s, rw_array_size(mask));
}

static rw_status count_mask(const rw_selection *s, rw_layout *counts) {
    const rw_array *mask = s->arrays[0];
    const rw_layout *rows = s->view->layout;
    int axis = s->view->split - s->first;
    int64_t row = rw_product(mask->ndim - axis - 1, mask->shape + axis + 1);
    rw_array *packed = NULL;
    rw_status status = rw_block_of(RW_OK, s->operation, mask, mask, rw_bool, &packed);
    for (int rank = 0; rank < rows->ranks && !status; rank++)
        counts->counts[rank] = rw_count_true(rw_block_data(packed) + rows->starts[rank] * row,
                                             rows->counts[rank] * row);
    rw_array_free(packed);
    rw_layout_complete(counts, rows->descending);
    return status;
}

/*
 * Gives 1 if the ranks that hold the picks only rise, and -1 if they only fall. Otherwise, and for
 * an index out of range, it gives 0. `counts` may be NULL.
 */
static int follow_owners(const rw_selection *s, int64_t count, int64_t *counts) {
    const rw_array *view = s->view;
    const rw_layout *rows = view->layout;
    int k = view->split - s->first;
    bool rises = false, falls = false;
    int owner = -1;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = rw_selection_row(s, k, s->arrays[k], i);
        if (row < 0 || row >= view->shape[view->split])
            return 0;
        if (!i || row < rows->starts[owner] || row >= rows->starts[owner] + rows->counts[owner]) {
            int next = rw_layout_owner(rows, row);
            rises |= i && next > owner;
            falls |= next < owner;
            if (rises && falls)
                return 0;
            owner = next;
        }
        if (counts)
            counts[owner]++;
    }
    return falls ? -1 : 1;
}

bool rw_can_count_indices(const rw_selection *s, const rw_array *grid) {
    const rw_array *view = s->view, *indices = s->arrays[view->split - s->first];
    int64_t count = rw_array_size(grid), size = rw_array_size(view);
    if (view->ctx->size == 1 || !size || count > RW_MOST_UNSHARED_INDICES ||
        size / rw_product(s->count, view->shape + s->first) > MOST_ELEMENTS / rw_max(1, count))
        return false;
    /* As those of `numpy.ix_` for the first axis do. */
    bool varies_first = indices->ndim == grid->ndim && rw_array_size(indices) == indices->shape[0];
    return indices->dtype == rw_int64 && varies_first && (grid->ndim == 1 || grid->shape[0] > 1) &&
           follow_owners(s, grid->shape[0], NULL);
}

static void count_indices(rw_selection *s, rw_layout *counts) {
    int rank = s->view->ctx->rank;
    int64_t row = rw_product(s->grid.ndim - 1, s->grid.shape + 1);
    rw_layout_complete(counts, follow_owners(s, s->grid.shape[0], counts->counts) < 0);
    s->picks =
        (rw_picks){counts->counts[rank] * row, s->picks.positions + counts->starts[rank] * row,
                   .origin = rw_selection_first_held(s)};
    s->routed = false;
}

rw_status rw_count_by_owner(rw_selection *s, rw_layout **result) {
    rw_status status = rw_layout_on_one_rank(s->view->ctx->size, 0, 0, result);
    if (status || s->is_mask[0])
        return status ? status : count_mask(s, *result);
    count_indices(s, *result);
    return RW_OK;
}
