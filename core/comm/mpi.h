/* What the files of this folder share. */
#ifndef RW_CORE_COMM_MPI_H
#define RW_CORE_COMM_MPI_H

#include <stdatomic.h>

#include "core/comm/agreement_message.h"
#include "core/comm/comm.h"
#include "core/comm/progress.h"
#include "core/comm/sequence.h"
#include "rankwise/context.h"

enum { RW_MESSAGES_PER_RANK = 3 };

typedef enum rw_stage { RW_IN_USE, RW_LEAVING, RW_COMBINING, RW_FINISHING, RW_CLOSED } rw_stage;

/* The last agreement of a context, which goes on in the background. Only closing.c touches it. */
typedef struct rw_close_state {
    _Atomic rw_stage stage;
    rw_context *ctx; /* NULL once abandoned */
    bool awaited;    /* a caller will free it, once it is closed */
    rw_agreement_message own, message;
    MPI_Request request;
    int code;
    struct rw_comm *next;
} rw_close_state;

typedef enum rw_check_stage {
    RW_CHECK_IDLE,
    RW_CHECK_JOINING,
    RW_CHECK_FINDING_LOWEST,
    RW_CHECK_COMPARING,
    RW_CHECK_COUNTING_HALOS,
    RW_CHECK_DISCARDING
} rw_check_stage;

/* See check.h. */
typedef struct rw_check {
    rw_check_stage stage;
    uint32_t role;          /* RW_STALLED, RW_CATCHING_UP, or 0 in an agreement */
    bool stranded;          /* the calls differ */
    int64_t lowest_stalled; /* the call number that the latest check found, or INT64_MAX */
    rw_agreement_message message;
    int64_t values[2];
    void *discarded;
    MPI_Request request;
} rw_check;

/* See mailbox.h. What progress.h's thread can change is used only under its lock. */
typedef struct rw_mailbox {
    rw_progress_task task;
    struct rw_neighbour *neighbours; /* since the latest agreement */
    struct rw_bundle *sending, *spare;
    _Atomic uint64_t first_held; /* the lowest ticket of a halo that is held back, or 0 */
    atomic_bool moving;          /* some message is on its way, or expected */
    int code;                    /* MPI's first failure */
    bool starved;                /* there was no memory for a message */
    bool refusing;               /* it starts no more receives */
    /* This rank has waited for rows that were held back, and has yet to tell; or it has been told.
     */
    atomic_bool kept_waiting, told;
    /* Counted in calls: the latest pause in holding, what is left of it, and the time since. */
    int pause, pause_left, since_pause;
    /* By these, the messages that are left over can be found. */
    int64_t *sent; /* to each rank */
    int64_t received;
    bool any_sent;  /* since the latest agreement */
    bool other_tag; /* changes whenever some are discarded */
} rw_mailbox;

/* See halo.c. */
typedef struct rw_halo_state {
    struct rw_expected_halo *expected; /* a ring, in the order of their calls */
    unsigned first, end;
    uint64_t tickets, settled; /* of the latest call, and of the latest that settled */
    int64_t calls, bytes;      /* since that one */
    bool stranded;             /* a halo was not the one expected */
} rw_halo_state;

typedef struct rw_comm {
    MPI_Comm handle;
    uint64_t id;         /* see rw_context_id */
    bool oversubscribed; /* the node has more ranks than cores */
    bool timed;          /* for the profile, `waited` counts the nanoseconds spent waiting */
    int64_t waited;
    double timeout;                /* RW_TIMEOUT in seconds, or 0 */
    char operation[RW_NAME_BYTES]; /* of the latest call, for the timeout to name */
    rw_error fatal_error;          /* set for good once the ranks are out of step */
    rw_error deferred_error;       /* see rw_defer_error */
    int64_t default_gather_limit;
    rw_gathered gathered;
    uint64_t carried; /* for rw_agree_carrying; other agreements ignore it */
    rw_history history;
    rw_sequence sequence;
    rw_halo_state halos;
    rw_mailbox mailbox;
    rw_check check;
    rw_attachment *attachment;
    rw_watch_list watches;
    rw_close_state close_state;
    /* Allocated up front, so that nothing can fail between an agreement and the transfer. */
    MPI_Request *requests;
    MPI_Status *statuses;
} rw_comm;

