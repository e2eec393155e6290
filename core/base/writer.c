#include "core/base/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

static void grow(rw_writer *writer, int64_t needed) {
    char *larger = NULL;
    writer->status = rw_allocate(2 * needed + 128, 1, &larger);
    if (writer->status)
        return;
    if (writer->bytes)
        memcpy(larger, writer->bytes, (size_t)writer->length);
    free(writer->bytes);
    writer->bytes = larger;
    writer->capacity = 2 * needed + 128;
}

void rw_write_bytes(rw_writer *writer, const void *bytes, int64_t count) {
    if (!writer->status && (!writer->bytes || writer->length + count >= writer->capacity))
        grow(writer, writer->length + count);
    if (writer->status)
        return;
    memcpy(writer->bytes + writer->length, bytes, (size_t)count);
    writer->length += count;
    writer->bytes[writer->length] = '\0';
}

void rw_write_text(rw_writer *writer, const char *text) {
    rw_write_bytes(writer, text, (int64_t)strlen(text));
}

void rw_write_integer(rw_writer *writer, int64_t value) {
    char digits[sizeof "-9223372036854775808"], *end = digits + sizeof digits, *first = end;
    for (uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value; rest || first == end;
         rest /= 10)
        *--first = (char)('0' + rest % 10);
    if (value < 0)
        *--first = '-';
    rw_write_bytes(writer, first, end - first);
}

void rw_write_tuple(rw_writer *writer, int count, const int64_t *values) {
    rw_write_text(writer, "(");
    for (int i = 0; i < count; i++) {
        rw_write_text(writer, i ? ", " : "");
        rw_write_integer(writer, values[i]);
    }
    rw_write_text(writer, count == 1 ? ",)" : ")");
}

void rw_write_quoted(rw_writer *writer, const char *text) {
    static const char named[] = "\t\n\r", letters[] = "tnr";
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    rw_write_bytes(writer, &quote, 1);
    for (; *text; text++) {
        char piece[8] = {*text};
        const char *known = strchr(named, *text);
        if (known || *text == quote || *text == '\\')
            snprintf(piece, sizeof piece, "\\%c", known ? letters[known - named] : *text);
        else if ((unsigned char)*text < ' ' || *text == '\x7f')
            snprintf(piece, sizeof piece, "\\x%02x", (unsigned char)*text);
        rw_write_text(writer, piece);
    }
    rw_write_bytes(writer, &quote, 1);
}
