/* Waiting for MPI, by polling: a blocking call spins, and starves ranks that share a core. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/comm/mpi.h"
#include "rankwise/process.h"

enum {
    POLLS_BEFORE_YIELDING = 100,
    POLLS_BETWEEN_CHECKS = 128,
    POLLS_BEFORE_SLEEPING = 20000,
    SLEEP_NANOSECONDS = 50000,
    NAP_NANOSECONDS = 1000,
    SLOW_YIELD_NANOSECONDS = 1000000,
    SLOW_YIELD_MEMORY = 256,
    NAPS = 100,
    ABORT_DELAY_NANOSECONDS = 300000000
};

rw_status rw_mpi_check(int code) {
    if (code == MPI_SUCCESS)
        return RW_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return rw_fail(RW_ERR_MPI, "MPI failed: %s", text);
}

bool rw_any_thread_may_call(void) {
    int level = MPI_THREAD_SINGLE;
    return MPI_Query_thread(&level) == MPI_SUCCESS && level >= MPI_THREAD_SERIALIZED;
}

static bool thread_may_call(void) {
    static _Thread_local int allowed;
    if (!allowed && rw_any_thread_may_call())
        allowed = 1;
    if (!allowed)
        MPI_Is_thread_main(&allowed);
    return allowed;
}

rw_status rw_mpi_running(void) {
    /* A child has its parent's connections, and would take the parent's messages. */
    if (rw_forked_from_mpi())
        return rw_fail(RW_ERR_MPI, "this process is a forked child, which cannot use its parent's "
                                   "MPI; only calls that send nothing work here");
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started)
        return rw_fail(RW_ERR_MPI, "MPI is not initialised: call MPI_Init_thread first");
    if (ended)
        return rw_fail(RW_ERR_MPI, "MPI_Finalize has been called, so the ranks cannot communicate");
    if (!thread_may_call())
        return rw_fail(RW_ERR_MPI, "MPI was started below MPI_THREAD_SERIALIZED, so only the "
                                   "thread that started it may communicate");
    return RW_OK;
}

static void end_job(const rw_comm *comm) {
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    fflush(stdout);
    fprintf(stderr,
            "rankwise: rank %d of %d has waited for other ranks in %s for more than "
            "RW_TIMEOUT=%g seconds, and ends the job\n",
            rank, size, comm->operation, comm->timeout);
    /* MPI_Abort can lose what was just written, and the other ranks that wait should speak too. */
    nanosleep(&(struct timespec){.tv_nsec = ABORT_DELAY_NANOSECONDS}, NULL);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/*
 * Ranks that wait hand a core round in microseconds by yielding. A busy process that is not one of
 * them keeps it for a whole time slice at every yield, but gives way to one that wakes from a
 * sleep.
 */
static void share_core(rw_wait *wait) {
    /* `slow_yields` counts down the yields for which the latest slow one is remembered. */
    static _Thread_local int naps, slow_yields;
    if (naps) {
        naps--;
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        return;
    }
    int64_t start = rw_now();
    sched_yield();
    if (rw_now() - start < SLOW_YIELD_NANOSECONDS) {
        slow_yields -= slow_yields > 0;
        return;
    }
    /* A rank that is behind takes slices too, but from one wait only. */
    if (slow_yields && !wait->lost_a_slice)
        naps = NAPS;
    wait->lost_a_slice = true;
    slow_yields = SLOW_YIELD_MEMORY;
}

void rw_pause(rw_wait *wait) {
    const rw_comm *comm = wait->comm;
    if (++wait->polls % POLLS_BETWEEN_CHECKS == 0) {
        /* The others may be waiting for this rank in a context that it has left. */
        rw_progress_closing();
        if (comm->timeout && !wait->since)
            wait->since = rw_now();
        if (comm->timeout && (double)(rw_now() - wait->since) * 1e-9 > comm->timeout)
            end_job(comm);
    }
    if (wait->may_sleep && wait->polls > POLLS_BEFORE_SLEEPING)
        nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    else if (comm->oversubscribed || wait->polls > POLLS_BEFORE_YIELDING)
        share_core(wait);
}

static int first_error(int code, int count, const MPI_Status *statuses) {
    for (int i = 0; code == MPI_ERR_IN_STATUS && i < count; i++)
        if (statuses[i].MPI_ERROR != MPI_SUCCESS && statuses[i].MPI_ERROR != MPI_ERR_PENDING)
            return statuses[i].MPI_ERROR;
    return code;
}

static rw_status wait_for(rw_comm *comm, int count, MPI_Request *requests, MPI_Status *statuses,
                          bool may_sleep) {
    int64_t start = comm->timed ? rw_now() : 0;
    for (rw_wait wait = {.comm = comm, .may_sleep = may_sleep};; rw_pause(&wait)) {
        int done = 0;
        int code = MPI_Testall(count, requests, &done, statuses);
        if (done || code != MPI_SUCCESS) {
            comm->waited += comm->timed ? rw_now() - start : 0;
            return rw_mpi_check(first_error(code, count, statuses));
        }
    }
}

rw_status rw_mpi_wait_all(rw_comm *comm, int count) {
    return wait_for(comm, count, comm->requests, comm->statuses, false);
}

rw_status rw_mpi_finish(rw_comm *comm, int code, MPI_Request *request, bool may_sleep) {
    MPI_Status ignored;
    return code == MPI_SUCCESS ? wait_for(comm, 1, request, &ignored, may_sleep)
                               : rw_mpi_check(code);
}
