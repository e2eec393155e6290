/*
 * The agreement: one all-reduce that tells every rank whether all are in the same call, and
 * whether it has gone well so far.
 *
 * Finding out who differed or failed takes more messages, but only then.
 *
 * A rank that runs out of memory in a step that sends nothing gives up, while the others go on to
 * a step that does. So it comes to its next agreement one call ahead of them. They get its error
 * in the call that it left, and it votes again, which puts all ranks back in step.
 */
#include <stdio.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/comm/mpi.h"

typedef struct call {
    char operation[RW_NAME_BYTES];
    uint64_t fingerprint;
} call;

static void vote(uint64_t pair[2], uint64_t value) {
    pair[0] = value;
    pair[1] = ~value;
}

static bool differ(const uint64_t pair[2]) { return pair[0] & pair[1]; }

/* Copies `data` from the lowest rank that says `mine` to all the others. */
static rw_status hear_lowest(rw_context *ctx, bool mine, void *data, int64_t bytes, int *rank) {
    int64_t lowest = mine ? ctx->rank : ctx->size - 1;
    rw_status status = rw_comm_allreduce(ctx, RW_CONTROL_MIN, &lowest, 1);
    *rank = (int)lowest;
    return status ? status : rw_comm_bcast(ctx, *rank, data, bytes);
}

static rw_status share_failure(rw_context *ctx, rw_error error, bool name_the_rank) {
    int rank = 0;
    rw_status status = hear_lowest(ctx, error.status != RW_OK, &error, sizeof error, &rank);
    if (status)
        return status;
    if (name_the_rank)
        rw_set_error(error.status, 0, "%s (on rank %d)", error.message, rank);
    else
        rw_set_error(error.status, 0, "%s", error.message);
    rw_thread_error()->system_code = error.system_code;
    return error.status;
}

static rw_status explain_writes(rw_context *ctx) {
    uint64_t first = ctx->comm->writes;
    rw_status status = rw_comm_bcast(ctx, 0, &first, sizeof first);
    int rank = 0;
    if (!status)
        status = hear_lowest(ctx, first != ctx->comm->writes, &first, sizeof first, &rank);
    return status ? status
                  : rw_fail(RW_ERR_MISMATCH,
                            "ranks 0 and %d made different writes to split arrays before %s; every "
                            "rank must make the same assignments, or write to its local block",
                            rank, ctx->comm->operation);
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
        status = hear_lowest(ctx, differs, &other, sizeof other, &rank);
    if (status)
        return status;
    if (same_operation)
        return rw_fail(RW_ERR_MISMATCH,
                       "ranks 0 and %d called %s with different arrays, shapes, dtypes or "
                       "arguments; every rank must pass the same",
                       rank, first.operation);
    return rw_fail(
        RW_ERR_MISMATCH,
        "rank 0 reached %s while rank %d reached %s; every rank must make the same calls",
        first.operation, rank, other.operation);
}

static rw_status check_usable(const rw_context *ctx, const char *operation) {
    if (!ctx->comm) {
        /* Where MPI has ended, that is the cause to name. */
        rw_status status = rw_mpi_running();
        return status ? status
                      : rw_fail(RW_ERR_VALUE, "%s: the context has been closed", operation);
    }
    if (ctx->comm->refusal.status)
        return rw_fail(ctx->comm->refusal.status, "%s: the context takes no more collectives: %s",
                       operation, ctx->comm->refusal.message);
    return ctx->size > 1 ? rw_mpi_running() : RW_OK;
}

bool rw_has_lapsed(const rw_comm *comm) {
    const rw_error *latest = rw_thread_error();
    return comm->untold.status == RW_ERR_MEMORY ||
           (latest->status == RW_ERR_MEMORY && !latest->settled);
}

/* Threads take turns in no fixed order, so with several the writes cannot be compared. */
static void note_caller(rw_comm *comm) {
    const void *caller = rw_thread_error();
    comm->has_other_callers |= comm->caller && comm->caller != caller;
    comm->caller = caller;
}

void rw_note_silent_write(rw_context *ctx, uint64_t fingerprint) {
    if (!ctx->comm)
        return;
    note_caller(ctx->comm);
    ctx->comm->writes = rw_hash(ctx->comm->writes, fingerprint);
}

/* A rank that failed may have skipped some. */
static bool writes_differ(const rw_ballot *votes) {
    return differ(votes->writes) && !(votes->facts & (RW_FAILED | RW_HAS_UNTOLD));
}

static rw_ballot fill_in(const rw_context *ctx, rw_status status, const char *operation,
                         uint64_t fingerprint, unsigned flags) {
    bool lapsed = !status && rw_has_lapsed(ctx->comm);
    rw_ballot votes = {.lapsed = lapsed ? rw_signature(ctx->rank) : 0, .flags = flags};
    votes.facts = RW_GOING_ON | (status ? RW_FAILED : RW_SUCCEEDED) |
                  (lapsed ? RW_LAPSED : RW_STEADY) |
                  (ctx->comm->untold.status ? RW_HAS_UNTOLD : RW_NO_UNTOLD);
    if (operation)
        vote(votes.operation, rw_hash_text(0, operation));
    if (!status)
        vote(votes.fingerprint, fingerprint);
    return votes;
}

