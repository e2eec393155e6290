#include "core/engine/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "core/base/numbers.h"
#include "core/engine/fp.h"
#include "core/engine/team.h"
#include "rankwise/loop.h"

/* Less than this takes about as long as starting and joining a thread that is spinning. */
enum { WORK_PER_THREAD = 16384 };

static _Thread_local rw_error loop_failure;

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

static void run_tasks(int64_t first, int64_t end, int thread, rw_task task, void *job) {
    rw_begin_loops();
    for (int64_t index = first; index < end && !loop_failure.status; index++)
        task(job, index, thread);
}

typedef struct parallel_loop {
    rw_task task;
    void *job;
    int64_t count;
    int shares, first_failed;
    atomic_uint flags;
    rw_error *error; /* the caller's */
} parallel_loop;

static void run_share(void *argument, int share) {
    static pthread_mutex_t failing = PTHREAD_MUTEX_INITIALIZER;
    parallel_loop *loop = argument;
    run_tasks(rw_share_start(loop->count, loop->shares, share),
              rw_share_start(loop->count, loop->shares, share + 1), share, loop->task, loop->job);
    unsigned flags = rw_take_fp();
    if (flags)
        atomic_fetch_or(&loop->flags, flags);
    if (!loop_failure.status)
        return;
    pthread_mutex_lock(&failing);
    if (share < loop->first_failed) {
        loop->first_failed = share;
        *loop->error = loop_failure;
    }
    pthread_mutex_unlock(&failing);
}

rw_status rw_parallel_for(rw_context *ctx, const char *operation, int threads, int64_t count,
                          rw_task task, void *job) {
    int shares = rw_team_size((int)rw_min(threads, count));
    if (shares == 1) {
        run_tasks(0, count, 0, task, job);
        return rw_end_loops(ctx, operation);
    }
    parallel_loop loop = {task, job, count, shares, shares, 0, rw_thread_error()};
    rw_team_run(ctx, shares, run_share, &loop);
    if (operation)
        rw_note_fp(ctx, operation, loop.flags);
    return loop.first_failed < shares ? loop.error->status : RW_OK;
}
