/*
 * The real functions over their whole domains: SLEEF's 1-ULP routines, the C library in the lanes
 * where those fall short, and NumPy's exceptions, which each function adds to `*raised`.
 */
#ifndef RW_UFUNC_KERNELS_MATH_GENERAL_H
#define RW_UFUNC_KERNELS_MATH_GENERAL_H

#include "ufunc/kernels/math/status.h"
#include "ufunc/kernels/math/vector.h"

/* Out of line, so that a fast path which seldom calls one keeps its registers. */
#define GENERAL static __attribute__((noinline))

INLINE unsigned raise_if(mask lanes, unsigned exception) { return any(lanes) ? exception : 0; }

/* A NaN result becomes the quiet form of `x`, or else NAN. SLEEF's vary with the instruction set.
 */
INLINE vec with_settled_nans(vec x, vec result) {
    return choose(is_nan(result), choose(is_nan(x), x + x, splat(NAN)), result);
}

/*
 * Returns `result`, having noted its exceptions. From a finite `x`, an infinity raises `infinite`
 * and a zero or subnormal raises `tiny`; either may be 0.
 */
INLINE vec checked(vec x, vec result, unsigned infinite, unsigned tiny, unsigned *raised) {
    if (all(is_normal(result)))
        return result;
    *raised |= raise_if(is_nan(result) & ~is_nan(x), INVALID) |
               raise_if(is_infinite(result) & is_finite(x), infinite) |
               raise_if(is_tiny(result) & is_finite(x) & (x != 0), tiny);
    return with_settled_nans(x, result);
}

/* A function that is `x` to first order: SLEEF loses its last bit there, then underflows. */
INLINE vec near_identity(vec x, vec result, real limit) {
    return choose(magnitude(x) < limit, x, result);
}

/* Below these, the next term of a series is too small to matter: a square, or else a cube. */
#define LINEAR_LIMIT BY_PRECISION(0x1p-26F, 0x1p-55)
#define ODD_LIMIT BY_PRECISION(0x1p-13F, 0x1p-28)

INLINE vec checked_odd(vec x, vec result, unsigned infinite, unsigned *raised) {
    return checked(x, near_identity(x, result, ODD_LIMIT), infinite, UNDERFLOW, raised);
}

/* The C library's version of a function that has bits to spare. */
#define WIDER(function) BY_PRECISION(function, function##l)
typedef BY_PRECISION(double, long double) wider;

INLINE vec patched(vec result, mask lanes, wider (*function)(wider), vec x) {
    if (any(lanes))
        for (int i = 0; i < LANES; i++)
            if (lanes[i])
                result[i] = (real)function(x[i]);
    return result;
}

INLINE vec patched_binary(vec result, mask lanes, double (*function)(double, double), vec x,
                          vec y) {
    if (any(lanes))
        for (int i = 0; i < LANES; i++)
            if (lanes[i])
                result[i] = (real)function(x[i], y[i]);
    return result;
}

/* SLEEF's exponentials overflow early, somewhere in this range. */
INLINE mask nearly_overflows(vec x) {
    return is_between(x, BY_PRECISION(88, 709), BY_PRECISION(90, 711));
}

/* SLEEF squares the argument of an inverse hyperbolic function. */
INLINE mask is_huge(vec x) { return is_between(x, BY_PRECISION(0x1p60F, 0x1p500), REAL_MAX); }

GENERAL vec general_exp(vec x, unsigned *raised) {
    vec result = patched(SLEEF(exp, u10)(x), nearly_overflows(x), WIDER(exp), x);
    return checked(x, result, OVERFLOW, UNDERFLOW, raised);
}

GENERAL vec general_exp2(vec x, unsigned *raised) {
    return checked(x, SLEEF(exp2, u10)(x), OVERFLOW, UNDERFLOW, raised);
}

GENERAL vec general_expm1(vec x, unsigned *raised) {
    vec result = patched(SLEEF(expm1, u10)(x), nearly_overflows(x), WIDER(expm1), x);
    return checked(x, near_identity(x, result, LINEAR_LIMIT), OVERFLOW, UNDERFLOW, raised);
}

GENERAL vec general_log(vec x, unsigned *raised) {
    return checked(x, SLEEF(log, u10)(x), DIVIDE, 0, raised);
}

GENERAL vec general_log2(vec x, unsigned *raised) {
    return checked(x, SLEEF(log2, u10)(x), DIVIDE, 0, raised);
}

GENERAL vec general_log10(vec x, unsigned *raised) {
    return checked(x, SLEEF(log10, u10)(x), DIVIDE, 0, raised);
}

