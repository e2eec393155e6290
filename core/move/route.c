/* The protocol is at the top of route.h. */
#include "core/move/route.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { LINE_WORDS = RW_CACHE_LINE / sizeof(int64_t) };

/* `tables` starts with these two rows for each phase. */
static int64_t *starts_of(const rw_router *router, int64_t phase) {
    return router->tables + 2 * phase * router->ctx->size;
}

static int64_t *counts_of(const rw_router *router, int64_t phase) {
    return starts_of(router, phase) + router->ctx->size;
}

static int rank_at(const rw_router *router, bool descending, int position) {
    return descending ? router->ctx->size - 1 - position : position;
}

rw_status rw_router_open(rw_context *ctx, rw_route_spec spec, rw_router *result) {
    int64_t ranks = ctx->size;
    spec.parts = rw_max(1, spec.parts);
    spec.phases = rw_max(1, spec.phases);
    if (!spec.round_limit || spec.total <= spec.round_limit)
        spec.round_limit = INT64_MAX;
    /* The padding keeps the cursors of two threads out of one cache line. */
    *result = (rw_router){ctx, spec, .pitch = ranks + LINE_WORDS};
    int64_t before_cursors = (2 * spec.phases + 3) * ranks + LINE_WORDS;
    rw_status status = rw_allocate(before_cursors + spec.phases * spec.parts * result->pitch,
                                   sizeof *result->tables, &result->tables);
    if (status)
        return status;
    result->send_starts = starts_of(result, 0);
    result->send_counts = counts_of(result, 0);
    result->queue_starts = starts_of(result, spec.phases);
    result->receive_counts = result->queue_starts + ranks;
    result->remote_starts = result->receive_counts + ranks;
    result->cursors = result->tables + before_cursors;
    return rw_allocate(2 * ranks, sizeof *result->messages, &result->messages);
}

void rw_router_close(rw_router *router) {
    free(router->tables);
    free(router->messages);
}

/* The send buffer is ordered by phase, then by owner, then by part. */
void rw_router_assign_slots(const rw_router *router) {
    const rw_route_spec *spec = &router->spec;
    int64_t next_sent = 0, next_own = 0;
    for (int64_t phase = 0; phase < spec->phases; phase++)
        for (int position = 0; position < router->ctx->size; position++) {
            int owner = rank_at(router, spec->descending_owners, position);
            bool apart = owner == router->ctx->rank && spec->own == RW_OWN_IN_RECEIVE_BUFFER;
            int64_t *next = apart ? &next_own : &next_sent, start = *next;
            for (int64_t part = 0; part < spec->parts; part++) {
                int64_t *cursor = rw_router_cursors(router, phase * spec->parts + part) + position;
                int64_t count = *cursor;
                *cursor = *next;
                *next += count;
            }
            starts_of(router, phase)[owner] = start;
            counts_of(router, phase)[owner] = *next - start;
        }
}

static bool is_queued(const rw_router *router, int peer) {
    return peer != router->ctx->rank || router->spec.own != RW_OWN_IN_SEND_BUFFER;
}

rw_status rw_router_plan(rw_router *router, int64_t phase) {
    rw_context *ctx = router->ctx;
    router->send_starts = starts_of(router, phase);
    router->send_counts = counts_of(router, phase);
    rw_status status = rw_comm_alltoall(ctx, router->send_counts, router->receive_counts);
    if (status)
        return status;
    router->queue_length = 0;
    for (int position = 0; position < ctx->size; position++) {
        int sender = rank_at(router, router->spec.descending_senders, position);
        router->queue_starts[sender] = router->queue_length;
        router->queue_length += is_queued(router, sender) ? router->receive_counts[sender] : 0;
    }
    router->rounds = 1;
    /* With one round, a sender need not know where in the queues its items stand. */
    if (router->spec.round_limit == INT64_MAX)
        return RW_OK;
    status = rw_comm_alltoall(ctx, router->queue_starts, router->remote_starts);
    int64_t end = rw_max(1, router->queue_length);
    for (int owner = 0; owner < ctx->size; owner++)
        if (router->send_counts[owner] && is_queued(router, owner))
            end = rw_max(end, router->remote_starts[owner] + router->send_counts[owner]);
    router->rounds = rw_divide_up(end, router->spec.round_limit);
    return status;
}

/* Of `count` items that stand at `start` in a queue, those in a round. */
typedef struct stretch {
    int64_t skipped;       /* by earlier rounds */
    int64_t count, offset; /* in this round */
} stretch;

static stretch in_round(const rw_router *router, int64_t round, int64_t start, int64_t count) {
    int64_t limit = router->spec.round_limit, from = round * limit, first = rw_max(start, from);
    return (stretch){first - start, rw_max(0, rw_min(start + count - from, limit) - (first - from)),
                     first - from};
}

rw_round rw_router_round(const rw_router *router, int64_t round) {
    int64_t limit = router->spec.round_limit, own = router->queue_starts[router->ctx->rank];
    bool has_own = round == rw_min(own / limit, router->rounds - 1);
    return (rw_round){in_round(router, round, 0, router->queue_length).count,
                      has_own ? own - round * limit : -1};
}

/* `slots` is the sender's buffer and `queue` the owner's. */
static rw_status transfer(const rw_router *router, int64_t round, int64_t itemsize, char *slots,
                          char *queue, bool to_owner) {
    rw_context *ctx = router->ctx;
    int count = 0;
    for (int peer = 0; peer < ctx->size && itemsize; peer++) {
        stretch theirs =
            in_round(router, round, router->queue_starts[peer], router->receive_counts[peer]);
        stretch ours =
            in_round(router, round, router->remote_starts[peer], router->send_counts[peer]);
        int64_t in_queue = theirs.offset * itemsize;
        int64_t in_slots = (router->send_starts[peer] + ours.skipped) * itemsize;
        if (peer == ctx->rank) {
            if (ours.count && router->spec.own == RW_OWN_IN_BOTH_BUFFERS)
                memcpy(to_owner ? queue + in_queue : slots + in_slots,
                       to_owner ? slots + in_slots : queue + in_queue,
                       (size_t)(ours.count * itemsize));
            continue;
        }
        if (theirs.count)
            router->messages[count++] =
                (rw_message){peer, !to_owner, queue + in_queue, theirs.count * itemsize};
        if (ours.count)
            router->messages[count++] =
                (rw_message){peer, to_owner, slots + in_slots, ours.count * itemsize};
    }
    return rw_comm_exchange(ctx, count, router->messages);
}

rw_status rw_router_send(const rw_router *router, int64_t round, int64_t itemsize, const void *sent,
                         void *received) {
    return transfer(router, round, itemsize, (char *)sent, received, true);
}

rw_status rw_router_reply(const rw_router *router, int64_t round, int64_t itemsize,
                          const void *answers, void *replies) {
    return transfer(router, round, itemsize, replies, (char *)answers, false);
}
