/*
 * Each message ends in a *stamp*, the sender's running hash (sequence.h). It is received only if it
 * has the size expected, and used only if it has the hash that the receiver had at the same call. A
 * rank that gets any other is stranded: see check.h.
 *
 * Invariants
 * 1. Every message is sent in its call, so a rank may wait for it alone, and at any time.
 * 2. A large message stays with its sender until the receiver looks for it. So a rank waits for its
 *    sends only where all ranks receive everything: in an agreement, or in a call that *settles*.
 *    Meanwhile a thread moves them along (progress.h).
 * 3. Which calls settle follows from what all ranks know. They bound the queues.
 */
#include "core/comm/halo.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/comm/check.h"
#include "core/comm/progress.h"

enum {
    STALLED_AFTER_NANOSECONDS = 20000000,
    MOST_CALLS = 64,
    MOST_BYTES = 4 << 20,
    /* A network moves a message only while its sender is in MPI, beyond what its buffers take. */
    MOST_BYTES_OF_A_CALL = 256 << 10,
    QUEUE_LENGTH = MOST_CALLS * RW_MOST_NEIGHBOURS
};

typedef struct rw_queued_halo {
    rw_halo halo;
    uint64_t ticket, stamp;
    MPI_Request request;
} rw_queued_halo;

static int bytes_of(const rw_message *message) { return (int)message->bytes + RW_STAMP_BYTES; }

static char *stamp_of(const rw_message *message) { return (char *)message->data + message->bytes; }

static bool is_stamped(const rw_queued_halo *queued) {
    return !memcmp(stamp_of(&queued->halo.message), &queued->stamp, sizeof queued->stamp);
}

static void release(const rw_halo *halo, bool lost) {
    if (halo->release)
        halo->release(halo->owner, lost);
}

static void release_first(rw_halo_queue *queue, bool lost) {
    rw_halo halo = queue->items[queue->first++].halo;
    if (queue->first == queue->end) {
        queue->first = queue->started = queue->end = 0;
        rw_release_progress(&queue->wants_progress);
    }
    release(&halo, lost);
}

static bool succeeded(rw_halo_state *state, int code) {
    if (state->code == MPI_SUCCESS)
        state->code = code;
    return code == MPI_SUCCESS;
}

static bool first_is_done(rw_halo_state *state, rw_halo_queue *queue) {
    int done = 0;
    return queue->first < queue->started &&
           succeeded(state,
                     MPI_Test(&queue->items[queue->first].request, &done, MPI_STATUS_IGNORE)) &&
           done;
}

bool rw_halos_are_sent(rw_comm *comm) {
    rw_halo_state *state = &comm->halos;
    while (first_is_done(state, &state->outgoing))
        release_first(&state->outgoing, false);
    return !state->outgoing.end || state->code != MPI_SUCCESS;
}

static bool start_next_receive(rw_comm *comm) {
    rw_halo_state *state = &comm->halos;
    rw_queued_halo *next = &state->incoming.items[state->incoming.started];
    const rw_message *message = &next->halo.message;
    int found = 0, bytes = 0, tag = rw_halo_tag(comm);
    MPI_Status status;
    if (!succeeded(state, MPI_Iprobe(message->peer, tag, comm->handle, &found, &status)) || !found)
        return false;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    if ((state->stranded = bytes != bytes_of(message)) ||
        !succeeded(state, MPI_Irecv(message->data, bytes, MPI_BYTE, message->peer, tag,
                                    comm->handle, &next->request)))
        return false;
    state->received++;
    state->incoming.started++;
    return true;
}

static void receive(rw_comm *comm) {
    rw_halo_state *state = &comm->halos;
    rw_halo_queue *queue = &state->incoming;
    while (!state->stranded && queue->started < queue->end && start_next_receive(comm))
        continue;
    while (first_is_done(state, queue) && is_stamped(&queue->items[queue->first]))
        release_first(queue, false);
    state->stranded |=
        queue->first < queue->started && queue->items[queue->first].request == MPI_REQUEST_NULL;
}

static bool awaits(const rw_comm *comm, uint64_t ticket) {
    const rw_halo_queue *queue = &comm->halos.incoming;
    return queue->end && queue->items[queue->first].ticket <= ticket;
}

void rw_end_halos(rw_comm *comm, bool running) {
    rw_halo_state *state = &comm->halos;
    rw_halo_queue *incoming = &state->incoming, *outgoing = &state->outgoing;
    for (rw_wait wait = {.comm = comm}; incoming->end || outgoing->end;) {
        bool usable = running && state->code == MPI_SUCCESS;
        if (incoming->end && (!usable || incoming->first >= incoming->started))
            release_first(incoming, true);
        else if (!usable)
            release_first(outgoing, true);
        else if (first_is_done(state, incoming))
            release_first(incoming, !is_stamped(&incoming->items[incoming->first]));
        else if (!rw_halos_are_sent(comm) || incoming->end)
            rw_pause(&wait);
    }
    state->stranded = false;
    state->calls = state->bytes = 0;
}

