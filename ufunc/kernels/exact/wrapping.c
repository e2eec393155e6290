/* Integer loops whose bits do not depend on the sign, so that two dtypes share each. */
#include "ufunc/kernels/exact/walk.h"

#define T uint8_t
#define SUFFIX uint8
#include "ufunc/kernels/exact/wrapping.inc"

#define T uint16_t
#define SUFFIX uint16
#include "ufunc/kernels/exact/wrapping.inc"

#define T uint32_t
#define SUFFIX uint32
#include "ufunc/kernels/exact/wrapping.inc"

#define T uint64_t
#define SUFFIX uint64
#include "ufunc/kernels/exact/wrapping.inc"

// clang-format off
#define ROWS(letter, suffix)                                                                       \
    FOLD_ROW(add, TWO_TO_ONE(letter), add, suffix, QUIET_EXACT),                                   \
    FOLD_ROW(multiply, TWO_TO_ONE(letter), multiply, suffix, QUIET_EXACT),                         \
    FOLD_ROW(bitwise_and, TWO_TO_ONE(letter), bitwise_and, suffix, QUIET_EXACT),                   \
    FOLD_ROW(bitwise_or, TWO_TO_ONE(letter), bitwise_or, suffix, QUIET_EXACT),                     \
    FOLD_ROW(bitwise_xor, TWO_TO_ONE(letter), bitwise_xor, suffix, QUIET_EXACT),                   \
    FOLD_ROW(subtract, TWO_TO_ONE(letter), subtract, suffix, QUIET),                               \
    ROW(left_shift, TWO_TO_ONE(letter), left_shift, suffix, QUIET),                                \
    ROW(positive, ONE_TO_ONE(letter), copy, suffix, QUIET),                                        \
    ROW(conjugate, ONE_TO_ONE(letter), copy, suffix, QUIET),                                       \
    ROW(ceil, ONE_TO_ONE(letter), copy, suffix, QUIET),                                            \
    ROW(floor, ONE_TO_ONE(letter), copy, suffix, QUIET),                                           \
    ROW(trunc, ONE_TO_ONE(letter), copy, suffix, QUIET),                                           \
    ROW(negative, ONE_TO_ONE(letter), negative, suffix, QUIET),                                    \
    ROW(invert, ONE_TO_ONE(letter), invert, suffix, QUIET),                                        \
    ROW(square, ONE_TO_ONE(letter), square, suffix, QUIET),                                        \
    EQUALITY_ROWS(TWO_TO_BOOL(letter), suffix),                                                    \
    LOGICAL_ROWS(letter, suffix),                                                                  \
    CLASS_ROWS(letter, suffix, never, never, always)
// clang-format on

static const rw_kernel_row rows[] = {
    ROWS("b", uint8),  ROWS("B", uint8),  ROWS("h", uint16), ROWS("H", uint16),
    ROWS("i", uint32), ROWS("I", uint32), ROWS("l", uint64), ROWS("L", uint64),
};

EXPORT_TABLE(rw_wrapping_kernels, rows);
