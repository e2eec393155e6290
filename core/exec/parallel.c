#include "core/exec/parallel.h"

#include <fenv.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "core/base/clock.h"
#include "core/base/cpus.h"
#include "core/base/numbers.h"
#include "core/exec/backoff.h"
#include "core/exec/fp.h"
#include "rankwise/loop.h"
#include "rankwise/process.h"

/* Less than this takes about as long as starting and joining a thread that is spinning. */
enum { WORK_PER_THREAD = 16384 };

static _Thread_local rw_error loop_failure;

/* Each calling thread has a team of its own. */
static _Thread_local rw_backoff backoff;
/* Callers size their buffers by rw_threads_for, so it only notes this, and never backs off. */
static _Thread_local int64_t latest_work;

int rw_threads_for(const rw_context *ctx, int64_t work) {
    latest_work = work;
    return (int)rw_max(1, rw_min(ctx->threads, work / WORK_PER_THREAD));
}

void rw_loop_fail(rw_status status, const char *message) {
    if (loop_failure.status)
        return;
    loop_failure.status = status ? status : RW_ERR_KERNEL;
    snprintf(loop_failure.message, sizeof loop_failure.message, "%s",
             message ? message : "a loop failed");
}

void rw_begin_loops(void) {
    loop_failure.status = RW_OK;
    rw_take_fp();
}

rw_status rw_end_loops(rw_context *ctx, const char *operation) {
    if (operation && rw_watched_fp(ctx))
        rw_note_fp(ctx, operation, rw_take_fp());
    if (loop_failure.status)
        *rw_thread_error() = loop_failure;
    return loop_failure.status;
}

static void run_tasks(int64_t first, int64_t end, int thread, rw_task task, void *job) {
    rw_begin_loops();
    for (int64_t index = first; index < end && !loop_failure.status; index++)
        task(job, index, thread);
}

static int default_limit;

static void *read_default_limit(void *unused) {
    default_limit = omp_get_max_threads();
    return unused;
}

/* The caller may be under a limit already, which a new thread does not inherit. */
static void find_default_limit(void) {
    pthread_t fresh;
    if (!pthread_create(&fresh, NULL, read_default_limit, NULL))
        pthread_join(fresh, NULL);
}

/*
 * The same for calls of any size, because libgomp ends the spare threads whenever a region is
 * smaller than the one before. The context overrides OpenMP's default, but not omp_set_num_threads.
 */
static int team_size(const rw_context *ctx) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* OpenMP's threads do not survive a fork, and a child that waits for them hangs. */
    if (rw_fork_depth())
        return 1;
    int limit = omp_get_max_threads();
    if (limit >= ctx->threads)
        return ctx->threads;
    pthread_once(&once, find_default_limit);
    return limit == default_limit ? ctx->threads : limit;
}

/* omp_get_dynamic cannot tell the user's "false" from the default. */
static bool insists_on_threads(void) {
    const char *dynamic = getenv("OMP_DYNAMIC");
    return dynamic && !strcasecmp(dynamic, "false");
}

static int64_t cpu_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

typedef struct region {
    rw_task task;
    void *job;
    int64_t count;
    femode_t mode; /* the caller's */
    bool measured, notes_fp;
    int first_failed;
    rw_error *error; /* the caller's */
    unsigned flags;
    rw_region_times times;
} region;

static void run_share(region *r, int thread, int shares) {
    /* The program's own regions use the same threads, and keep their mode. */
    femode_t usual;
    fegetmode(&usual);
    fesetmode(&r->mode);
    int64_t (*clock)(void) = r->measured ? cpu_time : thread ? NULL : rw_now;
    int64_t start = clock ? clock() : 0;
    run_tasks(rw_share_start(r->count, shares, thread),
              rw_share_start(r->count, shares, thread + 1), thread, r->task, r->job);
    if (clock) {
        int64_t serial = (clock() - start) * (r->measured ? 1 : shares);
#pragma omp atomic
        r->times.serial += serial;
    }
    unsigned flags = r->notes_fp ? rw_take_fp() : 0;
    fesetmode(&usual);
    if (flags) {
#pragma omp atomic
        r->flags |= flags;
    }
    if (loop_failure.status) {
#pragma omp critical(rw_failure)
        if (thread < r->first_failed) {
            r->first_failed = thread;
            *r->error = loop_failure;
        }
    }
}

rw_status rw_parallel_for(rw_context *ctx, const char *operation, int threads, int64_t count,
                          rw_task task, void *job) {
    threads = (int)rw_min(threads, count);
    int team = threads > 1 ? team_size(ctx) : 1;
    int64_t start = team > 1 ? rw_now() : 0;
    if (team == 1 || (rw_backs_off(&backoff, start, latest_work) && !insists_on_threads())) {
        run_tasks(0, count, 0, task, job);
        return rw_end_loops(ctx, operation);
    }
    region r = {.task = task,
                .job = job,
                .count = count,
                .measured = backoff.regions_to_measure > 0,
                .notes_fp = operation != NULL,
                .first_failed = team,
                .error = rw_thread_error(),
                .times.start = start};
    fegetmode(&r.mode);
#pragma omp parallel num_threads(team)
    {
        int thread = omp_get_thread_num(), shares = (int)rw_min(threads, omp_get_num_threads());
        rw_unpin_thread();
        if (thread < shares)
            run_share(&r, thread, shares);
    }
    r.times.end = rw_now();
    rw_note_region(&backoff, r.times);
    if (operation)
        rw_note_fp(ctx, operation, r.flags);
    return r.first_failed < team ? r.error->status : RW_OK;
}
