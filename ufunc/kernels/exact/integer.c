/* Integer loops that depend on the sign: order, magnitude and right shifts. */
#include "ufunc/kernels/exact/walk.h"

#define T int8_t
#define UNSIGNED uint8_t
#define SUFFIX int8
#include "ufunc/kernels/exact/integer.inc"

#define T uint8_t
#define UNSIGNED uint8_t
#define SUFFIX uint8
#include "ufunc/kernels/exact/integer.inc"

#define T int16_t
#define UNSIGNED uint16_t
#define SUFFIX int16
#include "ufunc/kernels/exact/integer.inc"

#define T uint16_t
#define UNSIGNED uint16_t
#define SUFFIX uint16
#include "ufunc/kernels/exact/integer.inc"

#define T int32_t
#define UNSIGNED uint32_t
#define SUFFIX int32
#include "ufunc/kernels/exact/integer.inc"

#define T uint32_t
#define UNSIGNED uint32_t
#define SUFFIX uint32
#include "ufunc/kernels/exact/integer.inc"

#define T int64_t
#define UNSIGNED uint64_t
#define SUFFIX int64
#include "ufunc/kernels/exact/integer.inc"

#define T uint64_t
#define UNSIGNED uint64_t
#define SUFFIX uint64
#include "ufunc/kernels/exact/integer.inc"

typedef __int128 int128;

#define A int64_t
#define B uint64_t
#define SUFFIX int64_uint64
#include "ufunc/kernels/exact/mixed.inc"

#define A uint64_t
#define B int64_t
#define SUFFIX uint64_int64
#include "ufunc/kernels/exact/mixed.inc"

// clang-format off
#define ROWS(letter, suffix)                                                                       \
    FOLD_ROW(minimum, TWO_TO_ONE(letter), minimum, suffix, QUIET_EXACT),                           \
    FOLD_ROW(maximum, TWO_TO_ONE(letter), maximum, suffix, QUIET_EXACT),                           \
    FOLD_ROW(fmin, TWO_TO_ONE(letter), minimum, suffix, QUIET_EXACT),                              \
    FOLD_ROW(fmax, TWO_TO_ONE(letter), maximum, suffix, QUIET_EXACT),                              \
    ROW(clip, THREE_TO_ONE(letter), clip, suffix, QUIET),                                          \
    ROW(absolute, ONE_TO_ONE(letter), absolute, suffix, QUIET),                                    \
    ROW(sign, ONE_TO_ONE(letter), sign, suffix, QUIET),                                            \
    ROW(bitwise_count, letter "->B", bitwise_count, suffix, QUIET),                                \
    ROW(right_shift, TWO_TO_ONE(letter), right_shift, suffix, QUIET),                              \
    ORDER_ROWS(TWO_TO_BOOL(letter), suffix, QUIET)

#define MIXED_ROWS(types, suffix) EQUALITY_ROWS(types, suffix), ORDER_ROWS(types, suffix, QUIET)

static const rw_kernel_row rows[] = {
    ROWS("b", int8),  ROWS("B", uint8),  ROWS("h", int16), ROWS("H", uint16),
    ROWS("i", int32), ROWS("I", uint32), ROWS("l", int64), ROWS("L", uint64),
    MIXED_ROWS("lL->?", int64_uint64), MIXED_ROWS("Ll->?", uint64_int64),
};
// clang-format on

EXPORT_TABLE(rw_integer_kernels, rows);
