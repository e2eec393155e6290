/*
 * Loading and storing *columns*: one number of each point, a stream's step apart. Neighbouring
 * columns, such as the parts of complex numbers or the three of an N x 3 array, move as whole
 * vectors and are shuffled.
 */
#ifndef RW_CORE_COMPILE_COLUMNS_H
#define RW_CORE_COMPILE_COLUMNS_H

#include "core/compile/code.h"

typedef struct rw_column {
    rw_code_stream *stream;
    int64_t offset, size;
    /* Of a store: */
    int value;
    bool in_place, streaming;
} rw_column;

/* Whole vectors may be read anywhere in the bytes from `first` to `end` of each point, and between.
 */
int rw_load_column(rw_code *code, rw_column column, int64_t first, int64_t end);

/* Sorts the columns. Stores in place come last, after their logs. */
void rw_store_columns(rw_code *code, int count, rw_column *columns);

#endif
