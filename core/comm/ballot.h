/*
 * What the ranks combine in an agreement, by a bitwise or. A value is sent beside its complement,
 * so the ranks differ exactly if some bit comes back set in both, and a rank abstains by sending
 * two zeros.
 */
#ifndef RW_CORE_COMM_BALLOT_H
#define RW_CORE_COMM_BALLOT_H

#include <mpi.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/comm/history.h"

typedef struct rw_ballot {
    uint64_t operation[2], fingerprint[2];
    rw_history_digest history;
    uint64_t closer, lapsed; /* who has those facts: see rw_signature */
    uint32_t facts, flags;
} rw_ballot;

/* Each fact has its opposite beside it. */
enum {
    RW_FAILED = 1 << 0,
    RW_SUCCEEDED = 1 << 1,
    RW_CLOSING = 1 << 2,
    RW_GOING_ON = 1 << 3,
    RW_HAS_UNTOLD = 1 << 4,
    RW_NO_UNTOLD = 1 << 5,
    RW_LAPSED = 1 << 6, /* see rw_has_lapsed */
    RW_STEADY = 1 << 7,
    RW_THREADED = 1 << 10,    /* see rw_history; it has no opposite */
    RW_CATCHING_UP = 1 << 11, /* see rw_context_catch_up; nor has this. The others vote again. */
    /* Of a rank that is closing: */
    RW_FINISHED = 1 << 8, /* it has not lapsed */
    RW_ABSENT = 1 << 9    /* it is not waiting for the outcome */
};

static inline int rw_cast_ballot(rw_ballot *votes, MPI_Comm comm, MPI_Request *request) {
    return MPI_Iallreduce(MPI_IN_PLACE, votes, sizeof *votes / sizeof(uint64_t), MPI_UINT64_T,
                          MPI_BOR, comm, request);
}

/* The ballot of rw_context_catch_up. It outlives a wait that ran out, until the rank's next one. */
typedef struct rw_catch_up {
    bool pending;
    rw_ballot votes;
    MPI_Request request;
} rw_catch_up;

/* Polls once. A failure of MPI ends it too, and shows again in the next ballot. */
static inline bool rw_has_caught_up(rw_catch_up *wait) {
    int done = 0;
    if (wait->pending && (MPI_Test(&wait->request, &done, MPI_STATUS_IGNORE) || done))
        wait->pending = false;
    return !wait->pending;
}

static inline bool rw_has_facts(const rw_ballot *votes, uint32_t facts) {
    return (votes->facts & facts) == facts;
}

/* A rank and its complement in one word, so that a lone signer can be named. */
static inline uint64_t rw_signature(int rank) {
    return (uint64_t)rank << 32 | (uint32_t) ~(uint32_t)rank;
}

static inline rw_text rw_signers(uint64_t signatures) {
    rw_text text = {"several ranks"};
    if (signatures == rw_signature((int)(signatures >> 32)))
        snprintf(text.text, sizeof text.text, "rank %d", (int)(signatures >> 32));
    return text;
}

static inline void rw_add_history(rw_ballot *votes, const rw_history *history) {
    votes->history = rw_history_encode(history);
    votes->facts |= history->threaded ? RW_THREADED : 0;
}

/* A rank that failed, or was interrupted, may have skipped some calls. */
static inline rw_history_verdict rw_judge_histories(const rw_ballot *votes) {
    if (votes->facts & (RW_FAILED | RW_HAS_UNTOLD | RW_LAPSED | RW_ABSENT))
        return RW_HISTORIES_MATCH;
    return rw_history_compare(&votes->history, votes->facts & RW_THREADED,
                              votes->facts & RW_CLOSING);
}

/* Where the ranks are in different calls: whether lack of memory accounts for that. */
static inline bool rw_lapse_explains(const rw_ballot *votes) {
    return rw_has_facts(votes, RW_LAPSED | RW_STEADY) && !(votes->facts & RW_FINISHED);
}

#endif
