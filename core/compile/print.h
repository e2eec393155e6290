/* Printing a run of ops as a *segment*: a C function that loops over the rows and vectors of a
 * tile. */
#ifndef RW_CORE_COMPILE_PRINT_H
#define RW_CORE_COMPILE_PRINT_H

#include "core/compile/code.h"
#include "core/compile/source.h"

enum { RW_MOST_VECTORS = 4 };

typedef struct rw_printer {
    rw_code *code;
    rw_source *source;
    rw_native *native;       /* has room for the logs */
    bool thin;               /* see rw_lower */
    rw_code_stream **spills; /* for each op: the buffer that takes it to later segments, or NULL */
    /* Its working memory, which is NULL at first: */
    struct rw_printed *printed;
    struct rw_statement *statements;
    rw_pointer *pointers;
} rw_printer;

/*
 * Fills in `stage` for the ops from `first` to `end`, on that many `vectors` at a time. Gives
 * false if they leave nothing to do.
 */
bool rw_print_segment(rw_printer *printer, int first, int end, int vectors, rw_stage *stage);

#endif
