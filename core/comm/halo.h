/*
 * Messages between neighbours, without an agreement. A call sends its own and leaves; whatever
 * needs the incoming ones waits for them by their *ticket*.
 */
#ifndef RW_CORE_COMM_HALO_H
#define RW_CORE_COMM_HALO_H

#include "core/comm/comm.h"

enum { RW_STAMP_BYTES = 8, RW_MOST_NEIGHBOURS = 8 };

/* A message of less than 1 GiB, with room for RW_STAMP_BYTES after its data. */
typedef struct rw_halo {
    rw_message message;
    /*
     * Called once, unless it is NULL, when MPI has done with the data. An outgoing one's may be
     * called by any thread, and after the context has gone. An incoming one may have been `lost`.
     */
    void (*release)(void *owner, bool lost);
    void *owner;
} rw_halo;

typedef struct rw_halo_call {
    const char *operation;
    uint64_t fingerprint;
    int64_t most_bytes; /* that any rank sends or receives; the same on all */
    int count;          /* at most one each way for each of RW_MOST_NEIGHBOURS */
    rw_halo halos[2 * RW_MOST_NEIGHBOURS];
} rw_halo_call;

/* The ticket that the next call's incoming messages will have. It is never 0. */
uint64_t rw_next_halo_ticket(const rw_context *ctx);

/* rw_number_call, and then the messages are on their way. It releases them after a failure too. */
rw_status rw_start_halos(rw_context *ctx, const rw_halo_call *call);

/* Whether the messages up to a ticket have come, or are lost. Takes in what it can at once. */
bool rw_halos_have_come(rw_context *ctx, uint64_t ticket);

/*
 * Waits until they have. Local, since their senders need make no further call. If some will never
 * come, it fails in an agreement, and they are lost.
 */
rw_status rw_await_halos(rw_context *ctx, uint64_t ticket);

#endif