static rw_status count_ballots(rw_comm *comm, rw_ballot *votes) {
    return rw_mpi_finish(comm, rw_cast_ballot(votes, comm->handle, comm->requests), comm->requests,
                         true);
}

static bool are_out_of_step(const rw_ballot *votes) {
    return votes->facts & RW_CLOSING || differ(votes->operation) ||
           (differ(votes->fingerprint) && !(votes->facts & RW_FAILED));
}

/* A rank that is closing sends nothing more. */
static rw_status explain_closing(const rw_context *ctx, const rw_ballot *votes) {
    return rw_fail(RW_ERR_MISMATCH,
                   "rank %d reached %s while %s reached the end of the program or context; every "
                   "rank must make the same calls",
                   ctx->rank, ctx->comm->operation, rw_signers(votes->closer).text);
}

static rw_status share_outcome(rw_context *ctx, rw_status status, const rw_ballot *votes) {
    if (votes->facts & RW_FAILED) {
        rw_error error = *rw_thread_error();
        error.status = status;
        return share_failure(ctx, error, votes->facts & RW_SUCCEEDED);
    }
    if (rw_has_facts(votes, RW_HAS_UNTOLD | RW_NO_UNTOLD))
        return share_failure(ctx, ctx->comm->untold, true);
    return RW_OK;
}

static void settle(rw_comm *comm) {
    comm->untold.status = RW_OK;
    rw_thread_error()->settled = true;
}

static rw_status poll_ranks(rw_context *ctx, rw_status status, const char *operation,
                            uint64_t fingerprint, unsigned *flags) {
    rw_comm *comm = ctx->comm;
    rw_ballot votes = fill_in(ctx, status, operation, fingerprint, *flags);
    bool lapsed = votes.facts & RW_LAPSED;
    /* A rank that votes again, below, abstains on this. */
    if (!comm->has_other_callers)
        vote(votes.writes, comm->writes);
    rw_status outcome = count_ballots(comm, &votes);
    if (!outcome && are_out_of_step(&votes) && rw_lapse_explains(&votes)) {
        if (!lapsed) {
            /* The count makes the tags of new arrays, so it too must come back in step. */
            ctx->counters[RW_COUNT_AGREEMENTS]--;
            return rw_fail(RW_ERR_MEMORY, "%s: %s ran out of memory and did not reach this call",
                           comm->operation, rw_signers(votes.lapsed).text);
        }
        settle(comm);
        votes = fill_in(ctx, status, operation, fingerprint, *flags);
        outcome = count_ballots(comm, &votes);
    }
    *flags = votes.flags;
    if (!outcome && !are_out_of_step(&votes)) {
        if (!writes_differ(&votes))
            return share_outcome(ctx, status, &votes);
        outcome = explain_writes(ctx);
    }
    if (!outcome)
        outcome = votes.facts & RW_CLOSING
                      ? explain_closing(ctx, &votes)
                      : explain_mismatch(ctx, operation, fingerprint, !differ(votes.operation));
    comm->refusal = *rw_thread_error();
    return outcome;
}

/* An `anonymous` rank stands in for whichever call the other ranks are in. */
static rw_status agree(rw_context *ctx, rw_status status, const char *operation, bool anonymous,
                       uint64_t fingerprint, unsigned *flags) {
    rw_status outcome = check_usable(ctx, operation);
    if (outcome)
        return outcome;
    ctx->counters[RW_COUNT_AGREEMENTS]++;
    if (ctx->size > 1) {
        strncpy(ctx->comm->operation, operation, sizeof ctx->comm->operation - 1);
        if (!status && rw_has_lapsed(ctx->comm))
            rw_tell_later(ctx, RW_ERR_MEMORY);
        note_caller(ctx->comm);
        status = poll_ranks(ctx, status, anonymous ? NULL : operation, fingerprint, flags);
        ctx->comm->writes = 0;
    }
    settle(ctx->comm);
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

rw_status rw_context_agree(rw_context *ctx, rw_status status, const char *message) {
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "agree: the context is NULL");
    if (!message)
        message = "agree";
    if (status)
        rw_set_error(status, 0, "%s", message);
    return agree(ctx, status, status ? "a failed call" : message, status, 0, &(unsigned){0});
}

rw_status rw_tell_later(rw_context *ctx, rw_status status) {
    if (status && ctx->comm && !ctx->comm->untold.status && !rw_thread_error()->agreed) {
        rw_error *untold = &ctx->comm->untold;
        untold->status = status;
        snprintf(untold->message, sizeof untold->message, "an earlier call failed: %.500s",
                 rw_last_error());
    }
    return status;
}
