/* Leaving a product with a vector on the tape, as a reduction along rows. Local. */
#ifndef RW_UFUNC_PENDING_DOT_H
#define RW_UFUNC_PENDING_DOT_H

#include "ufunc/gufunc/factors.h"

/*
 * For a call in which each rank has all the terms of its sums. It gives the call its result, unless
 * it sets `*recorded` to false, because the product is better computed now.
 */
rw_status rw_record_dot(const rw_factors *p, bool conjugate_first, bool *recorded);

#endif