/* False if this rank is stranded, or MPI has failed. */
static bool wait_for(rw_comm *comm, uint64_t ticket, bool for_sends) {
    rw_halo_state *state = &comm->halos;
    int64_t checked = 0;
    for (rw_wait wait = {.comm = comm};; rw_pause(&wait)) {
        receive(comm);
        bool sent = rw_halos_are_sent(comm);
        if (state->code != MPI_SUCCESS)
            return false;
        if (!awaits(comm, ticket) && (sent || !for_sends))
            return true;
        wait.may_sleep = sent && state->incoming.first == state->incoming.started;
        bool idle = rw_check_is_idle(comm);
        if (state->stranded || comm->check.stranded)
            return false;
        int64_t now = rw_now();
        bool stalled = idle && checked && now - checked > STALLED_AFTER_NANOSECONDS;
        if (stalled)
            rw_check_start(comm, RW_STALLED);
        if (stalled || !idle || !checked)
            checked = now;
    }
}

static rw_status await(rw_context *ctx, uint64_t ticket, bool for_sends) {
    rw_comm *comm = ctx->comm;
    rw_status status = rw_mpi_running();
    if (!status) {
        int64_t start = comm->timed ? rw_now() : 0;
        bool done = wait_for(comm, ticket, for_sends);
        comm->waited += comm->timed ? rw_now() - start : 0;
        if (done)
            return RW_OK;
        status = comm->halos.code != MPI_SUCCESS ? rw_mpi_check(comm->halos.code)
                                                 : rw_agree_stranded(ctx);
    }
    rw_end_halos(comm, false);
    return status;
}

rw_status rw_await_halos(rw_context *ctx, uint64_t ticket) {
    return ctx->comm && awaits(ctx->comm, ticket) ? await(ctx, ticket, false) : RW_OK;
}

bool rw_halos_have_come(rw_context *ctx, uint64_t ticket) {
    if (!ctx->comm || !awaits(ctx->comm, ticket))
        return true;
    if (rw_mpi_running())
        return false;
    receive(ctx->comm);
    return !awaits(ctx->comm, ticket);
}

uint64_t rw_next_halo_ticket(const rw_context *ctx) {
    return ctx->comm ? ctx->comm->halos.tickets + 1 : 1;
}

static rw_status make_queues(rw_halo_state *state) {
    if (state->incoming.items)
        return RW_OK;
    rw_status status =
        rw_allocate_raw(2 * sizeof(rw_queued_halo) * QUEUE_LENGTH, &state->incoming.items);
    if (!status)
        state->outgoing.items = state->incoming.items + QUEUE_LENGTH;
    return status;
}

static void enqueue(rw_context *ctx, const rw_halo *halo, uint64_t stamp) {
    rw_halo_state *state = &ctx->comm->halos;
    const rw_message *message = &halo->message;
    rw_halo_queue *queue = message->outgoing ? &state->outgoing : &state->incoming;
    rw_queued_halo *queued = &queue->items[queue->end++];
    *queued = (rw_queued_halo){*halo, state->tickets, stamp, MPI_REQUEST_NULL};
    if (!message->outgoing)
        return;
    /* Data that goes to several ranks must not be written once the first send has started. */
    if (!queue->started || queued[-1].halo.message.data != message->data ||
        queued[-1].ticket != queued->ticket)
        memcpy(stamp_of(message), &stamp, sizeof stamp);
    ctx->counters[RW_COUNT_MESSAGES]++;
    ctx->counters[RW_COUNT_BYTES_SENT] += message->bytes;
    state->sent[message->peer]++;
    state->any_sent = true;
    queue->started++;
    succeeded(state, MPI_Isend(message->data, bytes_of(message), MPI_BYTE, message->peer,
                               rw_halo_tag(ctx->comm), ctx->comm->handle, &queued->request));
}

rw_status rw_start_halos(rw_context *ctx, const rw_halo_call *call) {
    uint64_t stamp = 0;
    rw_status status = ctx->comm && call->count ? make_queues(&ctx->comm->halos) : RW_OK;
    if (status || (status = rw_number_call(ctx, call->operation, call->fingerprint, &stamp))) {
        for (int i = 0; i < call->count; i++)
            release(&call->halos[i], true);
        return status;
    }
    rw_halo_state *state = &ctx->comm->halos;
    state->tickets++;
    for (int i = 0; i < call->count; i++)
        enqueue(ctx, &call->halos[i], stamp);
    state->bytes += call->most_bytes;
    if (++state->calls == MOST_CALLS || state->bytes > MOST_BYTES ||
        call->most_bytes > MOST_BYTES_OF_A_CALL) {
        state->calls = state->bytes = 0;
        return await(ctx, state->tickets, true);
    }
    /* Any thread may run pending work. */
    if (!rw_any_thread_may_call())
        return await(ctx, state->tickets, false);
    if (!rw_halos_are_sent(ctx->comm))
        rw_want_progress(&state->outgoing.wants_progress);
    return RW_OK;
}
