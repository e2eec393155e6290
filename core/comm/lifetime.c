/* Making a context. */
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "core/base/hash.h"
#include "core/base/isa.h"
#include "core/base/numbers.h"
#include "core/comm/mpi.h"
#include "core/comm/profile.h"
#include "core/toolchain/settings.h"
#include "rankwise/process.h"

enum { MOST_THREADS = 1024 };

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value && strcmp(value, "0") != 0;
}

static rw_status read_timeout(double *seconds) {
    const char *text = getenv("RW_TIMEOUT");
    char *end = NULL;
    double value = text && *text ? strtod(text, &end) : 0;
    if ((end && *end) || !(value >= 0))
        return rw_fail(RW_ERR_VALUE, "RW_TIMEOUT=%s is not a number of seconds from 0", text);
    *seconds = value;
    return RW_OK;
}

static rw_status read_settings(rw_context *ctx, const rw_context_options *given) {
    rw_context_options options;
    rw_status status = rw_read_options("context", given, &options, sizeof options);
    if (status)
        return status;
    if (options.threads < 0 || options.threads > MOST_THREADS)
        return rw_fail(RW_ERR_VALUE, "context: threads is %d, not between 0 and %d",
                       options.threads, MOST_THREADS);
    const char *threads = getenv("OMP_NUM_THREADS"), *fuse = getenv("RW_FUSE");
    long requested = options.threads || !threads ? options.threads : strtol(threads, NULL, 10);
    if (requested > 0)
        ctx->threads = (int)rw_min(requested, MOST_THREADS);
    ctx->debug = is_set("RW_DEBUG");
    if (!fuse || !*fuse || !strcmp(fuse, "1"))
        ctx->fusion = RW_FUSE_LARGE;
    else if (!strcmp(fuse, "all"))
        ctx->fusion = RW_FUSE_ALL;
    else if (strcmp(fuse, "0") != 0)
        return rw_fail(RW_ERR_VALUE, "RW_FUSE=%s is not 0, 1 or all", fuse);
    status = rw_compile_mode_check();
    return status ? status : rw_isa_check();
}

/* One allocation holds the state and the arrays that it points to. */
static rw_status copy_to_heap(const rw_comm *comm, int ranks, rw_comm **result) {
    size_t most = (size_t)ranks * RW_MESSAGES_PER_RANK;
    size_t counts = (size_t)ranks * sizeof *comm->mailbox.sent;
    size_t each = sizeof(MPI_Request) + sizeof(MPI_Status);
    rw_status status = rw_allocate(1, (int64_t)(sizeof *comm + counts + (most + 1) * each), result);
    if (status)
        return status;
    rw_comm *copy = *result;
    *copy = *comm;
    copy->mailbox.sent = (int64_t *)(copy + 1);
    copy->requests = (MPI_Request *)(copy->mailbox.sent + ranks);
    copy->statuses = (MPI_Status *)(copy->requests + most + most % 2);
    return RW_OK;
}

static rw_status duplicate(MPI_Comm original, rw_comm *comm) {
    rw_status status = rw_mpi_running();
    if (status)
        return status;
    int inter = 0;
    if (original == MPI_COMM_NULL || MPI_Comm_test_inter(original, &inter) || inter)
        return rw_fail(RW_ERR_VALUE, "context: the communicator is null or an intercommunicator");
    rw_progress_closing();
    /* MPI has only so many communicators, and its default on running out of them is to abort. */
    MPI_Errhandler callers = MPI_ERRHANDLER_NULL;
    MPI_Comm_get_errhandler(original, &callers);
    MPI_Comm_set_errhandler(original, MPI_ERRORS_RETURN);
    status = rw_mpi_finish(comm, MPI_Comm_idup(original, &comm->handle, comm->requests),
                           comm->requests, true);
    MPI_Comm_set_errhandler(original, callers);
    MPI_Errhandler_free(&callers);
    if (status)
        return rw_fail(status, "context: too many may be open; close some. %s", rw_last_error());
    return rw_mpi_check(MPI_Comm_set_errhandler(comm->handle, MPI_ERRORS_RETURN));
}

