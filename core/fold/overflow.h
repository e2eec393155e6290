/*
 * Tools for a second attempt, after a regrouped sum or product has overflowed or underflowed. A
 * subtree can do that where the whole does not: the later half of `0 * 1 * 2 * ...` is infinite.
 *
 * A sum is added again by the same tree, with its terms scaled down by a power of two. That keeps
 * it parallel and accurate, and it is then finite whenever the true sum is. Products and scans are
 * folded again from the left, as NumPy folds them. All local.
 */
#ifndef RW_CORE_FOLD_OVERFLOW_H
#define RW_CORE_FOLD_OVERFLOW_H

#include "core/fold/fold.h"

/* Whether this rank's block has no infinity or NaN. It is a fold's result, of 32 or 64-bit parts.
 */
bool rw_totals_are_finite(const rw_array *totals);

/* A sum whose terms are scaled so that no total overflows. It points into itself: do not copy it.
 */
typedef struct rw_scaled_sum {
    rw_fold fold;
    rw_loop scale;
    double factor;
    _Alignas(RW_LARGEST_NUMBER) char start[RW_LARGEST_NUMBER];
} rw_scaled_sum;

/* For a `sum` with at most `terms` in each total. */
void rw_scale_sum(const rw_fold *sum, int64_t terms, rw_scaled_sum *result);

/*
 * Replaces the parts of `totals` that are not finite by those of `scaled`, at their true size.
 * Returns the exceptions that this raises.
 */
unsigned rw_unscale_totals(const rw_scaled_sum *sum, const rw_array *scaled, rw_array *totals);

/*
 * A fold that gives a mark in place of each value that one of the `retry_on` exceptions has gone
 * into. The processor's flags cannot say which line raised them. It points into itself too.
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
