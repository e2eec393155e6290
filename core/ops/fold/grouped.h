/*
 * Folds that regroup, by the tree of partial.h.
 *
 * Threads share out the lines or, where those are few, chunks of the positions. Partials that
 * must be joined, between chunks or ranks, are kept for a bounded round of lines at a time.
 */
#ifndef RW_CORE_OPS_FOLD_GROUPED_H
#define RW_CORE_OPS_FOLD_GROUPED_H

#include "core/ops/fold/lines.h"

typedef struct rw_grouped {
    rw_lines *lines;
    char *out;
    int bits, capacity;
    bool crosses, joins; /* whether partials are joined between ranks; between ranks or chunks */
    int chunks;
    atomic_bool decided;        /* a chunk of the only line has an absorbing value */
    int64_t round, line, width; /* the most lines in a round, and those of the current one */
    int64_t room, thread_bytes;
    char *thread_memory;
    rw_partial *parts; /* one for each chunk, and two spare */
    rw_memory memory;
} rw_grouped;

/* Plans a reduction or a scan of open lines into `out`. Local. rw_pool_give `memory` afterwards. */
rw_status rw_grouped_plan(rw_lines *lines, bool scan, char *out, rw_grouped *plan);

/* After an agreement, these run it. A loop's failure does not keep them from communicating. */
rw_status rw_grouped_reduce(rw_grouped *plan);
rw_status rw_grouped_scan(rw_grouped *plan);

#endif
