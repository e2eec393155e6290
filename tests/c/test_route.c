/* The router's invariants, which core/move/route.h numbers. */
#include "core/move/route.h"
#include "tests/c/harness.h"

typedef enum pattern { EVERYWHERE, TO_ONE_RANK, TO_NEXT_RANK, TO_ITSELF, PATTERNS } pattern;

enum { MOST_ITEMS = 60, PARTS = 3 };

/* Rank 1 has nothing to send. */
static int64_t items_on(int rank) { return rank == 1 ? 0 : MOST_ITEMS - 7 * (rank % 5); }

/* An item is its sender's rank and its own index there. */
static int64_t item_of(int rank, int64_t index) { return (int64_t)rank * MOST_ITEMS + index; }

static int owner_of(pattern how, int64_t item) {
    int sender = (int)(item / MOST_ITEMS);
    const int64_t owners[] = {item * item / 3, world->size / 2, sender + 1, sender};
    return (int)(owners[how] % world->size);
}

static int in_order(bool descending, int position) {
    return descending ? world->size - 1 - position : position;
}

static int64_t *cursor_of(const rw_router *router, pattern how, int64_t index) {
    int owner = owner_of(how, item_of(world->rank, index));
    return rw_router_cursors(router, index * PARTS / MOST_ITEMS) +
           in_order(router->spec.descending_owners, owner);
}

typedef struct outcome {
    int64_t *taken, count; /* the items that this rank owns, in the order that it saw them */
    int64_t messages;
} outcome;

/* The answer to an item is its complement. */
static void answer(outcome *seen, const int64_t *items, int64_t count, int64_t *answers) {
    for (int64_t i = 0; i < count; i++) {
        seen->taken[seen->count++] = items[i];
        answers[i] = ~items[i];
    }
}

static void run_rounds(const rw_router *router, const int64_t *sent, int64_t *replies,
                       outcome *seen) {
    int64_t *received = scratch((size_t)rw_router_round(router, 0).count * sizeof *received + 1);
    int64_t own = router->send_starts[world->rank];
    for (int64_t k = 0; k < router->rounds; k++) {
        rw_round round = rw_router_round(router, k);
        ck_assert_int_le(round.count, router->spec.round_limit);
        assert_ok(rw_router_send(router, k, sizeof *sent, sent, received));
        bool has_own = router->spec.own == RW_OWN_IN_SEND_BUFFER && round.own_at >= 0;
        int64_t before = has_own ? round.own_at : 0;
        answer(seen, received, before, received);
        if (has_own)
            answer(seen, sent + own, router->send_counts[world->rank], replies + own);
        answer(seen, received + before, round.count - before, received + before);
        assert_ok(rw_router_reply(router, k, sizeof *received, received, replies));
    }
}

/* Routes all items, and checks that each gets its own answer. */
static outcome route(pattern how, rw_route_spec spec) {
    int64_t count = items_on(world->rank), sent[MOST_ITEMS], slots[MOST_ITEMS];
    int64_t replies[MOST_ITEMS] = {0};
    spec.parts = PARTS;
    for (int rank = 0; rank < world->size; rank++)
        spec.total += items_on(rank);
    rw_router router;
    assert_ok(rw_router_open(world, spec, &router));
    for (int64_t i = 0; i < count; i++)
        ++*cursor_of(&router, how, i);
    rw_router_assign_slots(&router);
    for (int64_t i = 0; i < count; i++)
        sent[slots[i] = (*cursor_of(&router, how, i))++] = item_of(world->rank, i);
    outcome seen = {scratch((size_t)spec.total * sizeof(int64_t)),
                    .messages = -rw_context_counter(world, RW_COUNT_MESSAGES)};
    assert_ok(rw_router_plan(&router, 0));
    run_rounds(&router, sent, replies, &seen);
    seen.messages += rw_context_counter(world, RW_COUNT_MESSAGES);
    for (int64_t i = 0; i < count; i++)
        ck_assert_int_eq(replies[slots[i]], ~item_of(world->rank, i));
    rw_router_close(&router);
    return seen;
}

static void check_order(pattern how, rw_route_spec spec) {
    outcome seen = route(how, spec);
    int64_t expected = 0;
    for (int position = 0; position < world->size; position++) {
        int sender = in_order(spec.descending_senders, position);
        for (int64_t i = 0; i < items_on(sender); i++)
            if (owner_of(how, item_of(sender, i)) == world->rank)
                ck_assert_int_eq(seen.taken[expected++], item_of(sender, i));
    }
    ck_assert_int_eq(seen.count, expected);
}

START_TEST(owners_see_items_in_the_senders_order_however_the_rounds_cut_them) {
    const int64_t limits[] = {0, 17, MOST_ITEMS};
    for (pattern how = 0; how < PATTERNS; how++)
        for (size_t k = 0; k < sizeof limits / sizeof *limits; k++)
            for (int flags = 0; flags < 8; flags++) {
                rw_own_items own = flags & 4 ? RW_OWN_IN_SEND_BUFFER : RW_OWN_IN_BOTH_BUFFERS;
                check_order(how, (rw_route_spec){.round_limit = limits[k],
                                                 .descending_owners = flags & 1,
                                                 .descending_senders = flags & 2,
                                                 .own = own});
            }
}
END_TEST

START_TEST(messages_go_only_to_ranks_that_get_something) {
    int previous = (world->rank + world->size - 1) % world->size;
    int requests = items_on(world->rank) > 0, answers = items_on(previous) > 0;
    ck_assert_int_eq(route(TO_NEXT_RANK, (rw_route_spec){0}).messages,
                     world->size > 1 ? requests + answers : 0);
    ck_assert_int_eq(route(TO_ITSELF, (rw_route_spec){.round_limit = 17}).messages, 0);
}
END_TEST

TEST_MAIN(owners_see_items_in_the_senders_order_however_the_rounds_cut_them,
          messages_go_only_to_ranks_that_get_something)
