/*
 * Closing contexts. A context ends with an agreement, so that a rank which is still in some call
 * gets an error and not a hang.
 *
 * No step of that agreement waits, so it can go on in the background of any
 * other wait. Ranks may therefore leave their contexts in different orders, and at different times.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/pool.h"
#include "core/comm/check.h"
#include "core/comm/halo.h"
#include "core/comm/mailbox.h"
#include "core/comm/profile.h"
#include "rankwise/process.h"

/* Threads may use different contexts at once. */
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static rw_comm *oldest;
static bool repeated;            /* see rw_closing_failure_is_repeated */
static atomic_int closing_count; /* how many have left, and are not yet freed */

static rw_comm **link_to(const rw_comm *comm) {
    rw_comm **link = &oldest;
    while (*link != comm)
        link = &(*link)->close_state.next;
    return link;
}

void rw_register_context(rw_context *ctx) {
    ctx->comm->close_state.ctx = ctx;
    pthread_mutex_lock(&guard);
    *link_to(NULL) = ctx->comm;
    pthread_mutex_unlock(&guard);
}

/* Needs the guard. */
static void leave(rw_comm *comm, int rank, uint32_t state_bits) {
    rw_close_state *state = &comm->close_state;
    if (state->stage != RW_IN_USE)
        return;
    closing_count++;
    /* After a mismatch every rank has been told, and none is waiting. */
    if (comm->fatal_error.status) {
        state->message.state_bits = RW_ABSENT;
        state->stage = RW_CLOSED;
        return;
    }
    bool skipped = rw_skipped_by_oom(comm);
    state->own = (rw_agreement_message){
        .closing_rank = rw_encode_rank(rank),
        .oom_rank = skipped ? rw_encode_rank(rank) : 0,
        .state_bits =
            state_bits | RW_CLOSING | (skipped ? RW_SKIPPED_BY_OOM : RW_IN_STEP | RW_FINISHED),
    };
    if (!state_bits && !rw_program_is_failing())
        state->own.state_bits |= rw_poll_watches(comm, true);
    /* After a failure of its own, a rank may have skipped calls. */
    if (comm->deferred_error.status || rw_program_is_failing())
        state->own.state_bits |= RW_GAVE_UP;
    else if (!comm->history.partial)
        rw_add_history(&state->own, &comm->history);
    state->stage = RW_LEAVING;
}

/* Needs the guard. */
static void take_outcome(rw_comm *comm) {
    rw_close_state *state = &comm->close_state;
    if (!rw_check_outcome(comm, &state->message)) {
        state->stage = RW_LEAVING;
    } else if (state->message.state_bits & RW_IN_A_CALL && rw_oom_explains(&state->message)) {
        state->own.state_bits =
            (state->own.state_bits & ~RW_SKIPPED_BY_OOM) | RW_IN_STEP | RW_FINISHED;
        state->own.oom_rank = 0;
        rw_sequence_restart(&comm->sequence);
        state->stage = RW_LEAVING;
    } else {
        state->stage = RW_FINISHING;
    }
}

/* Needs the guard. */
static void advance(rw_comm *comm) {
    rw_close_state *state = &comm->close_state;
    if (state->stage == RW_LEAVING && rw_check_is_idle(comm)) {
        state->message = state->own;
        rw_add_sequence(&state->message, comm);
        state->code = rw_start_combining(&state->message, comm->handle, &state->request);
        state->stage = RW_COMBINING;
    }
    if (state->stage == RW_COMBINING) {
        int done = 0;
        if (state->code == MPI_SUCCESS)
            state->code = MPI_Test(&state->request, &done, MPI_STATUS_IGNORE);
        if (state->code != MPI_SUCCESS)
            state->stage = RW_CLOSED;
        else if (done)
            take_outcome(comm);
    }
    if (state->stage == RW_FINISHING && rw_check_is_idle(comm) &&
        rw_is_quiet(rw_mailbox_poll(comm)))
        state->stage = RW_CLOSED;
}

/* Needs the guard. Without `running`, MPI has no part in it. */
static void discard(rw_comm **link, bool running) {
    rw_comm *comm = *link;
    *link = comm->close_state.next;
    closing_count--;
    if (running) {
        rw_drain_notes(comm);
        MPI_Comm_free(&comm->handle);
    }
    rw_end_halos(comm, false);
    rw_mailbox_free(comm);
    free(comm->halos.expected);
    free(comm->sequence.calls);
    free(comm);
}

void rw_progress_closing(void) {
    if (!closing_count || pthread_mutex_trylock(&guard))
        return;
    for (rw_comm **link = &oldest; *link;) {
        rw_close_state *state = &(*link)->close_state;
        advance(*link);
        if (state->stage == RW_CLOSED && !state->awaited)
            discard(link, true);
        else
            link = &state->next;
    }
    pthread_mutex_unlock(&guard);
}

static void release_attachment(rw_comm *comm) {
    if (comm->attachment)
        comm->attachment->release(comm->attachment);
    comm->attachment = NULL;
}

static void give_up_handle(rw_context *ctx) {
    ctx->comm = NULL;
    free(ctx->profile);
    ctx->profile = NULL;
    rw_pool_drain(ctx);
    rw_context_drop(ctx);
}

/* A context that was made in a forked child has no communicator, and is not enlisted. */
static bool close_without_mpi(rw_context *ctx) {
    if (ctx->comm->handle != MPI_COMM_NULL)
        return false;
    free(ctx->comm);
    give_up_handle(ctx);
    return true;
}

