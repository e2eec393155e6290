/*
 * Real and complex loops that work on the bits as integers: signs, classes, order and extrema.
 *
 * These must raise nothing for a NaN. Vectorised float comparisons do, whatever the source says,
 * and saving and restoring the flags costs more on a tile than the extra integer operations. The
 * exception is in compare.inc.
 */
#include "ufunc/kernels/exact/packed.h"
#include "ufunc/kernels/exact/raise.h"
#include "ufunc/kernels/math/status.h"

/* For compare.inc. */
typedef enum comparison { LESS, LESS_EQUAL, EQUAL, NOT_EQUAL } comparison;
enum { COMPARED_AT_ONCE = 16 };

#define T uint16_t
#define SIGNED int16_t
#define FRACTION_BITS 10
#define SUFFIX float16
#include "ufunc/kernels/exact/float_bits.inc"

#define T uint32_t
#define SIGNED int32_t
#define FRACTION_BITS 23
#define SUFFIX float32
#include "ufunc/kernels/exact/float_bits.inc"

#define T uint64_t
#define SIGNED int64_t
#define FRACTION_BITS 52
#define SUFFIX float64
#include "ufunc/kernels/exact/float_bits.inc"

#define PART_BITS uint32_t
#define PART_SUFFIX float32
#define SUFFIX complex64
#include "ufunc/kernels/exact/complex_bits.inc"

#define PART_BITS uint64_t
#define PART_SUFFIX float64
#define SUFFIX complex128
#include "ufunc/kernels/exact/complex_bits.inc"

// clang-format off
#define ROWS(letter, suffix)                                                                       \
    ROW(positive, ONE_TO_ONE(letter), copy, suffix, QUIET),                                        \
    ROW(conjugate, ONE_TO_ONE(letter), copy, suffix, QUIET),                                       \
    ROW(negative, ONE_TO_ONE(letter), negative, suffix, QUIET),                                    \
    ROW(absolute, ONE_TO_ONE(letter), absolute, suffix, QUIET),                                    \
    ROW(fabs, ONE_TO_ONE(letter), absolute, suffix, QUIET),                                        \
    ROW(sign, ONE_TO_ONE(letter), sign, suffix, QUIET),                                            \
    ROW(signbit, ONE_TO_BOOL(letter), has_sign, suffix, QUIET),                                    \
    ROW(copysign, TWO_TO_ONE(letter), copysign, suffix, QUIET),                                    \
    ROW(heaviside, TWO_TO_ONE(letter), heaviside, suffix, QUIET),                                  \
    FOLD_ROW(minimum, TWO_TO_ONE(letter), minimum, suffix, QUIET_EXACT),                           \
    FOLD_ROW(maximum, TWO_TO_ONE(letter), maximum, suffix, QUIET_EXACT),                           \
    FOLD_ROW(fmin, TWO_TO_ONE(letter), fmin, suffix, QUIET_EXACT),                                 \
    FOLD_ROW(fmax, TWO_TO_ONE(letter), fmax, suffix, QUIET_EXACT),                                 \
    ROW(clip, THREE_TO_ONE(letter), clip, suffix, QUIET),                                          \
    EQUALITY_ROWS(TWO_TO_BOOL(letter), suffix),                                                    \
    ORDER_ROWS(TWO_TO_BOOL(letter), suffix, QUIET),                                                \
    LOGICAL_ROWS(letter, suffix),                                                                  \
    CLASS_ROWS(letter, suffix, is_nan, is_infinite, is_finite)

#define COMPLEX_ROWS(letter, suffix)                                                               \
    ROW(positive, ONE_TO_ONE(letter), copy, suffix, QUIET),                                        \
    ROW(negative, ONE_TO_ONE(letter), negative, suffix, QUIET),                                    \
    ROW(conjugate, ONE_TO_ONE(letter), conjugate, suffix, QUIET),                                  \
    ROW(minimum, TWO_TO_ONE(letter), minimum, suffix, QUIET),                                      \
    ROW(maximum, TWO_TO_ONE(letter), maximum, suffix, QUIET),                                      \
    ROW(fmin, TWO_TO_ONE(letter), fmin, suffix, QUIET),                                            \
    ROW(fmax, TWO_TO_ONE(letter), fmax, suffix, QUIET),                                            \
    ROW(clip, THREE_TO_ONE(letter), clip, suffix, QUIET),                                          \
    EQUALITY_ROWS(TWO_TO_BOOL(letter), suffix),                                                    \
    ORDER_ROWS(TWO_TO_BOOL(letter), suffix, 0),                                                    \
    LOGICAL_ROWS(letter, suffix),                                                                  \
    CLASS_ROWS(letter, suffix, is_nan, is_infinite, is_finite)
// clang-format on

static const rw_kernel_row rows[] = {ROWS("e", float16), ROWS("f", float32), ROWS("d", float64),
                                     COMPLEX_ROWS("F", complex64), COMPLEX_ROWS("D", complex128)};

EXPORT_TABLE(rw_float_bits_kernels, rows);
