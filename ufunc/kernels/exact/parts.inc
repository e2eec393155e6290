/* Included once per float type, with T, BITS (its signed integer), EPSILON, TRUE_MIN and SUFFIX
 * defined. */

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

static inline T NAME(one_remainder)(T a, T b) { return NAME(floor_rest)(NAME(fmod)(a, b), b); }

static inline T NAME(floor_divide)(T a, T b) {
    return b == 0 ? a / b : NAME(floor_quotient)(a, b, NAME(fmod)(a, b));
}

static inline T NAME(divmod)(T a, T b, T *remainder) {
    const T rest = NAME(fmod)(a, b);
    *remainder = NAME(floor_rest)(rest, b);
    return b == 0 ? a / b : NAME(floor_quotient)(a, b, rest);
}

#ifdef __AVX2__
typedef BITS NAME(words) __attribute__((vector_size(RW_PACKED_BYTES)));
#define WORDS NAME(words)

/* NAME(fmod)'s short way, where it serves all lanes. Magnitudes compare by bits, raising nothing.
 */
static inline bool NAME(remainder_lanes)(WORDS a, WORDS b, char *out) {
    const WORDS sign = (WORDS)INTRINSIC(set1)(-0.0F), x = a & ~sign, y = b & ~sign;
    const WORDS least = (WORDS)INTRINSIC(set1)(0x1p-100F), most = (WORDS)INTRINSIC(set1)(0x1p100F);
    const WORDS scale = (WORDS)INTRINSIC(set1)(1 / (4 * EPSILON)) - (WORDS)INTRINSIC(set1)(1);
    if (INTRINSIC(movemask)((PACKED)((least > y) | (y > most) | (x > most) | ~(scale > x - y))))
        return false;
    const WORDS smaller = y > x;
    const PACKED top = (PACKED)(x & ~smaller);
    const PACKED whole = INTRINSIC(round)(top / (PACKED)y, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
    PACKED rest = INTRINSIC(fnmadd)(whole, (PACKED)y, top);
    rest += (PACKED)(y & (rest < 0));
    const WORDS cut = (x & smaller) | ((WORDS)rest & ~sign), nonzero = (PACKED)cut != 0;
    const WORDS rounded_up = nonzero & ((a ^ b) < 0);
    const PACKED other = (PACKED)(b & rounded_up) + (PACKED)((cut | (a & sign)) & rounded_up);
    const WORDS result =
        (WORDS)INTRINSIC(blendv)((PACKED)((cut & nonzero) | (b & sign)), other, (PACKED)rounded_up);
    rw_packed_store(out, (__m256i)result);
    return true;
}

static intptr_t NAME(remainders)(char **args, intptr_t count, const intptr_t *steps) {
    rw_packed_input a, b;
    if (count < PACKED_LANES || steps[2] != sizeof(T) ||
        !rw_packed_open(&a, args[0], steps[0], sizeof(T)) ||
        !rw_packed_open(&b, args[1], steps[1], sizeof(T)))
        return 0;
    T *const out = (T *)args[2];
    intptr_t i = 0;
    for (; i + PACKED_LANES <= count; i += PACKED_LANES) {
        const PACKED top = (PACKED)rw_packed_load(&a, i, 0),
                     bottom = (PACKED)rw_packed_load(&b, i, 0);
        if (!NAME(remainder_lanes)((WORDS)top, (WORDS)bottom, (char *)(out + i)))
            for (int k = 0; k < PACKED_LANES; k++, stay_scalar())
                out[i + k] = NAME(one_remainder)(top[k], bottom[k]);
    }
    return i;
}
#undef WORDS
#endif

STRIDED_BINARY_LOOP(one_remainder)
PACKED_LOOP(remainder, 3, NAME(remainders)(args, count, steps), one_remainder)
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
#undef BITS
#undef EPSILON
#undef TRUE_MIN
#undef SUFFIX
