/* Moving bytes, by nonblocking calls: a blocking one spins, and starves ranks that share a core. */
#include <sched.h>
#include <string.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/base/numbers.h"
#include "core/comm/mpi.h"

enum {
    PIECE_BYTES = 1 << 30, /* large-count calls are missing or broken in common MPIs */
    POLLS_BEFORE_YIELDING = 100,
    POLLS_BEFORE_SLEEPING = 20000,
    SLEEP_NANOSECONDS = 50000
};

rw_status rw_mpi_check(int code) {
    if (code == MPI_SUCCESS)
        return RW_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(code, text, &length);
    return rw_fail(RW_ERR_MPI, "MPI failed: %s", text);
}

rw_status rw_mpi_running(void) {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started)
        return rw_fail(RW_ERR_MPI, "MPI is not initialised: call MPI_Init_thread first");
    if (ended)
        return rw_fail(RW_ERR_MPI, "MPI_Finalize has been called, so the ranks cannot communicate");
    return RW_OK;
}

static rw_status wait_for(rw_comm *comm, int count, MPI_Request *requests, MPI_Status *statuses,
                          bool patient) {
    int64_t start = comm->timed ? rw_now() : 0;
    for (int64_t polls = 0;; polls++) {
        int done = 0;
        int code = MPI_Testall(count, requests, &done, statuses);
        if (done || code != MPI_SUCCESS) {
            comm->waited += comm->timed ? rw_now() - start : 0;
            return rw_mpi_check(code);
        }
        if (patient && polls > POLLS_BEFORE_SLEEPING)
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
        else if (comm->crowded || polls > POLLS_BEFORE_YIELDING)
            sched_yield();
    }
}

rw_status rw_mpi_finish(rw_comm *comm, int code, MPI_Request *request, bool patient) {
    MPI_Status ignored;
    return code == MPI_SUCCESS ? wait_for(comm, 1, request, &ignored, patient) : rw_mpi_check(code);
}

static int post(rw_context *ctx, const rw_message *message, int64_t done, MPI_Request *request) {
    char *data = (char *)message->data + done;
    int bytes = (int)rw_min(message->bytes - done, PIECE_BYTES);
    if (!message->outgoing)
        return MPI_Irecv(data, bytes, MPI_BYTE, message->peer, 0, ctx->comm->handle, request);
    ctx->counters[RW_COUNT_MESSAGES]++;
    ctx->counters[RW_COUNT_BYTES_SENT] += bytes;
    return MPI_Isend(data, bytes, MPI_BYTE, message->peer, 0, ctx->comm->handle, request);
}

/* Round k carries piece k of every message, so the two sides of each are always in one round. */
rw_status rw_comm_exchange(rw_context *ctx, int count, const rw_message *messages) {
    rw_comm *comm = ctx->comm;
    for (int64_t done = 0;; done += PIECE_BYTES) {
        int posted = 0, code = MPI_SUCCESS;
        for (int i = 0; i < count && code == MPI_SUCCESS; i++)
            if (messages[i].bytes > done)
                code = post(ctx, &messages[i], done, &comm->requests[posted++]);
        rw_status status = rw_mpi_check(code);
        if (!status && posted)
            status = wait_for(comm, posted, comm->requests, comm->statuses, false);
        if (status || !posted)
            return status;
    }
}

rw_status rw_comm_send(rw_context *ctx, int peer, const void *data, int64_t bytes) {
    return rw_comm_exchange(ctx, 1, &(rw_message){peer, true, (void *)data, bytes});
}

rw_status rw_comm_receive(rw_context *ctx, int peer, void *data, int64_t bytes) {
    return rw_comm_exchange(ctx, 1, &(rw_message){peer, false, data, bytes});
}

rw_status rw_comm_alltoallv(rw_context *ctx, int64_t itemsize, const void *outgoing,
                            const int64_t *outgoing_counts, void *incoming,
                            const int64_t *incoming_counts) {
    rw_message *messages = ctx->comm->messages;
    int count = 0;
    int64_t sent = 0, received = 0;
    for (int peer = 0; peer < ctx->size; peer++) {
        int64_t out = outgoing_counts[peer] * itemsize, in = incoming_counts[peer] * itemsize;
        if (peer == ctx->rank && in)
            memcpy((char *)incoming + received, (const char *)outgoing + sent, (size_t)in);
        if (peer != ctx->rank && in)
            messages[count++] = (rw_message){peer, false, (char *)incoming + received, in};
        if (peer != ctx->rank && out)
            messages[count++] = (rw_message){peer, true, (char *)outgoing + sent, out};
        sent += out;
        received += in;
    }
    return rw_comm_exchange(ctx, count, messages);
}

static rw_status finish_collective(rw_context *ctx, int code, int64_t bytes) {
    ctx->counters[RW_COUNT_COLLECTIVES]++;
    ctx->counters[RW_COUNT_BYTES_SENT] += ctx->size > 1 ? bytes : 0;
    return rw_mpi_finish(ctx->comm, code, ctx->comm->requests, false);
}

rw_status rw_comm_bcast(rw_context *ctx, int root, void *data, int64_t bytes) {
    rw_comm *comm = ctx->comm;
    rw_status status = RW_OK;
    for (int64_t done = 0; done < bytes && ctx->size > 1 && !status; done += PIECE_BYTES) {
        int piece = (int)rw_min(bytes - done, PIECE_BYTES);
        int code =
            MPI_Ibcast((char *)data + done, piece, MPI_BYTE, root, comm->handle, comm->requests);
        status = finish_collective(ctx, code, ctx->rank == root ? piece : 0);
    }
    return status;
}

rw_status rw_comm_allgather(rw_context *ctx, const void *mine, int bytes, void *all) {
    rw_comm *comm = ctx->comm;
    int code =
        MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->handle, comm->requests);
    return finish_collective(ctx, code, bytes);
}

rw_status rw_comm_alltoall(rw_context *ctx, const int64_t *outgoing, int64_t *incoming) {
    rw_comm *comm = ctx->comm;
    int code = MPI_Ialltoall(outgoing, 1, MPI_INT64_T, incoming, 1, MPI_INT64_T, comm->handle,
                             comm->requests);
    return finish_collective(ctx, code, ctx->size * (int64_t)sizeof *outgoing);
}

rw_status rw_comm_allreduce(rw_context *ctx, rw_control_op op, int64_t *values, int count) {
    rw_comm *comm = ctx->comm;
    const MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    int code = MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, ops[op], comm->handle,
                              comm->requests);
    return finish_collective(ctx, code, count * (int64_t)sizeof *values);
}
