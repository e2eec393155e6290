/* Sums of products on one rank, shared out among its threads. */
#ifndef RW_UFUNC_DOT_H
#define RW_UFUNC_DOT_H

#include "ufunc/gufunc/box.h"
#include "ufunc/gufunc/row_sums.h"

/*
 * For each element of a box of two factors and an output of dtype `stored`, sums `length` terms.
 * They lie along the box's one core dimension. Uses threads.
 */
rw_status rw_dot_run(rw_context *ctx, const rw_dot *dot, const rw_box *box, int64_t length,
                     const rw_dtype *stored);

#endif
