/* A product in which the ranks divide the terms of every sum. */
#ifndef RW_UFUNC_SPLIT_SUMS_H
#define RW_UFUNC_SPLIT_SUMS_H

#include "ufunc/gufunc/factors.h"

/*
 * Makes the result, which lies as the call's work is divided so far, with the terms divided as
 * they are in factor `leader`. Collective, and agrees on the outcome.
 */
rw_status rw_sum_across_ranks(const rw_factors *p, int leader);

#endif
