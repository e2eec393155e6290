#include "core/comm/check.h"

#include <stdlib.h>

static void enter(rw_check *check, rw_check_stage stage, int code) {
    check->stage = code == MPI_SUCCESS ? stage : RW_CHECK_IDLE;
}

static void find_least(rw_comm *comm, rw_check_stage stage, int64_t first, int64_t second) {
    rw_check *check = &comm->check;
    check->values[0] = first;
    check->values[1] = second;
    enter(check, stage,
          MPI_Iallreduce(MPI_IN_PLACE, check->values, 2, MPI_INT64_T, MPI_MIN, comm->handle,
                         &check->request));
}

static void find_lowest_number(rw_comm *comm) {
    uint32_t role = comm->check.role;
    int64_t number = comm->sequence.count + !role;
    find_least(comm, RW_CHECK_FINDING_LOWEST, number, role == RW_STALLED ? number : INT64_MAX);
}

static void compare_hashes(rw_comm *comm) {
    rw_check *check = &comm->check;
    int64_t hash = (int64_t)rw_sequence_hash_at(&comm->sequence, check->values[0]);
    check->lowest_stalled = check->values[1];
    find_least(comm, RW_CHECK_COMPARING, hash, ~hash);
}

static void count_halos(rw_comm *comm) {
    rw_check *check = &comm->check;
    enter(check, RW_CHECK_COUNTING_HALOS,
          MPI_Ireduce_scatter_block(comm->mailbox.sent, check->values, 1, MPI_INT64_T, MPI_SUM,
                                    comm->handle, &check->request));
}

/* False if it must be tried again later. */
static bool discard_next(rw_comm *comm) {
    rw_check *check = &comm->check;
    rw_mailbox *mailbox = &comm->mailbox;
    free(check->discarded);
    check->discarded = NULL;
    if (mailbox->received == check->values[0]) {
        /* A rank that is done may send new halos to one that is still discarding. */
        mailbox->other_tag = !mailbox->other_tag;
        check->stage = RW_CHECK_IDLE;
        return true;
    }
    int found = 0, bytes = 0, tag = rw_halo_tag(comm);
    MPI_Status from;
    int code = MPI_Iprobe(MPI_ANY_SOURCE, tag, comm->handle, &found, &from);
    if (code == MPI_SUCCESS && found) {
        MPI_Get_count(&from, MPI_BYTE, &bytes);
        /* Without memory the message is truncated, which serves as well. */
        check->discarded = malloc((size_t)bytes);
        mailbox->received++;
        code = MPI_Irecv(check->discarded, check->discarded ? bytes : 0, MPI_BYTE, from.MPI_SOURCE,
                         tag, comm->handle, &check->request);
    }
    enter(check, RW_CHECK_DISCARDING, code);
    return found;
}

static bool advance(rw_comm *comm) {
    rw_check *check = &comm->check;
    int done = 0;
    if (MPI_Test(&check->request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        return false;
    rw_check_stage ended = check->stage;
    check->request = MPI_REQUEST_NULL;
    check->stage = RW_CHECK_IDLE;
    if (ended == RW_CHECK_DISCARDING || (done && ended == RW_CHECK_COUNTING_HALOS))
        return discard_next(comm);
    if (done && ended == RW_CHECK_JOINING && check->message.state_bits & RW_STALLED)
        find_lowest_number(comm);
    else if (done && ended == RW_CHECK_FINDING_LOWEST)
        compare_hashes(comm);
    else if (done && ended == RW_CHECK_COMPARING)
        check->stranded = check->values[0] != ~check->values[1];
    return true;
}

void rw_check_start(rw_comm *comm, uint32_t role) {
    rw_check *check = &comm->check;
    check->role = role;
    check->lowest_stalled = INT64_MAX;
    check->message = (rw_agreement_message){.state_bits = role};
    enter(check, RW_CHECK_JOINING,
          rw_start_combining(&check->message, comm->handle, &check->request));
}

bool rw_check_is_idle(rw_comm *comm) {
    while (comm->check.stage != RW_CHECK_IDLE && advance(comm))
        continue;
    return comm->check.stage == RW_CHECK_IDLE;
}

bool rw_check_outcome(rw_comm *comm, const rw_agreement_message *combined) {
    comm->check.role = 0;
    if (combined->state_bits & RW_STALLED)
        find_lowest_number(comm);
    if (combined->state_bits & (RW_STALLED | RW_CATCHING_UP))
        return false;
    if (combined->state_bits & RW_SENT_HALOS && rw_pair_differs(combined->sequence))
        count_halos(comm);
    if (combined->state_bits & RW_KEPT_WAITING) {
        comm->mailbox.told = true;
        comm->mailbox.kept_waiting = false;
    }
    comm->check.stranded = comm->mailbox.any_sent = false;
    return true;
}

static bool finish_by(rw_comm *comm, double end) {
    rw_wait wait = {.comm = comm, .may_sleep = true};
    while (!rw_check_is_idle(comm) && MPI_Wtime() < end)
        rw_pause(&wait);
    return comm->check.stage == RW_CHECK_IDLE;
}

rw_status rw_context_catch_up(rw_context *ctx, double seconds) {
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "catch_up: the context is NULL");
    rw_comm *comm = ctx->comm;
    if (ctx->size == 1 || !comm || comm->fatal_error.status || rw_mpi_running() ||
        (!rw_check_is_idle(comm) && comm->check.role == RW_CATCHING_UP))
        return RW_OK;
    /* RW_TIMEOUT is for waits that might never end. */
    if (comm->timeout && seconds > comm->timeout / 2)
        seconds = comm->timeout / 2;
    double end = MPI_Wtime() + seconds;
    /* A rank that is stalled in a call that this one has made is still behind. */
    for (bool behind = true; behind && finish_by(comm, end) && !comm->check.stranded;) {
        rw_check_start(comm, RW_CATCHING_UP);
        behind = finish_by(comm, end) && comm->check.lowest_stalled <= comm->sequence.count &&
                 MPI_Wtime() < end;
    }
    return RW_OK;
}
