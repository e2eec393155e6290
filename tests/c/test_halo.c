/* Halos that are held back and bundled, as they are for a C program that has threads in MPI. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/array/array.h"
#include "core/comm/bundle.h"
#include "core/comm/halo.h"
#include "core/comm/mpi.h"
#include "tests/c/operands.h"

int thread_level = MPI_THREAD_MULTIPLE;

enum { LONGEST = 24, SOURCES = 3, ROWS_PER_RANK = 12, WIDEST = 3 };

/* Seals a bundle and gives its message to a new one, as MPI would. */
static rw_bundle *deliver(rw_bundle *sent, rw_bundle **spare) {
    rw_bundle *received = NULL;
    rw_bundle_seal(sent);
    assert_ok(rw_bundle_reserve(&received, sent->bytes, spare));
    memcpy(received->memory.data, sent->memory.data, (size_t)(received->bytes = sent->bytes));
    rw_bundle_open(received);
    rw_bundle_recycle(sent, spare);
    return received;
}

/* Of two letters, so that many halos begin or end alike. */
START_TEST(each_halo_comes_out_of_a_bundle_as_it_went_in) {
    static char rows[RW_MOST_BUNDLED][LONGEST];
    int64_t saved = 0;
    rw_bundle *spare = NULL;
    for (int turn = 0; turn < 200; turn++) {
        int count = 1 + (int)random_below(RW_MOST_BUNDLED), lengths[RW_MOST_BUNDLED];
        rw_bundle *bundle = NULL;
        assert_ok(rw_bundle_reserve(&bundle, 0, &spare));
        for (int k = 0; k < count; k++) {
            lengths[k] = (int)random_below(1 + turn % LONGEST);
            for (int i = 0; i < lengths[k]; i++)
                rows[k][i] = (char)!random_below(4);
            assert_ok(rw_bundle_reserve(&bundle, lengths[k], &spare));
            saved += lengths[k] - rw_bundle_add(bundle, rows[random_below(SOURCES)], rows[k],
                                                lengths[k], (uint64_t)k);
        }
        bundle = deliver(bundle, &spare);
        ck_assert_int_eq(bundle->count, count);
        for (int k = 0; k < count; k++) {
            char taken[LONGEST + 1];
            ck_assert(!rw_bundle_take(bundle, taken, lengths[k] + 1, (uint64_t)k));
            ck_assert(!rw_bundle_take(bundle, taken, lengths[k], (uint64_t)k + 1));
            ck_assert(rw_bundle_take(bundle, taken, lengths[k], (uint64_t)k));
            ck_assert_mem_eq(taken, rows[k], (size_t)lengths[k]);
        }
        rw_bundle_recycle(bundle, &spare);
    }
    rw_bundle_free(spare);
    ck_assert_int_gt(saved, 0);
}
END_TEST

static rw_array *row_numbers(void) {
    int64_t rows = ROWS_PER_RANK * (int64_t)world->size;
    return make_vector(rw_int64, rows, counting(rows, 0, 1), BALANCED);
}

static rw_array *rolled(const rw_array *array, int64_t shift) {
    rw_array *result = NULL;
    assert_ok(rw_roll(array, &shift, &result));
    return keep(result);
}

static void assert_rolled(const rw_array *array, int64_t shift) {
    const int64_t *values = gather_values(array);
    for (int64_t i = 0, rows = rw_array_size(array); i < rows; i++)
        ck_assert_int_eq(values[(i + shift) % rows], i);
}

/* A rank that loses its core for a moment has that turn's halos sent in parts. */
START_TEST(the_shifts_of_an_array_share_a_message) {
    rw_array *x = row_numbers(), *shifted[WIDEST];
    int64_t fewest = INT64_MAX;
    for (int turn = 0; turn < 20; turn++) {
        int64_t before = world->counters[RW_COUNT_MESSAGES];
        for (int k = 0; k < WIDEST; k++)
            shifted[k] = rolled(x, k + 1);
        fewest = rw_min(fewest, world->counters[RW_COUNT_MESSAGES] - before);
        for (int k = 0; k < WIDEST; k++)
            assert_rolled(shifted[k], k + 1);
    }
    if (world->fusion != RW_FUSE_NONE)
        ck_assert_int_eq(fewest, world->size > 1);
}
END_TEST

