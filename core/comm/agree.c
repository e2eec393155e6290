/*
 * The agreement: one all-reduce of an agreement_message.h, which tells every rank whether all are
 * in the same call, and whether it has gone well so far.
 *
 * Invariants
 * 1. Whether a call communicates follows from what all ranks know.
 * 2. Such a call first checks and allocates, and brings its status here even if that is a failure.
 * 3. Data moves only after an agreement has succeeded, halos apart. From there to the last message
 *    nothing can fail on one rank alone; a later step that can is followed by another agreement.
 * 4. Every rank acts on the combined message alone, so all get the same outcome, and all take part
 *    in the further messages that find out who differed or failed. Success needs no such messages.
 * 5. Every all-reduce of a message has the same size and operator. So any two match, even if the
 *    ranks are in different calls, and a mistake ends in an error, not a hang.
 * 6. What a rank did without communicating comes along: its history (history.h), the hash of its
 *    numbered calls (sequence.h) and its deferred error (rw_defer_error).
 * 7. An error that came from an agreement is on all ranks, so rw_agree returns it at once.
 * 8. A rank with a deferred error makes no numbered call before it has agreed. So it sends no halo
 *    of a value that it failed to make, and the others stall and come to that agreement.
 * 9. A rank first waits for the halos of its earlier calls, and leaves with none on their way.
 *
 * States of a rank, and what the others do on meeting it
 * - In a call. The outcome is success, or the error of the lowest rank that failed. All ranks go
 *   to the fatal state if the calls differ or, where none failed, the fingerprints or histories.
 *   A rank that is out of memory, or brings rw_context_agree a failure, matches any call.
 * - Skipped by lack of memory. It gave up in a step that sends nothing, while the others went on
 *   to one that does, so it is a call ahead. They get its error in the call that it left, and it
 *   sends its message again, or goes on to its numbered call, which puts all ranks back in step.
 *   If it left out a write, or has made one that the others will now make, the period is torn
 *   (rw_periods), and the arrays written in it are refused from then on.
 * - Stalled or catching up (check.h). Its message says nothing else. The others send theirs again.
 * - Stranded in a numbered call. It names no call, and fails with the error of a rank that gave up.
 *   Without one, all go to the fatal state, and name the first call that differs.
 * - Closing (closing.c). It sends nothing more, so ranks in a call go to the fatal state unasked.
 * - Fatal. The ranks are out of step for good: every later collective fails at once, and locally.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/comm/check.h"
#include "core/comm/halo.h"
#include "core/comm/mailbox.h"

typedef struct call {
    char operation[RW_NAME_BYTES];
    uint64_t fingerprint;
} call;

/* Why a rank has come to an agreement. */
typedef enum occasion {
    IN_CALL,
    FAILED_ANYWHERE, /* it names no call, and so matches whichever the others are in */
    BEFORE_NUMBERING,
    STRANDED
} occasion;

typedef struct request {
    occasion occasion;
    rw_status status;
    const char *operation;
    uint64_t fingerprint;
} request;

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

static rw_status compare(rw_context *ctx, uint64_t value, bool *same) {
    int64_t least[] = {(int64_t)value, (int64_t)~value};
    rw_status status = rw_comm_allreduce(ctx, RW_CONTROL_MIN, least, 2);
    *same = least[0] == ~least[1];
    return status;
}

/* Running hashes that have parted stay apart, so the first call that differs can be bisected. */
static rw_status explain_sequences(rw_context *ctx, bool inputs_differ) {
    const rw_sequence *own = &ctx->comm->sequence;
    int64_t low = 1, high = RW_MOST_NUMBERED_CALLS + 1;
    rw_status status = RW_OK;
    bool same = false;
    while (low < high && !status) {
        int64_t middle = (low + high) / 2;
        status = compare(ctx, rw_sequence_hash_at(own, middle), &same);
        *(same ? &low : &high) = middle + same;
    }
    const rw_numbered_call *first = low <= own->count ? &own->calls[low - 1] : NULL;
    /* Inputs that differ before it are the cause, since they reach the tags of arrays. */
    const rw_history *history = &ctx->comm->history;
    rw_input_hashes inputs = first ? first->inputs : rw_history_inputs(history);
    bool same_calls = false;
    if (!status && !(status = compare(ctx, inputs.calls, &same_calls)))
        status = compare(ctx, inputs.values, &same);
    /* Ranks that have since made more calls than others cannot compare them one by one. */
    if (!status && same_calls && !same)
        return inputs_differ ? explain_inputs(ctx) : rw_history_blame_inputs(history);
    const char *name = first ? first->name : ctx->comm->operation;
    if (!status)
        status = compare(ctx, rw_hash_text(0, name), &same);
    return status ? status : explain_mismatch(ctx, name, rw_sequence_hash_at(own, low), same);
}

