/*
 * A record is a list such as [('id', '<i2'), ('', '|V6'), (('title', 'at'), '<f8', (3,))]. Each
 * field starts where the one before it ends, and raw bytes without a name are padding.
 */
#include "core/io/fields.h"

#include <stdlib.h>

#include "core/base/error.h"
#include "core/base/record.h"

/* The members so far, as they are to be and as the file has them, and their shapes in a row. */
typedef struct fields {
    int count;
    int64_t bytes;
    rw_writer native, stored, extents;
} fields;

static rw_status take_descr(rw_cursor *text, int depth, rw_descr *result);

static bool take_end(rw_cursor *text) {
    rw_cursor_take(text, ",");
    return rw_cursor_take(text, ")");
}

static bool take_key(rw_cursor *text, rw_member *member) {
    bool titled = rw_cursor_take(text, "(");
    if (titled && !((member->title = rw_cursor_string(text)) && rw_cursor_take(text, ",")))
        return false;
    member->name = rw_cursor_string(text);
    return member->name && (!titled || take_end(text));
}

static rw_status add_member(fields *list, rw_member member, const rw_dtype *stored) {
    int64_t bytes = rw_member_bytes(&member);
    if (bytes < 0 || list->bytes + bytes > INT32_MAX)
        return rw_fail(RW_ERR_UNSUPPORTED, "its records are past 2 GiB");
    member.offset = list->bytes;
    list->bytes += bytes;
    if (rw_reads_as_padding(&member))
        return RW_OK;
    list->count++;
    rw_write_bytes(&list->extents, member.shape, member.ndim * (int64_t)sizeof *member.shape);
    rw_write_bytes(&list->native, &member, sizeof member);
    member.dtype = stored;
    rw_write_bytes(&list->stored, &member, sizeof member);
    return list->extents.status || list->native.status || list->stored.status ? RW_ERR_MEMORY
                                                                              : RW_OK;
}

static rw_status take_field(rw_cursor *text, int depth, fields *list) {
    int64_t shape[RW_MAX_DIMS];
    rw_member member = {.shape = shape};
    rw_descr descr = {0};
    if (!rw_cursor_take(text, "(") || !take_key(text, &member) || !rw_cursor_take(text, ","))
        return rw_cursor_expected(text, "the name of a field");
    rw_status status = take_descr(text, depth, &descr);
    if (!status && rw_cursor_take(text, ",") && rw_cursor_peek(text) == '(')
        status = rw_cursor_shape(text, &member.ndim, shape);
    if (status)
        return status;
    if (!take_end(text))
        return rw_cursor_expected(text, "the end of a field");
    member.dtype = descr.dtype;
    return add_member(list, member, descr.stored);
}

static rw_status make_record(const fields *list, const rw_writer *written,
                             const rw_dtype **result) {
    if (!list->bytes)
        return rw_fail(RW_ERR_UNSUPPORTED, "its records are empty");
    rw_member *members = (rw_member *)written->bytes;
    const int64_t *shape = (const int64_t *)list->extents.bytes;
    for (int i = 0; i < list->count; shape += members[i++].ndim)
        members[i].shape = shape;
    rw_status status = rw_dtype_record(list->count, members, list->bytes, result);
    return status == RW_ERR_VALUE
               ? rw_fail(RW_ERR_FORMAT, "its header is malformed: %s", rw_last_error())
               : status;
}

static rw_status take_record(rw_cursor *text, int depth, rw_descr *result) {
    fields list = {0};
    rw_status status = RW_OK;
    while (!status && !rw_cursor_take(text, "]")) {
        status = take_field(text, depth, &list);
        if (!status && !rw_cursor_take(text, ",") && rw_cursor_peek(text) != ']')
            status = rw_cursor_expected(text, "a comma");
    }
    if (!status)
        status = make_record(&list, &list.native, &result->dtype);
    if (!status)
        status = make_record(&list, &list.stored, &result->stored);
    free(list.native.bytes);
    free(list.stored.bytes);
    free(list.extents.bytes);
    return status;
}

static rw_status take_descr(rw_cursor *text, int depth, rw_descr *result) {
    if (rw_cursor_take(text, "["))
        return depth < RW_RECORD_DEPTH
                   ? take_record(text, depth + 1, result)
                   : rw_fail(RW_ERR_UNSUPPORTED, "its records nest more than %d deep",
                             RW_RECORD_DEPTH);
    if (rw_cursor_peek(text) == '(')
        return rw_fail(RW_ERR_UNSUPPORTED, "its dtype has a subarray outside a record's field, or "
                                           "a subarray of subarrays");
    const char *simple = rw_cursor_string(text);
    return simple ? rw_descr_parse(simple, result) : rw_cursor_expected(text, "a dtype");
}

rw_status rw_cursor_descr(rw_cursor *text, rw_descr *result) { return take_descr(text, 0, result); }
