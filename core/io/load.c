#include "rankwise/file.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/array.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/io/header.h"
#include "core/io/native.h"
#include "core/io/transfer.h"
#include "rankwise.h"

static rw_status name_the_file(const rw_file *file, rw_status status) {
    if (!status)
        return RW_OK;
    return rw_fail(status, "load: cannot read '%.300s': %s", file->path, rw_last_error());
}

static rw_status read_header(rw_file *file, rw_header *header) {
    char prefix[RW_HEADER_PREFIX_BYTES], *bytes = NULL;
    int64_t size = 0, length = 0;
    rw_status status = rw_file_open(file, &size);
    if (!status)
        status = rw_file_move(file, 0, prefix, rw_min(size, RW_HEADER_PREFIX_BYTES));
    if (!status)
        status = name_the_file(file, rw_header_length(prefix, size, &length));
    if (!status)
        status = rw_allocate(length, 1, &bytes);
    if (status)
        return status;
    /* The prefix is not read twice: the length must stay the one that was checked. */
    memcpy(bytes, prefix, sizeof prefix);
    status =
        rw_file_move(file, sizeof prefix, bytes + sizeof prefix, length - RW_HEADER_PREFIX_BYTES);
    if (!status)
        status = name_the_file(file, rw_header_parse(bytes, size, header));
    free(bytes);
    return status;
}

/* Collective. A file in Fortran order holds the transpose in C order. */
static rw_status make_stored(rw_context *ctx, const rw_header *header, int split,
                             rw_array **stored) {
    int64_t shape[RW_MAX_DIMS];
    int last = header->ndim - 1;
    for (int axis = 0; axis <= last; axis++)
        shape[axis] = header->shape[header->fortran_order ? last - axis : axis];
    if (header->fortran_order && split != RW_REPLICATED)
        split = last - split;
    rw_status status = rw_empty(ctx, header->descr.dtype, header->ndim, shape, split, stored);
    return rw_agree(ctx, status, "load", 0);
}

static rw_status finish(rw_array *stored, const rw_header *header, rw_array **result) {
    char *data = NULL;
    rw_status status = rw_array_write(stored, &data);
    if (!status)
        status = rw_make_native(stored->ctx, &header->descr, data, rw_local_shape(stored, NULL));
    if (status)
        return status;
    return header->fortran_order ? rw_transpose(stored, NULL, result)
                                 : rw_array_share(stored, result);
}

static rw_status prepare(rw_file *file, bool native, rw_header *header, int *split) {
    rw_status status = read_header(file, header);
    if (!native)
        header->descr.dtype = header->descr.stored;
    if (!status && header->ndim == 0)
        *split = RW_REPLICATED;
    if (!status && *split != RW_REPLICATED)
        status = rw_check_axis("load", *split, header->ndim, split);
    return status;
}

static uint64_t fingerprint(const char *path, const rw_header *header, int split) {
    uint64_t hash = rw_hash_text(header->descr.dtype->hash, path);
    hash = rw_hash_values(hash, header->ndim, header->shape);
    return rw_hash(rw_hash(hash, header->fortran_order), (uint64_t)split);
}

static rw_status load(rw_context *ctx, const char *path, int split, bool native,
                      rw_array **result) {
    if (result)
        *result = NULL;
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "load: the context is NULL");
    RW_PROFILED(ctx, "load");
    if (!path || !result)
        return rw_agree(ctx, rw_fail(RW_ERR_VALUE, "load: the path or the result is NULL"), "load",
                        0);
    rw_file file = {"load", path, false, -1};
    rw_header header = {0};
    rw_array *stored = NULL;
    /* A rank may still be writing the file on its own, and all must open the same version. */
    rw_status status = rw_agree(ctx, RW_OK, "load", rw_hash_text(0, path));
    if (!status)
        status = prepare(&file, native, &header, &split);
    uint64_t call = status ? 0 : fingerprint(path, &header, split);
    status = rw_agree(ctx, status, "load", call);
    if (!status)
        status = make_stored(ctx, &header, split, &stored);
    if (!status) {
        stored->tag = rw_hash(stored->tag, call);
        status = rw_read_elements(&file, header.length, stored);
    }
    if (!status)
        status = rw_agree(ctx, finish(stored, &header, result), "load", call);
    rw_array_free(stored);
    return rw_array_keep_if(rw_file_close(&file, status), result);
}

rw_status rw_load(rw_context *ctx, const char *path, int split, rw_array **result) {
    return load(ctx, path, split, true, result);
}

rw_status rw_load_stored(rw_context *ctx, const char *path, int split, rw_array **result) {
    return load(ctx, path, split, false, result);
}
