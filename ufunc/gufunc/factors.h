/* The two factors of a product, and multiplying the parts of them that one rank has. */
#ifndef RW_UFUNC_FACTORS_H
#define RW_UFUNC_FACTORS_H

#include "ufunc/gufunc/dot.h"
#include "ufunc/gufunc/plan.h"

typedef struct rw_factors {
    rw_core_call *call;
    int rows, columns, terms; /* places in the standard form */
    const int64_t *shape;     /* at those and the earlier places */
    bool matrices;            /* neither is a vector */
    const rw_loop *blocks;    /* the caller's loop, or NULL */
    bool scaled;              /* a second attempt, which `blocks` has no part in */
    rw_dot dot;
} rw_factors;

/* The loop of `blocks`, which may be NULL, that is to multiply these factors, or NULL. */
const rw_loop *rw_find_blocks_loop(const rw_factors *p, const rw_ufunc *blocks);

/* Whether the rows or the columns of each matrix are contiguous, and lie in rising order. */
bool rw_suits_blas(const rw_array *view, int one, int other);

/* rw_core_fetch, in the form that rw_multiply_box needs. */
rw_status rw_fetch_factor(const rw_factors *p, int k, const rw_array *view);

/* The extent after the box's last is the number of terms. Local. */
rw_status rw_multiply_box(const rw_factors *p, const rw_loop_box *box, const rw_dtype *stored);

#endif
