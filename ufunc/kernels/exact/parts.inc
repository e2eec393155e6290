/* Included once per float type, with T, TRUE_MIN and SUFFIX defined. */

static inline T NAME(fmod)(T a, T b) { return fmod(a, b); }
STRIDED_BINARY_LOOP(fmod)

/* Whether the remainder `rest` of a truncated division belongs to a quotient that was rounded up.
 */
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

static inline T NAME(remainder)(T a, T b) { return NAME(floor_rest)(fmod(a, b), b); }

static inline T NAME(floor_divide)(T a, T b) {
    return b == 0 ? a / b : NAME(floor_quotient)(a, b, fmod(a, b));
}

static inline T NAME(divmod)(T a, T b, T *remainder) {
    const T rest = fmod(a, b);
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
BINARY_WALK(ldexp, T, int64_t, T, false)
BINARY_WALK(ldexp_int32, T, int32_t, T, false)

static inline T NAME(nextafter)(T a, T b) { return nextafter(a, b); }
STRIDED_BINARY_LOOP(nextafter)

static inline T NAME(spacing)(T a) {
    if (a == 0)
        return TRUE_MIN;
    return isinf(a) ? (T)NAN : nextafter(a, copysign((T)INFINITY, a)) - a;
}
STRIDED_UNARY_LOOP(spacing)

#undef T
#undef TRUE_MIN
#undef SUFFIX
