/* The worker threads, through rw_parallel_for. */
#include <fenv.h>
#include <float.h>
#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/exec/backoff.h"
#include "core/exec/parallel.h"
#include "harness.h"
#include "rankwise/loop.h"

enum { MOST = 8 };

/* With a team of MOST, and with so much work that a busy machine makes no difference. */
static rw_status run(int threads, int64_t count, rw_task task, void *job) {
    rw_context ctx = {.threads = MOST};
    rw_threads_for(&ctx, INT64_MAX);
    return rw_parallel_for(&ctx, NULL, threads, count, task, job);
}

typedef struct meeting {
    pid_t ids[MOST];
    double thirds[MOST], halves[MOST];
} meeting;

static void meet(void *job, int64_t task, int thread) {
    (void)thread;
    meeting *m = job;
    volatile double one = 1, least = DBL_MIN;
    m->ids[task] = gettid();
    m->thirds[task] = one / 3;
    m->halves[task] = least / 2;
}

static meeting *hold_meeting(int threads) {
    meeting *m = scratch(sizeof *m);
    assert_ok(run(threads, threads, meet, m));
    for (int k = 1; k < threads; k++)
        ck_assert_int_ne(m->ids[k], m->ids[k - 1]);
    return m;
}

START_TEST(the_same_threads_serve_calls_of_any_size) {
    const meeting *first = hold_meeting(MOST);
    for (int round = 0; round < 14; round++) {
        int threads = 2 + 3 * round % (MOST - 1);
        const meeting *m = hold_meeting(threads);
        for (int k = 0; k < threads; k++)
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
    if (run(threads, 64, count_run, &t))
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
    for (int round = 0; round < 24; round++) {
        int threads = 1 + round % MOST;
        *(int *)wrong += shares_used(threads) != threads;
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

#define MS ((int64_t)1000000)

/* A region of 0.1 ms of work that ends `late`. Gives its end. */
static int64_t note(rw_backoff *backoff, int64_t start, int64_t late) {
    rw_note_region(backoff, (rw_region_times){start, start + MS / 10 + late, MS / 10});
    return start + MS / 10 + late;
}

START_TEST(short_calls_pause_after_a_stall_and_long_ones_go_on) {
    rw_backoff backoff = {0};
    int64_t now = note(&backoff, 1000 * MS, 3 * MS);
    ck_assert(!rw_backs_off(&backoff, now, 90000));
    now = note(&backoff, now, 3 * MS);
    ck_assert(rw_backs_off(&backoff, now, 90000));
    ck_assert(!rw_backs_off(&backoff, now, 100000000));
    ck_assert(!rw_backs_off(&backoff, now + 100 * MS, 90000));
}
END_TEST

START_TEST(the_pause_grows_while_stalls_go_on) {
    rw_backoff backoff = {0};
    note(&backoff, note(&backoff, 1000 * MS, 3 * MS), 3 * MS);
    int64_t first = backoff.pause;
    note(&backoff, backoff.until, 3 * MS);
    ck_assert_int_gt(backoff.pause, first);
    for (int round = 0; round < 100; round++)
        note(&backoff, backoff.until, 3 * MS);
    ck_assert_int_eq(backoff.pause, 2000 * MS);
    note(&backoff, backoff.until + 5000 * MS, 3 * MS);
    ck_assert_int_eq(backoff.pause, first);
}
END_TEST

START_TEST(uneven_shares_are_no_stall) {
    rw_backoff backoff = {0};
    for (int64_t now = 1000 * MS; now < 4000 * MS; now += 3 * MS) {
        int64_t serial = backoff.regions_to_measure ? 3 * MS : 0; /* the caller's share is empty */
        rw_note_region(&backoff, (rw_region_times){now, now + 3 * MS, serial});
        ck_assert(!rw_backs_off(&backoff, now + 3 * MS, 90000));
    }
}
END_TEST

static void come_late(void *workers, int64_t task, int thread) {
    (void)task;
    if (thread) {
        usleep(20000);
        ++*(int *)workers;
    }
}

START_TEST(a_worker_that_comes_late_puts_short_calls_on_the_caller) {
    rw_context ctx = {.threads = MOST};
    unsetenv("OMP_DYNAMIC");
    int workers = 0, calls = 0;
    for (; workers == calls && calls < 50; calls++)
        assert_ok(rw_parallel_for(&ctx, NULL, rw_threads_for(&ctx, 40000), 2, come_late, &workers));
    ck_assert_int_lt(workers, calls);
    ck_assert_int_eq(shares_used(2), 2);
    setenv("OMP_DYNAMIC", "false", 1);
    workers = 0;
    assert_ok(rw_parallel_for(&ctx, NULL, rw_threads_for(&ctx, 40000), 2, come_late, &workers));
    ck_assert_int_eq(workers, 1);
}
END_TEST

static void fail_from_third(void *job, int64_t task, int thread) {
    meet(job, task, thread);
    if (task >= 2)
        rw_loop_fail(RW_ERR_VALUE, task == 2 ? "the third" : "a later one");
}

START_TEST(the_first_failure_is_the_one_reported) {
    meeting m = {0};
    assert_fails(run(5, 5, fail_from_third, &m), RW_ERR_VALUE, "third");
    ck_assert_int_eq(shares_used(5), 5);
}
END_TEST

TEST_MAIN(the_same_threads_serve_calls_of_any_size, workers_round_as_the_caller_does,
          workers_flush_to_zero_when_the_caller_does, omp_set_num_threads_limits_the_team,
          a_call_inside_an_openmp_region_stays_on_its_thread,
          every_task_runs_once_when_two_threads_call_at_a_time,
          short_calls_pause_after_a_stall_and_long_ones_go_on, the_pause_grows_while_stalls_go_on,
          uneven_shares_are_no_stall, a_worker_that_comes_late_puts_short_calls_on_the_caller,
          the_first_failure_is_the_one_reported)
