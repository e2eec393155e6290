/*
 * Each halo has a *stamp*, the sender's running hash (sequence.h). It is used only if it has the
 * size expected, and the hash that the receiver had at the same call. A rank that gets any other is
 * stranded: see check.h.
 *
 * Invariants
 * 1. A halo is sent without any further call by its sender (mailbox.h), so a rank may wait for it
 *    alone, and at any time.
 * 2. A long message stays with its sender until the receiver looks for it. So a rank waits for its
 *    sends only where all ranks receive them: in an agreement, or in a call that *settles*.
 * 3. Which calls settle follows from what all ranks know. Each waits for the halos up to the one
 *    that settled before, which have mostly come long since. That bounds the queues.
 */
#include "core/comm/halo.h"

#include <fenv.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/comm/check.h"
#include "core/comm/mailbox.h"
#include "rankwise/process.h"

enum {
    STALLED_AFTER_NANOSECONDS = 20000000,
    LONG_WAIT_NANOSECONDS = 1000000,
    MOST_CALLS = 64,
    MOST_BYTES = 4 << 20, /* or a block's */
    /* What a network takes into its buffers. With no thread to send the rest, the call must. */
    MOST_UNATTENDED_BYTES = 256 << 10,
    RING_LENGTH = 2 * MOST_CALLS * RW_MOST_NEIGHBOURS
};

typedef struct rw_expected_halo {
    rw_halo halo;
    uint64_t ticket, stamp;
} rw_expected_halo;

static const rw_expected_halo *first_expected(const rw_halo_state *state) {
    return state->first == state->end ? NULL : &state->expected[state->first % RING_LENGTH];
}

static bool awaits(const rw_comm *comm, uint64_t ticket) {
    const rw_expected_halo *first = first_expected(&comm->halos);
    return first && first->ticket <= ticket;
}

static void release_first(rw_halo_state *state, bool lost) {
    rw_halo halo = state->expected[state->first++ % RING_LENGTH].halo;
    halo.release(halo.owner, lost);
}

/* Fills in the halos that have come, as far as the first that has not. */
static void take_in(rw_comm *comm) {
    rw_halo_state *state = &comm->halos;
    for (const rw_expected_halo *next; (next = first_expected(state));) {
        rw_delivery delivery = rw_mailbox_take(comm, &next->halo.message, next->stamp);
        state->stranded |= delivery == RW_OTHER_HALO;
        if (delivery != RW_DELIVERED)
            return;
        release_first(state, false);
    }
}

static void lose_the_rest(rw_comm *comm) {
    for (take_in(comm); first_expected(&comm->halos);)
        release_first(&comm->halos, true);
}

void rw_end_halos(rw_comm *comm, bool running) {
    rw_halo_state *state = &comm->halos;
    if (!state->calls && !comm->mailbox.neighbours && !comm->mailbox.refusing)
        return;
    for (rw_wait wait = {.comm = comm}; running && !rw_is_quiet(rw_mailbox_poll(comm));)
        rw_pause(&wait);
    lose_the_rest(comm);
    rw_mailbox_clear(comm);
    state->stranded = false;
    state->calls = state->bytes = 0;
}

/* False if this rank is stranded, or has failed as `*traffic` says. */
static bool wait_for(rw_comm *comm, uint64_t ticket, bool for_sends, rw_traffic *traffic) {
    int64_t since = 0, checked = 0;
    bool is_long = false;
    rw_mailbox_send(comm, ticket);
    for (rw_wait wait = {.comm = comm};; rw_pause(&wait)) {
        *traffic = rw_mailbox_poll(comm);
        if (traffic->code != MPI_SUCCESS)
            return false;
        if (is_long && traffic->came_late)
            comm->mailbox.kept_waiting = true;
        take_in(comm);
        bool sent = !traffic->first_unsent || traffic->first_unsent > ticket;
        if (!awaits(comm, ticket) && (sent || !for_sends))
            return true;
        wait.may_sleep = rw_is_quiet(*traffic);
        bool idle = rw_check_is_idle(comm);
        if (comm->halos.stranded || comm->check.stranded || traffic->starved)
            return false;
        int64_t now = rw_now();
        since = since ? since : now;
        /* Its other neighbours are not to wait with it. */
        if ((is_long = now - since > LONG_WAIT_NANOSECONDS))
            rw_mailbox_send(comm, UINT64_MAX);
        bool stalled = idle && checked && now - checked > STALLED_AFTER_NANOSECONDS;
        if (stalled)
            rw_check_start(comm, RW_STALLED);
        if (stalled || !idle || !checked)
            checked = now;
    }
}

