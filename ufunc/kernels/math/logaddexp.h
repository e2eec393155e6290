/* `log(b ** x + b ** y)` for b = e and b = 2, as `high + log(1 + b ** (low - high))`. */
#ifndef RW_UFUNC_KERNELS_MATH_LOGADDEXP_H
#define RW_UFUNC_KERNELS_MATH_LOGADDEXP_H

#include "ufunc/kernels/math/general.h"

INLINE vec log_of_sum(unary_fn exponential, unary_fn log_one_plus, double log_base, vec x, vec y,
                      unsigned *raised) {
    mask first = x > y;
    vec high = choose(first, x, y);
    vec low = choose(first, y, x);
    vec gap = only(x != y, low - high); /* equal infinities are no distance apart */

    /* The exponential magnifies the rounding of a wide gap, so find what was lost. */
    vec low_part = gap + high;
    vec lost = (low - low_part) - (high + (gap - low_part));
    lost = only(magnitude(lost) < 1, lost);

    /* NumPy takes the same steps, and reports what each of them raises. */
    if (!all(is_finite(gap)))
        *raised |= raise_if(is_nan(gap), INVALID) |
                   raise_if(is_infinite(gap) & is_finite(x) & is_finite(y), OVERFLOW);
    vec ratio = exponential(gap, raised);
    vec excess = log_one_plus(ratio, raised);
    vec correction = lost * ratio / (1 + ratio);
    if (log_base == 1)
        return high + (excess + correction);
    return high +
           choose(x == y, splat(1), excess + (excess * (real)(1 / log_base - 1) + correction));
}

#endif
