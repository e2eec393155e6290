/* A fold as the loop of an rw_reduction, which takes whole lines that lie in memory. */
#ifndef RW_CORE_OPS_FOLD_ROW_LOOP_H
#define RW_CORE_OPS_FOLD_ROW_LOOP_H

#include "core/ops/fold/spec.h"

/* The loop for a sum that widens values of `dtype` to 64 bits, if the fold is one; else NULL. */
rw_loop_fn rw_widening_sum(const rw_fold *fold, const rw_dtype *dtype);

/* It gives the bits and exceptions of rw_fold_reduce. False if the fold cannot be left pending. */
bool rw_row_loop(const rw_fold *fold, const rw_dtype *values, rw_loop *result);

#endif
