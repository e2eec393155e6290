/* Included once per float type, with T, EPSILON, TRUE_MIN and SUFFIX defined. */

/*
 * libm finds a remainder one bit of the quotient at a time. A rounded quotient of moderate size is
 * at most one too large, and a fused product then leaves an exact rest, with no exception.
 */
static inline T NAME(fmod)(T a, T b) {
    const T x = fabs(a), y = fabs(b);
    if (isless(x, y))
        return a;
#ifdef FP_FAST_FMA
    if (isless(x, (T)0x1p100) && isgreater(y, (T)0x1p-100) && isless(y, x) &&
        x < y * (1 / (4 * EPSILON))) {
        const T rest = fma(-trunc(x / y), y, x);
        return copysign(rest < 0 ? rest + y : rest, a);
    }
#endif
    return fmod(a, b);
}
STRIDED_BINARY_LOOP(fmod)

/* Whether the truncated division that left `rest` rounded its quotient up. */
static inline bool NAME(rounded_up)(T rest, T b) {
    return rest != 0 && !isnan(rest) && !signbit(rest) != !signbit(b);
}

/* From the truncated remainder to the floored one, which has the divisor's sign. */
static inline T NAME(floor_rest)(T rest, T b) {
    if (rest == 0)
        return copysign((T)0, b);
    return NAME(rounded_up)(rest, b) ? rest + b : rest;
}

static inline T NAME(floor_quotient)(T a, T b, T rest) {
    T quotient = (a - rest) / b;
    if (NAME(rounded_up)(rest, b))
        quotient -= 1;
    if (quotient == 0)
        return copysign((T)0, a / b);
    if (isnan(quotient))
        return quotient;
    /* The quotient is a whole number but for rounding. */
    const T whole = floor(quotient);
    return isgreater(quotient - whole, (T)0.5) ? whole + 1 : whole;
}

static inline T NAME(remainder)(T a, T b) { return NAME(floor_rest)(NAME(fmod)(a, b), b); }

static inline T NAME(floor_divide)(T a, T b) {
    return b == 0 ? a / b : NAME(floor_quotient)(a, b, NAME(fmod)(a, b));
}

static inline T NAME(divmod)(T a, T b, T *remainder) {
    const T rest = NAME(fmod)(a, b);
    *remainder = NAME(floor_rest)(rest, b);
    return b == 0 ? a / b : NAME(floor_quotient)(a, b, rest);
}
STRIDED_BINARY_LOOP(remainder)
STRIDED_BINARY_LOOP(floor_divide)
BINARY_PAIR_LOOP(divmod)

static inline T NAME(modf)(T a, T *whole) {
    return _Generic(a, float : modff, double : modf)(a, whole);
}
UNARY_PAIR_LOOP(modf, T)

static inline T NAME(frexp)(T a, int32_t *exponent) {
    int power;
    const T fraction = frexp(a, &power);
    *exponent = isfinite(a) ? power : 0;
    return fraction;
}
UNARY_PAIR_LOOP(frexp, int32_t)

static inline T NAME(ldexp)(T a, int64_t exponent) { return ldexp(a, clamp_exponent(exponent)); }
static inline T NAME(ldexp_int32)(T a, int32_t exponent) { return ldexp(a, exponent); }
BINARY_WALK(ldexp, T, int64_t, T, STRIDED)
BINARY_WALK(ldexp_int32, T, int32_t, T, STRIDED)

static inline T NAME(nextafter)(T a, T b) { return nextafter(a, b); }
STRIDED_BINARY_LOOP(nextafter)

static inline T NAME(spacing)(T a) {
    if (a == 0)
        return TRUE_MIN;
    return isinf(a) ? (T)NAN : nextafter(a, copysign((T)INFINITY, a)) - a;
}
STRIDED_UNARY_LOOP(spacing)

#undef T
#undef EPSILON
#undef TRUE_MIN
#undef SUFFIX
