/* Checking index arrays, and combining them into one position for each pick. */
#include <inttypes.h>
#include <stdatomic.h>

#include "core/base/numbers.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"
#include "core/ops/select/selection.h"

rw_status rw_refuse_index(int64_t index, int axis, int64_t extent) {
    return rw_fail(RW_ERR_INDEX,
                   "index %" PRId64 " is out of bounds for axis %d with size %" PRId64, index, axis,
                   extent);
}

bool rw_can_be_out_of_bounds(const rw_selection *s) {
    bool can = !rw_array_size(s->view);
    for (int k = 0; k < s->count && s->mode == RW_TAKE_RAISE; k++)
        can |= !rw_lies_within(rw_shared_bounds(s->arrays[k]), rw_allowed_indices(s, k));
    return can;
}

enum { PIECE = 2048 };

typedef struct job {
    const int64_t *indices;
    int64_t *positions;
    int64_t count, first, extent; /* the range starts at 0, except in check_share */
    int threads;
    bool is_first;
    rw_take_mode mode;
    atomic_bool out_of_range;
} job;

/* Its top bit is set unless the index is in range. This vectorises where a comparison does not. */
static inline uint64_t excess(uint64_t index, uint64_t extent) {
    return index | (extent - 1 - index);
}

static void report(job *j, uint64_t excesses) {
    if (excesses >> 63)
        atomic_store(&j->out_of_range, true);
}

static void check_share(void *pointer, int64_t task, int thread) {
    (void)thread;
    job *j = pointer;
    const int64_t *indices = j->indices;
    uint64_t excesses = 0, first = (uint64_t)j->first, extent = (uint64_t)j->extent;
    int64_t at = rw_share_start(j->count, j->threads, task);
    for (int64_t end = rw_share_start(j->count, j->threads, task + 1);
         at < end && !(excesses >> 63); at += PIECE) {
        int64_t stop = rw_min(end, at + PIECE);
#pragma GCC unroll 4
        for (int64_t i = at; i < stop; i++)
            excesses |= excess((uint64_t)indices[i] - first, extent);
    }
    report(j, excesses);
}

static void combine_share(void *pointer, int64_t task, int thread) {
    (void)thread;
    job *j = pointer;
    const int64_t *indices = j->indices;
    int64_t *positions = j->positions;
    uint64_t excesses = 0, extent = (uint64_t)j->extent;
    int64_t end = rw_share_start(j->count, j->threads, task + 1);
    rw_take_mode mode = j->mode;
    bool is_first = j->is_first;
    for (int64_t i = rw_share_start(j->count, j->threads, task); i < end; i++) {
        uint64_t index = (uint64_t)indices[i];
        if (mode == RW_TAKE_RAISE)
            index += -(index >> 63) & extent;
        else
            index = (uint64_t)rw_fit_index(indices[i], (int64_t)extent, mode);
        excesses |= excess(index, extent);
        positions[i] = (int64_t)(is_first ? index : (uint64_t)positions[i] * extent + index);
    }
    report(j, excesses);
}

static bool all_in_range(rw_context *ctx, job *j, rw_task task) {
    atomic_store(&j->out_of_range, false);
    rw_parallel_for(ctx, NULL, j->threads, j->threads, task, j); /* the tasks cannot fail */
    return !atomic_load(&j->out_of_range);
}

static rw_status refuse_index(const job *j, int axis) {
    int64_t i = 0;
    while (i + 1 < j->count && j->indices[i] >= -j->extent && j->indices[i] < j->extent)
        i++;
    return rw_refuse_index(j->indices[i], axis, j->extent);
}

static rw_status add_array(rw_selection *s, int k, const rw_array *indices) {
    rw_context *ctx = indices->ctx;
    job j = {.indices = (const int64_t *)rw_block_data(indices),
             .count = rw_local_shape(indices, NULL),
             .extent = s->view->shape[s->first + k],
             .is_first = k == 0,
             .mode = s->mode};
    j.threads = rw_threads_for(ctx, j.count);
    /* A lone array that needs no correction is its own positions. */
    if (s->count == 1 && all_in_range(ctx, &j, check_share))
        return rw_array_share(indices, &s->block);
    if (k == 0) {
        rw_array_spec spec = rw_array_spec_like(indices, rw_int64);
        rw_status status = rw_array_create(ctx, &spec, &s->block);
        if (status)
            return status;
    }
    j.positions = (int64_t *)rw_block_data(s->block);
    return all_in_range(ctx, &j, combine_share) ? RW_OK : refuse_index(&j, s->source_axes[k]);
}

bool rw_selection_picks_own(const rw_selection *selection) {
    rw_context *ctx = selection->view->ctx;
    job j = {.indices = selection->picks.positions,
             .count = selection->picks.count,
             .first = rw_selection_first_held(selection),
             .extent = rw_selection_held(selection),
             .threads = rw_threads_for(ctx, selection->picks.count)};
    return all_in_range(ctx, &j, check_share);
}

rw_status rw_selection_number(rw_selection *selection) {
    rw_status status = RW_OK;
    /* A rank that has failed still takes part in the fetches that are left. */
    for (int k = 0; k < selection->count; k++) {
        rw_array *indices = NULL;
        status = rw_selection_block(selection, status, selection->arrays[k], &selection->grid,
                                    rw_int64, &indices);
        if (!status)
            status = add_array(selection, k, indices);
        rw_array_free(indices);
    }
    if (!status)
        selection->picks =
            (rw_picks){.count = rw_local_shape(selection->block, NULL),
                       .positions = (const int64_t *)rw_block_data(selection->block)};
    return status;
}
