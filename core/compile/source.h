/*
 * The C source of a module. It is made of fixed texts and numbers, and never of a name that a user
 * chose. It exports the array `segments`, and holds equal segments once.
 */
#ifndef RW_CORE_COMPILE_SOURCE_H
#define RW_CORE_COMPILE_SOURCE_H

#include "core/base/arena.h"
#include "core/base/writer.h"

/* Starts zeroed. */
typedef struct rw_source {
    rw_writer text;
    rw_growable segments;
    int nsegments;
    int statements; /* in all segments, which is what the compiler's time depends on */
} rw_source;

/* As printf, which is several times slower, but with only %s, and %d for an int64_t. */
void rw_write_code(rw_writer *writer, const char *format, ...);

/* Between these comes a function's body. The second gives its number in `segments`. */
void rw_begin_segment(rw_source *source, int lanes);
int rw_end_segment(rw_source *source, int statements);

/* Ends the text, which lacks only rw_prelude before it. NULL after a failure. */
const char *rw_end_source(rw_source *source);

void rw_source_free(rw_source *source);

/* The text of prelude.inc. */
extern const char rw_prelude[];

#endif
