/*
 * The agreement: one all-reduce of an agreement_message.h, which tells every rank whether all are
 * in the same call, and whether it has gone well so far.
 *
 * Invariants
 * 1. Whether a call communicates follows from what all ranks know.
 * 2. Such a call first checks and allocates, and brings its status here even if that is a failure.
 * 3. Data moves only after an agreement has succeeded. From there to the last message nothing can
 *    fail on one rank alone; a later step that can is followed by another agreement.
 * 4. Every rank acts on the combined message alone, so all get the same outcome, and all take part
 *    in the further messages that find out who differed or failed. Success needs no such messages.
 * 5. Every all-reduce of a message has the same size and operator. So any two match, even if the
 *    ranks are in different calls, and a mistake ends in an error, not a hang.
 * 6. What a rank did without communicating comes along: its history (history.h) and its deferred
 *    error (rw_defer_error).
 * 7. An error that came from an agreement is on all ranks, so rw_agree returns it at once.
 *
 * States of a rank, and what the others do on meeting it
 * - In a call. The outcome is success, or the error of the lowest rank that failed. All ranks go
 *   to the fatal state if the calls differ or, where none failed, the fingerprints or histories.
 *   A rank that is out of memory, or brings rw_context_agree a failure, matches any call.
 * - Skipped by lack of memory. It gave up in a step that sends nothing, while the others went on
 *   to one that does, so it is a call ahead. They get its error in the call that it left, and it
 *   sends its message again, which puts all ranks back in step. If it left out a write, the
 *   period is torn (rw_periods), and the arrays written in it are refused from then on.
 * - Catching up (rw_context_catch_up). Its message says nothing else. The others send theirs again.
 * - Closing (closing.c). It sends nothing more, so ranks in a call go to the fatal state unasked.
 * - Fatal. The ranks are out of step for good: every later collective fails at once, and locally.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/comm/mpi.h"

typedef struct call {
    char operation[RW_NAME_BYTES];
    uint64_t fingerprint;
} call;

static void encode(uint64_t pair[2], uint64_t value) {
    pair[0] = value;
    pair[1] = ~value;
}

static bool differ(const uint64_t pair[2]) { return pair[0] & pair[1]; }

/* Copies `data` from the lowest rank that says `mine` to all the others. */
static rw_status bcast_from_lowest(rw_context *ctx, bool mine, void *data, int64_t bytes,
                                   int *rank) {
    int64_t lowest = mine ? ctx->rank : ctx->size - 1;
    rw_status status = rw_comm_allreduce(ctx, RW_CONTROL_MIN, &lowest, 1);
    *rank = (int)lowest;
    return status ? status : rw_comm_bcast(ctx, *rank, data, bytes);
}

static rw_status share_failure(rw_context *ctx, rw_error error, bool name_the_rank) {
    int rank = 0;
    rw_status status = bcast_from_lowest(ctx, error.status != RW_OK, &error, sizeof error, &rank);
    if (status)
        return status;
    if (name_the_rank)
        rw_set_error(error.status, 0, "%s (on rank %d)", error.message, rank);
    else
        rw_set_error(error.status, 0, "%s", error.message);
    rw_thread_error()->system_code = error.system_code;
    return error.status;
}

static rw_status explain_writes(rw_context *ctx, bool threaded) {
    uint64_t own = ctx->comm->history.hashes[threaded ? RW_WRITE_SUM : RW_WRITE_SEQUENCE];
    uint64_t first = own;
    rw_status status = rw_comm_bcast(ctx, 0, &first, sizeof first);
    int rank = 0;
    if (!status)
        status = bcast_from_lowest(ctx, first != own, &first, sizeof first, &rank);
    return status ? status
                  : rw_fail(RW_ERR_MISMATCH,
                            "ranks 0 and %d made different writes to split arrays before %s; %s",
                            rank, ctx->comm->operation, rw_differing_writes_advice);
}

