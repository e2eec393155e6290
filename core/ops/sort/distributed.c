/*
 * Each rank sorts its block, cuts it into one part for each rank, and merges the parts it is sent.
 *
 * The splitters are exact, not sampled: they are found by a search over the values of the keys. For
 * each boundary between two blocks of the result, every rank keeps a window of its records that may
 * lie on either side. A round divides the windows' range of keys in PARTS, sums the counts over the
 * ranks, and keeps the part that has the boundary. What is left is equal keys, which are divided in
 * their original order. All boundaries go in the same all-reduces.
 */
#include "core/ops/sort/distributed.h"

#include <stdlib.h>

#include "core/base/numbers.h"

enum { PARTS = 16 };

typedef struct rw_window {
    int64_t first, end;   /* among this rank's records */
    int64_t wanted, size; /* over all ranks: how many belong before the boundary, and of how many */
    int64_t word;         /* the keys are equal before this one */
    uint64_t least, greatest;
} window;

rw_status rw_distributed_sort_open(rw_context *ctx, const rw_layout *from, const rw_layout *to,
                                   rw_distributed_sort *result) {
    *result = (rw_distributed_sort){.from = from, .to = to};
    rw_status status = rw_allocate(to->ranks, sizeof *result->windows, &result->windows);
    if (status || (status = rw_allocate(to->ranks, PARTS * sizeof(int64_t), &result->numbers)))
        return status;
    rw_route_spec spec = {.descending_senders = from->descending};
    return rw_router_open(ctx, spec, &result->router);
}

void rw_distributed_sort_close(rw_distributed_sort *distributed) {
    free(distributed->windows);
    free(distributed->numbers);
    rw_router_close(&distributed->router);
}

/* Whether the window must be narrowed further. The same on every rank. */
static bool is_open(const window *w, const rw_sorter *sorter) {
    return w->wanted > 0 && w->wanted < w->size && w->word < sorter->format->record.words;
}

static uint64_t key_at(const rw_sorter *sorter, const window *w, int64_t index) {
    return rw_key_word(sorter->format, sorter->data, index, w->word);
}

/* MPI compares only signed integers reliably. */
static int64_t to_signed(uint64_t key) { return (int64_t)(key ^ UINT64_C(1) << 63); }
static uint64_t to_unsigned(int64_t number) { return (uint64_t)number ^ UINT64_C(1) << 63; }

static rw_status find_ranges(const rw_distributed_sort *d, const rw_sorter *sorter, int *open) {
    window *end = d->windows + sorter->ctx->size;
    int64_t *number = d->numbers;
    for (const window *w = d->windows; w < end; w++)
        if (is_open(w, sorter)) {
            *number++ = to_signed(w->first < w->end ? ~key_at(sorter, w, w->first) : 0);
            *number++ = to_signed(w->first < w->end ? key_at(sorter, w, w->end - 1) : 0);
        }
    int count = (int)(number - d->numbers);
    *open = count / 2;
    rw_status status =
        count ? rw_comm_allreduce(sorter->ctx, RW_CONTROL_MAX, d->numbers, count) : RW_OK;
    number = d->numbers;
    for (window *w = d->windows; w < end; w++)
        if (is_open(w, sorter)) {
            w->least = ~to_unsigned(*number++);
            w->greatest = to_unsigned(*number++);
        }
    return status;
}

