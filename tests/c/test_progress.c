/* The thread that moves halos along. */
#include <stdatomic.h>
#include <time.h>

#include "core/comm/progress.h"
#include "harness.h"

int thread_level = MPI_THREAD_MULTIPLE;

typedef struct counted_task {
    rw_progress_task task;
    atomic_int turns, last_turn;
    atomic_bool running;
} counted_task;

static void sleep_for(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static bool take_a_turn(rw_progress_task *task) {
    counted_task *own = (counted_task *)task;
    own->running = true;
    int turn = ++own->turns;
    sleep_for(10);
    own->running = false;
    return turn != own->last_turn;
}

static void hand_over(counted_task *own, bool more) {
    rw_lock_progress();
    own->task.advance = take_a_turn;
    rw_unlock_progress(&own->task, more);
}

static void wait_for_a_turn(const counted_task *own) {
    for (int before = own->turns; own->turns == before;)
        sleep_for(1);
}

static void assert_left_alone(const counted_task *own) {
    ck_assert(!own->running);
    int before = own->turns;
    sleep_for(40);
    ck_assert_int_eq(own->turns, before);
}

START_TEST(a_task_that_is_taken_away_is_left_alone_and_the_others_go_on) {
    for (int turn = 0; turn < 2; turn++) {
        counted_task first = {0}, second = {0};
        hand_over(&first, true);
        hand_over(&second, true);
        wait_for_a_turn(&first);
        hand_over(&first, false);
        assert_left_alone(&first);
        wait_for_a_turn(&second);
        hand_over(&second, false);
        assert_left_alone(&second);
    }
}
END_TEST

START_TEST(a_task_that_has_nothing_more_to_do_gets_no_more_turns) {
    counted_task own = {.last_turn = 3};
    hand_over(&own, true);
    while (own.turns < 3)
        sleep_for(1);
    sleep_for(60);
    ck_assert_int_eq(own.turns, 3);
    hand_over(&own, false);
}
END_TEST

START_TEST(preparing_to_finalize_gives_each_task_one_last_turn) {
    counted_task own = {0};
    hand_over(&own, true);
    wait_for_a_turn(&own);
    rw_lock_progress();
    int before = own.turns;
    rw_unlock_progress(&own.task, true);
    rw_prepare_to_finalize();
    ck_assert_int_gt(own.turns, before);
    assert_left_alone(&own);
    hand_over(&own, true);
    assert_left_alone(&own);
}
END_TEST

TEST_MAIN(a_task_that_is_taken_away_is_left_alone_and_the_others_go_on,
          a_task_that_has_nothing_more_to_do_gets_no_more_turns,
          preparing_to_finalize_gives_each_task_one_last_turn)