/* As after any lack of memory, the others hear of it at the next agreement. */
static rw_status starve(rw_context *ctx) {
    rw_mailbox_refuse(ctx->comm);
    lose_the_rest(ctx->comm);
    /* Its calls and writes must not look like the others', since it will not complete them. */
    uint64_t mark = (uint64_t)ctx->rank + 1;
    rw_sequence *sequence = &ctx->comm->sequence;
    sequence->calls[sequence->count - 1].hash += mark;
    rw_history_add_write(&ctx->comm->history, 0, mark);
    return rw_defer_error(ctx, rw_fail(RW_ERR_MEMORY, "no memory for the rows of a neighbour"));
}

static rw_status await(rw_context *ctx, uint64_t ticket, bool for_sends) {
    rw_comm *comm = ctx->comm;
    rw_status status = rw_mpi_running();
    if (!status) {
        rw_traffic traffic;
        int64_t start = comm->timed ? rw_now() : 0;
        bool done = wait_for(comm, ticket, for_sends, &traffic);
        comm->waited += comm->timed ? rw_now() - start : 0;
        if (done)
            return RW_OK;
        if (traffic.starved)
            return starve(ctx);
        status = traffic.code != MPI_SUCCESS ? rw_mpi_check(traffic.code) : rw_agree_stranded(ctx);
    }
    rw_end_halos(comm, false);
    return status;
}

void rw_send_halos(rw_context *ctx, uint64_t ticket) {
    if (!ctx->comm || !ctx->comm->mailbox.first_held)
        return;
    if (rw_forked_from_mpi()) /* its parent sends them */
        ctx->comm->mailbox.first_held = 0;
    else
        rw_mailbox_send(ctx->comm, ticket);
}

rw_status rw_await_halos(rw_context *ctx, uint64_t ticket) {
    rw_send_halos(ctx, ticket);
    return ctx->comm && awaits(ctx->comm, ticket) ? await(ctx, ticket, false) : RW_OK;
}

bool rw_halos_are_moving(const rw_context *ctx) { return ctx->comm && ctx->comm->mailbox.moving; }

bool rw_move_halos(rw_context *ctx) {
    if (rw_mpi_running())
        return false;
    fexcept_t flags;
    fegetexceptflag(&flags, FE_ALL_EXCEPT);
    rw_mailbox_poll(ctx->comm);
    fesetexceptflag(&flags, FE_ALL_EXCEPT);
    return rw_halos_are_moving(ctx);
}

bool rw_halos_have_come(rw_context *ctx, uint64_t ticket) {
    rw_send_halos(ctx, ticket);
    if (!ctx->comm || !awaits(ctx->comm, ticket))
        return true;
    if (rw_mpi_running())
        return false;
    rw_mailbox_poll(ctx->comm);
    take_in(ctx->comm);
    return !awaits(ctx->comm, ticket);
}

uint64_t rw_next_halo_ticket(const rw_context *ctx) {
    return ctx->comm ? ctx->comm->halos.tickets + 1 : 1;
}

void rw_release_halos(const rw_halo_call *call, bool lost) {
    for (const rw_halo *halo = call->halos; halo < call->halos + call->count; halo++)
        if (!halo->message.outgoing)
            halo->release(halo->owner, lost);
}

static rw_status post(rw_context *ctx, const rw_halo_call *call, bool *attended) {
    uint64_t stamp = 0;
    rw_status status = rw_number_call(ctx, call->operation, call->fingerprint, &stamp);
    if (status)
        return status;
    rw_halo_state *state = &ctx->comm->halos;
    if (call->count && !state->expected)
        status = rw_allocate_raw(RING_LENGTH * sizeof *state->expected, &state->expected);
    if (status || (status = rw_mailbox_post(ctx, call, state->tickets + 1, stamp, attended))) {
        ctx->comm->sequence.count--; /* or a neighbour would take this rank for slow */
        return status;
    }
    state->tickets++;
    for (const rw_halo *halo = call->halos; halo < call->halos + call->count; halo++)
        if (!halo->message.outgoing)
            state->expected[state->end++ % RING_LENGTH] =
                (rw_expected_halo){*halo, state->tickets, stamp};
    return RW_OK;
}

rw_status rw_start_halos(rw_context *ctx, const rw_halo_call *call) {
    bool attended = false;
    rw_status status = post(ctx, call, &attended);
    if (status) {
        rw_release_halos(call, true);
        return status;
    }
    rw_halo_state *state = &ctx->comm->halos;
    uint64_t settled = 0;
    state->bytes += call->most_bytes;
    if (++state->calls == MOST_CALLS || state->bytes > rw_max(MOST_BYTES, call->block_bytes)) {
        settled = state->settled;
        state->settled = state->tickets;
        state->calls = state->bytes = 0;
    }
    if (!attended && call->most_bytes > MOST_UNATTENDED_BYTES)
        settled = state->tickets;
    if (settled && (status = await(ctx, settled, true)))
        return status;
    /* Any thread may run pending work. */
    return rw_any_thread_may_call() ? RW_OK : rw_await_halos(ctx, state->tickets);
}