/* The first record of the window beyond a part. The greatest key falls in the last part alone. */
static int64_t part_end(const rw_sorter *sorter, const window *w, int part) {
    __uint128_t span = w->greatest - w->least;
    uint64_t last = w->least + (uint64_t)(span * (unsigned)(part + 1) / PARTS);
    int64_t low = w->first, high = w->end;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (key_at(sorter, w, middle) <= last)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void keep_part(const rw_sorter *sorter, window *w, const int64_t *running_totals) {
    int part = 0;
    while (running_totals[part] < w->wanted)
        part++;
    int64_t before = part ? running_totals[part - 1] : 0;
    int64_t first = part ? part_end(sorter, w, part - 1) : w->first;
    w->end = part_end(sorter, w, part);
    w->first = first;
    w->wanted -= before;
    w->size = running_totals[part] - before;
    w->word += w->least == w->greatest;
}

static rw_status narrow_windows(const rw_distributed_sort *d, const rw_sorter *sorter, int open) {
    window *end = d->windows + sorter->ctx->size;
    int64_t *number = d->numbers;
    for (const window *w = d->windows; w < end; w++)
        for (int part = 0; part < PARTS && is_open(w, sorter); part++)
            *number++ = part_end(sorter, w, part) - w->first;
    rw_status status = rw_comm_allreduce(sorter->ctx, RW_CONTROL_SUM, d->numbers, open * PARTS);
    number = d->numbers;
    for (window *w = d->windows; w < end && !status; w++)
        if (is_open(w, sorter)) {
            keep_part(sorter, w, number);
            number += PARTS;
        }
    return status;
}

/*
 * Each rank decides how many of every rank's equal keys go before its own block. Afterwards a
 * window's `first` is where the records for that rank start.
 */
static rw_status split_ties(const rw_distributed_sort *d, rw_context *ctx) {
    int64_t *mine = d->numbers, *theirs = mine + ctx->size, wanted = d->windows[ctx->rank].wanted;
    for (int rank = 0; rank < ctx->size; rank++)
        mine[rank] = d->windows[rank].end - d->windows[rank].first;
    rw_status status = rw_comm_alltoall(ctx, mine, theirs);
    for (int position = 0; position < ctx->size && !status; position++) {
        int64_t *count = &theirs[rw_layout_rank_at(d->from, position)];
        *count = rw_min(*count, wanted);
        wanted -= *count;
    }
    if (!status)
        status = rw_comm_alltoall(ctx, theirs, mine);
    for (int rank = 0; rank < ctx->size; rank++)
        d->windows[rank].first += mine[rank];
    return status;
}

static rw_status find_splitters(const rw_distributed_sort *d, const rw_sorter *sorter) {
    rw_context *ctx = sorter->ctx;
    int64_t total = rw_layout_rows(d->to);
    for (int rank = 0; rank < ctx->size; rank++)
        d->windows[rank] =
            (window){0, d->from->counts[ctx->rank], d->to->starts[rank], .size = total};
    int open = 0;
    rw_status status = RW_OK;
    while (!status && !(status = find_ranges(d, sorter, &open)) && open)
        status = narrow_windows(d, sorter, open);
    return status ? status : split_ties(d, ctx);
}

/* Parts are received in the order of their senders' rows, so a stable merge keeps that order. */
static rw_status exchange_and_merge(rw_distributed_sort *d, rw_sorter *sorter) {
    rw_context *ctx = sorter->ctx;
    rw_router *router = &d->router;
    int64_t *counts = rw_router_cursors(router, 0), end = d->from->counts[ctx->rank];
    for (int rank = ctx->size - 1; rank >= 0; end = d->windows[rank--].first)
        counts[rank] = end - d->windows[rank].first;
    rw_router_assign_slots(router);
    rw_status status = rw_router_plan(router, 0);
    if (!status)
        status =
            rw_router_send(router, 0, sorter->format->record.bytes, sorter->data, sorter->spare);
    if (status)
        return status;
    int64_t *starts = d->numbers;
    int runs = 0;
    for (int position = 0; position < ctx->size; position++) {
        int sender = rw_layout_rank_at(d->from, position);
        if (router->receive_counts[sender])
            starts[runs++] = router->queue_starts[sender];
    }
    starts[runs] = router->queue_length;
    rw_sorter_swap(sorter);
    rw_sorter_merge(sorter, runs, starts);
    return RW_OK;
}

rw_status rw_distributed_sort_run(rw_distributed_sort *distributed, rw_sorter *sorter) {
    rw_sorter_sort(sorter, distributed->from->counts[sorter->ctx->rank]);
    rw_status status = find_splitters(distributed, sorter);
    return status ? status : exchange_and_merge(distributed, sorter);
}
