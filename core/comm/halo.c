/*
 * Messages between neighbours, without an agreement. Each ends in a *stamp*, the sender's running
 * hash (sequence.h). A message is received only if it has the size expected, and used only if it
 * has the receiver's own hash. A rank that gets any other is stranded: see check.h.
 */
#include <string.h>

#include "core/base/clock.h"
#include "core/comm/check.h"

enum { STALLED_AFTER_NANOSECONDS = 20000000 };

typedef struct exchange {
    rw_comm *comm;
    const rw_message *messages;
    int count;
    int next; /* the incoming messages before this one have been started */
    int started;
    MPI_Request *requests;
    bool done, stranded;
} exchange;

static int bytes_of(const rw_message *message) { return (int)message->bytes + RW_STAMP_BYTES; }

static int start_sends(rw_context *ctx, exchange *e, uint64_t stamp) {
    rw_comm *comm = e->comm;
    int code = MPI_SUCCESS;
    for (int i = 0; i < e->count; i++)
        if (e->messages[i].outgoing)
            memcpy((char *)e->messages[i].data + e->messages[i].bytes, &stamp, sizeof stamp);
    for (int i = 0; i < e->count && code == MPI_SUCCESS; i++) {
        const rw_message *message = &e->messages[i];
        if (!message->outgoing)
            continue;
        ctx->counters[RW_COUNT_MESSAGES]++;
        ctx->counters[RW_COUNT_BYTES_SENT] += message->bytes;
        comm->halos.sent[message->peer]++;
        comm->halos.any_sent = true;
        code = MPI_Isend(message->data, bytes_of(message), MPI_BYTE, message->peer,
                         rw_halo_tag(comm), comm->handle, &e->requests[e->started++]);
    }
    return code;
}

/* Starts to receive what has come. */
static int start_receives(exchange *e) {
    rw_comm *comm = e->comm;
    int code = MPI_SUCCESS;
    for (; e->next < e->count && code == MPI_SUCCESS; e->next++) {
        const rw_message *message = &e->messages[e->next];
        if (message->outgoing)
            continue;
        int found = 0, bytes = 0;
        MPI_Status status;
        code = MPI_Iprobe(message->peer, rw_halo_tag(comm), comm->handle, &found, &status);
        if (code != MPI_SUCCESS || !found)
            break;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        if ((e->stranded = bytes != bytes_of(message)))
            break;
        comm->halos.received++;
        code = MPI_Irecv(message->data, bytes, MPI_BYTE, message->peer, rw_halo_tag(comm),
                         comm->handle, &e->requests[e->started++]);
    }
    return code;
}

static int await(exchange *e) {
    rw_comm *comm = e->comm;
    int64_t checked = 0;
    for (rw_wait wait = {.comm = comm};; rw_pause(&wait)) {
        int at_rest = 0, code = start_receives(e);
        if (code == MPI_SUCCESS)
            code = MPI_Testall(e->started, e->requests, &at_rest, comm->statuses);
        e->done = at_rest && e->next == e->count;
        if (code != MPI_SUCCESS || e->done || e->stranded)
            return code;
        wait.may_sleep = at_rest;
        bool idle = rw_check_is_idle(comm);
        if ((e->stranded = comm->check.stranded))
            return MPI_SUCCESS;
        int64_t now = rw_now();
        bool stalled = idle && checked && now - checked > STALLED_AFTER_NANOSECONDS;
        if (stalled)
            rw_check_start(comm, RW_STALLED);
        if (stalled || !idle || !checked)
            checked = now;
    }
}

static bool all_stamped(const exchange *e, uint64_t stamp) {
    for (const rw_message *message = e->messages; message < e->messages + e->count; message++)
        if (memcmp((char *)message->data + message->bytes, &stamp, sizeof stamp) != 0)
            return false;
    return true;
}

rw_status rw_comm_exchange_halos(rw_context *ctx, const char *operation, uint64_t fingerprint,
                                 int count, const rw_message *messages) {
    uint64_t stamp = 0;
    rw_status status = rw_number_call(ctx, operation, fingerprint, &stamp);
    if (status || !count)
        return status;
    rw_comm *comm = ctx->comm;
    /* The first request is an agreement's. */
    exchange e = {comm, messages, count, .requests = comm->requests + 1};
    int64_t start = comm->timed ? rw_now() : 0;
    int code = start_sends(ctx, &e, stamp);
    if (code == MPI_SUCCESS)
        code = await(&e);
    comm->waited += comm->timed ? rw_now() - start : 0;
    if (code != MPI_SUCCESS || (e.done && all_stamped(&e, stamp)))
        return rw_mpi_check(code);
    status = rw_agree_stranded(ctx, operation);
    /* The other ranks are discarding what this one has sent. */
    for (int k = 0; k < e.started && status != RW_ERR_MPI; k++)
        if (rw_mpi_finish(comm, MPI_SUCCESS, &e.requests[k], false))
            return RW_ERR_MPI;
    return status;
}
