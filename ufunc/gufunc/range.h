/*
 * Whether a product has left the range of its dtype, judged from the values: a BLAS may compute on
 * threads of its own, whose floating-point flags cannot be read. All local.
 */
#ifndef RW_UFUNC_RANGE_H
#define RW_UFUNC_RANGE_H

#include "ufunc/gufunc/box.h"

/* Whether the output in a box of two factors and an output is finite. Parts have 32 or 64 bits. */
bool rw_product_is_finite(const rw_loop_box *box, const rw_dtype *dtype);

/* Whether the finite factors in such a box are so large that `length` terms might overflow. */
bool rw_product_may_overflow(const rw_loop_box *box, const rw_dtype *dtype, int64_t length);

#endif
