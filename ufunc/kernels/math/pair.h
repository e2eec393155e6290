/*
 * Tools of the fast paths: numbers held as the unrounded sum of two, polynomials, and the hand-over
 * to a general function. Everything here needs a fused multiply-add.
 */
#ifndef RW_UFUNC_KERNELS_MATH_PAIR_H
#define RW_UFUNC_KERNELS_MATH_PAIR_H

#include "ufunc/kernels/math/general.h"

#include "ufunc/kernels/math/coefficients.h"

typedef struct pair {
    vec high, low;
} pair;

/* A constant, from the double nearest to it and what that leaves. */
INLINE pair constant(double nearest, double rest) {
    return (pair){splat((real)nearest), splat((real)(nearest - (real)nearest + rest))};
}

#define HALF_PI constant(M_PI_2, 0x1.1a62633145c07p-54)
#define LN_2 constant(M_LN2, 0x1.abc9e3b39803fp-56)
#define LOG2_E constant(M_LOG2E, 0x1.777d0ffda0d24p-56)
#define LOG10_E constant(M_LOG10E, 0x1.95355baaafad3p-57)
#define TWO_THIRDS constant(2.0 / 3, 0x1.5555555555555p-55)

/* Adding this rounds a small number to an integer, and leaves that in the lowest bits. */
#define ROUNDER splat(BY_PRECISION(0x1.8p23F, 0x1.8p52))

/* Adding -0 changes nothing, so the compiler can drop it. */
INLINE pair single(vec x) { return (pair){x, splat(-0.0F)}; }
INLINE vec rounded(pair x) { return x.high + x.low; }

/* Exact if `big` is zero or the larger in magnitude. */
INLINE pair ordered_sum(vec big, vec small) {
    vec sum = big + small;
    return (pair){sum, (big - sum) + small};
}

/* `x + y` for positive numbers in either order. */
INLINE pair positive_sum(vec x, vec y) { return ordered_sum(larger(x, y), smaller(x, y)); }

INLINE pair plus_low(pair x, vec low) { return (pair){x.high, x.low + low}; }

/* The same value with the low part below the last bit of the high one. */
INLINE pair normalised(pair x) { return ordered_sum(x.high, x.low); }

INLINE pair product(vec x, vec y) {
    vec high = x * y;
    return (pair){high, fused(x, y, -high)};
}

/* `a * b + c`, where `c` is zero or at least about as large as the product. */
INLINE pair product_plus(vec a, vec b, vec c) {
    vec high = fused(a, b, c);
    return (pair){high, fused(a, b, c - high)};
}

INLINE pair scaled_pair(pair x, vec y) {
    pair result = product(x.high, y);
    return (pair){result.high, fused(x.low, y, result.low)};
}

/* One of the two must be normalised. */
INLINE pair pair_product(pair x, pair y) {
    pair result = scaled_pair(x, y.high);
    return (pair){result.high, fused(x.high, y.low, result.low)};
}

/* `y` must be normalised. */
INLINE pair pair_quotient(pair x, pair y) {
    vec inverse = 1 / y.high;
    vec high = x.high * inverse;
    vec rest = fused(-high, y.low, fused(-high, y.high, x.high) + x.low);
    return (pair){high, rest * inverse};
}

/* `x` must be normalised. */
INLINE pair pair_root(pair x) {
    vec high = root(x.high);
    return (pair){high,
                  (fused(-high, high, x.high) + x.low) / fused(high, splat(2), splat(REAL_MIN))};
}

/* Horner's rule over every `stride`-th term. */
INLINE vec horner(vec x, const real *terms, int count, int stride) {
    int last = (count - 1) / stride * stride;
    vec sum = splat(terms[last]);
#pragma GCC unroll 8
    for (int i = last - stride; i >= 0; i -= stride)
        sum = fused(sum, x, splat(terms[i]));
    return sum;
}

/* A long polynomial is split into even and odd terms, which halves its latency. */
INLINE vec polynomial(vec x, const real *terms, int count) {
    if (count <= 6)
        return horner(x, terms, count, 1);
    return fused(horner(x * x, terms + 1, count - 1, 2), x, horner(x * x, terms, count, 2));
}

#define POLYNOMIAL(name, x) polynomial(x, name##_terms, sizeof name##_terms / sizeof(real))

/* `result` in the lanes that a fast path has covered, and the general function in the others. */
INLINE vec completed(vec result, mask covered, unary_fn general, vec x, unsigned *raised) {
    if (__builtin_expect(all(covered), 1))
        return result;
    return choose(covered, result, general(x, raised));
}

/* The same for a path that is also right at zero, which is too common in data to be slow. */
INLINE vec completed_but_zero(vec result, mask covered, unary_fn general, vec x, unsigned *raised) {
    if (__builtin_expect(all(covered), 1))
        return result;
    return completed(result, covered | (x == 0), general, x, raised);
}

INLINE vec completed_binary(vec result, mask covered, binary_fn general, vec x, vec y,
                            unsigned *raised) {
    if (__builtin_expect(all(covered), 1))
        return result;
    return choose(covered, result, general(x, y, raised));
}

#endif