rw_status rw_check_in_step(const rw_context *ctx, const char *operation) {
    if (!ctx->comm || !ctx->comm->fatal_error.status)
        return RW_OK;
    return rw_fail(ctx->comm->fatal_error.status, "%s: the context takes no more collectives: %s",
                   operation, ctx->comm->fatal_error.message);
}

static rw_status check_usable(const rw_context *ctx, const char *operation) {
    if (!ctx->comm) {
        /* Where MPI has ended, that is the cause to name. */
        rw_status status = rw_mpi_running();
        return status ? status
                      : rw_fail(RW_ERR_VALUE, "%s: the context has been closed", operation);
    }
    rw_status status = rw_check_in_step(ctx, operation);
    return status || ctx->size == 1 ? status : rw_mpi_running();
}

bool rw_skipped_by_oom(const rw_comm *comm) {
    const rw_error *latest = rw_thread_error();
    return comm->deferred_error.status == RW_ERR_MEMORY ||
           (latest->status == RW_ERR_MEMORY && !latest->settled);
}

void rw_note_silent_write(rw_context *ctx, uint64_t target, uint64_t fingerprint) {
    if (!ctx->comm || ctx->size == 1)
        return;
    rw_history_add_write(&ctx->comm->history, target, fingerprint);
    ctx->comm->history.wrote_after_oom |= rw_skipped_by_oom(ctx->comm);
}

void rw_note_inputs(rw_context *ctx, const char *operation, uint64_t inputs) {
    if (ctx->comm)
        rw_history_add_inputs(&ctx->comm->history, operation, inputs);
}

static bool names_a_call(const request *r) {
    return r->occasion == IN_CALL || r->occasion == BEFORE_NUMBERING;
}

static rw_agreement_message make_message(const rw_context *ctx, const request *r, unsigned flags) {
    bool skipped = !r->status && rw_skipped_by_oom(ctx->comm);
    rw_agreement_message message = {.oom_rank = skipped ? rw_encode_rank(ctx->rank) : 0,
                                    .carried = ctx->comm->carried,
                                    .flags = flags};
    message.state_bits =
        RW_IN_A_CALL | (r->status ? RW_FAILED : RW_SUCCEEDED) |
        (skipped ? RW_SKIPPED_BY_OOM : RW_IN_STEP) |
        (ctx->comm->deferred_error.status ? RW_HAS_DEFERRED_ERROR : RW_NO_DEFERRED_ERROR) |
        (r->occasion == FAILED_ANYWHERE ? RW_FAILED_ANYWHERE : 0) |
        (r->occasion == STRANDED ? RW_STRANDED : 0) | rw_poll_watches(ctx->comm, false);
    if (r->occasion == BEFORE_NUMBERING && ctx->comm->history.wrote_after_oom)
        message.state_bits |= RW_WROTE_AHEAD;
    if (names_a_call(r))
        rw_encode_pair(message.operation, rw_hash_text(0, r->operation));
    if (names_a_call(r) && !r->status)
        rw_encode_pair(message.fingerprint, r->fingerprint);
    rw_add_sequence(&message, ctx->comm);
    return message;
}

static void finish_check(rw_comm *comm) {
    for (rw_wait wait = {.comm = comm, .may_sleep = true}; !rw_check_is_idle(comm);)
        rw_pause(&wait);
}

static rw_status combine_messages(rw_comm *comm, rw_agreement_message *message) {
    const rw_agreement_message own = *message;
    rw_status status = RW_OK;
    do {
        finish_check(comm);
        *message = own;
        status = rw_mpi_finish(comm, rw_start_combining(message, comm->handle, comm->requests),
                               comm->requests, true);
    } while (!status && !rw_check_outcome(comm, message));
    finish_check(comm);
    return status;
}