/* The ranks have made the same calls, so their entries correspond. Names the first that differs. */
static rw_status explain_inputs(rw_context *ctx) {
    const rw_history *own = &ctx->comm->history;
    rw_history first = *own;
    rw_status status = rw_comm_bcast(ctx, 0, &first, sizeof first);
    if (status)
        return status;
    int64_t entry = 0;
    while (entry < first.count && first.calls[entry].inputs == own->calls[entry].inputs)
        entry++;
    int64_t earliest = entry * ctx->size + ctx->rank;
    status = rw_comm_allreduce(ctx, RW_CONTROL_MIN, &earliest, 1);
    if (status)
        return status;
    entry = earliest / ctx->size;
    if (entry == first.count)
        return rw_fail(RW_ERR_MISMATCH, "the ranks passed different values before %s; %s",
                       ctx->comm->operation, rw_differing_inputs_advice);
    return rw_fail(RW_ERR_MISMATCH, "ranks 0 and %d passed different values to %s; %s",
                   (int)(earliest % ctx->size), first.calls[entry].name,
                   rw_differing_inputs_advice);
}

static rw_status explain_mismatch(rw_context *ctx, const char *operation, uint64_t fingerprint,
                                  bool same_operation) {
    call first = {.fingerprint = fingerprint};
    snprintf(first.operation, sizeof first.operation, "%s",
             operation ? operation : "a failed call");
    call other = first;
    rw_status status = rw_comm_bcast(ctx, 0, &first, sizeof first);
    bool differs = same_operation
                       ? other.fingerprint != first.fingerprint
                       : rw_hash_text(0, other.operation) != rw_hash_text(0, first.operation);
    int rank = 0;
    if (!status)
        status = bcast_from_lowest(ctx, differs, &other, sizeof other, &rank);
    if (status)
        return status;
    if (same_operation)
        return rw_fail(RW_ERR_MISMATCH,
                       "ranks 0 and %d called %s with different arrays, shapes, dtypes or "
                       "arguments; %s",
                       rank, first.operation, rw_differing_inputs_advice);
    return rw_fail(
        RW_ERR_MISMATCH,
        "rank 0 reached %s while rank %d reached %s; every rank must make the same calls, "
        "under the same warning filters and errstate",
        first.operation, rank, other.operation);
}

static rw_status check_usable(const rw_context *ctx, const char *operation) {
    if (!ctx->comm) {
        /* Where MPI has ended, that is the cause to name. */
        rw_status status = rw_mpi_running();
        return status ? status
                      : rw_fail(RW_ERR_VALUE, "%s: the context has been closed", operation);
    }
    if (ctx->comm->fatal_error.status)
        return rw_fail(ctx->comm->fatal_error.status,
                       "%s: the context takes no more collectives: %s", operation,
                       ctx->comm->fatal_error.message);
    return ctx->size > 1 ? rw_mpi_running() : RW_OK;
}

bool rw_skipped_by_oom(const rw_comm *comm) {
    const rw_error *latest = rw_thread_error();
    return comm->deferred_error.status == RW_ERR_MEMORY ||
           (latest->status == RW_ERR_MEMORY && !latest->settled);
}

void rw_note_silent_write(rw_context *ctx, uint64_t target, uint64_t fingerprint) {
    if (ctx->comm && ctx->size > 1)
        rw_history_add_write(&ctx->comm->history, target, fingerprint);
}

void rw_note_inputs(rw_context *ctx, const char *operation, uint64_t inputs) {
    if (ctx->comm)
        rw_history_add_inputs(&ctx->comm->history, operation, inputs);
}

static rw_agreement_message make_message(const rw_context *ctx, rw_status status,
                                         const char *operation, uint64_t fingerprint,
                                         unsigned flags) {
    bool skipped = !status && rw_skipped_by_oom(ctx->comm);
    rw_agreement_message message = {.oom_rank = skipped ? rw_encode_rank(ctx->rank) : 0,
                                    .carried = ctx->comm->carried,
                                    .flags = flags};
    message.state_bits =
        RW_IN_A_CALL | (status ? RW_FAILED : RW_SUCCEEDED) |
        (skipped ? RW_SKIPPED_BY_OOM : RW_IN_STEP) |
        (ctx->comm->deferred_error.status ? RW_HAS_DEFERRED_ERROR : RW_NO_DEFERRED_ERROR);
    if (operation)
        encode(message.operation, rw_hash_text(0, operation));
    if (!status)
        encode(message.fingerprint, fingerprint);
    return message;
}

