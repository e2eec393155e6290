/* Moving bytes between ranks that have agreed to. */
#include <string.h>

#include "core/base/numbers.h"
#include "core/comm/mpi.h"

enum { PIECE_BYTES = 1 << 30 }; /* large-count calls are missing or broken in common MPIs */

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
            status = rw_mpi_wait_all(comm, posted);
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

static rw_status finish_collective(rw_context *ctx, int code, int64_t bytes) {
    ctx->counters[RW_COUNT_COLLECTIVES]++;
    ctx->counters[RW_COUNT_BYTES_SENT] += bytes;
    return rw_mpi_finish(ctx->comm, code, ctx->comm->requests, false);
}

/* One rank alone leaves MPI out, and so works in a forked child and after MPI_Finalize. */
static rw_status copy_to_self(void *to, const void *from, size_t bytes) {
    if (bytes)
        memmove(to, from, bytes);
    return RW_OK;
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
    if (ctx->size == 1)
        return copy_to_self(all, mine, (size_t)bytes);
    rw_comm *comm = ctx->comm;
    int code =
        MPI_Iallgather(mine, bytes, MPI_BYTE, all, bytes, MPI_BYTE, comm->handle, comm->requests);
    return finish_collective(ctx, code, bytes);
}

rw_status rw_comm_alltoall(rw_context *ctx, const int64_t *outgoing, int64_t *incoming) {
    if (ctx->size == 1)
        return copy_to_self(incoming, outgoing, sizeof *incoming);
    rw_comm *comm = ctx->comm;
    int code = MPI_Ialltoall(outgoing, 1, MPI_INT64_T, incoming, 1, MPI_INT64_T, comm->handle,
                             comm->requests);
    return finish_collective(ctx, code, ctx->size * (int64_t)sizeof *outgoing);
}

rw_status rw_comm_allreduce(rw_context *ctx, rw_control_op op, int64_t *values, int count) {
    if (ctx->size == 1)
        return RW_OK;
    rw_comm *comm = ctx->comm;
    const MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX};
    int code = MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, ops[op], comm->handle,
                              comm->requests);
    return finish_collective(ctx, code, count * (int64_t)sizeof *values);
}
