/* Making the nodes of a call from its operands. */
#ifndef RW_CORE_GRAPH_FRAME_H
#define RW_CORE_GRAPH_FRAME_H

#include "core/graph/node.h"
#include "core/graph/operand.h"

/* How the axes of a call's nodes lie in its box. */
typedef struct rw_frame {
    const rw_box *box;
    rw_block_form form;
    int axes[RW_BLOCK_DIMS];
    unsigned reversed; /* a bit for each of those */
    /* Set for a call that runs at once, whose stored operands are borrowed and never copied. */
    bool immediate;
    const rw_array *target; /* with `target_node`: the memory that such a call writes, if any */
    rw_node *target_node;
} rw_frame;

/* With the box's axes in `order`, slowest first. False if too many are longer than 1. */
bool rw_frame_in_order(const rw_box *box, const int *order, const rw_dtype *dtype, rw_frame *frame);

/* In the order of a piece's memory. */
bool rw_frame_of(const rw_box *box, const rw_piece *piece, rw_frame *frame);

/* A piece as a view of its buffer, without a node. */
void rw_frame_view(const rw_frame *frame, const rw_piece *piece, rw_edge *view);

/* Each edge below comes with a reference to its node, or is a constant after a failure. */

/* An operand's values now. Memory that the user can reach is copied. */
rw_status rw_frame_operand(const rw_frame *frame, const rw_operand *operand, rw_edge *result);

/* Borrows the memory of a piece that is not pending. */
rw_status rw_frame_borrow(const rw_frame *frame, const rw_piece *piece, rw_edge *result);

/* A new node of `dtype` on the tape. A NULL `loop` copies. It takes over the inputs' references. */
rw_status rw_frame_map(const rw_frame *frame, rw_context *ctx, const rw_loop *loop,
                       const rw_edge *inputs, const rw_dtype *dtype, rw_edge *result);

/* The same from operands. */
rw_status rw_frame_call(const rw_frame *frame, const rw_loop *loop, const rw_operand *inputs,
                        const rw_dtype *dtype, rw_edge *result);

#endif
