#include "core/array/layout.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/base/numbers.h"

static rw_status allocate(int ranks, rw_layout **result) {
    rw_status status =
        rw_allocate(1, (int64_t)(sizeof(rw_layout) + 2 * sizeof(int64_t) * (size_t)ranks), result);
    if (status)
        return status;
    rw_layout *layout = *result;
    layout->references = 1;
    layout->ranks = ranks;
    layout->starts = (int64_t *)(layout + 1);
    layout->counts = layout->starts + ranks;
    return RW_OK;
}

void rw_layout_complete(rw_layout *layout, bool descending) {
    layout->holders = 0;
    for (int rank = 0; rank < layout->ranks; rank++)
        layout->holders += layout->counts[rank] > 0;
    layout->descending = descending && layout->holders > 1;
    int64_t row = 0;
    for (int position = 0; position < layout->ranks; position++) {
        int rank = rw_layout_rank_at(layout, position);
        layout->starts[rank] = row;
        row += layout->counts[rank];
    }
    layout->hash = rw_hash(rw_hash_values(0, layout->ranks, layout->counts), layout->descending);
}

rw_status rw_layout_balanced(int ranks, int64_t rows, rw_layout **result) {
    rw_status status = allocate(ranks, result);
    if (status)
        return status;
    for (int rank = 0; rank < ranks; rank++)
        (*result)->counts[rank] = rows / ranks + (rank < rows % ranks);
    rw_layout_complete(*result, false);
    return RW_OK;
}

rw_status rw_layout_from_counts(int ranks, const int64_t *counts, bool descending,
                                rw_layout **result) {
    rw_status status = allocate(ranks, result);
    if (status)
        return status;
    memcpy((*result)->counts, counts, (size_t)ranks * sizeof *counts);
    rw_layout_complete(*result, descending);
    return RW_OK;
}

rw_status rw_layout_on_one_rank(int ranks, int owner, int64_t rows, rw_layout **result) {
    rw_status status = allocate(ranks, result);
    if (status)
        return status;
    (*result)->counts[owner] = rows;
    rw_layout_complete(*result, false);
    return RW_OK;
}

/* How many rows of a slice come before it crosses the boundary below row `edge`. */
static int64_t rows_before(int64_t edge, int64_t start, int64_t step, int64_t rows) {
    int64_t distance = step > 0 ? edge - start : start - edge + 1;
    return distance <= 0 || !step ? 0 : rw_min(rows, rw_divide_up(distance, rw_abs(step)));
}

rw_status rw_layout_sliced(const rw_layout *layout, int64_t start, int64_t step, int64_t rows,
                           rw_layout **result) {
    rw_status status = allocate(layout->ranks, result);
    if (status)
        return status;
    for (int rank = 0; rank < layout->ranks; rank++) {
        int64_t low = layout->starts[rank], high = low + layout->counts[rank];
        (*result)->counts[rank] =
            rw_abs(rows_before(high, start, step, rows) - rows_before(low, start, step, rows));
    }
    rw_layout_complete(*result, layout->descending != (step < 0));
    int64_t low = step > 0 ? start : start - rows + 1, above = rw_layout_rows(layout) - low - rows;
    if (rw_abs(step) == 1)
        (*result)->skew = step * (layout->skew + low - above);
    return RW_OK;
}

rw_status rw_layout_centred(const rw_layout *layout, rw_layout **result) {
    rw_status status = allocate(layout->ranks, result);
    if (status)
        return status;
    int64_t rows = rw_layout_rows(layout), shift = (layout->skew - rw_middle_skew(layout)) / 2;
    for (int rank = 0; rank < layout->ranks; rank++) {
        int64_t edges[] = {layout->starts[rank], layout->starts[rank] + layout->counts[rank]};
        for (int k = 0; k < 2; k++)
            if (edges[k] && edges[k] < rows)
                edges[k] = rw_max(0, rw_min(rows, edges[k] + shift));
        (*result)->counts[rank] = edges[1] - edges[0];
    }
    rw_layout_complete(*result, layout->descending);
    (*result)->skew = rw_middle_skew(layout);
    return RW_OK;
}

