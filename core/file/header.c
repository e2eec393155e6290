/*
 * A header is a magic string, a version, a length, and the text of a Python dict such as
 * {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }, padded with spaces.
 */
#include "core/file/header.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "core/base/error.h"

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

typedef struct cursor {
    const char *start, *at, *end;
} cursor;

static rw_status expected(const cursor *text, const char *what) {
    return rw_fail(RW_ERR_FORMAT, "its header is malformed: expected %s at byte %td", what,
                   text->at - text->start);
}

/* Skips spaces, and gives the next character, or NUL at the end. */
static char peek(cursor *text) {
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
        text->at++;
    return text->at < text->end ? *text->at : '\0';
}

static bool take(cursor *text, const char *token) {
    size_t length = strlen(token);
    if (peek(text) != *token || (size_t)(text->end - text->at) < length ||
        memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

/* A short quoted string of printable ASCII. No key or descr has escapes. */
static bool take_string(cursor *text, char result[RW_DESCR_BYTES]) {
    char quote = peek(text);
    if (quote != '\'' && quote != '"')
        return false;
    for (int i = 0; i < RW_DESCR_BYTES && i + 1 < text->end - text->at; i++) {
        result[i] = text->at[i + 1];
        if (result[i] == quote) {
            result[i] = '\0';
            text->at += i + 2;
            return true;
        }
        if (result[i] < ' ' || result[i] > '~')
            return false;
    }
    return false;
}

static rw_status parse_descr(cursor *text, rw_header *header) {
    char descr[RW_DESCR_BYTES];
    if (peek(text) == '[' || peek(text) == '(')
        return rw_fail(RW_ERR_UNSUPPORTED, "it holds records, which are not supported: save each "
                                           "field as a file of its own");
    if (!take_string(text, descr))
        return expected(text, "a dtype");
    return rw_descr_parse(descr, &header->descr);
}

static rw_status parse_order(cursor *text, rw_header *header) {
    header->fortran_order = take(text, "True");
    return header->fortran_order || take(text, "False") ? RW_OK : expected(text, "True or False");
}

static rw_status parse_extent(cursor *text, int64_t *extent) {
    if (!isdigit((unsigned char)peek(text)))
        return expected(text, "an extent of 0 or more");
    for (*extent = 0; text->at < text->end && isdigit((unsigned char)*text->at); text->at++)
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *text->at - '0', extent))
            return rw_fail(RW_ERR_FORMAT, "an extent of its shape overflows 64 bits");
    take(text, "L"); /* Python 2 wrote this after a long integer. */
    return RW_OK;
}

static rw_status parse_shape(cursor *text, rw_header *header) {
    if (!take(text, "("))
        return expected(text, "a tuple");
    while (!take(text, ")")) {
        int64_t extent = 0;
        rw_status status = parse_extent(text, &extent);
        if (status)
            return status;
        if (header->ndim == RW_MAX_DIMS)
            return rw_fail(RW_ERR_UNSUPPORTED, "it has more than %d dimensions", RW_MAX_DIMS);
        header->shape[header->ndim++] = extent;
        if (!take(text, ",") && (header->ndim == 1 || peek(text) != ')'))
            return expected(text, "a comma");
    }
    return RW_OK;
}

static const struct {
    const char *key;
    rw_status (*parse)(cursor *text, rw_header *header);
} entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};
enum { ENTRIES = sizeof entries / sizeof *entries };

static rw_status parse_entry(cursor *text, bool seen[ENTRIES], rw_header *header) {
    char key[RW_DESCR_BYTES];
    if (!take_string(text, key))
        return expected(text, "a key");
    if (!take(text, ":"))
        return expected(text, "a colon");
    for (int i = 0; i < ENTRIES; i++)
        if (!seen[i] && strcmp(key, entries[i].key) == 0) {
            seen[i] = true;
            return entries[i].parse(text, header);
        }
    return rw_fail(RW_ERR_FORMAT, "its header is malformed: the key '%s' is unknown or repeated",
                   key);
}

static rw_status parse_dict(cursor *text, rw_header *header) {
    bool seen[ENTRIES] = {false};
    if (!take(text, "{"))
        return expected(text, "a dict");
    while (!take(text, "}")) {
        rw_status status = parse_entry(text, seen, header);
        if (status)
            return status;
        if (!take(text, ",") && peek(text) != '}')
            return expected(text, "a comma");
    }
    if (peek(text) || text->at < text->end)
        return expected(text, "only spaces");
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
                       "it is truncated: shape %s of %s takes %" PRId64 " bytes, but %" PRId64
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
    cursor text = {bytes, bytes + text_start(bytes[MAJOR_AT]), bytes + result->length};
    status = parse_dict(&text, result);
    return status ? status : check_data(result, file_bytes);
}

rw_status rw_header_format(rw_header *header, char bytes[RW_HEADER_WRITTEN]) {
    /* NumPy leaves room for the slowest axis to grow to this many digits, and aligns the data. */
    enum { GROWN_DIGITS = 21, ALIGNMENT = 64 };
    char descr[RW_DESCR_BYTES];
    rw_status status = rw_descr_format(header->descr.dtype, descr);
    if (status)
        return status;
    int used = text_start(1), room = 0;
    used += snprintf(bytes + used, RW_HEADER_WRITTEN - used,
                     "{'descr': '%s', 'fortran_order': %s, 'shape': (", descr,
                     header->fortran_order ? "True" : "False");
    for (int axis = 0; axis < header->ndim; axis++) {
        const char *separator = axis + 1 < header->ndim ? ", " : axis ? "" : ",";
        int written = snprintf(bytes + used, RW_HEADER_WRITTEN - used, "%" PRId64 "%s",
                               header->shape[axis], separator);
        if (axis == (header->fortran_order ? header->ndim - 1 : 0))
            room = GROWN_DIGITS - (written - (int)strlen(separator));
        used += written;
    }
    used += snprintf(bytes + used, RW_HEADER_WRITTEN - used, "), }");
    int length = ((used + room + 1) / ALIGNMENT + 1) * ALIGNMENT;
    memset(bytes + used, ' ', (size_t)(length - used));
    bytes[length - 1] = '\n';
    memcpy(bytes, magic, MAGIC_BYTES);
    bytes[MAJOR_AT] = 1;
    bytes[MINOR_AT] = 0;
    bytes[LENGTH_AT] = (char)((length - text_start(1)) % 256);
    bytes[LENGTH_AT + 1] = (char)((length - text_start(1)) / 256);
    header->length = length;
    return RW_OK;
}
