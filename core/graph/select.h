/* Choosing the part of the tape that a flush computes, and which of its values must be stored. */
#ifndef RW_CORE_GRAPH_SELECT_H
#define RW_CORE_GRAPH_SELECT_H

#include "core/graph/node.h"

/* What becomes of the newest node of a selection, if it is the value that a call is waiting for. */
typedef enum rw_sink {
    RW_SINK_NONE,
    RW_SINK_MEMORY, /* it goes to `target` */
    RW_SINK_READER  /* it is computed on demand, in C order */
} rw_sink;

/* Nodes that read only earlier ones. Each node's `number` is its place. */
typedef struct rw_selection {
    int count, nedges;
    rw_node **nodes;
    rw_sink sink;
    rw_edge target;
    rw_node *newest; /* if it is set, no newer node is wanted */
} rw_selection;

/* A selection starts with this, and then says which nodes it wants. */
void rw_select_start(rw_context *ctx);

/* A pending node, to be stored. */
void rw_select_output(rw_node *node);

/* The live nodes that need a buffer's version. */
void rw_select_readers(rw_buffer *buffer);

/* The live nodes, with or without those that may need a user's loop. */
void rw_select_all(rw_context *ctx, bool foreign);

/*
 * Adds the live nodes that are best computed in the same passes. `sink` is the tape's newest node,
 * or NULL.
 */
void rw_select_companions(rw_context *ctx, rw_node *sink);

/*
 * Lists the wanted nodes and all that they read, until the next selection. With `counts`, a kept
 * value that is computed for the second time becomes an output.
 */
rw_status rw_select_finish(rw_context *ctx, rw_node *sink, bool counts, rw_selection *result);

/* For the nodes of a finished selection. A *kept* node can be asked for again. */
bool rw_is_output(const rw_node *node);
static inline bool rw_is_kept(const rw_node *node) {
    return node->buffer || node->borrowed || node->ticket || node->references > node->readers;
}

#endif
