/* Applying updates in order to this rank's block of the target. Local. */
#ifndef RW_CORE_OPS_SCATTER_BLOCK_H
#define RW_CORE_OPS_SCATTER_BLOCK_H

#include "core/ops/scatter/apply.h"

typedef struct rw_block {
    rw_array own;     /* a description of the block, as an array that is not split */
    rw_array *staged; /* a copy that takes the updates in its place, or NULL */
    bool among_all;   /* the updates are those for all blocks, and numbered in the whole target */
    int64_t first;    /* then the number of this block's first element; otherwise 0 */
    int threads;
    rw_applier applier;
} rw_block;

/* Runs pending work that reads the target, so it comes before any reader. `block` is zeroed. */
rw_status rw_block_open(const rw_scatter_plan *plan, int threads, rw_block *block);

/* The updates' cells have been checked. Unless `among_all`, they count from the block's first. */
rw_status rw_block_update(const rw_block *block, const rw_updates *updates);

/* Copies a staged block back if `commit`. Allows a zeroed block. */
void rw_block_close(rw_block *block, bool commit);

/* Copies between two arrays that are not split or pending, with one dtype and shape. Cannot fail.
 */
void rw_block_overwrite(const rw_array *target, const rw_array *source);

#endif
