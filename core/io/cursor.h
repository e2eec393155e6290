/* Reading the Python literals of a .npy header. */
#ifndef RW_CORE_IO_CURSOR_H
#define RW_CORE_IO_CURSOR_H

#include "rankwise/array.h"

typedef struct rw_cursor {
    const char *start, *at, *end;
    bool utf8;  /* or else Latin-1 */
    char *room; /* for the strings that are taken: two bytes for each of the text */
} rw_cursor;

/* Fails with RW_ERR_FORMAT, and names the place. */
rw_status rw_cursor_expected(const rw_cursor *text, const char *what);

/* Skips spaces, and gives the next character, or NUL at the end. */
char rw_cursor_peek(rw_cursor *text);

/* Moves past `token` if it comes next. */
bool rw_cursor_take(rw_cursor *text, const char *token);

/* The quoted string that comes next, in UTF-8; NULL if there is none, or if it holds a NUL. */
const char *rw_cursor_string(rw_cursor *text);

/* A tuple of extents. */
rw_status rw_cursor_shape(rw_cursor *text, int *ndim, int64_t shape[RW_MAX_DIMS]);

#endif
