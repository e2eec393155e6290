/*
 * Each key goes to the rank whose block it falls in, and its place comes back. Since all keys may
 * fall in one block, a rank takes at most two even shares of them in a round.
 */
#include "core/ops/sort/remote_search.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"

enum { SMALLEST_ROUND = 256 /* keys, for each rank */ };

rw_status rw_remote_search_open(const rw_table *table, const rw_layout *layout, int64_t count,
                                int64_t total, rw_remote_search *result) {
    int64_t ranks = layout->ranks, bytes = table->format->record.bytes;
    int64_t limit = rw_min(total, rw_max(SMALLEST_ROUND * ranks, 2 * rw_divide_up(total, ranks)));
    *result = (rw_remote_search){table, layout, .count = count};
    rw_route_spec spec = {.round_limit = limit, .total = total};
    rw_status status = rw_router_open(table->ctx, spec, &result->router);
    if (status || (status = rw_allocate(2 * ranks, bytes, &result->last_keys)) ||
        (status = rw_allocate(ranks, sizeof *result->owners, &result->owners)) ||
        (status = rw_pool_take(table->ctx, count * bytes, &result->sent)))
        return status;
    /* The answers follow the queries. */
    return rw_pool_take(table->ctx, limit * (bytes + (int64_t)sizeof(int64_t)), &result->received);
}

void rw_remote_search_close(rw_remote_search *search) {
    if (!search->table)
        return;
    free(search->last_keys);
    free(search->owners);
    rw_router_close(&search->router);
    rw_pool_give(search->table->ctx, &search->sent);
    rw_pool_give(search->table->ctx, &search->received);
}

/* Fills in `owners`, and gives each query's index into them, by a search among the last keys. */
static rw_status find_owners(const rw_remote_search *s, const char *queries, int64_t *indices) {
    rw_table ends = *s->table;
    int64_t bytes = ends.format->record.bytes, owners = 0;
    char *in_order = s->last_keys + s->layout->ranks * bytes;
    rw_lane block = ends.elements;
    if (block.count)
        rw_encode(NULL, ends.format,
                  (rw_lane){block.data + (block.count - 1) * block.step, block.step, 1}, 0,
                  in_order);
    rw_status status = rw_comm_allgather(ends.ctx, in_order, (int)bytes, s->last_keys);
    if (status)
        return status;
    for (int position = 0; position < s->layout->ranks; position++) {
        int rank = rw_layout_rank_at(s->layout, position);
        if (!s->layout->counts[rank])
            continue;
        memcpy(in_order + owners * bytes, s->last_keys + rank * bytes, (size_t)bytes);
        s->owners[owners++] = rank;
    }
    ends.records = in_order;
    ends.elements.count = owners - 1;
    rw_table_search(&ends, queries, s->count, 0, indices);
    return RW_OK;
}

/* Fills the send buffer, and turns each index into `owners` into the query's slot. */
static void sort_by_owner(const rw_remote_search *s, const char *queries, int64_t *indices) {
    const int *owners = s->owners;
    int64_t *cursors = rw_router_cursors(&s->router, 0), count = s->count;
    size_t bytes = (size_t)s->table->format->record.bytes;
    for (int64_t i = 0; i < count; i++)
        cursors[owners[indices[i]]]++;
    rw_router_assign_slots(&s->router);
    for (int64_t i = 0; i < count; i++) {
        indices[i] = cursors[owners[indices[i]]]++;
        memcpy(s->sent.data + (size_t)indices[i] * bytes, queries + (size_t)i * bytes, bytes);
    }
}

static rw_status run_round(const rw_remote_search *s, int64_t round, int64_t *replies) {
    int64_t bytes = s->table->format->record.bytes;
    int64_t count = rw_router_round(&s->router, round).count;
    int64_t *answers = (int64_t *)(s->received.data + count * bytes);
    rw_status status = rw_router_send(&s->router, round, bytes, s->sent.data, s->received.data);
    if (status)
        return status;
    rw_table_search(s->table, s->received.data, count, s->layout->starts[s->table->ctx->rank],
                    answers);
    return rw_router_reply(&s->router, round, sizeof *answers, answers, replies);
}

rw_status rw_remote_search_run(rw_remote_search *search, char *queries, int64_t *places) {
    rw_status status = find_owners(search, queries, places);
    if (status)
        return status;
    sort_by_owner(search, queries, places);
    int64_t *replies = (int64_t *)queries; /* a query has at least one word */
    status = rw_router_plan(&search->router, 0);
    for (int64_t round = 0; round < search->router.rounds && !status; round++)
        status = run_round(search, round, replies);
    for (int64_t i = 0, count = status ? 0 : search->count; i < count; i++)
        places[i] = replies[places[i]];
    return status;
}
