#include "core/engine/parallel.h"

#include <omp.h>
#include <pthread.h>
#include <stdio.h>

#include "core/base/numbers.h"
#include "core/engine/fp.h"
#include "rankwise/loop.h"

/* Less than this takes about as long as starting and joining a thread that is spinning. */
enum { WORK_PER_THREAD = 16384 };

static _Thread_local rw_error loop_failure;

/* OpenMP's threads do not survive a fork, and a child that waits for them hangs. */
static bool forked;
static void note_fork(void) { forked = true; }
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

int rw_threads_for(const rw_context *ctx, int64_t work) {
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

static void run_share(int64_t first, int64_t end, int thread, rw_task task, void *job) {
    rw_begin_loops();
    for (int64_t index = first; index < end && !loop_failure.status; index++)
        task(job, index, thread);
}

rw_status rw_parallel_for(rw_context *ctx, const char *operation, int threads, int64_t count,
                          rw_task task, void *job) {
    threads = (int)rw_min(threads, count);
    if (threads <= 1 || forked) {
        run_share(0, count, 0, task, job);
        return rw_end_loops(ctx, operation);
    }
    unsigned flags = 0;
    int first_failed = threads;
    rw_error *error = rw_thread_error();
#pragma omp parallel num_threads(threads) reduction(| : flags)
    {
        int thread = omp_get_thread_num(), team = omp_get_num_threads();
        run_share(rw_share_start(count, team, thread), rw_share_start(count, team, thread + 1),
                  thread, task, job);
        flags = rw_take_fp();
        if (loop_failure.status) {
#pragma omp critical(rw_failure)
            if (thread < first_failed) {
                first_failed = thread;
                *error = loop_failure;
            }
        }
    }
    if (operation)
        rw_note_fp(ctx, operation, flags);
    return first_failed < threads ? error->status : RW_OK;
}
