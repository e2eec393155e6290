/* `log(b ** x + b ** y)` for b = e and b = 2, as `high + log(1 + b ** (low - high))`. */
#ifndef RW_UFUNC_KERNELS_MATH_LOGADDEXP_H
#define RW_UFUNC_KERNELS_MATH_LOGADDEXP_H

#include "ufunc/kernels/math/general.h"

/* What rounding took from `sum = a + b`, whichever is the larger. */
INLINE vec lost_in_sum(vec a, vec b, vec sum) {
    vec a_part = sum - b;
    return (a - a_part) + (b - (sum - a_part));
}

/* The exponential magnifies the rounding of a wide gap, so `lost` keeps it. */
typedef struct spread {
    vec high, gap, lost;
} spread;

INLINE spread spread_of(vec x, vec y) {
    mask first = x > y;
    vec high = choose(first, x, y);
    vec low = choose(first, y, x);
    vec gap = only(x != y, low - high); /* equal infinities are no distance apart */
    return (spread){high, gap, lost_in_sum(low, -high, gap)};
}

/* `high + excess + small`, rounded once. */
INLINE vec raised_by(vec high, vec excess, vec small) {
    vec sum = high + excess;
    return sum + only(is_finite(sum), lost_in_sum(high, excess, sum) + small);
}

/* NumPy's sum for equal operands. */
INLINE vec with_ties(bool binary, vec result, vec x, vec y) {
    return choose(x == y, x + (binary ? 1 : (real)M_LN2), result);
}

static double wide_logaddexp(double high, double low) {
    return (double)(high + WIDER(log1p)(WIDER(exp)((wider)low - high)));
}

static double wide_logaddexp2(double high, double low) {
    return (double)(high + WIDER(log1p)(WIDER(exp2)((wider)low - high)) / WIDER(log)(2));
}

INLINE vec general_log_of_sum(bool binary, vec x, vec y, unsigned *raised) {
    spread s = spread_of(x, y);
    /* NumPy takes the same steps, and reports what each of them raises. */
    *raised |= raise_if(is_nan(s.gap), INVALID) |
               raise_if(is_infinite(s.gap) & is_finite(x) & is_finite(y), OVERFLOW);
    vec ratio = binary ? general_exp2(s.gap, raised) : general_exp(s.gap, raised);
    vec excess = general_log1p(ratio, raised);
    vec small = only(magnitude(s.lost) < 1, s.lost) * ratio / (1 + ratio);
    if (binary)
        small += excess * (real)(M_LOG2E - 1);
    vec result = raised_by(s.high, excess, small);
    /* Where the excess is much of the result, the errors of its steps add up to over 2 ULP. */
    mask rough = (2 * excess > magnitude(s.high)) & (x != y);
    result = patched_binary(result, rough, binary ? wide_logaddexp2 : wide_logaddexp, s.high,
                            smaller(x, y));
    return with_settled_nans(choose(is_nan(x), x, y), with_ties(binary, result, x, y));
}

GENERAL vec general_logaddexp(vec x, vec y, unsigned *raised) {
    return general_log_of_sum(false, x, y, raised);
}

GENERAL vec general_logaddexp2(vec x, vec y, unsigned *raised) {
    return general_log_of_sum(true, x, y, raised);
}

#if HAS_FMA
#include "ufunc/kernels/math/logarithm.h"

INLINE vec fast_log_of_sum(bool binary, binary_fn general, vec x, vec y, unsigned *raised) {
    spread s = spread_of(x, y);
    pair gap = {s.gap, s.lost};
    if (binary)
        gap = pair_product(gap, LN_2);
    reduced_power reduced = reduce_power(gap.high);
    pair unscaled = normalised(small_exp(ordered_sum(reduced.r.high, reduced.r.low + gap.low)));
    vec scale = times_two_to(splat(1), reduced.k);
    vec ratio = unscaled.high * scale;
    pair excess = long_log1p(ratio, unscaled.low * scale);
    if (binary)
        excess = pair_product(excess, LOG2_E);
    vec result = with_ties(binary, raised_by(s.high, excess.high, excess.low), x, y);
    mask covered = gap.high >= 20 - EXP_LIMIT;
    /* The covered lanes become ties, which cost the general function nothing. */
    return completed_binary(result, covered, general, choose(covered, y, x), y, raised);
}

INLINE vec fast_logaddexp(vec x, vec y, unsigned *raised) {
    return fast_log_of_sum(false, general_logaddexp, x, y, raised);
}

INLINE vec fast_logaddexp2(vec x, vec y, unsigned *raised) {
    return fast_log_of_sum(true, general_logaddexp2, x, y, raised);
}
#endif

#endif