GENERAL vec general_log1p(vec x, unsigned *raised) {
    vec result = patched(SLEEF(log1p, u10)(x), is_huge(x), WIDER(log1p), x);
    return checked(x, near_identity(x, result, LINEAR_LIMIT), DIVIDE, UNDERFLOW, raised);
}

GENERAL vec general_sin(vec x, unsigned *raised) {
    return checked_odd(x, SLEEF(sin, u10)(x), 0, raised);
}

GENERAL vec general_cos(vec x, unsigned *raised) {
    return checked(x, SLEEF(cos, u10)(x), 0, 0, raised);
}

GENERAL vec general_tan(vec x, unsigned *raised) {
    return checked_odd(x, SLEEF(tan, u10)(x), 0, raised);
}

GENERAL vec general_arcsin(vec x, unsigned *raised) {
    return checked_odd(x, SLEEF(asin, u10)(x), 0, raised);
}

GENERAL vec general_arccos(vec x, unsigned *raised) {
    return checked(x, SLEEF(acos, u10)(x), 0, 0, raised);
}

GENERAL vec general_arctan(vec x, unsigned *raised) {
    return checked_odd(x, SLEEF(atan, u10)(x), 0, raised);
}

GENERAL vec general_sinh(vec x, unsigned *raised) {
    vec result = patched(SLEEF(sinh, u10)(x), nearly_overflows(magnitude(x)), WIDER(sinh), x);
    return checked_odd(x, result, OVERFLOW, raised);
}

GENERAL vec general_cosh(vec x, unsigned *raised) {
    vec result = patched(SLEEF(cosh, u10)(x), nearly_overflows(magnitude(x)), WIDER(cosh), x);
    return checked(x, result, OVERFLOW, 0, raised);
}

GENERAL vec general_tanh(vec x, unsigned *raised) {
    return checked(x, near_identity(x, SLEEF(tanh, u10)(x), ODD_LIMIT), 0, 0, raised);
}

GENERAL vec general_arcsinh(vec x, unsigned *raised) {
    vec result = patched(SLEEF(asinh, u10)(x), is_huge(magnitude(x)), WIDER(asinh), x);
    return checked_odd(x, result, 0, raised);
}

GENERAL vec general_arccosh(vec x, unsigned *raised) {
    vec result = patched(SLEEF(acosh, u10)(x), is_huge(x), WIDER(acosh), x);
    return checked(x, result, 0, 0, raised);
}

GENERAL vec general_arctanh(vec x, unsigned *raised) {
    return checked_odd(x, SLEEF(atanh, u10)(x), DIVIDE, raised);
}

GENERAL vec general_cbrt(vec x, unsigned *raised) {
    return checked(x, SLEEF(cbrt, u10)(x), 0, 0, raised);
}

/* Finite, not zero, and so far from 1 that the low half of a double-length product is lost. */
INLINE mask is_extreme(vec x) {
    real limit = BY_PRECISION(0x1p50F, 0x1p480);
    return ~is_between(magnitude(x), 1 / limit, limit) & is_finite(x) & (x != 0);
}

GENERAL vec general_arctan2(vec y, vec x, unsigned *raised) {
    vec result = SLEEF(atan2, u10)(y, x);
    result = patched_binary(result, is_extreme(y) | is_extreme(x), atan2, y, x);
    *raised |= raise_if(is_tiny(result) & (y != 0) & is_finite(x), UNDERFLOW);
    return result;
}

GENERAL vec general_hypot(vec x, vec y, unsigned *raised) {
    vec result = SLEEF(hypot, u05)(x, y);
    result = patched_binary(result, is_extreme(x) | is_extreme(y), hypot, x, y);
    if (!all(is_normal(result)))
        *raised |= raise_if(is_infinite(result) & is_finite(x) & is_finite(y), OVERFLOW) |
                   raise_if(is_tiny(result) & (x != 0) & (y != 0), UNDERFLOW);
    return result;
}

GENERAL vec general_power(vec x, vec y, unsigned *raised) {
    vec result = SLEEF(pow, u10)(x, y);
    if (all(is_normal(result)))
        return result;
    mask finite = is_finite(x) & is_finite(y);
    mask ordinary = finite & (x != 0);
    /* SLEEF overflows a little early, and gives NaN where `y * log(x)` itself overflows. */
    result = patched_binary(result, ordinary & ~is_finite(result), pow, x, y);
    *raised |= raise_if(is_nan(result) & finite, INVALID) |
               raise_if(is_infinite(result) & finite & (x == 0), DIVIDE) |
               raise_if(is_infinite(result) & ordinary, OVERFLOW) |
               raise_if(is_tiny(result) & ordinary, UNDERFLOW);
    return result;
}

#endif
