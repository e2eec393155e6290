/*
 * cast_float.inc: included for float and double, with T, BITS (the unsigned type of T's size) and
 * NAME() defined.
 *
 * C leaves a conversion out of range undefined, so such a value is first replaced by the most
 * negative integer, which is what x86 gives for it. Masks rather than branches keep the loops
 * vectorised.
 */

static inline BITS NAME(bits)(T x) {
    BITS bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static inline T NAME(blend)(BITS mask, T yes, T no) {
    BITS bits = (NAME(bits)(yes) & mask) | (NAME(bits)(no) & ~mask);
    memcpy(&yes, &bits, sizeof yes);
    return yes;
}

/* `x` if its integer part lies in [-limit, limit). Otherwise -limit, and `*valid` is cleared. */
static inline T NAME(confine)(T x, T limit, BITS *valid) {
    /* The sum is exact for every x that is near -limit. */
    BITS fits = (BITS)0 - (BITS)((x + limit > -1) & (x < limit));
    *valid &= fits;
    return NAME(blend)(fits, x, -limit);
}

static inline uint32_t NAME(as_int32)(T x, BITS *valid) {
    return (uint32_t)(int32_t)NAME(confine)(x, (T)0x1p31, valid);
}

static inline uint64_t NAME(as_int64)(T x, BITS *valid) {
    return (uint64_t)(int64_t)NAME(confine)(x, (T)0x1p63, valid);
}

/* The upper half of an unsigned range is moved down into the signed one, and then back. */
static inline uint32_t NAME(as_uint32)(T x, BITS *valid) {
    BITS upper = (BITS)0 - (BITS)(x >= (T)0x1p31);
    x -= NAME(blend)(upper, (T)0x1p31, 0);
    return NAME(as_int32)(x, valid) ^ (uint32_t)upper << 31;
}

static inline uint64_t NAME(as_uint64)(T x, BITS *valid) {
    BITS upper = (BITS)0 - (BITS)(x >= (T)0x1p63);
    x -= NAME(blend)(upper, (T)0x1p63, 0);
    return NAME(as_int64)(x, valid) ^ (uint64_t)upper << 63;
}

TRUNCATION(NAME(to_8), uint8_t, NAME(as_int32))
TRUNCATION(NAME(to_16), uint16_t, NAME(as_int32))
TRUNCATION(NAME(to_int32), uint32_t, NAME(as_int32))
TRUNCATION(NAME(to_uint32), uint32_t, NAME(as_uint32))
TRUNCATION(NAME(to_uint64), uint64_t, NAME(as_uint64))

#if CONVERTS_WIDE_INTEGERS
TRUNCATION(NAME(to_int64), uint64_t, NAME(as_int64))
#else
TRUNCATION(NAME(any_to_int64), uint64_t, NAME(as_int64))

/* Most such values are indices, which fit the narrow conversion that every x86 has for vectors. */
static void NAME(to_int64)(const void *in, void *out, intptr_t count) {
    const BITS sign = NAME(bits)((T)-0.0), largest = NAME(bits)((T)0x1p31) - 1;
    for (intptr_t first = 0; first < count; first += CHECKED_AT_ONCE) {
        const T *from = (const T *)in + first;
        int64_t *to = (int64_t *)out + first;
        const intptr_t length = rw_min(CHECKED_AT_ONCE, count - first);
        BITS beyond = 0;
        for (intptr_t i = 0; i < length; i++)
            beyond |= largest - (NAME(bits)(from[i]) & ~sign);
        if (beyond & sign)
            NAME(any_to_int64)(from, to, length);
        else
            for (intptr_t i = 0; i < length; i++)
                to[i] = (int32_t)from[i];
    }
}
#endif

typedef struct {
    T real, imag;
} NAME(pair);

/* Tests of bits, which raise no flag for a signalling NaN. */
static inline uint8_t NAME(as_bool)(T x) { return (BITS)(NAME(bits)(x) << 1) != 0; }

static inline uint8_t NAME(pair_as_bool)(NAME(pair) z) {
    return (BITS)((NAME(bits)(z.real) | NAME(bits)(z.imag)) << 1) != 0;
}

static inline NAME(pair) NAME(as_pair)(T x) { return (NAME(pair)){x, 0}; }

CONVERSION(NAME(to_bool), T, uint8_t, NAME(as_bool))
CONVERSION(NAME(to_pair), T, NAME(pair), NAME(as_pair))
CONVERSION(NAME(pair_to_bool), NAME(pair), uint8_t, NAME(pair_as_bool))

#undef T
#undef BITS
#undef NAME
