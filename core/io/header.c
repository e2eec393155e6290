/*
 * A header is a magic string, a version, a length, and the text of a Python dict such as
 * {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }, padded with spaces.
 */
#include "core/io/header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/base/record.h"
#include "core/io/fields.h"

static const char magic[] = "\x93NUMPY";
enum { MAGIC_BYTES = 6, MAJOR_AT = 6, MINOR_AT = 7, LENGTH_AT = 8 };

/* Version 1 has two bytes of length, and later versions have four. */
static int text_start(int major) { return LENGTH_AT + (major == 1 ? 2 : 4); }

static rw_status check_magic(const char *prefix, int64_t file_bytes) {
    if (file_bytes == 0)
        return rw_fail(RW_ERR_FORMAT, "it is empty");
    if (file_bytes >= 2 && memcmp(prefix, "PK", 2) == 0)
        return rw_fail(RW_ERR_FORMAT, "it is a .npz archive: unzip it, and load one .npy file");
    if (prefix[0] == '\x80')
        return rw_fail(RW_ERR_FORMAT, "it holds pickled Python objects, which are never loaded");
    if (memcmp(prefix, magic, file_bytes < MAGIC_BYTES ? (size_t)file_bytes : MAGIC_BYTES) != 0)
        return rw_fail(RW_ERR_FORMAT, "it is not a .npy file");
    if (file_bytes < RW_HEADER_PREFIX_BYTES)
        return rw_fail(RW_ERR_FORMAT, "it is truncated inside its header");
    return RW_OK;
}

rw_status rw_header_length(const char *prefix, int64_t file_bytes, int64_t *length) {
    rw_status status = check_magic(prefix, file_bytes);
    if (status)
        return status;
    const unsigned char *bytes = (const unsigned char *)prefix;
    int major = bytes[MAJOR_AT], minor = bytes[MINOR_AT];
    if (major < 1 || major > 3 || minor != 0)
        return rw_fail(RW_ERR_FORMAT, "its format version is %d.%d, not 1.0, 2.0 or 3.0", major,
                       minor);
    int64_t text_bytes = 0;
    for (int i = text_start(major) - 1; i >= LENGTH_AT; i--)
        text_bytes = 256 * text_bytes + bytes[i];
    *length = text_start(major) + text_bytes;
    if (*length > RW_HEADER_LIMIT)
        return rw_fail(RW_ERR_FORMAT, "its header has %" PRId64 " bytes, past the limit of %d",
                       *length, RW_HEADER_LIMIT);
    if (*length > file_bytes)
        return rw_fail(RW_ERR_FORMAT, "it is truncated inside its header");
    if (*length < RW_HEADER_PREFIX_BYTES)
        return rw_fail(RW_ERR_FORMAT, "its header is malformed: there is no dict");
    return RW_OK;
}

static rw_status parse_descr(rw_cursor *text, rw_header *header) {
    return rw_cursor_descr(text, &header->descr);
}

static rw_status parse_order(rw_cursor *text, rw_header *header) {
    header->fortran_order = rw_cursor_take(text, "True");
    return header->fortran_order || rw_cursor_take(text, "False")
               ? RW_OK
               : rw_cursor_expected(text, "True or False");
}

static rw_status parse_shape(rw_cursor *text, rw_header *header) {
    return rw_cursor_shape(text, &header->ndim, header->shape);
}

static const struct {
    const char *key;
    rw_status (*parse)(rw_cursor *text, rw_header *header);
} entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
enum { ENTRIES = sizeof entries / sizeof *entries };

static rw_status parse_entry(rw_cursor *text, bool seen[ENTRIES], rw_header *header) {
    const char *key = rw_cursor_string(text);
    if (!key)
        return rw_cursor_expected(text, "a key");
    if (!rw_cursor_take(text, ":"))
        return rw_cursor_expected(text, "a colon");
    for (int i = 0; i < ENTRIES; i++)
        if (!seen[i] && strcmp(key, entries[i].key) == 0) {
            seen[i] = true;
            return entries[i].parse(text, header);
        }
    return rw_fail(RW_ERR_FORMAT,
                   "its header is malformed: the key '%.100s' is unknown or repeated", key);
}

static rw_status parse_dict(rw_cursor *text, rw_header *header) {
    bool seen[ENTRIES] = {false};
    if (!rw_cursor_take(text, "{"))
        return rw_cursor_expected(text, "a dict");
    while (!rw_cursor_take(text, "}")) {
        rw_status status = parse_entry(text, seen, header);
        if (status)
            return status;
        if (!rw_cursor_take(text, ",") && rw_cursor_peek(text) != '}')
            return rw_cursor_expected(text, "a comma");
    }
    if (rw_cursor_peek(text) || text->at < text->end)
        return rw_cursor_expected(text, "only spaces");
    for (int i = 0; i < ENTRIES; i++)
        if (!seen[i])
            return rw_fail(RW_ERR_FORMAT, "its header is malformed: the key '%s' is missing",
                           entries[i].key);
    return RW_OK;
}

