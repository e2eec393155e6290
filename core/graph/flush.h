/*
 * To *flush* is to compute pending nodes. Local. After a failure each node is stored or still
 * pending, and nothing is lost.
 */
#ifndef RW_CORE_GRAPH_FLUSH_H
#define RW_CORE_GRAPH_FLUSH_H

#include "core/graph/node.h"

/* Gives a buffer the memory of its version, if that is pending. */
rw_status rw_flush(rw_buffer *buffer);

/* The same, and afterwards no node reads that memory. */
rw_status rw_flush_for_write(rw_buffer *buffer);

rw_status rw_flush_all(rw_context *ctx);

/* Flushes the time steps that are better not fused with later ones: see cuts.h. */
rw_status rw_flush_earlier_steps(rw_context *ctx);

/* Flushes the older part of the tape. */
rw_status rw_flush_window(rw_context *ctx);

/* Before recording a block of `bytes`: keeps the tape, and the memory that it holds, bounded. */
rw_status rw_flush_to_make_room(rw_context *ctx, int64_t bytes);

/* Whether that would flush anything. */
bool rw_tape_is_full(const rw_context *ctx, int64_t bytes);

/* Before making a new array: frees the blocks that only the tape holds, and no version replaces. */
rw_status rw_flush_to_free_blocks(rw_context *ctx);

/*
 * Computes a *sink*, the tape's newest node, into memory that no other node reads. A `peek` takes
 * a few of the elements of its inputs, and so does not count as reading them.
 */
rw_status rw_flush_sink(rw_node *sink, const rw_edge *target, bool peek);

/* The last pass of a plan, to be run by the caller. */
typedef struct rw_open_pass {
    struct rw_plan *plan;
    const struct rw_pass *pass;
    uintptr_t *bases;
    const struct rw_planned_pass
        *feeder; /* NULL, or the pass before, if the caller is to run it too */
    rw_node **nodes;
} rw_open_pass;

/*
 * Does all that must come before a reader's pass, which is valid until the next flush. For a reader
 * that is `alone`, it may leave a feeder, whose outputs have their memory. A `peek` takes a few
 * elements, so nothing counts as computed.
 */
rw_status rw_flush_for_reader(rw_node *sink, bool alone, bool peek, rw_open_pass *result);

/* Ends a feeder that has been run whole, or not at all. */
void rw_open_pass_end_feeder(rw_context *ctx, const rw_open_pass *open, bool has_run);

/* A zeroed one is allowed. */
void rw_open_pass_free(rw_open_pass *open);

#endif
