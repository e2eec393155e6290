/* Rank 0 creates a temporary file, every rank writes its block there, and rank 0 renames it. */
#include "rankwise/file.h"

#include <stdlib.h>

#include "core/array/array.h"
#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/file/header.h"
#include "core/file/transfer.h"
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

static rw_status prepare(rw_file *file, const rw_array *array, rw_header *header,
                         rw_replacement *replacement, rw_array **stored) {
    char *bytes = NULL;
    rw_status status = choose_order(array, header, stored);
    if (status)
        return status;
    status = rw_header_format(header, &bytes);
    if (status)
        return rw_fail(status, "save: %s", rw_last_error());
    bool first = rw_context_rank(array->ctx) == 0;
    if (first)
        status = rw_replacement_create(file, replacement);
    if (first && !status)
        status = rw_file_move(file, 0, bytes, header->length);
    free(bytes);
    return status;
}

/* Collective. The other ranks learn the temporary file's name, and open it. */
static rw_status join(rw_file *file, const rw_array *array, rw_replacement *replacement,
                      uint64_t call) {
    char learned[PATH_MAX];
    bool first = rw_context_rank(array->ctx) == 0;
    rw_status status =
        rw_comm_bcast(array->ctx, 0, first ? replacement->temporary : learned, PATH_MAX);
    if (!status && !first)
        status = rw_replacement_join(file, learned);
    return rw_agree(array->ctx, status, "save", call);
}

rw_status rw_save(const char *path, const rw_array *array) {
    if (!array)
        return rw_fail(RW_ERR_VALUE, "save: the array is NULL");
    rw_context *ctx = array->ctx;
    RW_PROFILED(ctx, "save");
    if (!path)
        return rw_agree(ctx, rw_fail(RW_ERR_VALUE, "save: the path is NULL"), "save", 0);
    uint64_t call =
        rw_hash_values(rw_hash_text(array->dtype->hash, path), array->ndim, array->shape);
    if (array->split != RW_REPLICATED)
        call = rw_hash(call, array->tag);
    rw_file file = {"save", path, true, -1};
    rw_replacement replacement = {0};
    rw_header header = {0};
    rw_array *stored = NULL;
    rw_status status = prepare(&file, array, &header, &replacement, &stored);
    status = rw_agree(ctx, status, "save", call);
    if (!status && array->split != RW_REPLICATED)
        status = join(&file, array, &replacement, call);
    if (!status)
        status = rw_transfer(&file, header.length, stored);
    rw_array_free(stored);
    if (status)
        return rw_replacement_end(&file, &replacement, rw_file_close(&file, status));
    return rw_agree(ctx, rw_replacement_end(&file, &replacement, RW_OK), "save", call);
}
