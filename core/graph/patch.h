/* A *patch* is a pending write to part of a block. Each adds seams, and so regions to plan and run.
 */
#ifndef RW_CORE_GRAPH_PATCH_H
#define RW_CORE_GRAPH_PATCH_H

#include "core/graph/index_map.h"

typedef struct rw_patch {
    /* The caller's: */
    rw_buffer *buffer;
    const rw_block_form *part; /* what is written, with its axes in the order of memory */
    rw_edge view;              /* where that lies in the block */
    bool reads_pending;        /* or a column, which is worth deferring as much */
    bool reads_fold;           /* one that is pending */
    bool shares_halo;
    /* rw_plan_patch's: */
    rw_block_form form; /* of the whole block */
    rw_index_map map;   /* from the part to that */
    int weight;
} rw_patch;

/* Whether the view is all of the block, so that no patch is needed. */
bool rw_covers_block(const rw_patch *patch);

/* If so, rw_recount_patches must come before the next. That may flush. */
bool rw_has_too_many_patches(const rw_buffer *buffer);
rw_status rw_recount_patches(const rw_buffer *buffer);

/* False if the write is better made now, or cannot be a patch. */
bool rw_plan_patch(rw_patch *patch);

/* Gives the buffer its next version. It takes over the reference of `value`. */
rw_status rw_record_patch(const rw_patch *patch, const rw_edge *value);

#endif