/* Transfers use tag 0, and failure.c the next two. */
static inline int rw_halo_tag(const rw_comm *comm) { return 3 + comm->mailbox.other_tag; }

static inline void rw_add_sequence(rw_agreement_message *message, const rw_comm *comm) {
    rw_encode_pair(message->sequence, rw_sequence_hash(&comm->sequence));
    message->state_bits |= comm->mailbox.any_sent ? RW_SENT_HALOS : 0;
    message->state_bits |= comm->mailbox.kept_waiting ? RW_KEPT_WAITING : 0;
}

/* The state bit for this rank's watches. One that has been reported does not fail the closing. */
static inline uint32_t rw_poll_watches(rw_comm *comm, bool closing) {
    rw_watch_list *list = &comm->watches;
    return list->any_is_stale && list->any_is_stale(list, !closing) ? RW_STALE_COPY : 0;
}

static inline rw_status rw_fail_stale_copy(void) {
    return rw_fail(RW_ERR_VALUE,
                   "an array was written through .local, or memory that it shares, while the "
                   "program held one of its records, a 0-d view or another copy that follows it, "
                   "which has missed that write; before such a write, del it or take a copy()");
}

/* wait.c */

/* Turns an MPI return code into a status. */
rw_status rw_mpi_check(int code);

/* Fails unless MPI is between MPI_Init and MPI_Finalize, and this process and thread may use it. */
rw_status rw_mpi_running(void);

bool rw_any_thread_may_call(void);

/*
 * One wait; start with `{comm, may_sleep}`. Set `may_sleep` where the other ranks may be far behind
 * and no bulk data is moving: a long wait then sleeps between polls.
 */
typedef struct rw_wait {
    const rw_comm *comm;
    bool may_sleep, lost_a_slice;
    int64_t polls, since;
} rw_wait;

/* Comes between two polls. Ends the job once the wait has lasted longer than RW_TIMEOUT. */
void rw_pause(rw_wait *wait);

/* Waits for the first `count` of the communicator's own requests. */
rw_status rw_mpi_wait_all(rw_comm *comm, int count);

/* Waits for a request that a call returning `code` started. */
rw_status rw_mpi_finish(rw_comm *comm, int code, MPI_Request *request, bool may_sleep);

/* agree.c */

/* Whether this rank has left a call for lack of memory, and no agreement has come since. */
bool rw_skipped_by_oom(const rw_comm *comm);

/* The agreement of a rank whose numbered calls are known to differ from another's. It fails. */
rw_status rw_agree_stranded(rw_context *ctx);

/* halo.c */

/* Whether some halo has yet to come, or is held back. */
static inline bool rw_has_halos(const rw_comm *comm) {
    return comm->halos.first != comm->halos.end || comm->mailbox.first_held;
}

/*
 * Forgets the halos after an agreement, by which every halo has been received or is being
 * discarded. Without `running`, MPI has no part in it, and all are lost.
 */
void rw_end_halos(rw_comm *comm, bool running);

/* closing.c */

/* Adds a new context to those of the process. */
void rw_register_context(rw_context *ctx);

/* Moves the contexts that are closing along, without waiting and without setting an error. */
void rw_progress_closing(void);

/* failure.c */

/* Whether this rank has called rw_context_should_report. */
bool rw_program_is_failing(void);

/* Receives the notes of rw_context_should_report that are left, which MPI would warn of. */
void rw_drain_notes(const rw_comm *comm);

/* gathering.c */

/* RW_GATHER_LIMIT in bytes, or -1 if it is not set. */
rw_status rw_read_gather_limit(int64_t *bytes);

/* For ranks that each have `memory` bytes. */
int64_t rw_default_gather_limit(int ranks, int64_t memory);

/* Collective, after an agreement. Fails unless the ranks were `given` the same limit. */
rw_status rw_agree_on_gather_limit(rw_context *ctx, int64_t given, int64_t memory,
                                   int64_t *by_default);

/* node.c */

typedef struct rw_share {
    int cores;
    int64_t memory; /* in bytes */
} rw_share;

/* The bytes that this process could have if it were alone on its node. Local. */
int64_t rw_own_memory(void);

/* This rank's share of its node. Collective, and starts with an agreement on `status`. */
rw_status rw_share_node(rw_context *ctx, rw_status status, const char *operation,
                        uint64_t fingerprint, rw_share *share);

#endif
