/* What a reduction or a scan is to compute. */
#ifndef RW_CORE_OPS_FOLD_SPEC_H
#define RW_CORE_OPS_FOLD_SPEC_H

#include "core/array/array.h"
#include "core/exec/loop.h"

typedef struct rw_fold {
    const char *operation; /* for the agreement, such as "add.reduce" */
    const char *fp_name;   /* what floating-point exceptions are reported as */
    const rw_loop *loop;   /* the array's dtype is one that rw_cast_loop takes to its second */
    bool sequential;       /* a left fold; otherwise the loop has one dtype three times */
    uint64_t axes;         /* a bit for each axis; several only if the loop is commutative */
    const void *start;     /* NULL, or for a reduction a value that goes in front of each line */
    uint64_t fingerprint;  /* of all the arguments; also the result's tag */
    /* Of a regrouped sum or product of floats; see overflow.h: */
    unsigned retry_on;      /* the exceptions that call for a second attempt */
    bool is_sum;            /* a reduction can be scaled; the loop's parts have 32 or 64 bits */
    const rw_loop *prepare; /* NULL, or a unary loop that each value goes through first */
} rw_fold;

static inline bool rw_folds_axis(const rw_fold *fold, int axis) {
    return axis >= 0 && fold->axes >> axis & 1;
}

#endif
