/* Advanced indexing: turning a key that holds arrays into the picks that each rank makes. */
#ifndef RW_CORE_OPS_SELECT_SELECTION_H
#define RW_CORE_OPS_SELECT_SELECTION_H

#include <string.h>

#include "core/graph/bounds.h"
#include "core/ops/select/picks.h"
#include "rankwise/select.h"

typedef struct rw_selection {
    /* From the caller, who zeroes the rest. */
    const char *operation;
    rw_take_mode mode;
    bool bools_count;      /* a bool array holds the indices 0 and 1, and is no mask */
    bool in_c_order;       /* the result is in C order, as that of `numpy.take` is */
    const rw_array *value; /* to assign, or NULL */

    /* From rw_selection_read. */
    bool collective;
    bool one_element; /* `view` has an axis of length 1 that the result lacks */
    uint64_t fingerprint;
    rw_array *view;   /* the basic entries applied, and the indexed axes put side by side */
    int first, count; /* those axes, which the selected elements replace */
    int source_axes[RW_MAX_DIMS];
    rw_array *arrays[RW_MAX_DIMS]; /* one for each of them; a mask stands at its first */
    bool is_mask[RW_MAX_DIMS];

    /* From rw_selection_choose_route, which then clears `collective`. */
    bool local;     /* every rank checks the whole key, and makes the picks that lie in its block */
    bool by_slices; /* or else, in a local call, they travel as halos: see slices.h */
    bool by_owners; /* or the ranks also count each other's: see owners.h */

    /* From rw_selection_plan. */
    rw_array grid;          /* the shape and layout of the picks */
    rw_array result_layout; /* the shape and layout of all that is selected */
    rw_array *block;        /* what `picks` points into */
    rw_picks picks;
    bool routed; /* the picks number the whole array, and other ranks may hold them */
    /* Of a mask on the split axis in a global call. The grid starts as this rank's picks alone. */
    rw_layout *counts;
} rw_selection;

/* Checks the key and applies its basic entries. Local. */
rw_status rw_selection_read(rw_selection *selection, const rw_array *array, int count,
                            const rw_selector *key);

/* Decides, from what all ranks know, whether the call is local (core/comm/local.h). */
void rw_selection_choose_route(rw_selection *selection);

/*
 * Finds the shape of the selection and this rank's picks. Collective, but it communicates only to
 * fetch or list a part of the key. `*agreed` says that a failure has reached every rank; otherwise
 * `result_layout` is complete, and the caller agrees on the outcome.
 */
rw_status rw_selection_plan(rw_selection *selection, bool *agreed);

/* Makes `counts`, and so the grid, those of all ranks. Collective, as rw_share_counts. */
rw_status rw_selection_count(rw_selection *selection, rw_status status);

/* The same if the caller knows the counts, which `layout` has. Local. */
rw_status rw_selection_take_counts(rw_selection *selection, rw_layout *layout);

/* Its first step for a key without masks: fills in `grid` and `result_layout`. Local. */
rw_status rw_selection_lay_out(rw_selection *selection);

/* rw_agree, if the selection is `collective`. */
rw_status rw_selection_agree(const rw_selection *selection, rw_context *ctx, rw_status status);

/* The same just before items move. It clears `routed` if all ranks pick from their own blocks. */
rw_status rw_selection_settle(rw_selection *selection, rw_status status);

/* Whether routed picks all lie in this rank's block. */
bool rw_selection_picks_own(const rw_selection *selection);

/* Fills in `block` and `picks` from integer arrays. Collective if it must fetch them. */
rw_status rw_selection_number(rw_selection *selection);

/* An index brought into range as `mode` says. It stays out of range if that is an error. */
static inline int64_t rw_fit_index(int64_t index, int64_t extent, rw_take_mode mode) {
    if ((uint64_t)index < (uint64_t)extent || !extent)
        return index;
    if (mode == RW_TAKE_CLIP)
        return index < 0 ? 0 : extent - 1;
    if (mode == RW_TAKE_WRAP)
        index %= extent;
    return index < 0 ? index + extent : index;
}

static inline rw_bounds rw_allowed_indices(const rw_selection *s, int k) {
    int64_t extent = s->view->shape[s->first + k];
    return (rw_bounds){-extent, extent - 1};
}

/* For a key of integer arrays: false if the mode, or their shared bounds, keep them in range. */
bool rw_can_be_out_of_bounds(const rw_selection *selection);

/* Fails with the error for an index that is out of bounds. */
rw_status rw_refuse_index(int64_t index, int axis, int64_t extent);

/* An operand's block as rw_block_of gives it, but never in memory that an assignment writes. */
rw_status rw_selection_block(const rw_selection *selection, rw_status status, const rw_array *array,
                             const rw_array *result_layout, const rw_dtype *dtype,
                             rw_array **result);

/* A new block, filled by an assignment: without a global call if the rows are a halo. */
rw_status rw_selection_fetch(const rw_selection *s, const rw_array *array, const rw_array *model,
                             const rw_dtype *dtype, rw_array **result);

void rw_selection_free(rw_selection *selection);

static inline bool rw_selection_indexes_split(const rw_selection *selection) {
    int split = selection->view->split;
    return split >= selection->first && split < selection->first + selection->count;
}

/* Whether every rank can afford to read all `count` entries of a replicated key. */
static inline bool rw_selection_can_scan(const rw_selection *s, int64_t count) {
    return count <= 1 << 16 || count <= rw_array_size(s->view) / s->view->ctx->size;
}

/* Entry `i` of a replicated int64 array along its first axis, brought into range as the mode says.
 */
static inline int64_t rw_selection_row(const rw_selection *s, int k, const rw_array *indices,
                                       int64_t i) {
    int64_t index = 0;
    memcpy(&index,
           indices->buffer->data + indices->offset +
               (indices->shape[0] > 1 ? i * indices->strides[0] : 0),
           sizeof index);
    return rw_fit_index(index, s->view->shape[s->first + k], s->mode);
}

/* Of routed picks: the position of this rank's first item, and how many it has. */
static inline int64_t rw_selection_first_held(const rw_selection *s) {
    return rw_local_start(s->view, s->first) *
           rw_product(s->count - 1, s->view->shape + s->first + 1);
}
static inline int64_t rw_selection_held(const rw_selection *s) {
    return rw_local_extent(s->view, s->first) *
           rw_product(s->count - 1, s->view->shape + s->first + 1);
}

#endif
