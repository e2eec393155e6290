#include "core/io/cursor.h"

#include <ctype.h>
#include <string.h>

#include "core/base/error.h"

rw_status rw_cursor_expected(const rw_cursor *text, const char *what) {
    return rw_fail(RW_ERR_FORMAT, "its header is malformed: expected %s at byte %td", what,
                   text->at - text->start);
}

char rw_cursor_peek(rw_cursor *text) {
    while (text->at < text->end && *text->at && strchr(" \t\r\n", *text->at))
        text->at++;
    return text->at < text->end ? *text->at : '\0';
}

bool rw_cursor_take(rw_cursor *text, const char *token) {
    size_t length = strlen(token);
    if (rw_cursor_peek(text) != *token || (size_t)(text->end - text->at) < length ||
        memcmp(text->at, token, length) != 0)
        return false;
    text->at += length;
    return true;
}

/* These give 0 at the end of the text, and for what is malformed. */

static uint32_t next_byte(rw_cursor *text) {
    return text->at < text->end ? (unsigned char)*text->at++ : 0;
}

static uint32_t next_hex(rw_cursor *text, int digits) {
    uint32_t code = 0;
    for (; digits; digits--) {
        int digit = (int)next_byte(text);
        if (!isxdigit(digit))
            return 0;
        code = 16 * code + (uint32_t)(isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10);
    }
    return code;
}

/* The escapes that Python's `repr` writes. */
static uint32_t next_escaped(rw_cursor *text) {
    static const char letters[] = "\\'\"tnr", meanings[] = "\\'\"\t\n\r";
    int letter = (int)next_byte(text);
    if (letter == 'x' || letter == 'u' || letter == 'U')
        return next_hex(text, letter == 'x' ? 2 : letter == 'u' ? 4 : 8);
    const char *known = strchr(letters, letter);
    return known ? (uint32_t)meanings[known - letters] : 0;
}

static uint32_t next_character(rw_cursor *text) {
    uint32_t code = next_byte(text);
    if (code == '\\')
        return next_escaped(text);
    if (code < 0x80 || !text->utf8)
        return code;
    if (code < 0xC2 || code > 0xF4)
        return 0;
    int more = code < 0xE0 ? 1 : code < 0xF0 ? 2 : 3;
    for (code &= 0x3FU >> more; more; more--) {
        uint32_t byte = next_byte(text);
        if (byte >> 6 != 2)
            return 0;
        code = code << 6 | (byte & 0x3F);
    }
    return code;
}

static void put_character(rw_cursor *text, uint32_t code) {
    static const unsigned char leads[] = {0, 0xC0, 0xE0, 0xF0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *text->room++ = (char)(leads[more] | code >> 6 * more);
    while (more--)
        *text->room++ = (char)(0x80 | (code >> 6 * more & 0x3F));
}

const char *rw_cursor_string(rw_cursor *text) {
    rw_cursor_take(text, "u"); /* Python 2 wrote this before Unicode. */
    char quote = rw_cursor_peek(text), *result = text->room;
    if (quote != '\'' && quote != '"')
        return NULL;
    for (text->at++; text->at == text->end || *text->at != quote;) {
        uint32_t code = next_character(text);
        if (!code || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
            return NULL;
        put_character(text, code);
    }
    text->at++;
    *text->room++ = '\0';
    return result;
}

static rw_status take_extent(rw_cursor *text, int64_t *extent) {
    if (!isdigit((unsigned char)rw_cursor_peek(text)))
        return rw_cursor_expected(text, "an extent of 0 or more");
    for (*extent = 0; text->at < text->end && isdigit((unsigned char)*text->at); text->at++)
        if (__builtin_mul_overflow(*extent, 10, extent) ||
            __builtin_add_overflow(*extent, *text->at - '0', extent))
            return rw_fail(RW_ERR_FORMAT, "an extent of its shape overflows 64 bits");
    rw_cursor_take(text, "L"); /* Python 2 wrote this after a long integer. */
    return RW_OK;
}

rw_status rw_cursor_shape(rw_cursor *text, int *ndim, int64_t shape[RW_MAX_DIMS]) {
    if (!rw_cursor_take(text, "("))
        return rw_cursor_expected(text, "a tuple");
    for (*ndim = 0; !rw_cursor_take(text, ")");) {
        int64_t extent = 0;
        rw_status status = take_extent(text, &extent);
        if (status)
            return status;
        if (*ndim == RW_MAX_DIMS)
            return rw_fail(RW_ERR_UNSUPPORTED, "it has more than %d dimensions", RW_MAX_DIMS);
        shape[(*ndim)++] = extent;
        if (!rw_cursor_take(text, ",") && (*ndim == 1 || rw_cursor_peek(text) != ')'))
            return rw_cursor_expected(text, "a comma");
    }
    return RW_OK;
}
