/*
 * Each rank sorts its picks by the rank that holds them, keeping their order, and sends each holder
 * a list of positions. Items follow the lists, or come back in answer.
 *
 * All ranks may want the same few items, so a holder takes its callers in rounds, in the order of
 * their blocks, and never has much more in hand than the largest block of picks.
 */
#include "core/select/route.h"

#include <stdlib.h>

#include "core/array/block.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/engine/parallel.h"

enum { LEAST_ROUND = 4096 /* picks */, LINE_WORDS = RW_CACHE_LINE / sizeof(int64_t) };

/* The lists that go one way, by rank. */
typedef struct traffic {
    int64_t *counts, *rounds, *starts;
    rw_memory positions, items;
} traffic;

typedef struct route {
    const rw_errand *errand;
    rw_context *ctx;
    rw_items held;
    int64_t item_bytes; /* that travel with a position */
    int64_t count, rounds;
    const int64_t *positions;
    bool all_mine; /* then nothing is sorted or staged */
    traffic out, in;
    rw_memory slots; /* where each pick is in the sorted order */
    int64_t *firsts; /* of each block of the array, in rising order */
    int threads;
    int64_t *tallies, tally_step; /* for each thread, a count for each block */
    rw_message *messages;
} route;

static void tally_share(void *pointer, int64_t task, int thread) {
    (void)thread;
    const route *r = pointer;
    const int64_t *positions = r->positions, *firsts = r->firsts;
    int64_t *tally = r->tallies + task * r->tally_step;
    int64_t end = rw_share_start(r->count, r->threads, task + 1);
    int ranks = r->ctx->size;
    for (int64_t i = rw_share_start(r->count, r->threads, task); i < end; i++)
        tally[rw_position_of(firsts, ranks, positions[i])]++;
}

static void sort_share(void *pointer, int64_t task, int thread) {
    (void)thread;
    const route *r = pointer;
    const int64_t *positions = r->positions, *firsts = r->firsts;
    int64_t *next = r->tallies + task * r->tally_step;
    int64_t *sorted = (int64_t *)r->out.positions.data, *slots = (int64_t *)r->slots.data;
    int64_t end = rw_share_start(r->count, r->threads, task + 1);
    int ranks = r->ctx->size;
    for (int64_t i = rw_share_start(r->count, r->threads, task); i < end; i++) {
        int64_t position = positions[i], slot = next[rw_position_of(firsts, ranks, position)]++;
        sorted[slot] = position;
        slots[i] = slot;
    }
}

static rw_status allocate_tables(route *r) {
    int64_t ranks = r->ctx->size;
    int64_t **tables[] = {&r->out.counts, &r->out.rounds, &r->out.starts,
                          &r->in.counts,  &r->in.rounds,  &r->in.starts};
    int64_t count = sizeof tables / sizeof *tables;
    r->tally_step = ranks + LINE_WORDS; /* so that threads share no cache line */
    rw_status status = rw_allocate((count + 1) * ranks + LINE_WORDS + r->threads * r->tally_step,
                                   sizeof(int64_t), &r->firsts);
    if (status)
        return status;
    for (int64_t k = 0; k < count; k++)
        *tables[k] = r->firsts + (k + 1) * ranks;
    r->tallies = r->firsts + (count + 1) * ranks + LINE_WORDS;
    return rw_allocate(2 * ranks, sizeof *r->messages, &r->messages);
}

static int64_t items_per_row(const rw_errand *errand) {
    return rw_product(errand->count - 1, errand->array->shape + errand->first + 1);
}

static rw_status take_room(const route *r, int64_t count, traffic *lists) {
    rw_status status = rw_pool_take(r->ctx, count * (int64_t)sizeof(int64_t), &lists->positions);
    return status ? status : rw_pool_take(r->ctx, count * r->item_bytes, &lists->items);
}

/* The tasks cannot fail. */
static rw_status sort_picks(route *r) {
    rw_context *ctx = r->ctx;
    const rw_layout *layout = r->errand->array->layout;
    rw_layout_edges(layout, items_per_row(r->errand), r->firsts);
    rw_parallel_for(ctx, NULL, r->threads, r->threads, tally_share, r);
    int64_t slot = 0;
    for (int block = 0; block < ctx->size; block++) {
        int rank = rw_layout_rank_at(layout, block);
        r->out.starts[rank] = slot;
        for (int task = 0; task < r->threads; task++) {
            int64_t *tally = &r->tallies[task * r->tally_step + block], found = *tally;
            *tally = slot;
            slot += found;
        }
        r->out.counts[rank] = slot - r->out.starts[rank];
    }
    if ((r->all_mine = r->out.counts[ctx->rank] == r->count))
        return RW_OK;
    rw_status status = take_room(r, r->count, &r->out);
    if (!status)
        status = rw_pool_take(ctx, r->count * (int64_t)sizeof(int64_t), &r->slots);
    if (!status)
        rw_parallel_for(ctx, NULL, r->threads, r->threads, sort_share, r);
    return status;
}

