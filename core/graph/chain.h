/*
 * Pending results. A chain is one elementwise call that has not run, whose inputs may be pending
 * too; it runs as one fused program when its value is needed.
 *
 * A chain never communicates and reads no memory that the user can reach, so each rank may run it
 * whenever it likes. Its inputs are kept unchanged by running it before any of them is written.
 */
#ifndef RW_CORE_GRAPH_CHAIN_H
#define RW_CORE_GRAPH_CHAIN_H

#include "core/exec/loop.h"
#include "core/graph/operand.h"

typedef struct rw_chain {
    struct rw_chain *older, *newer;
    unsigned watched;             /* the floating-point exceptions that were noted at the call */
    int reads;                    /* the programs that have computed it without storing it */
    int64_t origin;               /* of a counter */
    rw_loop loop;                 /* without a function for a counter */
    rw_array result;              /* a description: it holds the layout, but not the buffer */
    int64_t weights[RW_MAX_DIMS]; /* of a counter */
    rw_operand inputs[];          /* `loop.nin` */
} rw_chain;

/* Whether a loop that writes only to `result` is better left pending. */
bool rw_chain_worthwhile(const rw_array *result);

/*
 * Leaves `result`, whose buffer has no memory, pending on a loop. The inputs must be settled. Sets
 * `*deferred` to false, and changes nothing, if one of them must be read now.
 */
rw_status rw_chain_defer(const rw_loop *loop, const rw_operand *inputs, rw_array *result,
                         bool *deferred);

/* Leaves an int64 `result` pending on `origin + sum(weights[axis] * global index)`. */
rw_status rw_chain_count(int64_t origin, const int64_t *weights, rw_array *result);

/* Runs the buffer's chain, if it has one, and stores the result. */
rw_status rw_chain_force(rw_buffer *buffer);

/* Runs every chain that reads the buffer and whose result can still be asked for. */
rw_status rw_chain_force_readers(rw_buffer *buffer);

/* Runs every chain whose result can still be asked for. */
rw_status rw_chain_force_all(rw_context *ctx);

/* *Settles* an array: runs its chain, unless that can be fused into a program over `box`. */
rw_status rw_chain_settle(const rw_array *array, const rw_box *box);

/* Runs chains until a program of these operands keeps within the bounds on length and memory. */
rw_status rw_chain_bound(int count, const rw_operand *operands);

/* Before a program reads the operands: stores the values that it would compute a second time. */
rw_status rw_chain_note_read(int count, const rw_operand *operands);

void rw_chain_discard(rw_chain *chain);

#endif
