/*
 * The bundles between a rank and its neighbours.
 *
 * A halo is *held back* at its call, so that later ones can join its message. One rank alone may
 * need it at any time, so holding must end by itself: progress.h's thread sends what the program
 * has left for a few milliseconds. Without that thread nothing is held. A rank that had
 * to wait for the thread says so in its next bundles or agreement. If that recurs, holding pauses.
 */
#ifndef RW_CORE_COMM_MAILBOX_H
#define RW_CORE_COMM_MAILBOX_H

#include "core/comm/halo_call.h"
#include "core/comm/mpi.h"

/*
 * Copies a call's outgoing halos, and expects its incoming ones. After a failure it has done
 * neither. `*attended` tells whether the thread is there to move them.
 */
rw_status rw_mailbox_post(rw_context *ctx, const rw_halo_call *call, uint64_t ticket,
                          uint64_t stamp, bool *attended);

/* Sends all that is held back, if that includes a halo up to `ticket`. */
void rw_mailbox_send(rw_comm *comm, uint64_t ticket);

/* Sends all, and starts no more receives until it is cleared. For a rank that gives up. */
void rw_mailbox_refuse(rw_comm *comm);

typedef struct rw_traffic {
    uint64_t first_unsent; /* the lowest ticket that MPI is still sending, or 0 */
    bool arriving;         /* MPI is receiving */
    bool came_late;        /* a bundle has just come that its sender's thread had to send */
    bool starved;
    int code; /* after a failure, nothing is under way */
} rw_traffic;

static inline bool rw_is_quiet(rw_traffic traffic) {
    return !traffic.first_unsent && !traffic.arriving;
}

/* Moves the messages along, without waiting. */
rw_traffic rw_mailbox_poll(rw_comm *comm);

typedef enum rw_delivery { RW_NOT_YET, RW_DELIVERED, RW_OTHER_HALO } rw_delivery;

/* Fills in an incoming halo from the next that its sender has sent. */
rw_delivery rw_mailbox_take(rw_comm *comm, const rw_message *message, uint64_t stamp);

/* Forgets all messages, without MPI. The second also frees their memory. */
void rw_mailbox_clear(rw_comm *comm);
void rw_mailbox_free(rw_comm *comm);

#endif
