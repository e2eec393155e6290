/*
 * A node's *stage* counts the messages, one after another, that its pending history took. Rows that
 * a rank sends are computed on their own, and each stage behind them widens the rows that this
 * takes.
 */
#ifndef RW_CORE_GRAPH_STAGE_H
#define RW_CORE_GRAPH_STAGE_H

#include "core/array/array.h"

/* Every rank counts a halo, whether or not it receives any of its rows. */
typedef struct rw_halo_stage {
    int number;
    uint64_t ticket; /* of the latest halo behind it (core/comm/halo.h), or 0 */
} rw_halo_stage;

/* Of the elements in an array's block. */
rw_halo_stage rw_stage_of(const rw_array *array);

/* Puts a buffer's version, if that is pending, at `stage` or later. */
void rw_raise_stage(const rw_buffer *buffer, rw_halo_stage stage);

#endif