/* Whether a rank has given up in a way that accounts for numbered calls which it did not make. */
static bool excuses_sequences(const rw_agreement_message *message) {
    return message->state_bits & (RW_SKIPPED_BY_OOM | RW_FAILED_ANYWHERE);
}

static bool are_out_of_step(const rw_agreement_message *message) {
    uint32_t bits = message->state_bits;
    return bits & RW_CLOSING || rw_pair_differs(message->operation) ||
           (rw_pair_differs(message->fingerprint) && !(bits & RW_FAILED)) ||
           (bits & RW_STRANDED && !(bits & RW_FAILED_ANYWHERE)) ||
           (rw_pair_differs(message->sequence) && !excuses_sequences(message));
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
    return message->state_bits & RW_STALE_COPY ? rw_fail_stale_copy() : RW_OK;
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

static bool skipped_writes(const rw_agreement_message *message) {
    const uint32_t *writes = message->history.pairs[RW_WRITE_SUM];
    bool skipped = message->state_bits & RW_SKIPPED_BY_OOM ||
                   (excuses_sequences(message) && rw_pair_differs(message->sequence));
    /* Where a block is tried again, that write looks like the one that the others are to repeat. */
    return (skipped && writes[0] & writes[1]) || rw_has_bits(message, RW_WROTE_AHEAD | RW_IN_STEP);
}

/* The error of ranks that are out of step for good. */
static rw_status explain(rw_context *ctx, const request *r, const rw_agreement_message *message) {
    if (message->state_bits & RW_CLOSING)
        return explain_closing(ctx, message);
    bool inputs_differ = rw_judge_histories(message) == RW_INPUTS_DIFFER;
    if (rw_pair_differs(message->sequence)) {
        /* A failure that only some ranks had is likely to be the cause. */
        bool some_failed = rw_has_bits(message, RW_HAS_DEFERRED_ERROR | RW_NO_DEFERRED_ERROR);
        return some_failed ? share_failure(ctx, ctx->comm->deferred_error, true)
                           : explain_sequences(ctx, inputs_differ);
    }
    if (inputs_differ)
        return explain_inputs(ctx);
    if (!are_out_of_step(message))
        return explain_writes(ctx, message->state_bits & RW_THREADED);
    return explain_mismatch(ctx, names_a_call(r) ? r->operation : NULL, r->fingerprint,
                            !rw_pair_differs(message->operation));
}

/* Ends an agreement that lack of memory has made void. The ranks start again from here. */
static void start_again(rw_context *ctx) {
    /* The count makes the tags of new arrays, so it too must come back in step. */
    ctx->counters[RW_COUNT_AGREEMENTS]--;
    rw_history_clear(&ctx->comm->history);
}

static rw_status agree_with_others(rw_context *ctx, const request *r, unsigned *flags) {
    rw_comm *comm = ctx->comm;
    rw_agreement_message message = make_message(ctx, r, *flags);
    bool skipped = message.state_bits & RW_SKIPPED_BY_OOM;
    /* A rank that sends its message again, below, leaves this out. */
    if (skipped || !comm->history.partial)
        rw_add_history(&message, &comm->history);
    rw_status outcome = combine_messages(comm, &message);
    end_period(&ctx->periods, !outcome && skipped_writes(&message));
    if (!outcome && are_out_of_step(&message) && rw_oom_explains(&message)) {
        rw_sequence_restart(&comm->sequence);
        if (!skipped || r->occasion == STRANDED) {
            start_again(ctx);
            return rw_fail(RW_ERR_MEMORY, "%s: %s ran out of memory and did not reach this call",
                           comm->operation, rw_decode_rank(message.oom_rank).text);
        }
        if (r->occasion == BEFORE_NUMBERING) {
            bool wrote = comm->history.wrote_after_oom;
            start_again(ctx);
            comm->history.partial = wrote;
            return RW_OK;
        }
        clear_errors(comm);
        message = make_message(ctx, r, *flags);
        outcome = combine_messages(comm, &message);
    }
    *flags = message.flags;
    comm->carried = message.carried;
    rw_history_verdict verdict = rw_judge_histories(&message);
    if (outcome || are_out_of_step(&message) ||
        (verdict != RW_HISTORIES_MATCH && verdict != RW_HISTORIES_UNDECIDED)) {
        outcome = outcome ? outcome : explain(ctx, r, &message);
        comm->fatal_error = *rw_thread_error();
        return outcome;
    }
    if (verdict == RW_HISTORIES_MATCH)
        rw_history_clear(&comm->history);
    rw_sequence_restart(&comm->sequence);
    return share_outcome(ctx, r->status, &message);
}

static void name_call(rw_comm *comm, const char *operation) {
    *(char *)mempcpy(comm->operation, operation, strnlen(operation, RW_NAME_BYTES - 1)) = '\0';
}

static rw_status agree(rw_context *ctx, request r, unsigned *flags) {
    rw_status status = check_usable(ctx, r.operation);
    if (status)
        return status;
    if (r.occasion != STRANDED && (status = rw_await_halos(ctx, UINT64_MAX))) {
        if (status != RW_ERR_MEMORY || rw_thread_error()->agreed)
            return status;
        r = (request){FAILED_ANYWHERE, status, r.operation, 0};
    }
    ctx->counters[RW_COUNT_AGREEMENTS]++;
    status = r.status;
    if (ctx->size > 1) {
        name_call(ctx->comm, r.operation);
        if (!r.status && rw_skipped_by_oom(ctx->comm))
            rw_defer_error(ctx, RW_ERR_MEMORY);
        rw_history_note_thread(&ctx->comm->history);
        status = agree_with_others(ctx, &r, flags);
        rw_end_halos(ctx->comm, status != RW_ERR_MPI);
    } else if (!status && rw_poll_watches(ctx->comm, false)) {
        status = rw_fail_stale_copy();
    }
    clear_errors(ctx->comm);
    return status;
}

static rw_status mark_agreed(rw_status status) {
    if (status)
        rw_thread_error()->agreed = true;
    return status;
}

rw_status rw_agree_stranded(rw_context *ctx) {
    char operation[RW_NAME_BYTES];
    memcpy(operation, ctx->comm->operation, sizeof operation);
    rw_mailbox_refuse(ctx->comm);
    return mark_agreed(agree(ctx, (request){STRANDED, RW_OK, operation, 0}, &(unsigned){0}));
}

rw_status rw_number_call(rw_context *ctx, const char *operation, uint64_t fingerprint,
                         uint64_t *hash) {
    *hash = 0;
    rw_status status = mark_agreed(check_usable(ctx, operation));
    if (status || ctx->size == 1)
        return status;
    rw_comm *comm = ctx->comm;
    if (comm->deferred_error.status || rw_skipped_by_oom(comm) ||
        comm->sequence.count == RW_MOST_NUMBERED_CALLS) {
        request r = {BEFORE_NUMBERING, RW_OK, operation, fingerprint};
        status = mark_agreed(agree(ctx, r, &(unsigned){0}));
    } else if (rw_check_is_idle(comm) && comm->check.stranded) {
        name_call(comm, operation);
        status = rw_agree_stranded(ctx);
    }
    if (status || (status = rw_sequence_add(&comm->sequence, operation, fingerprint,
                                            rw_history_inputs(&comm->history))))
        return status;
    name_call(comm, operation);
    *hash = rw_sequence_hash(&comm->sequence);
    return RW_OK;
}

rw_status rw_agree_flags(rw_context *ctx, rw_status status, const char *operation,
                         uint64_t fingerprint, unsigned *flags_to_or) {
    if (status && rw_thread_error()->agreed)
        return status;
    /* A rank without memory may have skipped the step of a call that the others are in. */
    request r = {status == RW_ERR_MEMORY ? FAILED_ANYWHERE : IN_CALL, status, operation,
                 fingerprint};
    return mark_agreed(agree(ctx, r, flags_to_or));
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
    request r = {status ? FAILED_ANYWHERE : IN_CALL, status, status ? "a failed call" : message, 0};
    return agree(ctx, r, &(unsigned){0});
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