static rw_status check_data(const rw_header *header, int64_t file_bytes) {
    int64_t bytes = header->descr.dtype->itemsize, present = file_bytes - header->length;
    bool empty = false;
    for (int axis = 0; axis < header->ndim; axis++) {
        if (header->shape[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(bytes, header->shape[axis], &bytes))
            return rw_fail(RW_ERR_FORMAT, "the size of its shape %s overflows 64 bits",
                           rw_shape_text(header->ndim, header->shape).text);
    }
    if (!empty && bytes > present)
        return rw_fail(RW_ERR_FORMAT,
                       "it is truncated: shape %s of %.100s takes %" PRId64 " bytes, but %" PRId64
                       " are there",
                       rw_shape_text(header->ndim, header->shape).text, header->descr.dtype->name,
                       bytes, present);
    return RW_OK;
}

rw_status rw_header_parse(const char *bytes, int64_t file_bytes, rw_header *result) {
    *result = (rw_header){0};
    rw_status status = rw_header_length(bytes, file_bytes, &result->length);
    if (status)
        return status;
    char *room = NULL;
    status = rw_allocate(2, result->length, &room);
    rw_cursor text = {bytes, bytes + text_start(bytes[MAJOR_AT]), bytes + result->length,
                      bytes[MAJOR_AT] == 3, room};
    if (!status)
        status = parse_dict(&text, result);
    free(room);
    return status ? status : check_data(result, file_bytes);
}

static void write_dict(rw_writer *text, const rw_header *header) {
    /* NumPy leaves room for the slowest axis to grow to this many digits. */
    enum { GROWN_DIGITS = 21 };
    rw_write_text(text, "{'descr': ");
    rw_write_descr(text, header->descr.dtype);
    rw_write_text(text, ", 'fortran_order': ");
    rw_write_text(text, header->fortran_order ? "True, 'shape': " : "False, 'shape': ");
    rw_write_tuple(text, header->ndim, header->shape);
    rw_write_text(text, ", }");
    if (!header->ndim)
        return;
    int64_t slowest = header->shape[header->fortran_order ? header->ndim - 1 : 0];
    for (int digits = snprintf(NULL, 0, "%" PRId64, slowest); digits < GROWN_DIGITS; digits++)
        rw_write_text(text, " ");
}

/* Recodes UTF-8 in place, if Latin-1 has all of its characters. */
static bool to_latin1(rw_writer *text) {
    unsigned char *bytes = (unsigned char *)text->bytes;
    for (int64_t i = 0; i < text->length; i++)
        if (bytes[i] > 0xC3)
            return false;
    int64_t kept = 0;
    for (int64_t i = 0; i < text->length; i++) {
        bool pair = bytes[i] >= 0xC2;
        bytes[kept++] = pair ? (unsigned char)(bytes[i] << 6 | (bytes[i + 1] & 0x3F)) : bytes[i];
        i += pair;
    }
    text->length = kept;
    return true;
}

/* With a newline, and the spaces that align the data. */
static int64_t padded_length(int major, int64_t text_bytes) {
    enum { ALIGNMENT = 64 };
    return ((text_start(major) + text_bytes + 1) / ALIGNMENT + 1) * ALIGNMENT;
}

/* As NumPy does, takes the oldest version that can hold the text. */
static rw_status wrap_text(rw_writer *text, int64_t *length, char **result) {
    int major = 3;
    if (to_latin1(text))
        major = padded_length(1, text->length) - text_start(1) <= UINT16_MAX ? 1 : 2;
    *length = padded_length(major, text->length);
    if (*length > RW_HEADER_LIMIT)
        return rw_fail(RW_ERR_VALUE,
                       "the header would have %" PRId64 " bytes, past the limit of %d", *length,
                       RW_HEADER_LIMIT);
    rw_status status = rw_allocate(*length, 1, result);
    if (status)
        return status;
    char *bytes = memset(*result, ' ', (size_t)*length);
    memcpy(bytes, magic, MAGIC_BYTES);
    bytes[MAJOR_AT] = (char)major;
    bytes[MINOR_AT] = 0;
    for (int i = LENGTH_AT; i < text_start(major); i++)
        bytes[i] = (char)((*length - text_start(major)) >> 8 * (i - LENGTH_AT));
    memcpy(bytes + text_start(major), text->bytes, (size_t)text->length);
    bytes[*length - 1] = '\n';
    return RW_OK;
}

rw_status rw_header_format(rw_header *header, char **bytes) {
    *bytes = NULL;
    rw_status status = rw_descr_check(header->descr.dtype);
    if (status)
        return status;
    rw_writer text = {0};
    write_dict(&text, header);
    status = text.status ? text.status : wrap_text(&text, &header->length, bytes);
    free(text.bytes);
    return status;
}
