/* Sorting records across the ranks. */
#ifndef RW_CORE_OPS_SORT_DISTRIBUTED_H
#define RW_CORE_OPS_SORT_DISTRIBUTED_H

#include "core/move/route.h"
#include "core/ops/sort/threaded.h"

/* A few numbers for each rank. */
typedef struct rw_distributed_sort {
    const rw_layout *from, *to; /* `to` is ascending */
    struct rw_window *windows;
    int64_t *numbers;
    rw_router router;
} rw_distributed_sort;

/* Both local. One that failed to open may be closed. */
rw_status rw_distributed_sort_open(rw_context *ctx, const rw_layout *from, const rw_layout *to,
                                   rw_distributed_sort *result);
void rw_distributed_sort_close(rw_distributed_sort *distributed);

/*
 * Turns this rank's block of `from`, in the sorter, into its block of `to` in the sorted whole.
 * Collective, after an agreement. The sorter has room for the larger block.
 */
rw_status rw_distributed_sort_run(rw_distributed_sort *distributed, rw_sorter *sorter);

#endif
