/* Bytes or text of a length that is not known beforehand. */
#ifndef RW_CORE_WRITER_H
#define RW_CORE_WRITER_H

#include "rankwise/base.h"

/* Starts zeroed. After a failure it takes nothing more. The caller frees `bytes`. */
typedef struct rw_writer {
    char *bytes; /* followed by a NUL */
    int64_t length, capacity;
    rw_status status;
} rw_writer;

void rw_write_bytes(rw_writer *writer, const void *bytes, int64_t count);
void rw_write_text(rw_writer *writer, const char *text);
void rw_write_integer(rw_writer *writer, int64_t value);

/* As Python prints a tuple, and a string that is in UTF-8. */
void rw_write_tuple(rw_writer *writer, int count, const int64_t *values);
void rw_write_quoted(rw_writer *writer, const char *text);

#endif
