/*
 * Each rank sends the positions that it picks to their owners. In a write the items go along; in a
 * read they come back as the answers.
 *
 * All ranks may want the same few items, so an owner takes little more in a round than the largest
 * block of positions.
 */
#include "core/ops/select/route.h"

#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"
#include "core/move/route.h"

enum { SMALLEST_ROUND = 4096 /* picks */ };

typedef struct buffers {
    rw_memory positions, items;
} buffers;

typedef struct job {
    const rw_route_request *request;
    rw_context *ctx;
    rw_items block;
    int64_t item_bytes; /* that travel with a position */
    int64_t count;
    const int64_t *positions;
    bool all_own; /* then nothing is sorted or copied */
    int threads;
    int64_t *edges; /* the first position of each block of the array, in rising order */
    rw_router router;
    buffers sent, received;
    rw_memory slots; /* of each pick */
} job;

static void count_part(void *pointer, int64_t part, int thread) {
    (void)thread;
    const job *j = pointer;
    const int64_t *positions = j->positions, *edges = j->edges;
    int64_t *counts = rw_router_cursors(&j->router, part);
    int64_t end = rw_share_start(j->count, j->threads, part + 1);
    int ranks = j->ctx->size;
    for (int64_t i = rw_share_start(j->count, j->threads, part); i < end; i++)
        counts[rw_position_of(edges, ranks, positions[i])]++;
}

static void sort_part(void *pointer, int64_t part, int thread) {
    (void)thread;
    const job *j = pointer;
    const int64_t *positions = j->positions, *edges = j->edges;
    int64_t *next = rw_router_cursors(&j->router, part);
    int64_t *sorted = (int64_t *)j->sent.positions.data, *slots = (int64_t *)j->slots.data;
    int64_t end = rw_share_start(j->count, j->threads, part + 1);
    int ranks = j->ctx->size;
    for (int64_t i = rw_share_start(j->count, j->threads, part); i < end; i++) {
        int64_t position = positions[i], slot = next[rw_position_of(edges, ranks, position)]++;
        sorted[slot] = position;
        slots[i] = slot;
    }
}

static int64_t items_per_row(const rw_route_request *request) {
    return rw_product(request->count - 1, request->array->shape + request->first + 1);
}

static rw_status take_buffers(const job *j, int64_t count, buffers *result) {
    rw_status status = rw_pool_take(j->ctx, count * (int64_t)sizeof(int64_t), &result->positions);
    return status ? status : rw_pool_take(j->ctx, count * j->item_bytes, &result->items);
}

static rw_status open_router(job *j) {
    const rw_array *picks = j->request->positions;
    int64_t total = rw_array_size(picks), most_rows = 0;
    for (int rank = 0; rank < j->ctx->size; rank++)
        most_rows = rw_max(most_rows, picks->layout->counts[rank]);
    int64_t largest = rw_max(SMALLEST_ROUND, total / picks->shape[picks->split] * most_rows);
    rw_route_spec spec = {.parts = j->threads,
                          .round_limit = largest + largest / 4,
                          .total = total,
                          .descending_owners = j->request->array->layout->descending,
                          .descending_senders = picks->layout->descending,
                          .own = RW_OWN_IN_SEND_BUFFER};
    return rw_router_open(j->ctx, spec, &j->router);
}

/* The tasks cannot fail. */
static rw_status sort_picks(job *j) {
    rw_context *ctx = j->ctx;
    rw_status status = open_router(j);
    if (status || (status = rw_allocate(ctx->size, sizeof *j->edges, &j->edges)))
        return status;
    rw_layout_edges(j->request->array->layout, items_per_row(j->request), j->edges);
    rw_parallel_for(ctx, NULL, j->threads, j->threads, count_part, j);
    rw_router_assign_slots(&j->router);
    j->all_own = j->router.send_counts[ctx->rank] == j->count;
    if (j->all_own)
        return RW_OK;
    if ((status = take_buffers(j, j->count, &j->sent)) ||
        (status = rw_pool_take(ctx, j->count * (int64_t)sizeof(int64_t), &j->slots)))
        return status;
    return rw_parallel_for(ctx, NULL, j->threads, j->threads, sort_part, j);
}

