/*
 * Records. One is named by its description in NumPy's notation: the list that a .npy header holds,
 * or a dict where the fields overlap or are out of order, which a list cannot express.
 */
#include "core/base/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/numbers.h"

const rw_member *rw_dtype_member(const rw_dtype *dtype, int index) {
    return dtype && index >= 0 && index < dtype->member_count ? &dtype->members[index] : NULL;
}

int64_t rw_member_bytes(const rw_member *member) {
    int64_t bytes = member->dtype->itemsize;
    bool empty = false;
    for (int axis = 0; axis < member->ndim; axis++) {
        empty |= !member->shape[axis];
        if (member->shape[axis] < 0 ||
            __builtin_mul_overflow(bytes, rw_max(1, member->shape[axis]), &bytes) ||
            bytes > INT32_MAX)
            return -1;
    }
    return empty ? 0 : bytes;
}

bool rw_reads_as_padding(const rw_member *member) {
    return !*member->name && (member->ndim || strncmp(member->dtype->name, "|V", 2) == 0);
}

static rw_status check_member(const rw_member *member, int64_t itemsize) {
    if (!member->name || !member->dtype || member->ndim < 0 || member->ndim > RW_SUBARRAY_DIMS ||
        (member->ndim && !member->shape))
        return rw_fail(RW_ERR_VALUE, "a field needs a name, a dtype, and 0 to %d extents",
                       RW_SUBARRAY_DIMS);
    int64_t bytes = rw_member_bytes(member);
    if (bytes < 0 || member->offset < 0 || member->offset > itemsize - bytes)
        return rw_fail(RW_ERR_VALUE,
                       "the field '%.100s' does not lie within a record of %" PRId64 " bytes",
                       member->name, itemsize);
    if (member->dtype->depth >= RW_RECORD_DEPTH)
        return rw_fail(RW_ERR_UNSUPPORTED, "records nest at most %d deep", RW_RECORD_DEPTH);
    return RW_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* By sorting, since a file's header can hold a hundred thousand fields. */
static rw_status check_names(int count, const rw_member *members) {
    const char **names = NULL;
    size_t used = 0;
    rw_status status = rw_allocate(2 * (int64_t)count, sizeof *names, &names);
    if (status)
        return status;
    for (int i = 0; i < count; i++) {
        names[used++] = members[i].name;
        if (members[i].title)
            names[used++] = members[i].title;
    }
    qsort(names, used, sizeof *names, compare_names);
    for (size_t i = 1; i < used && !status; i++)
        if (strcmp(names[i - 1], names[i]) == 0)
            status = rw_fail(RW_ERR_VALUE, "the field '%.100s' occurs more than once", names[i]);
    free(names);
    return status;
}

void rw_write_descr(rw_writer *writer, const rw_dtype *dtype) {
    if (dtype->depth) {
        rw_write_text(writer, dtype->name);
    } else if (dtype->type == RW_TYPE_OPAQUE) {
        rw_write_quoted(writer, dtype->name);
    } else {
        char start[] = {'\'', dtype->itemsize > 1 ? RW_NATIVE_ORDER : '|', dtype->kind, '\0'};
        rw_write_text(writer, start);
        rw_write_integer(writer, dtype->itemsize);
        rw_write_text(writer, "'");
    }
}

static void write_key(rw_writer *writer, const rw_member *member) {
    if (member->title) {
        rw_write_text(writer, "(");
        rw_write_quoted(writer, member->title);
        rw_write_text(writer, ", ");
    }
    rw_write_quoted(writer, member->name);
    rw_write_text(writer, member->title ? ")" : "");
}

static void write_format(rw_writer *writer, const rw_member *member) {
    rw_write_descr(writer, member->dtype);
    if (member->ndim) {
        rw_write_text(writer, ", ");
        rw_write_tuple(writer, member->ndim, member->shape);
    }
}

static void open_item(rw_writer *writer) {
    rw_write_text(writer, writer->length > 1 ? ", (" : "(");
}

static void write_padding(rw_writer *writer, int64_t bytes) {
    if (!bytes)
        return;
    open_item(writer);
    rw_write_text(writer, "'', '|V");
    rw_write_integer(writer, bytes);
    rw_write_text(writer, "')");
}

static void write_list(rw_writer *writer, const rw_dtype *record) {
    int64_t end = 0;
    rw_write_text(writer, "[");
    for (int i = 0; i < record->member_count; i++) {
        const rw_member *member = &record->members[i];
        write_padding(writer, member->offset - end);
        open_item(writer);
        write_key(writer, member);
        rw_write_text(writer, ", ");
        write_format(writer, member);
        rw_write_text(writer, ")");
        end = member->offset + rw_member_bytes(member);
    }
    write_padding(writer, record->itemsize - end);
    rw_write_text(writer, "]");
}

static void write_dict(rw_writer *writer, const rw_dtype *record) {
    rw_write_text(writer, "{");
    for (int i = 0; i < record->member_count; i++) {
        write_key(writer, &record->members[i]);
        rw_write_text(writer, ": (");
        write_format(writer, &record->members[i]);
        rw_write_text(writer, ", ");
        rw_write_integer(writer, record->members[i].offset);
        rw_write_text(writer, "), ");
    }
    rw_write_text(writer, "'itemsize': ");
    rw_write_integer(writer, record->itemsize);
    rw_write_text(writer, "}");
}

static rw_status check_members(rw_dtype *draft) {
    int64_t end = 0;
    for (int i = 0; i < draft->member_count; i++) {
        const rw_member *member = &draft->members[i];
        rw_status status = check_member(member, draft->itemsize);
        if (status)
            return status;
        draft->depth = (int)rw_max(draft->depth, member->dtype->depth + 1);
        draft->scrambled |=
            member->offset < end || member->dtype->scrambled || rw_reads_as_padding(member);
        end = member->offset + rw_member_bytes(member);
    }
    return check_names(draft->member_count, draft->members);
}

rw_status rw_dtype_record(int count, const rw_member *members, int64_t itemsize,
                          const rw_dtype **result) {
    if (!result || count < 0 || (count && !members))
        return rw_fail(RW_ERR_VALUE, "dtype: a record needs its members and a result");
    *result = NULL;
    if (itemsize < 1 || itemsize > INT32_MAX)
        return rw_fail(RW_ERR_VALUE, "dtype: a record has 1 to 2^31 - 1 bytes, not %" PRId64,
                       itemsize);
    rw_dtype draft = {RW_TYPE_OPAQUE, 'V', itemsize, 1, .members = members, count, .depth = 1};
    rw_status status = check_members(&draft);
    if (status)
        return status;
    rw_writer name = {0};
    (draft.scrambled ? write_dict : write_list)(&name, &draft);
    draft.name = name.bytes;
    status = name.status ? name.status : rw_dtype_intern(&draft, result);
    free(name.bytes);
    return status;
}
