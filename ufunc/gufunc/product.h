/* `matmul`, `vecdot`, `matvec` and `vecmat`. */
#ifndef RW_UFUNC_PRODUCT_H
#define RW_UFUNC_PRODUCT_H

#include "ufunc/gufunc/plan.h"

/*
 * Rewrites the standard forms as those of "(k),(k)->()", with the result's rows and columns as the
 * last two loop dimensions. They have length 1 for a vector.
 */
rw_status rw_recast_product(rw_core_call *call);

/* Computes the product, and agrees on the outcome. `blocks` is NULL, or as for rw_matmul. */
rw_status rw_multiply(rw_core_call *call, bool conjugate_first, const rw_ufunc *blocks);

#endif