/* One rank sends nothing, so it needs no communicator, which a forked child could not get. */
static rw_status create_without_mpi(const rw_context_options *options, rw_context **result) {
    rw_context draft = {.references = 1, .size = 1};
    rw_status status = read_settings(&draft, options);
    if (!status)
        status = copy_to_heap(&(rw_comm){.handle = MPI_COMM_NULL}, 1, &draft.comm);
    if (!status)
        status = rw_allocate(1, sizeof draft, result);
    if (status) {
        free(draft.comm);
        return status;
    }
    draft.threads = 1;
    draft.comm->default_gather_limit = rw_default_gather_limit(1, rw_own_memory());
    **result = draft;
    return RW_OK;
}

static rw_status share_id(rw_context *ctx, uint64_t *id) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *id = rw_hash(rw_hash((uint64_t)getpid(), (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
    return rw_comm_bcast(ctx, 0, id, sizeof *id);
}

uint64_t rw_context_id(const rw_context *ctx) { return ctx && ctx->comm ? ctx->comm->id : 0; }

rw_watch_list *rw_watch_list_of(rw_context *ctx) { return ctx->comm ? &ctx->comm->watches : NULL; }

rw_attachment **rw_attachment_of(rw_context *ctx) {
    return ctx->comm ? &ctx->comm->attachment : NULL;
}

rw_status rw_context_create(MPI_Comm comm, const rw_context_options *options, rw_context **result) {
    if (!result)
        return rw_fail(RW_ERR_VALUE, "context: the result pointer is NULL");
    *result = NULL;
    if (rw_forked_from_mpi() && comm == MPI_COMM_SELF)
        return create_without_mpi(options, result);
    /* Built on the stack, so that a rank that cannot allocate can still take part and say so. */
    MPI_Request request = MPI_REQUEST_NULL;
    rw_comm draft_comm = {.requests = &request, .operation = "context"}, *heap_comm = NULL;
    rw_context draft = {.references = 1, .comm = &draft_comm}, *ctx = NULL;
    rw_status timeout = read_timeout(&draft_comm.timeout), status = duplicate(comm, &draft_comm);
    if (status)
        return status;
    int world_size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    MPI_Comm_rank(draft_comm.handle, &draft.rank);
    MPI_Comm_size(draft_comm.handle, &draft.size);
    status = timeout ? timeout : rw_launcher_check(world_size);
    if (!status)
        status = read_settings(&draft, options);
    int64_t gather_limit = 0;
    if (!status)
        status = rw_read_gather_limit(&gather_limit);
    if (!status)
        status = copy_to_heap(&draft_comm, draft.size, &heap_comm);
    if (!status)
        status = rw_allocate(1, sizeof *ctx, &ctx);
    if (!status && is_set("RW_PROFILE"))
        status = rw_profile_create(&draft);
    /* These settings change what is communicated. */
    rw_share share = {0};
    rw_status shared = rw_share_node(&draft, status, "context (or RW_PROFILE and RW_DEBUG)",
                                     2U * (draft.profile != NULL) + draft.debug, &share);
    if (!shared && !status)
        status = rw_agree_on_gather_limit(&draft, gather_limit, share.memory,
                                          &heap_comm->default_gather_limit);
    if (!shared && !status && draft.size > 1)
        status = share_id(&draft, &heap_comm->id);
    if (shared || status) {
        MPI_Comm_free(&draft_comm.handle);
        free(heap_comm);
        free(draft.profile);
        free(ctx);
        return shared ? shared : status;
    }
    *ctx = draft;
    ctx->threads = draft.threads ? draft.threads : share.cores;
    memset(ctx->counters, 0, sizeof ctx->counters);
    ctx->comm = heap_comm;
    rw_sequence_restart(&heap_comm->sequence);
    heap_comm->oversubscribed = draft_comm.oversubscribed;
    rw_register_context(ctx);
    *result = ctx;
    return RW_OK;
}
