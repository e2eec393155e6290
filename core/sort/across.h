/* Sorting records across the ranks. */
#ifndef RW_CORE_SORT_ACROSS_H
#define RW_CORE_SORT_ACROSS_H

#include "core/move/route.h"
#include "core/sort/threaded.h"

/* A few numbers for each rank. */
typedef struct rw_across {
    const rw_layout *from, *to; /* `to` is ascending */
    struct rw_window *windows;
    int64_t *numbers;
    rw_router router;
} rw_across;

/* Both local. One that failed to open may be closed. */
rw_status rw_across_open(rw_context *ctx, const rw_layout *from, const rw_layout *to,
                         rw_across *result);
void rw_across_close(rw_across *across);

/*
 * Turns this rank's block of `from`, in the sorter, into its block of `to` in the sorted whole.
 * Collective, after an agreement. The sorter has room for the larger block.
 */
rw_status rw_sort_across(rw_across *across, rw_sorter *sorter);

#endif