static rw_status combine_once(rw_comm *comm, rw_agreement_message *message) {
    return rw_mpi_finish(comm, rw_start_combining(message, comm->handle, comm->requests),
                         comm->requests, true);
}

static rw_status combine_messages(rw_comm *comm, rw_agreement_message *message) {
    for (rw_wait wait = {.comm = comm, .may_sleep = true}; !rw_has_caught_up(&comm->catch_up);)
        rw_pause(&wait);
    const rw_agreement_message own = *message;
    rw_status status = combine_once(comm, message);
    while (!status && message->state_bits & RW_CATCHING_UP) {
        *message = own;
        status = combine_once(comm, message);
    }
    return status;
}

static bool are_out_of_step(const rw_agreement_message *message) {
    return message->state_bits & RW_CLOSING || differ(message->operation) ||
           (differ(message->fingerprint) && !(message->state_bits & RW_FAILED));
}

/* A rank that is closing sends nothing more. */
static rw_status explain_closing(const rw_context *ctx, const rw_agreement_message *message) {
    return rw_fail(RW_ERR_MISMATCH,
                   "rank %d reached %s while %s reached the end of the program or context; every "
                   "rank must make the same calls",
                   ctx->rank, ctx->comm->operation, rw_decode_rank(message->closing_rank).text);
}

static rw_status share_outcome(rw_context *ctx, rw_status status,
                               const rw_agreement_message *message) {
    if (message->state_bits & RW_FAILED) {
        rw_error error = *rw_thread_error();
        error.status = status;
        return share_failure(ctx, error, message->state_bits & RW_SUCCEEDED);
    }
    if (rw_has_bits(message, RW_HAS_DEFERRED_ERROR | RW_NO_DEFERRED_ERROR))
        return share_failure(ctx, ctx->comm->deferred_error, true);
    return RW_OK;
}

static void clear_errors(rw_comm *comm) {
    comm->deferred_error.status = RW_OK;
    rw_thread_error()->settled = true;
}

static void end_period(rw_periods *periods, bool torn) {
    periods->ended++;
    if (!torn)
        return;
    if (periods->torn_count < RW_TORN_RANGES)
        periods->torn[periods->torn_count++].first = periods->ended;
    periods->torn[periods->torn_count - 1].last = periods->ended;
}

static bool oom_skipped_writes(const rw_agreement_message *message) {
    const uint32_t *writes = message->history.pairs[RW_WRITE_SUM];
    return message->state_bits & RW_SKIPPED_BY_OOM && writes[0] & writes[1];
}

static rw_status agree_with_others(rw_context *ctx, rw_status status, const char *operation,
                                   uint64_t fingerprint, unsigned *flags) {
    rw_comm *comm = ctx->comm;
    rw_agreement_message message = make_message(ctx, status, operation, fingerprint, *flags);
    bool skipped = message.state_bits & RW_SKIPPED_BY_OOM;
    /* A rank that sends its message again, below, leaves this out. */
    rw_add_history(&message, &comm->history);
    rw_status outcome = combine_messages(comm, &message);
    end_period(&ctx->periods, !outcome && oom_skipped_writes(&message));
    if (!outcome && are_out_of_step(&message) && rw_oom_explains(&message)) {
        if (!skipped) {
            /* The count makes the tags of new arrays, so it too must come back in step. */
            ctx->counters[RW_COUNT_AGREEMENTS]--;
            rw_history_clear(&comm->history);
            return rw_fail(RW_ERR_MEMORY, "%s: %s ran out of memory and did not reach this call",
                           comm->operation, rw_decode_rank(message.oom_rank).text);
        }
        clear_errors(comm);
        message = make_message(ctx, status, operation, fingerprint, *flags);
        outcome = combine_messages(comm, &message);
    }
    *flags = message.flags;
    comm->carried = message.carried;
    rw_history_verdict verdict = rw_judge_histories(&message);
    bool in_step = !outcome && !are_out_of_step(&message);
    if (in_step && verdict == RW_HISTORIES_MATCH)
        rw_history_clear(&comm->history);
    if (in_step && (verdict == RW_HISTORIES_MATCH || verdict == RW_HISTORIES_UNDECIDED))
        return share_outcome(ctx, status, &message);
    if (!outcome && message.state_bits & RW_CLOSING)
        outcome = explain_closing(ctx, &message);
    else if (!outcome && verdict == RW_INPUTS_DIFFER)
        outcome = explain_inputs(ctx);
    else if (in_step)
        outcome = explain_writes(ctx, message.state_bits & RW_THREADED);
    else if (!outcome)
        outcome = explain_mismatch(ctx, operation, fingerprint, !differ(message.operation));
    comm->fatal_error = *rw_thread_error();
    return outcome;
}

