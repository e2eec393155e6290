#include "core/exec/held.h"

#include <stdatomic.h>

#include "core/exec/fp.h"

typedef struct holding_job {
    rw_task task;
    void *job;
    atomic_uint raised;
} holding_job;

static void run_and_hold(void *argument, int64_t task, int thread) {
    holding_job *work = argument;
    work->task(work->job, task, thread);
    unsigned raised = rw_take_fp();
    if (raised)
        work->raised |= raised;
}

rw_status rw_parallel_holding(rw_context *ctx, const char *operation, unsigned *held, int threads,
                              int64_t count, rw_task task, void *job) {
    if (!held)
        return rw_parallel_for(ctx, operation, threads, count, task, job);
    holding_job work = {task, job, 0};
    rw_status status = rw_parallel_for(ctx, NULL, threads, count, run_and_hold, &work);
    *held |= work.raised;
    return status;
}

rw_status rw_end_loops_holding(rw_context *ctx, const char *operation, unsigned *held) {
    if (held)
        *held |= rw_take_fp();
    return rw_end_loops(ctx, held ? NULL : operation);
}
