/*
 * The tape: a rank's pending work, in single-assignment form. A *node* is one version of a block.
 * A write makes a new version, so what an earlier call reads never changes.
 *
 * A node never sends and reads no memory that the user can reach, so each rank may compute
 * it whenever it likes. It lasts while a buffer has it as its version or another node reads it.
 */
#ifndef RW_CORE_GRAPH_NODE_H
#define RW_CORE_GRAPH_NODE_H

#include "core/array/buffer.h"
#include "core/exec/loop.h"

/* What a node reads: a view of another node as it would lie in memory, or one value. */
typedef struct rw_edge {
    struct rw_node *node; /* NULL for a constant */
    const rw_dtype *dtype;
    union {
        struct {
            int64_t offset, strides[RW_BLOCK_DIMS]; /* in bytes, along the reader's axes */
        };
        _Alignas(RW_LARGEST_NUMBER) char constant[RW_LARGEST_NUMBER];
    };
} rw_edge;

/* `count` indices along an axis, rising. */
typedef struct rw_range {
    int64_t start, step, count;
} rw_range;

typedef struct rw_ranges {
    rw_range along[RW_BLOCK_DIMS];
} rw_ranges;

typedef enum rw_node_kind {
    RW_NODE_STORED,
    RW_NODE_MAP,    /* a loop over its edges, which are cast for it, as its result is to `dtype` */
    RW_NODE_PIECES, /* each edge fills its ranges, over the earlier ones; the rest is undefined */
    RW_NODE_FOLD,   /* an rw_reduction of the lines of one edge, whose last stride is along them */
    RW_NODE_COUNTER /* its one edge has no node, and yields the offsets themselves as int64 */
} rw_node_kind;

typedef struct rw_node {
    struct rw_node *older, *newer; /* on the tape, until it is stored */
    rw_context *ctx;
    struct rw_account *account; /* that asked for it, if accounts are kept */
    rw_buffer *buffer;          /* whose current version it is; then it is *live* */
    int references;             /* from edges, and from rw_node_create's caller */
    rw_node_kind kind;
    int nedges;
    int stage, least_stage; /* see stage.h */
    int patches;            /* writes in a row to parts of its block, by weight */
    unsigned watched;       /* the floating-point exceptions that were noted at the call */
    bool written;           /* it replaced an earlier version */
    bool computed;          /* a pass has computed it without storing it */
    bool tried;             /* a flush has needed it */
    bool foreign;           /* it may need a user's loop, which could fail */
    bool folded;            /* it may need a pending fold */
    bool immediate;         /* it belongs to the call now running */
    bool borrowed;          /* stored in memory that is not its own */
    bool bounded;           /* its elements are known to lie within `bounds` */
    bool staged;            /* its `stage` has been found, and so have those of older nodes */
    bool torn;              /* it needs the rows of a halo that was lost */
    uint64_t latest_halo;   /* the highest ticket among the calls behind it: see stage.h */
    uint64_t ticket;        /* of the halo that fills its memory (core/comm/halo.h), or 0 */
    /* For core/graph/select.c. The rest holds only while `walk` is the tape's. */
    uint64_t walk;
    unsigned marks;
    int number, readers;

    rw_block_form form;
    int64_t bytes;
    rw_memory memory; /* once stored. A live node's is its buffer's. */
    rw_ranges *ranges;
    int64_t length; /* of a fold's lines */
    rw_bounds bounds;
    rw_loop loop;
    rw_edge edges[];
} rw_node;

/* A pending node, with room for `nedges`. It is not on the tape until rw_node_append. */
rw_status rw_node_create(rw_context *ctx, rw_node_kind kind, const rw_block_form *form, int nedges,
                         rw_node **result);

/* For an edge that has been filled in where the next one goes. */
static inline void rw_node_count_edge(rw_node *node) {
    const rw_node *source = node->edges[node->nedges++].node;
    node->foreign |= source && source->foreign;
    node->folded |= source && source->folded;
}

/* Takes over a reference to the edge's node. */
static inline void rw_node_add_edge(rw_node *node, const rw_edge *edge) {
    node->edges[node->nedges] = *edge;
    rw_node_count_edge(node);
}

void rw_node_append(rw_node *node);

/* Gives up a reference. NULL is allowed. */
void rw_node_drop(rw_node *node);

/* A new reference to a buffer's current version. Its memory, if it has any, is from the pool. */
rw_status rw_node_of(rw_buffer *buffer, rw_node **result);

/* A stored node over memory that outlives it. */
rw_status rw_node_borrow(rw_context *ctx, char *data, rw_node **result);

/* Makes a pending node a buffer's version. Nodes that read the old one keep its memory. */
void rw_node_attach(rw_node *node, rw_buffer *buffer);

/* Parts a buffer from its version and its memory. */
void rw_node_detach(rw_buffer *buffer);

/* Turns a pending node into a stored one, once its `memory` has been filled. */
void rw_node_store(rw_node *node);

/* Takes the memory of a stored node that is not live. */
rw_memory rw_node_take_memory(rw_node *node);

static inline bool rw_node_is_pending(const rw_node *node) {
    return node && node->kind != RW_NODE_STORED;
}

#endif