/* An `anonymous` rank names no call, and so matches whichever the others are in. */
static rw_status agree(rw_context *ctx, rw_status status, const char *operation, bool anonymous,
                       uint64_t fingerprint, unsigned *flags) {
    rw_status outcome = check_usable(ctx, operation);
    if (outcome)
        return outcome;
    ctx->counters[RW_COUNT_AGREEMENTS]++;
    if (ctx->size > 1) {
        strncpy(ctx->comm->operation, operation, sizeof ctx->comm->operation - 1);
        if (!status && rw_skipped_by_oom(ctx->comm))
            rw_defer_error(ctx, RW_ERR_MEMORY);
        rw_history_note_thread(&ctx->comm->history);
        status = agree_with_others(ctx, status, anonymous ? NULL : operation, fingerprint, flags);
    }
    clear_errors(ctx->comm);
    return status;
}

rw_status rw_agree_flags(rw_context *ctx, rw_status status, const char *operation,
                         uint64_t fingerprint, unsigned *flags_to_or) {
    if (status && rw_thread_error()->agreed)
        return status;
    /* A rank without memory may have skipped the step of a call that the others are in. */
    status = agree(ctx, status, operation, status == RW_ERR_MEMORY, fingerprint, flags_to_or);
    if (status)
        rw_thread_error()->agreed = true;
    return status;
}

rw_status rw_agree_carrying(rw_context *ctx, rw_status status, const char *operation,
                            uint64_t fingerprint, uint64_t *word_to_or) {
    if (!ctx->comm)
        return rw_agree(ctx, status, operation, fingerprint);
    ctx->comm->carried = *word_to_or;
    status = rw_agree(ctx, status, operation, fingerprint);
    *word_to_or = ctx->comm->carried;
    return status;
}

rw_status rw_context_agree(rw_context *ctx, rw_status status, const char *message) {
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "agree: the context is NULL");
    if (!message)
        message = "agree";
    if (status)
        rw_set_error(status, 0, "%s", message);
    return agree(ctx, status, status ? "a failed call" : message, status, 0, &(unsigned){0});
}

rw_status rw_context_catch_up(rw_context *ctx, double seconds) {
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "catch_up: the context is NULL");
    rw_comm *comm = ctx->comm;
    if (ctx->size == 1 || !comm || comm->fatal_error.status || rw_mpi_running() ||
        !rw_has_caught_up(&comm->catch_up))
        return RW_OK;
    rw_catch_up *own = &comm->catch_up;
    own->message = (rw_agreement_message){.state_bits = RW_CATCHING_UP};
    rw_status status = rw_mpi_check(rw_start_combining(&own->message, comm->handle, &own->request));
    own->pending = !status;
    /* RW_TIMEOUT is for waits that might never end. */
    if (comm->timeout && seconds > comm->timeout / 2)
        seconds = comm->timeout / 2;
    double end = MPI_Wtime() + seconds;
    rw_wait wait = {.comm = comm, .may_sleep = true};
    while (!rw_has_caught_up(own) && MPI_Wtime() < end)
        rw_pause(&wait);
    return status;
}

rw_status rw_defer_error(rw_context *ctx, rw_status status) {
    if (status && ctx->comm && !ctx->comm->deferred_error.status && !rw_thread_error()->agreed) {
        rw_error *deferred_error = &ctx->comm->deferred_error;
        deferred_error->status = status;
        snprintf(deferred_error->message, sizeof deferred_error->message,
                 "an earlier call failed: %.500s", rw_last_error());
    }
    return status;
}
