/*
 * Segments that do not lie wholly on the rank that holds their result.
 *
 * That rank asks each rank with a part of the segment, and is answered with the part's finished
 * subtrees, which it joins. For a left fold the running total is passed from each of those ranks
 * to the next, and the last answer counts.
 */
#include <string.h>

#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/copy.h"
#include "core/exec/held.h"
#include "core/move/route.h"
#include "core/ops/segments/list.h"

enum { MOST_EDGES = 2 * 64 + 2 };

typedef struct job {
    const rw_span_list *list;
    const rw_lines *lines;
    int64_t row_bytes; /* of one entry: a value for each line */
    /* An answer has several entries, so those have a router of their own, which only replies. */
    rw_router by_question, by_entry;
    int64_t served; /* the requests that this rank has taken */
    int capacity;
    rw_memory questions, requests, answers, replies, carries, joined;
} job;

static int64_t sum_of_counts(const rw_router *router) {
    int last = router->ctx->size - 1;
    return router->send_starts[last] + router->send_counts[last];
}

/* A rank's part of a segment. */
typedef struct part {
    int rank;
    int64_t first, end;
} part;

static part part_at(const job *work, rw_span span, int64_t position) {
    const rw_layout *layout = work->lines->layout;
    int rank = rw_layout_owner(layout, position);
    return (part){rank, position, rw_min(span.end, layout->starts[rank] + layout->counts[rank])};
}

/* A partial that describes the answer for a part; a total counts as one entry. */
static rw_partial describe(const job *work, rw_span span, part piece, int64_t *edges) {
    const rw_lines *lines = work->lines;
    rw_partial entries = {lines->fold->loop, RW_TREE_BITS, 1, lines->count, edges, NULL};
    if (!lines->fold->sequential && (piece.first > span.start || piece.end < span.end))
        rw_partial_assume(&entries, lines->count, piece.first - span.start, piece.end - span.start);
    return entries;
}

static int count_entries(const job *work, rw_span span, part piece) {
    int64_t edges[MOST_EDGES];
    return describe(work, span, piece, edges).depth;
}

/* Counts the questions to each rank or, given room for them, writes them down. */
static void list_questions(const job *work, rw_span *questions) {
    int64_t *cursors = rw_router_cursors(&work->by_question, 0);
    int64_t *entries = rw_router_cursors(&work->by_entry, 0);
    for (int64_t number = 0; number < work->list->count; number++) {
        rw_span span = rw_span_of_index(work->list, number);
        for (int64_t at = span.start; at < span.end && !rw_span_is_here(work->lines, span);) {
            part piece = part_at(work, span, at);
            at = piece.end;
            if (questions) {
                questions[cursors[piece.rank]++] = span;
            } else {
                cursors[piece.rank]++;
                entries[piece.rank] += count_entries(work, span, piece);
            }
        }
    }
}

static rw_status agree(const job *work, rw_status status) {
    const rw_fold *fold = work->lines->fold;
    return rw_agree(work->lines->ctx, status, fold->operation, fold->fingerprint);
}

static rw_status prepare_questions(job *work) {
    const rw_lines *lines = work->lines;
    rw_context *ctx = lines->ctx;
    rw_status status = rw_router_open(ctx, (rw_route_spec){0}, &work->by_question);
    if (status || (status = rw_router_open(ctx, (rw_route_spec){0}, &work->by_entry)))
        return status;
    list_questions(work, NULL);
    rw_router_assign_slots(&work->by_question);
    rw_router_assign_slots(&work->by_entry);
    int64_t asked = sum_of_counts(&work->by_question), entries = sum_of_counts(&work->by_entry);
    status = rw_pool_take(ctx, asked * (int64_t)sizeof(rw_span), &work->questions);
    if (status || !asked)
        return status;
    list_questions(work, (rw_span *)work->questions.data);
    work->capacity = rw_partial_capacity(RW_TREE_BITS, lines->positions);
    status = rw_pool_take(ctx, entries * work->row_bytes, &work->replies);
    /* A joined partial has no more entries than the answers that it is made of. */
    work->capacity = (int)rw_min(work->capacity, entries + 1);
    int64_t bytes = rw_partial_bytes(lines->fold->loop, work->capacity, lines->count);
    return status ? status : rw_pool_take(ctx, bytes + work->row_bytes, &work->joined);
}

static rw_status ask(job *work) {
    rw_context *ctx = work->lines->ctx;
    rw_status status = rw_router_plan(&work->by_question, 0);
    if (!status)
        status = rw_router_plan(&work->by_entry, 0);
    if (status)
        return status;
    work->served = work->by_question.queue_length;
    int64_t bytes = work->by_entry.queue_length * work->row_bytes;
    status = rw_pool_take(ctx, work->served * (int64_t)sizeof(rw_span), &work->requests);
    if (!status)
        status = rw_pool_take(ctx, bytes, &work->answers);
    if (!status && work->lines->fold->sequential)
        status = rw_pool_take(ctx, 2 * bytes, &work->carries);
    status = agree(work, status);
    return status ? status
                  : rw_router_send(&work->by_question, 0, sizeof(rw_span), work->questions.data,
                                   work->requests.data);
}

static void assign_out_offsets(const job *work) {
    const rw_lines *lines = work->lines;
    rw_span *spans = (rw_span *)work->requests.data;
    for (int64_t i = 0, entries = 0; i < work->served; i++) {
        part own = {0, rw_max(spans[i].start, lines->first), rw_min(spans[i].end, lines->end)};
        spans[i].out_offset = entries * lines->count;
        entries += count_entries(work, spans[i], own);
    }
}

