/*
 * cast_integer.inc: included once per integer type and for bool, with T and NAME() defined, and
 * with VALUE() if an element is not its own value. Integer targets wrap, so one loop serves both
 * signs.
 */

#ifndef VALUE
#define VALUE(x) (x)
#endif

static inline uint8_t NAME(as_bool)(T x) { return x != 0; }
static inline uint8_t NAME(as_8)(T x) { return (uint8_t)VALUE(x); }
static inline uint16_t NAME(as_16)(T x) { return (uint16_t)VALUE(x); }
static inline uint32_t NAME(as_32)(T x) { return (uint32_t)VALUE(x); }
static inline uint64_t NAME(as_64)(T x) { return (uint64_t)VALUE(x); }
static inline float NAME(as_float)(T x) { return (float)VALUE(x); }

static inline double NAME(as_double)(T x) {
    if (sizeof x == sizeof(uint64_t))
        return wide_integer_to_double((uint64_t)x, (T)-1 < 1);
    return (double)VALUE(x);
}

CONVERSION(NAME(to_bool), T, uint8_t, NAME(as_bool))
CONVERSION(NAME(to_8), T, uint8_t, NAME(as_8))
CONVERSION(NAME(to_16), T, uint16_t, NAME(as_16))
CONVERSION(NAME(to_32), T, uint32_t, NAME(as_32))
CONVERSION(NAME(to_64), T, uint64_t, NAME(as_64))
CONVERSION(NAME(to_float), T, float, NAME(as_float))
CONVERSION(NAME(to_double), T, double, NAME(as_double))

#undef VALUE
#undef T
#undef NAME
