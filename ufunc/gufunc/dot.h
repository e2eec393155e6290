/*
 * Sums of products on one rank. The products are rounded, and then added in the balanced tree of
 * adjacent pairs, in which a node without a partner moves up as it is.
 */
#ifndef RW_UFUNC_DOT_H
#define RW_UFUNC_DOT_H

#include "ufunc/gufunc/box.h"
#include "ufunc/kernels/short_sums.h"

/* The loops that take one factor to the working dtype: a cast, a widening and a conjugation. */
typedef struct rw_factor {
    int count;
    rw_loop steps[3];
} rw_factor;

typedef struct rw_dot {
    const char *name;
    const rw_dtype *work; /* float32 for float16, and otherwise the result's dtype */
    const rw_loop *multiply, *add;
    rw_short_sums_fn short_sums; /* may be NULL */
    rw_factor factors[2];
} rw_dot;

/* For factors of dtypes `a` and `b` and a product of the numeric `dtype`. */
rw_status rw_dot_prepare(const char *name, const rw_dtype *a, const rw_dtype *b,
                         const rw_dtype *dtype, bool conjugate_a, rw_dot *result);

/*
 * For each element of a box of two factors and an output of dtype `stored`, sums `length` terms.
 * They lie along the box's one core dimension. Uses threads.
 */
rw_status rw_dot_run(rw_context *ctx, const rw_dot *dot, const rw_box *box, int64_t length,
                     const rw_dtype *stored);

#endif
