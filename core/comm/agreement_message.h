/*
 * What the ranks combine in an agreement, by a bitwise or. A value is sent beside its complement,
 * so the ranks differ exactly if some bit comes back set in both, and a rank abstains by sending
 * two zeros.
 */
#ifndef RW_CORE_COMM_AGREEMENT_MESSAGE_H
#define RW_CORE_COMM_AGREEMENT_MESSAGE_H

#include <mpi.h>
#include <stdio.h>

#include "core/base/error.h"
#include "core/comm/history.h"

typedef struct rw_agreement_message {
    uint64_t operation[2], fingerprint[2];
    uint64_t sequence[2]; /* the running hash of sequence.h */
    rw_history_digest history;
    uint64_t closing_rank, oom_rank; /* which rank is in that state: see rw_encode_rank */
    uint64_t carried;                /* see rw_agree_carrying */
    uint32_t state_bits, flags;
} rw_agreement_message;

/* Each bit has its opposite beside it. */
enum {
    RW_FAILED = 1 << 0,
    RW_SUCCEEDED = 1 << 1,
    RW_CLOSING = 1 << 2,
    RW_IN_A_CALL = 1 << 3,
    RW_HAS_DEFERRED_ERROR = 1 << 4,
    RW_NO_DEFERRED_ERROR = 1 << 5,
    RW_SKIPPED_BY_OOM = 1 << 6, /* see rw_skipped_by_oom */
    RW_IN_STEP = 1 << 7,
    RW_THREADED = 1 << 10,        /* see rw_history; it has no opposite */
    RW_CATCHING_UP = 1 << 11,     /* see rw_context_catch_up; nor have this and the next five */
    RW_STALLED = 1 << 12,         /* see check.h */
    RW_STRANDED = 1 << 13,        /* likewise */
    RW_SENT_HALOS = 1 << 14,      /* since the agreement before */
    RW_FAILED_ANYWHERE = 1 << 15, /* its failure stands for whichever call the others are in */
    RW_WROTE_AHEAD = 1 << 16,     /* it ran out of memory, and has begun other writes since */
    RW_KEPT_WAITING = 1 << 18,    /* see mailbox.h */
    RW_STALE_COPY = 1 << 24,      /* see rw_watch_list */
    /* Of a rank that is closing: */
    RW_FINISHED = 1 << 8, /* it has skipped no call */
    RW_GAVE_UP = 1 << 17, /* it may have skipped calls after a failure of its own */
    RW_ABSENT = 1 << 9    /* it is not waiting for the outcome */
};

static inline int rw_start_combining(rw_agreement_message *message, MPI_Comm comm,
                                     MPI_Request *request) {
    return MPI_Iallreduce(MPI_IN_PLACE, message, sizeof *message / sizeof(uint64_t), MPI_UINT64_T,
                          MPI_BOR, comm, request);
}

static inline void rw_encode_pair(uint64_t pair[2], uint64_t value) {
    pair[0] = value;
    pair[1] = ~value;
}

static inline bool rw_pair_differs(const uint64_t pair[2]) { return pair[0] & pair[1]; }

static inline bool rw_has_bits(const rw_agreement_message *message, uint32_t state_bits) {
    return (message->state_bits & state_bits) == state_bits;
}

/* A rank and its complement in one word, so that it can be named if no other rank sent one. */
static inline uint64_t rw_encode_rank(int rank) {
    return (uint64_t)rank << 32 | (uint32_t) ~(uint32_t)rank;
}

static inline rw_text rw_decode_rank(uint64_t encoded) {
    rw_text text = {"several ranks"};
    if (encoded == rw_encode_rank((int)(encoded >> 32)))
        snprintf(text.text, sizeof text.text, "rank %d", (int)(encoded >> 32));
    return text;
}

static inline void rw_add_history(rw_agreement_message *message, const rw_history *history) {
    message->history = rw_history_encode(history);
    message->state_bits |= history->threaded ? RW_THREADED : 0;
}

/* A rank that failed, or was interrupted, may have skipped some calls. */
static inline bool rw_may_have_skipped(const rw_agreement_message *message) {
    return message->state_bits &
           (RW_FAILED | RW_HAS_DEFERRED_ERROR | RW_SKIPPED_BY_OOM | RW_ABSENT);
}

static inline rw_history_verdict rw_judge_histories(const rw_agreement_message *message) {
    if (rw_may_have_skipped(message))
        return RW_HISTORIES_MATCH;
    return rw_history_compare(&message->history, message->state_bits & RW_THREADED,
                              message->state_bits & RW_CLOSING);
}

/* Where the ranks are in different calls: whether lack of memory accounts for that. */
static inline bool rw_oom_explains(const rw_agreement_message *message) {
    return rw_has_bits(message, RW_SKIPPED_BY_OOM | RW_IN_STEP) &&
           !(message->state_bits & RW_FINISHED);
}

#endif
