/* The worker threads, through rw_parallel_for. */
#include <fenv.h>
#include <float.h>
#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/engine/parallel.h"
#include "harness.h"
#include "rankwise/loop.h"

enum { MOST = 8 };

typedef struct meeting {
    int expected;
    atomic_int arrived;
    pid_t ids[MOST];
    pthread_t threads[MOST];
    double thirds[MOST], halves[MOST];
} meeting;

/* Waits for the other tasks, so that the caller cannot run them all. */
static void meet(void *job, int64_t task, int thread) {
    (void)thread;
    meeting *m = job;
    volatile double one = 1, least = DBL_MIN;
    m->ids[task] = gettid();
    m->threads[task] = pthread_self();
    m->thirds[task] = one / 3;
    m->halves[task] = least / 2;
    m->arrived++;
    for (int64_t start = rw_now(); m->arrived < m->expected && rw_now() - start < 20000000000;)
        usleep(50);
}

static meeting *hold_meeting(int threads) {
    meeting *m = scratch(sizeof *m);
    m->expected = threads;
    assert_ok(rw_parallel_for(world, NULL, threads, threads, meet, m));
    for (int k = 1; k < threads; k++)
        ck_assert_int_ne(m->ids[k], m->ids[k - 1]);
    return m;
}

START_TEST(the_same_threads_serve_calls_of_any_size) {
    const meeting *first = hold_meeting(MOST);
    for (int round = 0; round < 14; round++) {
        const meeting *m = hold_meeting(2 + 3 * round % (MOST - 1));
        for (int k = 0; k < m->expected; k++)
            ck_assert_int_eq(m->ids[k], first->ids[k]);
    }
}
END_TEST

START_TEST(workers_round_as_the_caller_does) {
    double nearest = hold_meeting(3)->thirds[0];
    fesetround(FE_UPWARD);
    const meeting *upward = hold_meeting(3);
    fesetround(FE_TONEAREST);
    const meeting *after = hold_meeting(3);
    for (int k = 0; k < 3; k++)
        ck_assert(upward->thirds[k] > nearest && after->thirds[k] == nearest);
}
END_TEST

static void toggle_flush_to_zero(void) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() ^ 1U << 15);
#else
    femode_t mode; /* the register FPCR */
    fegetmode(&mode);
    mode ^= 1U << 24;
    fesetmode(&mode);
#endif
}

START_TEST(workers_flush_to_zero_when_the_caller_does) {
    hold_meeting(3);
    toggle_flush_to_zero();
    const meeting *flushed = hold_meeting(3);
    toggle_flush_to_zero();
    const meeting *after = hold_meeting(3);
    for (int k = 0; k < 3; k++)
        ck_assert(flushed->halves[k] == 0 && after->halves[k] > 0);
}
END_TEST

typedef struct tally {
    int runs[64], threads[64];
} tally;

static void count_run(void *job, int64_t task, int thread) {
    tally *t = job;
    t->runs[task]++;
    t->threads[task] = thread;
}

/* How many shares ran the tasks, or 0 unless each task ran once. */
static int shares_used(int threads) {
    tally t = {0};
    if (rw_parallel_for(world, NULL, threads, 64, count_run, &t))
        return 0;
    for (int task = 0; task < 64; task++)
        if (t.runs[task] != 1)
            return 0;
    return t.threads[63] + 1;
}

START_TEST(omp_set_num_threads_limits_the_team) {
    int usual = omp_get_max_threads(), limit = usual == 3 ? 2 : 3;
    omp_set_num_threads(limit);
    ck_assert_int_eq(shares_used(MOST), limit);
    ck_assert_int_eq(shares_used(2), 2);
    omp_set_num_threads(usual);
    ck_assert_int_eq(shares_used(MOST), MOST);
}
END_TEST

START_TEST(a_call_inside_an_openmp_region_stays_on_its_thread) {
    int used = 0;
#pragma omp parallel num_threads(2)
#pragma omp master
    used = shares_used(MOST);
    ck_assert_int_eq(used, 1);
}
END_TEST

static void *call_often(void *wrong) {
    for (int round = 0; round < 3000; round++) {
        int threads = 1 + round % MOST;
        *(int *)wrong += shares_used(threads) != threads;
        if (round % 1000 == 0)
            usleep(5000); /* the workers fall asleep */
    }
    return NULL;
}

START_TEST(every_task_runs_once_when_two_threads_call_at_a_time) {
    int wrong[2] = {0};
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, call_often, &wrong[1]), 0);
    call_often(&wrong[0]);
    pthread_join(other, NULL);
    ck_assert_int_eq(wrong[0] + wrong[1], 0);
}
END_TEST

static atomic_bool stalled, released;

static void stall(int signal) {
    (void)signal;
    stalled = true;
    for (int64_t start = rw_now(); !released && rw_now() - start < 20000000000;)
        sched_yield();
    stalled = false;
}

START_TEST(a_call_does_not_wait_for_a_worker_that_gets_no_processor) {
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = stall}, NULL);
    pthread_kill(hold_meeting(2)->threads[1], SIGUSR2);
    while (!stalled)
        sched_yield();
    ck_assert_int_eq(shares_used(2), 2);
    ck_assert(stalled);
    released = true;
    hold_meeting(2);
}
END_TEST

static void fail_from_third(void *job, int64_t task, int thread) {
    meet(job, task, thread);
    if (task >= 2)
        rw_loop_fail(RW_ERR_VALUE, task == 2 ? "the third" : "a later one");
}

START_TEST(the_first_failure_is_the_one_reported) {
    meeting m = {.expected = 5};
    assert_fails(rw_parallel_for(world, NULL, 5, 5, fail_from_third, &m), RW_ERR_VALUE, "third");
    ck_assert_int_eq(shares_used(5), 5);
}
END_TEST

TEST_MAIN(the_same_threads_serve_calls_of_any_size, workers_round_as_the_caller_does,
          workers_flush_to_zero_when_the_caller_does, omp_set_num_threads_limits_the_team,
          a_call_inside_an_openmp_region_stays_on_its_thread,
          every_task_runs_once_when_two_threads_call_at_a_time,
          a_call_does_not_wait_for_a_worker_that_gets_no_processor,
          the_first_failure_is_the_one_reported)
