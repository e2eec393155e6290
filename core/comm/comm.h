/*
 * Communication. Every wait yields the processor, and no count is limited to 32 bits.
 *
 * A collective checks and allocates, calls rw_agree whatever came of that, and only then moves
 * data. It agrees again after any later step that can fail on one rank alone. Halos and new arrays
 * are the exception: they are only numbered, and compared later.
 */
#ifndef RW_CORE_COMM_H
#define RW_CORE_COMM_H

#include "core/base/context.h"

/*
 * Compares `operation` and `fingerprint` across the ranks, and shares `status`. Gives RW_OK,
 * RW_ERR_MISMATCH, or the failure of the lowest rank that failed: the same on every rank. The
 * fingerprint of a rank that failed is not compared. A failure that came from an agreement is
 * returned at once, so a call made of several steps can always carry its status to the next one.
 */
rw_status rw_agree_flags(rw_context *ctx, rw_status status, const char *operation,
                         uint64_t fingerprint, unsigned *flags_to_or);

/* An agreement that also ors a word over the ranks, which saves a short value its own message. */
rw_status rw_agree_carrying(rw_context *ctx, rw_status status, const char *operation,
                            uint64_t fingerprint, uint64_t *word_to_or);

static inline rw_status rw_agree(rw_context *ctx, rw_status status, const char *operation,
                                 uint64_t fingerprint) {
    unsigned flags = 0;
    rw_status agreed = rw_agree_flags(ctx, status, operation, fingerprint, &flags);
    return agreed ? agreed : status; /* `agreed` already covers `status`; this tells analysers */
}

/*
 * For a call that every rank must make, and that has gone well on this one: the next halo or
 * agreement fails unless all ranks have made the same such calls. `*hash` then stands for this call
 * and all before it. It agrees first if this rank has an error to share, or the history is full.
 */
rw_status rw_number_call(rw_context *ctx, const char *operation, uint64_t fingerprint,
                         uint64_t *hash);

/*
 * For a failure in a call that does not communicate. The next agreement fails with it, unless
 * every rank has had one. Returns `status`, which may be RW_OK. A thread whose latest failure was
 * RW_ERR_MEMORY does this by itself at its next agreement.
 */
rw_status rw_defer_error(rw_context *ctx, rw_status status);

/*
 * For a call that changes the split array with the tag `target`, and may send nothing. The next
 * agreement fails unless all ranks have made the same such calls since the one before.
 */
void rw_note_silent_write(rw_context *ctx, uint64_t target, uint64_t fingerprint);

/* The next agreement fails if the ranks have noted the same operations with other `inputs`. */
void rw_note_inputs(rw_context *ctx, const char *operation, uint64_t inputs);

/* Fails as a collective would, if the ranks are out of step for good. */
rw_status rw_check_in_step(const rw_context *ctx, const char *operation);

/* One message to or from another rank. Both sides know its size; an empty one is skipped. */
typedef struct rw_message {
    int peer;
    bool outgoing;
    void *data;
    int64_t bytes;
} rw_message;

/* Sends and receives at once. At most three messages per rank of the context; none to oneself. */
rw_status rw_comm_exchange(rw_context *ctx, int count, const rw_message *messages);

rw_status rw_comm_send(rw_context *ctx, int peer, const void *data, int64_t bytes);
rw_status rw_comm_receive(rw_context *ctx, int peer, void *data, int64_t bytes);
rw_status rw_comm_bcast(rw_context *ctx, int root, void *data, int64_t bytes);

/* `bytes` from each rank, in rank order, on every rank. */
rw_status rw_comm_allgather(rw_context *ctx, const void *mine, int bytes, void *all);

/* Gives `outgoing[r]` to rank r, and takes `incoming[r]` from it. */
rw_status rw_comm_alltoall(rw_context *ctx, const int64_t *outgoing, int64_t *incoming);

/* MPI's own operators mishandle NaN, unsigned and small types, so they get control values only. */
typedef enum rw_control_op { RW_CONTROL_SUM, RW_CONTROL_MIN, RW_CONTROL_MAX } rw_control_op;

/* Combines `count` values over the ranks, in place. */
rw_status rw_comm_allreduce(rw_context *ctx, rw_control_op op, int64_t *values, int count);

/* The watches of core/array/watch.h, which each agreement and the closing look at first. */
typedef struct rw_watch_list {
    bool (*any_is_stale)(struct rw_watch_list *list, bool counts_reported); /* or NULL */
    struct rw_watched_buffer *first;
    bool freed_stale;
} rw_watch_list;

/* NULL in a closed context. */
rw_watch_list *rw_watch_list_of(rw_context *ctx);

/* The start of something that a higher layer keeps for as long as the context is open. */
typedef struct rw_attachment {
    void (*release)(struct rw_attachment *attachment);
} rw_attachment;

/* Where it is kept; NULL in a closed context. */
rw_attachment **rw_attachment_of(rw_context *ctx);

#endif