/* Collective. */
static rw_status prepare(job *j) {
    const char *operation = j->request->operation;
    rw_status status = rw_agree(j->ctx, sort_picks(j), operation, 0);
    if (status || (status = rw_router_plan(&j->router, 0)))
        return status;
    int64_t largest_round = rw_router_round(&j->router, 0).count;
    return rw_agree(j->ctx, take_buffers(j, largest_round, &j->received), operation, 0);
}

static void access_block(const job *j, int64_t count, const int64_t *positions,
                         const rw_items *series) {
    const rw_route_request *request = j->request;
    int64_t origin = rw_local_start(request->array, request->first) * items_per_row(request);
    rw_picks picks = {count, positions, .origin = origin};
    rw_items_move(j->ctx, &picks, &j->block, series, request->write);
}

/* Reads or writes this rank's block for `count` picks of a buffer, from `first` on. */
static void serve(const job *j, const buffers *from, int64_t first, int64_t count) {
    if (!count)
        return;
    rw_items packed;
    if (j->item_bytes)
        rw_items_packed(&j->block, from->items.data + first * j->item_bytes, count, &packed);
    access_block(j, count, (const int64_t *)from->positions.data + first,
                 j->item_bytes ? &packed : j->request->series);
}

/* This rank's own picks go between those of the ranks before and after it: the last write wins. */
static void serve_round(const job *j, rw_round round) {
    int rank = j->ctx->rank;
    int64_t before = rw_max(0, round.own_at);
    serve(j, &j->received, 0, before);
    if (round.own_at >= 0 && j->all_own)
        access_block(j, j->count, j->positions, j->request->series);
    else if (round.own_at >= 0)
        serve(j, &j->sent, j->router.send_starts[rank], j->router.send_counts[rank]);
    serve(j, &j->received, before, round.count - before);
}

/* Copies the series to the picks' slots before a write, or from them after a read. */
static void copy_series(const job *j) {
    if (j->all_own || !j->item_bytes)
        return;
    rw_items sorted;
    rw_items_packed(&j->block, j->sent.items.data, j->count, &sorted);
    rw_picks slots = {j->count, (const int64_t *)j->slots.data, .unique = true};
    rw_items_move(j->ctx, &slots, &sorted, j->request->series, j->request->write);
}

static rw_status run_round(const job *j, int64_t round) {
    const rw_router *router = &j->router;
    char *sent = j->sent.items.data, *received = j->received.items.data;
    rw_status status = rw_router_send(router, round, sizeof(int64_t), j->sent.positions.data,
                                      j->received.positions.data);
    if (!status && j->request->write)
        status = rw_router_send(router, round, j->item_bytes, sent, received);
    if (status)
        return status;
    serve_round(j, rw_router_round(router, round));
    return j->request->write ? RW_OK
                             : rw_router_reply(router, round, j->item_bytes, received, sent);
}

rw_status rw_route_items(const rw_route_request *request) {
    rw_context *ctx = request->array->ctx;
    job j = {.request = request,
             .ctx = ctx,
             .count = rw_local_shape(request->positions, NULL),
             .positions = (const int64_t *)rw_block_data(request->positions)};
    j.threads = rw_threads_for(ctx, 2 * j.count);
    rw_items_of(request->array, request->first, request->count, &j.block);
    j.item_bytes = request->uniform ? 0 : rw_item_bytes(&j.block);
    rw_status status = prepare(&j);
    if (!status && request->write)
        copy_series(&j);
    for (int64_t round = 0; round < j.router.rounds && !status; round++)
        status = run_round(&j, round);
    if (!status && !request->write)
        copy_series(&j);
    rw_memory *taken[] = {&j.sent.positions, &j.sent.items, &j.received.positions,
                          &j.received.items, &j.slots};
    for (size_t k = 0; k < sizeof taken / sizeof(rw_memory *); k++)
        rw_pool_give(ctx, taken[k]);
    rw_router_close(&j.router);
    free(j.edges);
    return status;
}