void rw_context_abandon(rw_context *ctx) {
    if (!ctx || close_without_mpi(ctx))
        return;
    /* Arrays may outlive it. This wait is one that earlier calls have put off. */
    rw_await_halos(ctx, UINT64_MAX);
    release_attachment(ctx->comm);
    pthread_mutex_lock(&guard);
    leave(ctx->comm, ctx->rank, RW_ABSENT);
    ctx->comm->close_state.ctx = NULL;
    pthread_mutex_unlock(&guard);
    give_up_handle(ctx);
}

/* Other ranks may be busy closing other contexts, so they cannot be asked which call differed. */
static rw_status check_histories(const rw_comm *comm) {
    const rw_agreement_message *message = &comm->close_state.message;
    rw_history_verdict verdict = rw_judge_histories(message);
    if (verdict == RW_INPUTS_DIFFER)
        return rw_history_blame_inputs(&comm->history);
    if (rw_pair_differs(message->sequence) && !rw_may_have_skipped(message) &&
        !(message->state_bits & RW_GAVE_UP))
        return rw_fail(RW_ERR_MISMATCH,
                       "the ranks made different arrays, or took different shifts of them, before "
                       "the end of the program or context; every rank must make the same calls");
    if (verdict == RW_WRITES_DIFFER)
        return rw_fail(RW_ERR_MISMATCH,
                       "the ranks made different writes to split arrays before the end of the "
                       "program or context; %s",
                       rw_differing_writes_advice);
    return message->state_bits & RW_STALE_COPY ? rw_fail_stale_copy() : RW_OK;
}

static rw_status await(rw_comm *comm) {
    strcpy(comm->operation, "the end of the program or context");
    const rw_close_state *state = &comm->close_state;
    rw_progress_closing();
    for (rw_wait wait = {.comm = comm, .may_sleep = true}; state->stage != RW_CLOSED;) {
        rw_pause(&wait);
        rw_progress_closing();
    }
    rw_status status = rw_mpi_check(state->code);
    /* An abandoned context might as well have closed in the background, where none is told. */
    if (!status && state->ctx && state->message.state_bits & RW_IN_A_CALL)
        return rw_fail(RW_ERR_MISMATCH,
                       "%s reached the end of the program or context while other ranks were in a "
                       "call; every rank must make the same calls",
                       rw_decode_rank(state->message.closing_rank).text);
    return status || !state->ctx ? status : check_histories(comm);
}

/* `*all_close` tells whether no rank was in another call. */
static rw_status conclude(rw_comm *comm, bool *all_close) {
    rw_context *ctx = comm->close_state.ctx;
    rw_status running = rw_mpi_running();
    rw_status status = running ? running : await(comm);
    *all_close = !(comm->close_state.message.state_bits & RW_IN_A_CALL);
    if (!status && ctx && ctx->profile && !(comm->close_state.message.state_bits & RW_ABSENT))
        status = rw_profile_report(ctx);
    release_attachment(comm);
    pthread_mutex_lock(&guard);
    discard(link_to(comm), !running);
    pthread_mutex_unlock(&guard);
    if (ctx)
        give_up_handle(ctx);
    return status;
}

rw_status rw_context_free(rw_context *ctx) {
    if (!ctx || close_without_mpi(ctx))
        return RW_OK;
    rw_status status = rw_await_halos(ctx, UINT64_MAX);
    pthread_mutex_lock(&guard);
    ctx->comm->close_state.awaited = true;
    leave(ctx->comm, ctx->rank, 0);
    pthread_mutex_unlock(&guard);
    rw_status closed = conclude(ctx->comm, &(bool){false});
    return closed ? closed : status;
}

/* Not while the guard is held, which a wait needs to move other contexts along. */
static rw_context *next_with_halos(void) {
    pthread_mutex_lock(&guard);
    const rw_comm *comm = oldest;
    while (comm && !(comm->close_state.ctx && rw_has_halos(comm)))
        comm = comm->close_state.next;
    rw_context *ctx = comm ? comm->close_state.ctx : NULL;
    pthread_mutex_unlock(&guard);
    return ctx;
}

rw_status rw_prepare_to_fork(void) {
    rw_status status = RW_OK;
    for (rw_context *ctx; !status && (ctx = next_with_halos());)
        status = rw_await_halos(ctx, UINT64_MAX);
    return status;
}

rw_status rw_context_free_all(void) {
    rw_error first = {.status = RW_OK};
    for (rw_context *ctx; (ctx = next_with_halos());)
        if (rw_await_halos(ctx, UINT64_MAX) && !first.status)
            first = *rw_thread_error();
    pthread_mutex_lock(&guard);
    for (rw_comm *comm = oldest; comm; comm = comm->close_state.next) {
        comm->close_state.awaited = true;
        if (comm->close_state.ctx)
            leave(comm, comm->close_state.ctx->rank, 0);
    }
    pthread_mutex_unlock(&guard);
    /* Any two ranks made the contexts that they share in the same order. */
    repeated = false;
    while (oldest) {
        bool is_later_rank = oldest->close_state.ctx && oldest->close_state.ctx->rank > 0,
             all_close = false;
        if (conclude(oldest, &all_close) == RW_OK || first.status)
            continue;
        first = *rw_thread_error();
        repeated = is_later_rank && all_close && first.status == RW_ERR_MISMATCH;
    }
    if (first.status)
        *rw_thread_error() = first;
    return first.status;
}

bool rw_closing_failure_is_repeated(void) { return repeated; }