/* Gives the most picks that come in one round. */
static int64_t plan_rounds(route *r) {
    const rw_array *picks = r->errand->positions;
    int64_t most_rows = 0, in_hand = 0, most = 0;
    for (int rank = 0; rank < r->ctx->size; rank++)
        most_rows = rw_max(most_rows, picks->layout->counts[rank]);
    int64_t room =
        rw_max(LEAST_ROUND, rw_array_size(picks) / picks->shape[picks->split] * most_rows);
    for (int block = 0; block < r->ctx->size; block++) {
        int rank = rw_layout_rank_at(picks->layout, block);
        int64_t count = rank == r->ctx->rank ? 0 : r->in.counts[rank];
        if (in_hand + count > room + room / 4) {
            r->rounds++;
            in_hand = 0;
        }
        r->in.rounds[rank] = r->rounds;
        r->in.starts[rank] = in_hand;
        in_hand += count;
        most = rw_max(most, in_hand);
    }
    return most;
}

static rw_status prepare(route *r) {
    rw_context *ctx = r->ctx;
    rw_status status = allocate_tables(r);
    if (!status)
        status = sort_picks(r);
    status = rw_agree(ctx, status, r->errand->operation, 0);
    if (!status)
        status = rw_comm_alltoall(ctx, r->out.counts, r->in.counts);
    if (status)
        return status;
    int64_t most = plan_rounds(r);
    status = rw_comm_alltoall(ctx, r->in.rounds, r->out.rounds);
    for (int rank = 0; rank < ctx->size; rank++)
        r->rounds = rw_max(r->rounds, r->out.rounds[rank]);
    return status ? status : rw_agree(ctx, take_room(r, most, &r->in), r->errand->operation, 0);
}

/* Sends this round's lists of positions, or else the items that belong to them. */
static rw_status exchange(const route *r, int64_t round, bool items) {
    int64_t size = items ? r->item_bytes : (int64_t)sizeof(int64_t);
    bool answers = items && !r->errand->write;
    int count = 0;
    for (int way = 0; way < 2; way++) {
        const traffic *lists = way ? &r->out : &r->in;
        char *data = items ? lists->items.data : lists->positions.data;
        for (int rank = 0; rank < r->ctx->size; rank++)
            if (rank != r->ctx->rank && lists->rounds[rank] == round && lists->counts[rank])
                r->messages[count++] =
                    (rw_message){rank, (way == 1) != answers, data + lists->starts[rank] * size,
                                 lists->counts[rank] * size};
    }
    return rw_comm_exchange(r->ctx, count, r->messages);
}

static void serve(const route *r, int rank) {
    const rw_errand *errand = r->errand;
    bool own = rank == r->ctx->rank, in_place = own && r->all_mine;
    const traffic *lists = own ? &r->out : &r->in;
    rw_picks picks = {.count = lists->counts[rank],
                      .origin =
                          rw_local_start(errand->array, errand->first) * items_per_row(errand)};
    if (!picks.count)
        return;
    picks.positions =
        in_place ? r->positions : (const int64_t *)lists->positions.data + lists->starts[rank];
    rw_items staged;
    const rw_items *series = errand->series;
    if (!in_place && r->item_bytes) {
        rw_items_packed(&r->held, lists->items.data + lists->starts[rank] * r->item_bytes,
                        picks.count, &staged);
        series = &staged;
    }
    rw_items_move(r->ctx, &picks, &r->held, series, errand->write);
}

/* Between the order of the picks and the sorted order. */
static void shuffle(const route *r) {
    if (r->all_mine || !r->item_bytes)
        return;
    rw_items sorted;
    rw_items_packed(&r->held, r->out.items.data, r->count, &sorted);
    rw_picks slots = {r->count, (const int64_t *)r->slots.data, .unique = true};
    rw_items_move(r->ctx, &slots, &sorted, r->errand->series, r->errand->write);
}

static rw_status run_round(const route *r, int64_t round) {
    bool write = r->errand->write;
    rw_status status = exchange(r, round, false);
    if (!status && write)
        status = exchange(r, round, true);
    for (int block = 0; block < r->ctx->size && !status; block++) {
        int rank = rw_layout_rank_at(r->errand->positions->layout, block);
        if (r->in.rounds[rank] == round)
            serve(r, rank);
    }
    return status || write ? status : exchange(r, round, true);
}

rw_status rw_route_items(const rw_errand *errand) {
    rw_context *ctx = errand->array->ctx;
    route r = {.errand = errand,
               .ctx = ctx,
               .count = rw_local_shape(errand->positions, NULL),
               .positions = (const int64_t *)rw_block_data(errand->positions)};
    r.threads = rw_threads_for(ctx, 2 * r.count);
    rw_items_of(errand->array, errand->first, errand->count, &r.held);
    r.item_bytes = errand->uniform ? 0 : rw_item_bytes(&r.held);
    rw_status status = prepare(&r);
    if (!status && errand->write)
        shuffle(&r);
    for (int64_t round = 0; round <= r.rounds && !status; round++)
        status = run_round(&r, round);
    if (!status && !errand->write)
        shuffle(&r);
    rw_memory *taken[] = {&r.out.positions, &r.out.items, &r.in.positions, &r.in.items, &r.slots};
    for (size_t k = 0; k < sizeof taken / sizeof(rw_memory *); k++)
        rw_pool_give(ctx, taken[k]);
    free(r.firsts);
    free(r.messages);
    return status;
}
