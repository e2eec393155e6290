/*
 * Rank 0 creates a temporary file of the full size, the ranks write their blocks there, and rank 0
 * renames it. For an array that is not split, the caller does all of that alone.
 */
#include "rankwise/file.h"

#include <stdlib.h>

#include "core/array/array.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/io/header.h"
#include "core/io/transfer.h"
#include "rankwise.h"

static bool wholly_in_c_order(const rw_array *array) {
    int64_t step = array->dtype->itemsize;
    for (int axis = array->ndim - 1; axis >= 0; step *= array->shape[axis--])
        if (array->shape[axis] != 1 && array->whole_strides[axis] != step)
            return !rw_array_size(array);
    return true;
}

/* The view whose C order the file has: as in NumPy, the transpose of an array in Fortran order. */
static rw_status choose_order(const rw_array *array, rw_header *header, rw_array **stored) {
    *header = (rw_header){.descr = {array->dtype, array->dtype}, .ndim = array->ndim};
    for (int axis = 0; axis < array->ndim; axis++)
        header->shape[axis] = array->shape[axis];
    if (wholly_in_c_order(array))
        return rw_array_share(array, stored);
    rw_status status = rw_transpose(array, NULL, stored);
    header->fortran_order = !status && wholly_in_c_order(*stored);
    if (status || header->fortran_order)
        return status;
    rw_array_free(*stored);
    return rw_array_share(array, stored);
}

typedef struct saving {
    rw_file file;
    rw_replacement replacement;
    rw_pages pages;
    rw_header header;
    char *header_bytes;
    rw_array *stored;
} saving;

static rw_status prepare(saving *job, const rw_array *array) {
    rw_status status = choose_order(array, &job->header, &job->stored);
    if (status)
        return status;
    status = rw_header_format(&job->header, &job->header_bytes);
    if (status)
        return rw_fail(status, "save: %s", rw_last_error());
    int64_t bytes = job->header.length + rw_array_size(array) * array->dtype->itemsize;
    status = rw_pages_create(array->ctx, &job->file, bytes, &job->pages);
    if (status || (rw_is_split(array) && array->ctx->rank != 0))
        return status;
    status = rw_replacement_create(&job->file, &job->replacement);
    /* An NFS client assumes zeros beyond the file size that it knows, and may write them back. */
    return status ? status : rw_file_resize(&job->file, bytes);
}

/* Collective. The other ranks learn the temporary file's name, and open it. */
static rw_status join(saving *job, rw_context *ctx, uint64_t call) {
    char learned[PATH_MAX];
    bool first = rw_context_rank(ctx) == 0;
    rw_status status =
        rw_comm_bcast(ctx, 0, first ? job->replacement.temporary : learned, PATH_MAX);
    if (!status && !first)
        status = rw_replacement_join(&job->file, learned);
    return rw_agree(ctx, status, "save", call);
}

static rw_status finish(saving *job, rw_status status) {
    if (!status)
        status = rw_write_elements(&job->file, &job->pages, job->header_bytes, job->header.length,
                                   job->stored);
    rw_array_free(job->stored);
    free(job->header_bytes);
    free(job->pages.head);
    return rw_replacement_end(&job->file, &job->replacement, rw_file_close(&job->file, status));
}

rw_status rw_save(const char *path, const rw_array *array) {
    if (!array)
        return rw_fail(RW_ERR_VALUE, "save: the array is NULL");
    rw_context *ctx = array->ctx;
    RW_PROFILED(ctx, "save");
    saving job = {.file = {"save", path, true, -1}};
    rw_status status =
        path ? prepare(&job, array) : rw_fail(RW_ERR_VALUE, "save: the path is NULL");
    if (!rw_is_split(array))
        return finish(&job, status);
    uint64_t call = rw_hash_text(array->dtype->hash, path ? path : "");
    call = rw_hash(rw_hash_values(call, array->ndim, array->shape), array->tag);
    status = rw_agree(ctx, status, "save", call);
    if (!status)
        status = join(&job, ctx, call);
    return rw_agree(ctx, finish(&job, status), "save", call);
}
