/*
 * Tools for a second attempt, after a regrouped sum or product has overflowed or underflowed. A
 * subtree can overflow where the whole does not: the later half of `0 * 1 * 2 * ...` is infinite.
 *
 * A sum is added again by the same tree, with its terms scaled down by a power of two. That keeps
 * it parallel and accurate, and it is then finite whenever the true sum is. Products and scans are
 * folded again from the left, as NumPy folds them. All local.
 */
#ifndef RW_CORE_OPS_FOLD_OVERFLOW_H
#define RW_CORE_OPS_FOLD_OVERFLOW_H

#include "core/ops/fold/spec.h"

/*
 * False only if the totals of a sum, in a new array, are seen to be finite. Where they are many,
 * an agreement on the processor's flags costs less than a look at each.
 */
bool rw_sum_may_have_overflowed(const rw_array *totals);

/* The exceptions after which a regrouped product of floats cannot be trusted. */
unsigned rw_product_exceptions(const rw_dtype *dtype);

/* Sets this thread's flags again, from what rw_take_fp gave. */
void rw_restore_fp(unsigned raised);

/*
 * The loops that scale a sum so that no total overflows. They point into this struct: do not copy
 * it.
 */
typedef struct rw_scaling {
    rw_loop down;
    rw_loop up; /* to the true size; writes only those parts of its output that are not finite */
    double factor;
} rw_scaling;

/* For sums of at most `terms` numbers of `dtype`, whose parts have 32 or 64 bits. */
void rw_plan_scaling(const rw_dtype *dtype, int64_t terms, rw_scaling *result);

/* Runs `up` from one new array into another, and returns the exceptions that this raises. */
unsigned rw_unscale_totals(const rw_scaling *scaling, const rw_array *scaled, rw_array *totals);

/* A reduction with its values and its start scaled down. */
typedef struct rw_scaled_sum {
    rw_fold fold;
    rw_scaling scaling;
    _Alignas(RW_LARGEST_NUMBER) char start[RW_LARGEST_NUMBER];
} rw_scaled_sum;

void rw_scale_sum(const rw_fold *sum, int64_t terms, rw_scaled_sum *result);

/*
 * A fold that replaces each value affected by a `retry_on` exception with a mark, since the
 * processor's flags cannot say which line raised it. It points into itself: do not copy it.
 */
typedef struct rw_marking_fold {
    rw_fold fold;
    rw_loop loop;
} rw_marking_fold;

void rw_mark_exceptions(const rw_fold *fold, rw_marking_fold *result);

/* Replaces each line of `marked` that has a mark. Both are `outer × length × inner` in memory. */
void rw_replace_marked_lines(rw_array *marked, const rw_array *replacement, int64_t outer,
                             int64_t length, int64_t inner);

#endif
