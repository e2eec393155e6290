#include "core/ops/select/owners.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/move/block.h"

enum {
    SMALL_MASK = 1 << 16,   /* a larger one is counted whole only if it is smaller than a block */
    MOST_ELEMENTS = 1 << 20 /* that indices select, since one rank may hold them all */
};

bool rw_can_count_mask(const rw_selection *s) {
    const rw_array *mask = s->arrays[0], *view = s->view;
    return view->ctx->size > 1 && !rw_is_split(mask) &&
           rw_product(view->split - s->first, mask->shape) == 1 &&
           rw_array_size(mask) <= rw_max(SMALL_MASK, rw_array_size(view) / view->ctx->size);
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
    const rw_array *view = s->view, *indices = s->arrays[view->split - s->first];
    const rw_layout *rows = view->layout;
    const char *data = rw_block_data(indices);
    int64_t extent = view->shape[view->split];
    int64_t stride = indices->shape[0] > 1 ? indices->strides[0] : 0;
    bool rises = false, falls = false;
    int owner = -1;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = 0;
        memcpy(&row, data + i * stride, sizeof row);
        row = rw_fit_index(row, extent, s->mode);
        if (row < 0 || row >= extent)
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
    const rw_array *view = s->view;
    int64_t count = grid->shape[0], size = rw_array_size(view);
    return view->ctx->size > 1 && size && grid->ndim == 1 && count <= RW_MOST_UNSHARED_INDICES &&
           size / rw_product(s->count, view->shape + s->first) <=
               MOST_ELEMENTS / rw_max(1, count) &&
           s->arrays[view->split - s->first]->dtype == rw_int64 && follow_owners(s, count, NULL);
}

static void count_indices(rw_selection *s, rw_layout *counts) {
    int rank = s->view->ctx->rank;
    rw_layout_complete(counts, follow_owners(s, s->picks.count, counts->counts) < 0);
    s->picks = (rw_picks){counts->counts[rank], s->picks.positions + counts->starts[rank],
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
