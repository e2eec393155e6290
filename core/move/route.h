/*
 * Sending items to the ranks that own them, and bringing an answer back for each (like PetscSF).
 *
 * A sender sorts its items by owner into a *send buffer*, where an item's index is its *slot*. An
 * owner sees what all ranks send it as one *queue*, and takes that into a *receive buffer* a
 * *round* at a time. The caller provides both buffers, and may have several of each: one for every
 * field of an item.
 *
 *     rw_router_open            local; the only step that allocates
 *     count each owner's items in rw_router_cursors
 *     rw_router_assign_slots    local
 *     copy each item to the slot `cursors[owner]++`
 *     rw_agree
 *     rw_router_plan            collective
 *     for each of `rounds`: rw_router_send, do the owner's work, rw_router_reply
 *     rw_router_close
 *
 * 1. A queue holds the senders' items in the order of the senders, and each sender's in their
 *    original order. So it does not depend on the threads, or on how the rounds cut it.
 * 2. A round has at most `round_limit` items, even if all ranks send to one owner.
 * 3. Items and answers go only between ranks that have some for each other: one message for each
 *    pair, field and round. Planning exchanges one number between all ranks, or two if the total
 *    exceeds `round_limit`.
 * 4. Nothing after rw_router_open can fail on one rank alone. A caller whose own work fails must
 *    still go through its rounds. If it allocates after planning, it agrees again before sending.
 * 5. Round k is the same stretch of every queue, so both ends of a message put it in the same
 *    round. A rank stops after the last round that involves it, and waits for no other rank then.
 */
#ifndef RW_CORE_MOVE_ROUTE_H
#define RW_CORE_MOVE_ROUTE_H

#include "core/comm/comm.h"

/* Where the items lie that a rank sends to itself. The last two spare a copy. */
typedef enum rw_own_items {
    RW_OWN_IN_BOTH_BUFFERS,
    RW_OWN_IN_SEND_BUFFER,   /* they take no room in the queue; see `rw_round.own_at` */
    RW_OWN_IN_RECEIVE_BUFFER /* their slots count from `queue_starts[rank]`; for a single round */
} rw_own_items;

/* The same on all ranks, but for `parts`. A zero is a default. */
typedef struct rw_route_spec {
    int64_t parts;  /* consecutive shares of a phase, which threads count and sort */
    int64_t phases; /* consecutive shares of the items, each with a plan and rounds of its own */
    int64_t round_limit;     /* the most items in a round; by default there is one round */
    int64_t total;           /* of the items on all ranks; needed with a limit */
    bool descending_owners;  /* the cursors are for the last rank, then the one before, and so on */
    bool descending_senders; /* a queue starts with the last rank's items */
    rw_own_items own;
} rw_route_spec;

typedef struct rw_router {
    rw_context *ctx;
    rw_route_spec spec;
    /* By owner, for the phase that was planned last, or else the first: */
    int64_t *send_starts, *send_counts;
    /* Set by rw_router_plan. The first two are by sender. */
    int64_t *queue_starts, *receive_counts;
    int64_t queue_length, rounds;
    int64_t pitch; /* between the cursors of two tasks */
    /* Private. */
    int64_t *tables, *cursors;
    int64_t *remote_starts; /* by owner: where this rank's items stand in its queue */
    rw_message *messages;
} rw_router;

/* Both local. A router that is zeroed, or that failed to open, may be closed. */
rw_status rw_router_open(rw_context *ctx, rw_route_spec spec, rw_router *result);
void rw_router_close(rw_router *router);

/* A number for each owner, zero at first. The task is `phase * parts + part`. */
static inline int64_t *rw_router_cursors(const rw_router *router, int64_t task) {
    return router->cursors + task * router->pitch;
}

/* Turns the count in each cursor into the first slot for those items. Local. */
void rw_router_assign_slots(const rw_router *router);

/* Tells the owners what is coming in a phase. Collective, after an agreement. */
rw_status rw_router_plan(rw_router *router, int64_t phase);

/* What this rank takes in one round. */
typedef struct rw_round {
    int64_t count;
    /* With RW_OWN_IN_SEND_BUFFER, how many of those come before its own items, or -1 if these
       belong to another round. */
    int64_t own_at;
} rw_round;

rw_round rw_router_round(const rw_router *router, int64_t round);

/* Moves a round's items from their slots in `sent` to the start of `received`. */
rw_status rw_router_send(const rw_router *router, int64_t round, int64_t itemsize, const void *sent,
                         void *received);

/* The other way: an answer for each item of a round goes to that item's slot in `replies`. */
rw_status rw_router_reply(const rw_router *router, int64_t round, int64_t itemsize,
                          const void *answers, void *replies);

#endif