void rw_layout_hash_ranges(rw_layout *layout) {
    layout->ranges = true;
    uint64_t starts = rw_hash_values(1, layout->ranks, layout->starts);
    layout->hash = rw_hash_values(starts, layout->ranks, layout->counts);
}

rw_layout *rw_layout_keep(rw_layout *layout) {
    if (layout)
        layout->references++;
    return layout;
}

void rw_layout_drop(rw_layout *layout) {
    if (layout && !--layout->references)
        free(layout);
}

bool rw_layout_equal(const rw_layout *a, const rw_layout *b) {
    bool equal = a == b || (a && b && a->hash == b->hash && a->descending == b->descending);
    for (int rank = 0; equal && a != b && rank < a->ranks; rank++)
        equal = a->counts[rank] == b->counts[rank];
    return equal;
}

int rw_layout_owner(const rw_layout *layout, int64_t row) {
    /* The last position that starts at or before the row: empty ranks there come earlier. */
    int low = 0, high = layout->ranks - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (layout->starts[rw_layout_rank_at(layout, middle)] <= row)
            low = middle;
        else
            high = middle - 1;
    }
    return rw_layout_rank_at(layout, low);
}

int64_t rw_layout_run_end(const rw_layout *layout, int64_t row, int64_t limit, int *owner) {
    *owner = rw_layout_owner(layout, row);
    return rw_min(limit, layout->starts[*owner] + layout->counts[*owner]);
}

static void include_sending(const rw_layout *from, const rw_layout *to, rw_distance *most) {
    for (int rank = 0; rank < from->ranks; rank++) {
        rw_distance sent = {0};
        int64_t limit = from->starts[rank] + from->counts[rank], end = 0;
        for (int64_t row = from->starts[rank]; row < limit; row = end) {
            int peer = 0;
            end = rw_layout_run_end(to, row, limit, &peer);
            sent.rows += peer == rank ? 0 : end - row;
            sent.ranks += peer != rank;
        }
        most->rows = rw_max(most->rows, sent.rows);
        most->ranks = (int)rw_max(most->ranks, sent.ranks);
    }
}

int64_t rw_layout_common_rows(const rw_layout *from, int sender, const rw_layout *to, int receiver,
                              int64_t *first) {
    *first = rw_max(from->starts[sender], to->starts[receiver]);
    int64_t end = rw_min(from->starts[sender] + from->counts[sender],
                         to->starts[receiver] + to->counts[receiver]);
    return rw_max(0, end - *first);
}

static rw_distance distance_to_ranges(const rw_layout *from, const rw_layout *to) {
    rw_distance most = {0};
    for (int rank = 0; rank < from->ranks; rank++) {
        rw_distance sent = {0}, received = {0};
        int64_t first = 0, own = rw_layout_common_rows(from, rank, to, rank, &first);
        int last = (int)rw_min(from->ranks - 1, rank + RW_RANGE_REACH);
        for (int peer = (int)rw_max(0, rank - RW_RANGE_REACH); peer <= last; peer++) {
            if (peer == rank)
                continue;
            int64_t out = rw_layout_common_rows(from, rank, to, peer, &first);
            int64_t in = rw_layout_common_rows(from, peer, to, rank, &first);
            sent = (rw_distance){sent.rows + out, sent.ranks + (out > 0)};
            received = (rw_distance){received.rows + in, received.ranks + (in > 0)};
        }
        if (own + received.rows < to->counts[rank])
            return (rw_distance){.ranks = INT_MAX};
        most.rows = rw_max(most.rows, rw_max(sent.rows, received.rows));
        most.ranks = (int)rw_max(most.ranks, rw_max(sent.ranks, received.ranks));
    }
    return most;
}

rw_distance rw_layout_distance(const rw_layout *a, const rw_layout *b) {
    if (b->ranges)
        return distance_to_ranges(a, b);
    rw_distance most = {0};
    include_sending(a, b, &most);
    include_sending(b, a, &most);
    return most;
}

void rw_layout_edges(const rw_layout *layout, int64_t width, int64_t *edges) {
    for (int position = 0; position < layout->ranks; position++)
        edges[position] = layout->starts[rw_layout_rank_at(layout, position)] * width;
}
