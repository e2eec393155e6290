/*
 * Choosing which ranks report an error that ends the program. The other ranks may be anywhere, so
 * this is no collective call: a rank leaves notes, and waits a limited time for its neighbour's.
 */
#include "core/base/clock.h"
#include "core/base/hash.h"
#include "core/comm/mpi.h"

/* Transfers use tag 0. */
enum { TAG_ERROR = 1, TAG_REPORTED = 2, LEAST_POLLS = 100 };

static atomic_bool failing;

bool rw_program_is_failing(void) { return failing; }

static void send_note(const rw_comm *comm, int peer, int tag, const uint64_t *note) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Isend(note, 1, MPI_UINT64_T, peer, tag, comm->handle, &request) == MPI_SUCCESS)
        MPI_Request_free(&request);
} // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): a freed request needs no wait

static bool receive_note(const rw_comm *comm, int peer, int tag, uint64_t *note) {
    int found = 0;
    MPI_Status from;
    return MPI_Iprobe(peer, tag, comm->handle, &found, &from) == MPI_SUCCESS && found &&
           MPI_Recv(note, 1, MPI_UINT64_T, from.MPI_SOURCE, tag, comm->handle, MPI_STATUS_IGNORE) ==
               MPI_SUCCESS;
}

void rw_drain_notes(const rw_comm *comm) {
    uint64_t note = 0;
    while (receive_note(comm, MPI_ANY_SOURCE, TAG_ERROR, &note) ||
           receive_note(comm, MPI_ANY_SOURCE, TAG_REPORTED, &note))
        continue;
}

bool rw_context_should_report(rw_context *ctx, const char *error, bool secondary, double seconds) {
    failing = true;
    rw_comm *comm = ctx->comm;
    if (!comm || ctx->size == 1 || rw_mpi_running())
        return true;
    static uint64_t own; /* a note may be sent after the context has gone */
    own = rw_hash_text(0, error);
    if (ctx->rank + 1 < ctx->size)
        send_note(comm, ctx->rank + 1, TAG_ERROR, &own);
    uint64_t theirs = 0;
    bool follows = false;
    int64_t start = rw_now();
    for (int polls = 0; !follows; polls++) {
        if (secondary && receive_note(comm, MPI_ANY_SOURCE, TAG_REPORTED, &theirs))
            return false;
        follows = ctx->rank > 0 && receive_note(comm, ctx->rank - 1, TAG_ERROR, &theirs);
        if (polls < LEAST_POLLS)
            continue;
        if (ctx->rank == 0 || (double)(rw_now() - start) * 1e-9 > seconds)
            break;
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    }
    if (follows)
        return theirs != own;
    /* Only the first of consecutive failing ranks tells everybody, to keep the messages few. */
    for (int peer = 0; !secondary && peer < ctx->size; peer++)
        if (peer != ctx->rank)
            send_note(comm, peer, TAG_REPORTED, &own);
    return true;
}