/* Packs the totals that go on to the next rank, or unpacks those from the one before. */
static int64_t move_totals(const job *work, char *packed, bool outgoing) {
    const rw_span *spans = (const rw_span *)work->requests.data;
    int64_t bytes = 0;
    for (int64_t i = 0; i < work->served; i++) {
        if (outgoing ? spans[i].end <= work->lines->end : spans[i].start >= work->lines->first)
            continue;
        char *totals = work->answers.data + i * work->row_bytes;
        if (packed)
            memcpy(outgoing ? packed + bytes : totals, outgoing ? totals : packed + bytes,
                   (size_t)work->row_bytes);
        bytes += work->row_bytes;
    }
    return bytes;
}

static rw_message carry_message(const job *work, bool outgoing) {
    const rw_lines *lines = work->lines;
    char *packed = work->carries.data + (outgoing ? work->served * work->row_bytes : 0);
    int64_t bytes = move_totals(work, outgoing ? packed : NULL, outgoing);
    int peer = bytes ? rw_layout_owner(lines->layout, outgoing ? lines->end : lines->first - 1) : 0;
    return (rw_message){peer, outgoing, packed, bytes};
}

/* Neighbours list the segments that they share in the same order: by asking rank, then number. */
static rw_status continue_left_folds(const job *work, rw_span_list *served, rw_status *outcome) {
    const rw_lines *lines = work->lines;
    bool passes_through = false;
    for (const rw_span *span = served->spans; span < served->spans + served->count; span++)
        passes_through |= span->start < lines->first && span->end > lines->end;
    /* Otherwise the next rank need not wait for the one before. */
    rw_message messages[] = {carry_message(work, false), carry_message(work, true)};
    rw_status status = rw_comm_exchange(lines->ctx, passes_through ? 1 : 2, messages);
    if (status)
        return status;
    move_totals(work, work->carries.data, false);
    served->continuing = true;
    if (!*outcome)
        *outcome = rw_fold_spans(served);
    if (!passes_through)
        return RW_OK;
    messages[1] = carry_message(work, true);
    return rw_comm_exchange(lines->ctx, 1, &messages[1]);
}

/* A failure goes to `*outcome`, and does not keep the rank from its messages. */
static rw_status answer(const job *work, rw_status *outcome) {
    rw_span_list served = {work->lines, work->served, (const rw_span *)work->requests.data,
                           .out = work->answers.data};
    assign_out_offsets(work);
    *outcome = rw_fold_spans(&served);
    rw_status status = RW_OK;
    if (work->lines->fold->sequential)
        status = continue_left_folds(work, &served, outcome);
    if (!*outcome)
        *outcome = rw_fold_spans(work->list);
    return status ? status
                  : rw_router_reply(&work->by_entry, 0, work->row_bytes, work->answers.data,
                                    work->replies.data);
}

/* Takes the next answers, and gives the total of each line. */
static const char *join_answers(const job *work, rw_span span) {
    const rw_lines *lines = work->lines;
    rw_partial joined =
        rw_partial_in(work->joined.data, lines->fold->loop, RW_TREE_BITS, work->capacity);
    rw_partial_assume(&joined, lines->count, 0, 0);
    char *latest = NULL;
    int64_t *cursors = rw_router_cursors(&work->by_entry, 0);
    for (int64_t at = span.start, edges[MOST_EDGES]; at < span.end;) {
        part piece = part_at(work, span, at);
        rw_partial entries = describe(work, span, piece, edges);
        latest = entries.values = work->replies.data + cursors[piece.rank] * work->row_bytes;
        cursors[piece.rank] += entries.depth;
        if (!lines->fold->sequential && piece.end - piece.first < span.end - span.start)
            rw_partial_append(&joined, &entries);
        at = piece.end;
    }
    if (!joined.depth)
        return latest;
    char *totals = rw_partial_entry(&joined, work->capacity);
    rw_partial_total(&joined, totals, rw_partial_itemsize(&joined));
    return totals;
}

static rw_status use_answers(const job *work) {
    const rw_span_list *list = work->list;
    const rw_lines *lines = work->lines;
    int64_t size = work->row_bytes / lines->count, run = lines->inner * size;
    rw_begin_loops();
    for (int64_t number = 0; work->joined.data && number < list->count; number++) {
        rw_span span = rw_span_of_index(list, number);
        if (!rw_span_is_here(lines, span))
            rw_copy_strided(list->out + span.out_offset * size, list->count * run,
                            join_answers(work, span), run, lines->outer, run);
    }
    return rw_end_loops_holding(lines->ctx, lines->fold->fp_name, lines->held);
}

rw_status rw_fold_across_ranks(rw_status status, const rw_span_list *list) {
    const rw_lines *lines = list->lines;
    job work = {list, lines, .row_bytes = lines->count * lines->fold->loop->dtypes[0]->itemsize};
    rw_status outcome = RW_OK;
    status = agree(&work, status ? status : prepare_questions(&work));
    if (!status)
        status = ask(&work);
    if (!status)
        status = answer(&work, &outcome);
    /* A rank that failed has sent answers that no loop may see. */
    if (!status)
        status = agree(&work, outcome);
    if (!status)
        status = use_answers(&work);
    rw_memory *taken[] = {&work.questions, &work.requests, &work.answers, &work.replies,
                          &work.carries,   &work.joined,   NULL};
    for (int k = 0; taken[k]; k++)
        rw_pool_give(lines->ctx, taken[k]);
    rw_router_close(&work.by_question);
    rw_router_close(&work.by_entry);
    return status;
}