static bool refuse(void) { return true; }

static void forget_spare_bundles(void) {
    rw_mailbox *box = &world->comm->mailbox;
    rw_lock_progress();
    rw_bundle_free(box->spare);
    box->spare = NULL;
    rw_unlock_progress(&box->task, box->task.listed);
}

/* Rank 0 has no memory by the time that the last rank's rows come. Gives the array that lacks them.
 */
static rw_array *starve(bool everywhere) {
    rw_array *x = row_numbers();
    int last = world->size - 1;
    if (world->rank == last)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    forget_spare_bundles();
    rw_array *lost = rolled(x, 1);
    if (world->rank == 0 || everywhere)
        rw_allocation_fault = refuse;
    if (world->rank == 0)
        MPI_Send(NULL, 0, MPI_BYTE, last, 0, MPI_COMM_WORLD);
    return lost;
}

static void assert_all_go_on(const rw_array *lost) {
    ck_assert(rw_buffer_is_torn(lost->buffer));
    assert_rolled(rolled(row_numbers(), 2), 2);
}

static bool can_starve(void) { return world->size > 1 && world->fusion != RW_FUSE_NONE; }

START_TEST(no_memory_for_a_message_is_an_error_on_all_ranks_and_they_can_go_on) {
    for (int turn = 0; turn < 2 && can_starve(); turn++) {
        const rw_array *lost = starve(turn);
        rw_status status = rw_context_agree(world, RW_OK, "the end of the block");
        rw_allocation_fault = NULL;
        assert_fails(status, RW_ERR_MEMORY, "no memory for the rows of a neighbour");
        assert_all_go_on(lost);
    }
}
END_TEST

START_TEST(a_rank_that_waits_alone_hears_of_it_at_once_and_the_others_later) {
    if (!can_starve())
        return;
    const rw_array *lost = starve(false);
    rw_status status = world->rank ? RW_OK : rw_await_halos(world, UINT64_MAX);
    rw_allocation_fault = NULL;
    ck_assert_int_eq(status, world->rank ? RW_OK : RW_ERR_MEMORY);
    MPI_Barrier(MPI_COMM_WORLD);
    assert_fails(rw_context_agree(world, RW_OK, "the handler"), RW_ERR_MEMORY, "no memory");
    assert_all_go_on(lost);
}
END_TEST

START_TEST(a_forked_child_can_close_a_context_whose_halos_are_held_back) {
    rw_array *x = row_numbers(), *low = NULL, *high = NULL, *sum = NULL;
    assert_ok(rw_slice(x, 1, &(rw_index){RW_INDEX_SLICE, 0, -1, 1}, &low));
    assert_ok(rw_slice(x, 1, &(rw_index){RW_INDEX_SLICE, 1, RW_OPEN, 1}, &high));
    assert_ok(rw_call(rw_builtin("add"), (rw_array *[]){keep(low), keep(high)}, &sum, NULL));
    keep(sum);
    pid_t child = fork();
    if (!child) {
        alarm(10);
        rw_context_free_all();
        _exit(0);
    }
    int outcome = 0;
    waitpid(child, &outcome, 0);
    ck_assert(WIFEXITED(outcome));
}
END_TEST

TEST_MAIN(each_halo_comes_out_of_a_bundle_as_it_went_in, the_shifts_of_an_array_share_a_message,
          no_memory_for_a_message_is_an_error_on_all_ranks_and_they_can_go_on,
          a_rank_that_waits_alone_hears_of_it_at_once_and_the_others_later,
          a_forked_child_can_close_a_context_whose_halos_are_held_back)
