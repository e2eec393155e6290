/*
 * A node's *stage* counts the messages, one after another, that its pending history took. Rows that
 * a rank sends are computed on their own, and each stage behind them widens the rows that this
 * takes.
 */
#ifndef RW_CORE_GRAPH_STAGE_H
#define RW_CORE_GRAPH_STAGE_H

#include "core/array/array.h"

/* Of the elements in an array's block. */
int rw_stage_of(const rw_array *array);

/* Puts a buffer's version, if that is pending, at `stage` or later. */
void rw_raise_stage(const rw_buffer *buffer, int stage);

#endif
