/* The arguments of a scatter. */
#ifndef RW_CORE_OPS_SCATTER_CALL_H
#define RW_CORE_OPS_SCATTER_CALL_H

#include "core/array/array.h"
#include "core/exec/loop.h"

typedef struct rw_scatter_call {
    const char *operation; /* for messages and the fingerprint */
    const rw_loop *loop;   /* one output; rw_cast_loop converts the operands to and from it */
    rw_algebra algebra;    /* RW_SEQUENTIAL unless the loop has one dtype three times */
    /* For a loop with `folds->at`, either of these spares tables a record of the bins in use: */
    const void *neutral; /* NULL, or a value that leaves every bit of the other operand alone */
    bool idempotent;
    bool from_zero;    /* a negative index is out of bounds */
    unsigned retry_on; /* exceptions after which regrouped updates are done again in order */
    const rw_array *target;
    int count;                      /* at most the target's `ndim` */
    const rw_array *const *indices; /* of integers; NULL for an axis that is taken whole */
    const rw_array *values;         /* NULL for a unary loop */
} rw_scatter_call;

#endif
