/*
 * Left folds, for loops that cannot be regrouped. Each rank takes the running totals from the one
 * before it, a round of lines at a time, so that with many lines the ranks work as a pipeline.
 */
#ifndef RW_CORE_OPS_FOLD_SEQUENTIAL_H
#define RW_CORE_OPS_FOLD_SEQUENTIAL_H

#include "core/ops/fold/lines.h"

typedef struct rw_sequential {
    const rw_lines *lines;
    char *out;
    bool scan;
    int64_t round, line, width; /* the most lines in a round, and those of the current one */
    char *running;              /* the totals of the current round */
    rw_loop begin;              /* turns a line's first element into a total */
    rw_memory memory;
} rw_sequential;

/* Plans a reduction or a scan of open lines into `out`. Local. rw_pool_give `memory` afterwards. */
rw_status rw_sequential_plan(const rw_lines *lines, bool scan, char *out, rw_sequential *plan);

/* After an agreement, runs it. A loop's failure does not keep it from communicating. */
rw_status rw_sequential_run(rw_sequential *plan);

#endif
