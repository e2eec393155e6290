/*
 * Each key goes to the rank whose block it falls in, and its place comes back. Since all keys may
 * fall in one block, they go in rounds, of which a rank receives about two shares of keys at most.
 */
#include "core/sort/inquiry.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { LEAST_QUOTA = 256 };

/* The rows of `numbers`, each with one entry for each rank. */
enum { HOLDERS, ASKED, ASKING, STARTS, ROWS };

static int64_t *row(const rw_inquiry *q, int64_t which) {
    return q->numbers + which * q->layout->ranks;
}

rw_status rw_inquiry_open(const rw_table *table, const rw_layout *layout, int64_t count,
                          int64_t total, rw_inquiry *result) {
    int64_t ranks = layout->ranks, bytes = table->format->record.bytes;
    int64_t quota = rw_max(LEAST_QUOTA, total / ranks / ranks * 2);
    *result = (rw_inquiry){table, layout, count, .quota = quota};
    rw_status status = rw_allocate(2 * ranks, bytes, &result->lasts);
    if (!status)
        status = rw_allocate(ranks, ROWS * sizeof *result->numbers, &result->numbers);
    if (!status)
        status = rw_allocate(ranks, 2 * sizeof *result->messages, &result->messages);
    if (!status)
        status = rw_pool_take(table->ctx, count * bytes, &result->grouped);
    if (!status)
        status =
            rw_pool_take(table->ctx, rw_min(total, ranks * quota) * (bytes + 8), &result->received);
    return status;
}

void rw_inquiry_close(rw_inquiry *inquiry) {
    if (!inquiry->table)
        return;
    free(inquiry->lasts);
    free(inquiry->numbers);
    free(inquiry->messages);
    rw_pool_give(inquiry->table->ctx, &inquiry->grouped);
    rw_pool_give(inquiry->table->ctx, &inquiry->received);
}

/* Sets each place to the position, among the ranks that have rows, of the one to ask. */
static rw_status find_holders(const rw_inquiry *q, const char *queries, int64_t *places) {
    rw_table ends = *q->table;
    int64_t bytes = ends.format->record.bytes, holders = 0;
    char *own = q->lasts + q->layout->ranks * bytes;
    rw_lane last = ends.elements;
    if (last.count)
        rw_encode(NULL, ends.format,
                  (rw_lane){last.data + (last.count - 1) * last.step, last.step, 1}, 0, own);
    rw_status status = rw_comm_allgather(ends.ctx, own, (int)bytes, q->lasts);
    for (int position = 0; position < q->layout->ranks; position++) {
        int rank = rw_layout_rank_at(q->layout, position);
        if (!q->layout->counts[rank])
            continue;
        memcpy(own + holders * bytes, q->lasts + rank * bytes, (size_t)bytes);
        row(q, HOLDERS)[holders++] = rank;
    }
    ends.records = own;
    ends.elements.count = holders - 1;
    rw_table_search(&ends, queries, q->count, 0, places);
    return status;
}

/* Groups the queries by rank, and sets each place to where its query went. */
static void group(const rw_inquiry *q, const char *queries, int64_t *places) {
    int64_t *holders = row(q, HOLDERS), *asked = row(q, ASKED), *starts = row(q, STARTS);
    size_t bytes = (size_t)q->table->format->record.bytes;
    for (int64_t i = 0; i < q->count; i++)
        asked[holders[places[i]]]++;
    for (int rank = 0; rank < q->layout->ranks; rank++)
        starts[rank] = asked[rank] + (rank ? starts[rank - 1] : 0);
    for (int64_t i = q->count - 1; i >= 0; i--) {
        places[i] = --starts[holders[places[i]]];
        memcpy(q->grouped.data + (size_t)places[i] * bytes, queries + (size_t)i * bytes, bytes);
    }
}

static int64_t in_round(const rw_inquiry *q, int64_t count, int64_t done) {
    return rw_max(0, rw_min(q->quota, count - done));
}

/* Moves a round's queries to `packed`, or its answers from there to the start of their queries. */
static rw_status trade(const rw_inquiry *q, int64_t done, bool answers, char *packed) {
    rw_context *ctx = q->table->ctx;
    int64_t bytes = q->table->format->record.bytes, size = answers ? 8 : bytes;
    int count = 0;
    for (int peer = 0; peer < ctx->size; peer++) {
        int64_t asked = in_round(q, row(q, ASKED)[peer], done) * size;
        int64_t asking = in_round(q, row(q, ASKING)[peer], done) * size;
        char *own = q->grouped.data + row(q, STARTS)[peer] * bytes + (asked ? done * size : 0);
        if (peer == ctx->rank) {
            memcpy(answers ? own : packed, answers ? packed : own, (size_t)asked);
        } else {
            q->messages[count++] = (rw_message){peer, !answers, own, asked};
            q->messages[count++] = (rw_message){peer, answers, packed, asking};
        }
        packed += asking;
    }
    return rw_comm_exchange(ctx, count, q->messages);
}

/* A pair of ranks knows its own counts, so a rank that has finished need not wait for the rest. */
static rw_status ask_in_rounds(const rw_inquiry *q) {
    rw_context *ctx = q->table->ctx;
    rw_status status = rw_comm_alltoall(ctx, row(q, ASKED), row(q, ASKING));
    for (int64_t done = 0; !status; done += q->quota) {
        int64_t asked = 0, asking = 0;
        for (int peer = 0; peer < ctx->size; peer++) {
            asked += in_round(q, row(q, ASKED)[peer], done);
            asking += in_round(q, row(q, ASKING)[peer], done);
        }
        if (!asked && !asking)
            break;
        char *queries = q->received.data,
             *answers = queries + asking * q->table->format->record.bytes;
        status = trade(q, done, false, queries);
        if (status)
            break;
        rw_table_search(q->table, queries, asking, q->layout->starts[ctx->rank],
                        (int64_t *)answers);
        status = trade(q, done, true, answers);
    }
    return status;
}

/* Answers are packed at the start of each rank's group; this spreads them to one for each query. */
static void spread_answers(const rw_inquiry *q) {
    int64_t words = q->table->format->record.words;
    for (int rank = 0; rank < q->layout->ranks && words > 1; rank++) {
        int64_t *answers = (int64_t *)q->grouped.data + row(q, STARTS)[rank] * words;
        for (int64_t i = row(q, ASKED)[rank] - 1; i > 0; i--)
            answers[i * words] = answers[i];
    }
}

rw_status rw_inquire(const rw_inquiry *inquiry, const char *queries, int64_t *places) {
    rw_status status = find_holders(inquiry, queries, places);
    if (status)
        return status;
    group(inquiry, queries, places);
    status = ask_in_rounds(inquiry);
    spread_answers(inquiry);
    const int64_t *answers = (const int64_t *)inquiry->grouped.data;
    for (int64_t i = 0; i < inquiry->count; i++)
        places[i] = answers[places[i] * inquiry->table->format->record.words];
    return status;
}
