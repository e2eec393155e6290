/* Included once per integer type, with T, UNSIGNED, WIDE (twice as wide) and SUFFIX defined. */
#include "ufunc/kernels/exact/sign.inc"

/* Dividing by zero, or the lowest integer by -1, would trap. */
static inline bool NAME(is_minus_one)(T a) { return NAME(is_negative)(a) && a == (T)-1; }

static inline T NAME(fmod)(T a, T b) {
    if (b == 0)
        raise_divide();
    return b == 0 || NAME(is_minus_one)(b) ? 0 : (T)(a % b);
}
STRIDED_BINARY_LOOP(fmod)

static inline T NAME(floored)(T a, T b, T *remainder) {
    if (b == 0 || NAME(is_minus_one)(b)) {
        *remainder = 0;
        return b == 0 ? 0 : (T)(0 - (UNSIGNED)a);
    }
    const T quotient = (T)(a / b), rest = (T)(a % b);
    const bool rounded_up = (rest != 0) & NAME(is_negative)((T)(rest ^ b));
    *remainder = (T)(rest + (b & (T)-rounded_up));
    return (T)(quotient - rounded_up);
}

static inline T NAME(any_remainder)(T a, T b) {
    if (b == 0)
        raise_divide();
    T remainder;
    NAME(floored)(a, b, &remainder);
    return remainder;
}

static inline T NAME(divmod)(T a, T b, T *remainder) {
    if (b == 0)
        raise_divide();
    else if (NAME(is_minus_one)(b) && NAME(is_negative)(a) && NAME(magnitude)(a) == (UNSIGNED)a)
        raise_overflow();
    return NAME(floored)(a, b, remainder);
}

static inline T NAME(any_quotient)(T a, T b) {
    T remainder;
    return NAME(divmod)(a, b, &remainder);
}
STRIDED_BINARY_LOOP(any_remainder)
STRIDED_BINARY_LOOP(any_quotient)
BINARY_PAIR_LOOP(divmod)

/* Division by one number from 2 up, as a product and shifts: Granlund and Montgomery's method. */
typedef struct {
    UNSIGNED multiplier;
    int shift;
} NAME(divisor);

static inline NAME(divisor) NAME(prepare)(UNSIGNED divisor) {
    const int bits = 64 - __builtin_clzll(divisor - 1);
    const WIDE excess = (WIDE)(((WIDE)1 << bits) - divisor);
    return (NAME(divisor)){(UNSIGNED)((excess << 8 * sizeof(T)) / divisor + 1), bits - 1};
}

static inline T NAME(divide_prepared)(T a, NAME(divisor) by) {
    /* The floor of a negative quotient is the complement of the complement's quotient. */
    const UNSIGNED sign = NAME(is_negative)(a) ? (UNSIGNED)-1 : 0, n = (UNSIGNED)a ^ sign;
    const UNSIGNED high = (UNSIGNED)(((WIDE)n * by.multiplier) >> 8 * sizeof(T));
    return (T)((UNSIGNED)(high + ((UNSIGNED)(n - high) >> 1)) >> by.shift ^ sign);
}

static inline bool NAME(has_one_divisor)(char **args, intptr_t count, const intptr_t *steps) {
    return count >= 8 && steps[0] == sizeof(T) && steps[1] == 0 && steps[2] == sizeof(T) &&
           *(const T *)args[1] > 1;
}

LOOP_HEAD(LOOP(floor_divide)) {
    if (!NAME(has_one_divisor)(args, dimensions[0], steps)) {
        LOOP(any_quotient)(args, dimensions, steps, NULL);
        return;
    }
    const T *a = (const T *)args[0];
    const NAME(divisor) by = NAME(prepare)(*(const UNSIGNED *)args[1]);
    T *out = (T *)args[2];
    const intptr_t count = dimensions[0];
    INDEPENDENT for (intptr_t i = 0; i < count; i++) out[i] = NAME(divide_prepared)(a[i], by);
}

LOOP_HEAD(LOOP(remainder)) {
    if (!NAME(has_one_divisor)(args, dimensions[0], steps)) {
        LOOP(any_remainder)(args, dimensions, steps, NULL);
        return;
    }
    const T *a = (const T *)args[0];
    const UNSIGNED b = *(const UNSIGNED *)args[1];
    const NAME(divisor) by = NAME(prepare)(b);
    T *out = (T *)args[2];
    const intptr_t count = dimensions[0];
    INDEPENDENT for (intptr_t i = 0; i < count; i++) out[i] =
        (T)((UNSIGNED)a[i] - 1U * b * (UNSIGNED)NAME(divide_prepared)(a[i], by));
}

/* NumPy casts the quotient of doubles, and so for zero gives what x86-64 makes of infinity. */
static inline T NAME(reciprocal)(T a) {
    if (a != 0)
        return NAME(magnitude)(a) == 1 ? a : 0;
    raise_divide();
    raise_invalid();
    const T top_bit = (T)((UNSIGNED)1 << (8 * sizeof(T) - 1));
    /* NOLINTNEXTLINE(misc-redundant-expression) */
    return NAME(is_negative)(top_bit) && sizeof(T) >= sizeof(int32_t) ? top_bit : 0;
}
STRIDED_UNARY_LOOP(reciprocal)

static inline T NAME(gcd)(T a, T b) {
    return (T)common_divisor(NAME(magnitude)(a), NAME(magnitude)(b));
}

static inline T NAME(lcm)(T a, T b) {
    const uint64_t x = NAME(magnitude)(a), y = NAME(magnitude)(b), divisor = common_divisor(x, y);
    return divisor == 0 ? 0 : (T)(x / divisor * y);
}
STRIDED_BINARY_LOOP(gcd)
STRIDED_BINARY_LOOP(lcm)

LOOP_HEAD(LOOP(power)) {
    OPERAND(const T, base, 0);
    OPERAND(const T, exponent, 1);
    OPERAND(T, out, 2);
    START_WALK;
    if (DENSE(base) && DENSE(out) && exponent_step == 0 && *exponent == 2) {
        WHOLE_VECTORS out[i] = (T)(1U * (UNSIGNED)base[i] * (UNSIGNED)base[i]);
    }
    THE_REST {
        if (NAME(is_negative)(AT(exponent))) {
            rw_loop_fail(RW_ERR_VALUE, "Integers to negative integer powers are not allowed.");
            return;
        }
        AT(out) = (T)wrapping_power((UNSIGNED)AT(base), (UNSIGNED)AT(exponent));
    }
}

#undef T
#undef UNSIGNED
#undef WIDE
#undef SUFFIX
