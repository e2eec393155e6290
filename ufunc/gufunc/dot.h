/* Sums of products on one rank, shared out among its threads. */
#ifndef RW_UFUNC_DOT_H
#define RW_UFUNC_DOT_H

#include "core/ops/fold/overflow.h"
#include "ufunc/gufunc/box.h"
#include "ufunc/gufunc/row_sums.h"

enum { RW_SUMS_READ_ALONG = 8 }; /* in a row that is not read across */

/* Sets `across` and `leaf`, for `count` sums of `length` terms. The strides are the factors'
 * larger. */
void rw_orient_sums(rw_row_sums *row, int64_t count, int64_t sum_stride, int64_t length,
                    int64_t term_stride);

/*
 * For each element of a box of two factors and an output of dtype `stored`, sums `length` terms.
 * They lie along the box's one core dimension. Uses threads. Unless `dot->held` is set, sums that
 * overflow get a second attempt; see core/ops/fold/overflow.h.
 */
rw_status rw_dot_run(rw_context *ctx, const rw_dot *dot, const rw_loop_box *box, int64_t length,
                     const rw_dtype *stored);

/* That second attempt, for outputs that are not finite. Updates the first one's exceptions. */
rw_status rw_dot_retry(rw_context *ctx, const rw_dot *dot, const rw_loop_box *box, int64_t length,
                       unsigned *raised);

static inline bool rw_dot_can_overflow(const rw_dot *dot) {
    return dot->work->kind == 'f' || dot->work->kind == 'c';
}

/* Scales the first factor down, for sums of `length` terms. */
void rw_scale_dot(rw_dot *dot, int64_t length, rw_scaling *scaling);

/* What to report of two attempts. Scaling itself causes underflow, and drops tiny factors. */
unsigned rw_dot_exceptions(unsigned first, unsigned scaled);

#endif
