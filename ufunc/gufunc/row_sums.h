/*
 * A row of sums of products, on one thread. The products are rounded, and then added in the
 * balanced tree of adjacent pairs, in which a node without a partner moves up as it is.
 */
#ifndef RW_UFUNC_ROW_SUMS_H
#define RW_UFUNC_ROW_SUMS_H

#include "core/exec/loop.h"
#include "ufunc/kernels/short_sums.h"

/* The loops that take one factor to the working dtype: a cast, a widening or a conjugation,
 * and a scaling. */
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
    unsigned *held; /* NULL, or takes the exceptions for a caller that deals with overflow itself */
} rw_dot;

/* For factors of dtypes `a` and `b` and a product of the numeric `dtype`. */
rw_status rw_dot_prepare(const char *name, const rw_dtype *a, const rw_dtype *b,
                         const rw_dtype *dtype, bool conjugate_a, rw_dot *result);

typedef struct rw_row_sums {
    const rw_dot *dot;
    bool across;                   /* reads across the row, and not along each sum */
    bool cached;                   /* the factors are known to be in the cache */
    int64_t leaf;                  /* the terms that are taken at once, a power of two */
    int64_t tile_bytes, row_bytes; /* set by rw_row_sums_reserve */
} rw_row_sums;

/* Gives the bytes of scratch for up to `width` sums of up to `length` terms. */
int64_t rw_row_sums_reserve(rw_row_sums *work, int64_t width, int64_t length);

/* Gives the `width` totals of two factors' products, which lie in `scratch`. */
char *rw_row_sums_run(const rw_row_sums *work, char *scratch, const rw_terms *factors,
                      int64_t width, int64_t length);

#endif
