/*
 * The agreement: one all-reduce that tells every rank whether all are in the same call, and
 * whether it has gone well so far.
 *
 * The operator is a bitwise or. A value is sent beside its complement, so the ranks differ exactly
 * if some bit comes back set in both, and a rank abstains by sending two zeros. Finding out who
 * differed or failed takes more messages, but only then.
 */
#include <stdio.h>

#include "core/base/hash.h"
#include "core/comm/mpi.h"

typedef struct ballot {
    uint64_t operation[2], fingerprint[2], facts, flags;
} ballot;

enum { FAILED = 1, SUCCEEDED = 2, CLOSING = 4, GOING_ON = 8, HAS_UNTOLD = 16, NO_UNTOLD = 32 };

typedef struct call {
    char operation[RW_NAME_BYTES];
    uint64_t fingerprint;
} call;

static void vote(uint64_t pair[2], uint64_t value) {
    pair[0] = value;
    pair[1] = ~value;
}

static bool differ(const uint64_t pair[2]) { return pair[0] & pair[1]; }
static bool both(uint64_t facts, uint64_t pair) { return (facts & pair) == pair; }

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
    if (!ctx->comm)
        return rw_fail(RW_ERR_VALUE, "%s: the context has been freed", operation);
    if (ctx->comm->refusal.status)
        return rw_fail(ctx->comm->refusal.status, "%s: the context takes no more collectives: %s",
                       operation, ctx->comm->refusal.message);
    return ctx->size > 1 ? rw_mpi_running() : RW_OK;
}

static rw_status count_ballots(rw_context *ctx, ballot *votes) {
    rw_comm *comm = ctx->comm;
    int code = MPI_Iallreduce(MPI_IN_PLACE, votes, sizeof *votes / sizeof(uint64_t), MPI_UINT64_T,
                              MPI_BOR, comm->handle, comm->requests);
    return rw_mpi_finish(comm, code, comm->requests, true);
}

/* A NULL `operation` stands in for whichever one the other ranks are in. */
static rw_status agree(rw_context *ctx, rw_status status, const char *operation,
                       uint64_t fingerprint, unsigned *flags, bool closing) {
    rw_status outcome = check_usable(ctx, operation ? operation : "agree");
    if (outcome)
        return outcome;
    ctx->counters[RW_COUNT_AGREEMENTS]++;
    if (ctx->size == 1)
        return status;

    rw_comm *comm = ctx->comm;
    ballot votes = {.flags = *flags};
    votes.facts = (status ? FAILED : SUCCEEDED) | (closing ? CLOSING : GOING_ON) |
                  (comm->untold.status ? HAS_UNTOLD : NO_UNTOLD);
    if (operation)
        vote(votes.operation, rw_hash_text(0, operation));
    if (!status)
        vote(votes.fingerprint, fingerprint);
    outcome = count_ballots(ctx, &votes);
    *flags = (unsigned)votes.flags;

    bool other_call = differ(votes.operation) || both(votes.facts, CLOSING | GOING_ON);
    if (!outcome && (other_call || (differ(votes.fingerprint) && !(votes.facts & FAILED))))
        outcome = explain_mismatch(ctx, operation, fingerprint, !other_call);
    if (outcome) {
        comm->refusal = *rw_thread_error();
    } else if (votes.facts & FAILED) {
        rw_error error = *rw_thread_error();
        error.status = status;
        outcome = share_failure(ctx, error, votes.facts & SUCCEEDED);
    } else if (both(votes.facts, HAS_UNTOLD | NO_UNTOLD)) {
        outcome = share_failure(ctx, comm->untold, true);
    }
    comm->untold.status = RW_OK;
    return outcome;
}

rw_status rw_agree_flags(rw_context *ctx, rw_status status, const char *operation,
                         uint64_t fingerprint, unsigned *flags_to_or) {
    if (status && rw_thread_error()->agreed)
        return status;
    /* A rank without memory may have skipped the step of a call that the others are in. */
    status = agree(ctx, status, status == RW_ERR_MEMORY ? NULL : operation, fingerprint,
                   flags_to_or, false);
    if (status)
        rw_thread_error()->agreed = true;
    return status;
}

rw_status rw_agree_to_close(rw_context *ctx) {
    return agree(ctx, RW_OK, "the end of the program or context", 0, &(unsigned){0}, true);
}

rw_status rw_context_agree(rw_context *ctx, rw_status status, const char *message) {
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "agree: the context is NULL");
    if (!message)
        message = "agree";
    if (status)
        rw_set_error(status, 0, "%s", message);
    return agree(ctx, status, status ? NULL : message, 0, &(unsigned){0}, false);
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
