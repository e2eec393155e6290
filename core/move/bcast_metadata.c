/* The message is a sequence of 64-bit words. Each text is padded to a whole number of them. */
#include "core/move/bcast_metadata.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/writer.h"
#include "core/comm/comm.h"
#include "core/move/redistribute.h"

/* The first broadcast has this size. Only a large record dtype needs a second. */
enum { HEAD_WORDS = 64, WORD = sizeof(int64_t) };

static void put_number(rw_writer *message, int64_t value) { rw_write_bytes(message, &value, WORD); }

static void put_text(rw_writer *message, const char *text) {
    int64_t length = text ? (int64_t)strlen(text) : -1;
    put_number(message, length);
    if (!text)
        return;
    rw_write_text(message, text);
    rw_write_bytes(message, &(int64_t){0}, WORD - length % WORD);
}

static void put_shape(rw_writer *message, int ndim, const int64_t *shape) {
    put_number(message, ndim);
    for (int axis = 0; axis < ndim; axis++)
        put_number(message, shape[axis]);
}

static void put_dtype(rw_writer *message, const rw_dtype *dtype) {
    put_number(message, dtype->type);
    if (dtype->type != RW_TYPE_OPAQUE)
        return;
    put_number(message, dtype->itemsize);
    put_text(message, dtype->depth ? NULL : dtype->name);
    put_number(message, dtype->depth ? dtype->member_count : dtype->alignment);
    for (int i = 0; i < dtype->member_count; i++) {
        const rw_member *member = &dtype->members[i];
        put_text(message, member->name);
        put_text(message, member->title);
        put_number(message, member->offset);
        put_shape(message, member->ndim, member->shape);
        put_dtype(message, member->dtype);
    }
}

static int64_t take_number(const int64_t **at) { return *(*at)++; }

static const char *take_text(const int64_t **at) {
    int64_t length = take_number(at);
    const char *text = length < 0 ? NULL : (const char *)*at;
    *at += text ? length / WORD + 1 : 0;
    return text;
}

static const int64_t *take_shape(const int64_t **at, int *ndim) {
    *ndim = (int)take_number(at);
    *at += *ndim;
    return *at - *ndim;
}

static rw_status take_dtype(const int64_t **at, const rw_dtype **result) {
    int64_t type = take_number(at);
    if (type != RW_TYPE_OPAQUE) {
        *result = rw_dtype_from_letter(RW_TYPE_LETTERS[type]);
        return RW_OK;
    }
    int64_t itemsize = take_number(at);
    const char *name = take_text(at);
    if (name)
        return rw_dtype_opaque(name, itemsize, take_number(at), result);
    int count = (int)take_number(at);
    rw_member *members = NULL;
    rw_status status = rw_allocate(count, sizeof *members, &members);
    for (int i = 0; i < count && !status; i++) {
        members[i].name = take_text(at);
        members[i].title = take_text(at);
        members[i].offset = take_number(at);
        members[i].shape = take_shape(at, &members[i].ndim);
        status = take_dtype(at, &members[i].dtype);
    }
    if (!status)
        status = rw_dtype_record(count, members, itemsize, result);
    free(members);
    return status;
}

static rw_status take_metadata(const int64_t *at, rw_metadata *result) {
    const int64_t *shape = take_shape(&at, &result->ndim);
    memcpy(result->shape, shape, (size_t)result->ndim * WORD);
    return take_dtype(&at, &result->dtype);
}

static rw_status encode(const char *operation, const rw_context *ctx, const rw_array *array,
                        rw_writer *message) {
    if (!array || rw_is_split(array) || array->ctx != ctx)
        return rw_fail(RW_ERR_VALUE,
                       "%s: the root must pass an array of this context that is not split",
                       operation);
    put_shape(message, array->ndim, array->shape);
    put_dtype(message, array->dtype);
    return message->status;
}

/* Collective. Gives the other ranks the root's `message`, of `length` bytes. */
static rw_status bcast_long_message(const char *operation, rw_context *ctx, int root,
                                    int64_t length, rw_writer *message) {
    rw_status status = ctx->rank == root ? RW_OK : rw_allocate(length, 1, &message->bytes);
    status = rw_agree(ctx, status, operation, 0);
    return status ? status : rw_comm_bcast(ctx, root, message->bytes, length);
}

rw_status rw_bcast_metadata(const char *operation, rw_context *ctx, const rw_array *array, int root,
                            rw_metadata *result, rw_status *local_status) {
    rw_writer message = {0};
    int64_t head[1 + HEAD_WORDS] = {0};
    rw_status status = rw_check_root(operation, ctx, root);
    if (!status && ctx->rank == root)
        status = encode(operation, ctx, array, &message);
    if (!status && message.bytes) {
        head[0] = message.length;
        memcpy(head + 1, message.bytes, (size_t)rw_min(message.length, HEAD_WORDS * WORD));
    }
    status = rw_agree(ctx, status, operation, (uint64_t)root);
    if (!status)
        status = rw_comm_bcast(ctx, root, head, sizeof head);
    bool is_long = head[0] > HEAD_WORDS * WORD;
    if (!status && is_long)
        status = bcast_long_message(operation, ctx, root, head[0], &message);
    if (!status)
        *local_status = take_metadata(is_long ? (const int64_t *)message.bytes : head + 1, result);
    free(message.bytes);
    return status;
}
