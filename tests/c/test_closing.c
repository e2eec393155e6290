/* Giving up contexts without waiting, and closing all of them at once. */
#include "tests/c/harness.h"

static rw_context *another(void) {
    rw_context *ctx = NULL;
    assert_ok(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    return ctx;
}

/* The harness's own context goes with the rest, so it gets a new one. */
static rw_status free_all(void) {
    rw_status status = rw_context_free_all();
    world = another();
    return status;
}

START_TEST(some_ranks_may_abandon_a_context_that_others_free) {
    rw_context *ctx = another();
    rw_array *x = NULL, *whole = NULL;
    assert_ok(rw_arange(ctx, 0, 9, 1, &x));
    if (rw_context_rank(world) % 2)
        assert_ok(rw_context_free(ctx));
    else
        rw_context_abandon(ctx);
    assert_fails(rw_gather(keep(x), RW_ALL_RANKS, &whole), RW_ERR_VALUE, "has been closed");
    assert_ok(free_all());
}
END_TEST

START_TEST(closing_all_contexts_releases_ranks_that_wait_in_any_of_them) {
    rw_context *older = another(), *newer = another();
    int rank = rw_context_rank(world);
    bool alone = rw_context_size(world) == 1;
    rw_context_abandon(older);
    if (rank > 0)
        assert_fails(rw_context_agree(newer, RW_OK, "a step"), RW_ERR_MISMATCH,
                     "reached a step while rank 0 reached the end");
    ck_assert_int_eq(free_all(), rank == 0 && !alone ? RW_ERR_MISMATCH : RW_OK);
}
END_TEST

START_TEST(a_call_in_an_abandoned_context_fails_only_on_the_ranks_that_make_it) {
    rw_context *ctx = another();
    if (rw_context_rank(world) == 0)
        rw_context_abandon(ctx);
    else
        assert_fails(rw_context_agree(ctx, RW_OK, "a step"), RW_ERR_MISMATCH, "rank 0 reached");
    assert_ok(free_all());
}
END_TEST

TEST_MAIN(some_ranks_may_abandon_a_context_that_others_free,
          a_call_in_an_abandoned_context_fails_only_on_the_ranks_that_make_it,
          closing_all_contexts_releases_ranks_that_wait_in_any_of_them)
