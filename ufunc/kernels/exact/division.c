/* Integer division and what is built on it, and integer powers. */
#include "ufunc/kernels/exact/raise.h"
#include "ufunc/kernels/exact/walk.h"

typedef unsigned __int128 uint128;

/* Stein's binary method. */
static uint64_t common_divisor(uint64_t a, uint64_t b) {
    if (a == 0 || b == 0)
        return a | b;
    const int twos = __builtin_ctzll(a | b);
    a >>= __builtin_ctzll(a);
    while (b != 0) {
        b >>= __builtin_ctzll(b);
        const uint64_t smaller = a < b ? a : b, larger = a < b ? b : a;
        a = smaller;
        b = larger - smaller;
    }
    return a << twos;
}

static inline uint64_t wrapping_power(uint64_t base, uint64_t exponent) {
    uint64_t result = 1;
    for (; exponent != 0; exponent >>= 1, base *= base)
        result *= exponent & 1 ? base : 1;
    return result;
}

#define T int8_t
#define UNSIGNED uint8_t
#define WIDE uint16_t
#define SUFFIX int8
#include "ufunc/kernels/exact/division.inc"

#define T uint8_t
#define UNSIGNED uint8_t
#define WIDE uint16_t
#define SUFFIX uint8
#include "ufunc/kernels/exact/division.inc"

#define T int16_t
#define UNSIGNED uint16_t
#define WIDE uint32_t
#define SUFFIX int16
#include "ufunc/kernels/exact/division.inc"

#define T uint16_t
#define UNSIGNED uint16_t
#define WIDE uint32_t
#define SUFFIX uint16
#include "ufunc/kernels/exact/division.inc"

#define T int32_t
#define UNSIGNED uint32_t
#define WIDE uint64_t
#define SUFFIX int32
#include "ufunc/kernels/exact/division.inc"

#define T uint32_t
#define UNSIGNED uint32_t
#define WIDE uint64_t
#define SUFFIX uint32
#include "ufunc/kernels/exact/division.inc"

#define T int64_t
#define UNSIGNED uint64_t
#define WIDE uint128
#define SUFFIX int64
#include "ufunc/kernels/exact/division.inc"

#define T uint64_t
#define UNSIGNED uint64_t
#define WIDE uint128
#define SUFFIX uint64
#include "ufunc/kernels/exact/division.inc"

enum { NEGATIVE_FAILS = RW_LOOP_CAN_FAIL | RW_LOOP_FAILS_IF_NEGATIVE };

// clang-format off
#define ROWS(letter, suffix, power_flags)                                                          \
    ROW(floor_divide, TWO_TO_ONE(letter), floor_divide, suffix, 0),                                \
    ROW(remainder, TWO_TO_ONE(letter), remainder, suffix, 0),                                      \
    ROW(fmod, TWO_TO_ONE(letter), fmod, suffix, RW_LOOP_COSTLY),                                   \
    ROW(divmod, TWO_TO_TWO(letter), divmod, suffix, RW_LOOP_COSTLY),                               \
    ROW(reciprocal, ONE_TO_ONE(letter), reciprocal, suffix, 0),                                    \
    ROW(gcd, TWO_TO_ONE(letter), gcd, suffix, QUIET | RW_LOOP_COSTLY),                             \
    ROW(lcm, TWO_TO_ONE(letter), lcm, suffix, QUIET | RW_LOOP_COSTLY),                             \
    ROW(power, TWO_TO_ONE(letter), power, suffix, QUIET | (power_flags))

static const rw_kernel_row rows[] = {
    ROWS("b", int8, NEGATIVE_FAILS),  ROWS("B", uint8, 0),
    ROWS("h", int16, NEGATIVE_FAILS), ROWS("H", uint16, 0),
    ROWS("i", int32, NEGATIVE_FAILS), ROWS("I", uint32, 0),
    ROWS("l", int64, NEGATIVE_FAILS), ROWS("L", uint64, 0),
};
// clang-format on

EXPORT_TABLE(rw_division_kernels, rows);
