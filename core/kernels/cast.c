/* Conversions between contiguous runs of numbers. core/exec/cast.c chains them into casts. */
#include "core/kernels/cast.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/kernels/half.h"

/* Whether vectors of 64-bit integers and of floats convert in one instruction. */
#if defined(__x86_64__) && !defined(__AVX512DQ__)
#define CONVERTS_WIDE_INTEGERS 0
#else
#define CONVERTS_WIDE_INTEGERS 1
#endif

enum { CHECKED_AT_ONCE = 256 };

#define CONVERSION(name, From, To, convert)                                                        \
    static void name(const void *in, void *out, intptr_t count) {                                  \
        for (intptr_t i = 0; i < count; i++)                                                       \
            ((To *)out)[i] = convert(((const From *)in)[i]);                                       \
    }

/* The same from a float type T, with a `convert` that notes values out of range. */
#define TRUNCATION(name, To, convert)                                                              \
    static void name(const void *in, void *out, intptr_t count) {                                  \
        BITS valid = ~(BITS)0;                                                                     \
        for (intptr_t i = 0; i < count; i++)                                                       \
            ((To *)out)[i] = (To)convert(((const T *)in)[i], &valid);                              \
        if (!valid)                                                                                \
            raise_invalid();                                                                       \
    }

static void raise_invalid(void) {
    volatile float operand = INFINITY;
    operand = operand * 0.0F;
}

static inline double wide_integer_to_double(uint64_t bits, bool is_signed) {
#if !CONVERTS_WIDE_INTEGERS
    /* Each half is an exact mantissa, and the sum rounds once. */
    uint64_t high_bits = (bits >> 32) ^ (is_signed ? 0x4530000080000000U : 0x4530000000000000U);
    uint64_t low_bits = (bits & 0xFFFFFFFFU) | 0x4330000000000000U;
    double high, low;
    memcpy(&high, &high_bits, sizeof high);
    memcpy(&low, &low_bits, sizeof low);
    return (high - (is_signed ? 0x1p84 + 0x1p63 + 0x1p52 : 0x1p84 + 0x1p52)) + low;
#else
    return is_signed ? (double)(int64_t)bits : (double)bits;
#endif
}

#define T uint8_t
#define VALUE(x) ((x) != 0)
#define NAME(name) boolean_##name
#include "core/kernels/cast_integer.inc"

#define T int8_t
#define NAME(name) int8_##name
#include "core/kernels/cast_integer.inc"

#define T uint8_t
#define NAME(name) uint8_##name
#include "core/kernels/cast_integer.inc"

#define T int16_t
#define NAME(name) int16_##name
#include "core/kernels/cast_integer.inc"

#define T uint16_t
#define NAME(name) uint16_##name
#include "core/kernels/cast_integer.inc"

#define T int32_t
#define NAME(name) int32_##name
#include "core/kernels/cast_integer.inc"

#define T uint32_t
#define NAME(name) uint32_##name
#include "core/kernels/cast_integer.inc"

#define T int64_t
#define NAME(name) int64_##name
#include "core/kernels/cast_integer.inc"

#define T uint64_t
#define NAME(name) uint64_##name
#include "core/kernels/cast_integer.inc"

#define T float
#define BITS uint32_t
#define NAME(name) float_##name
#include "core/kernels/cast_float.inc"

#define T double
#define BITS uint64_t
#define NAME(name) double_##name
#include "core/kernels/cast_float.inc"

static inline uint8_t half_as_bool(uint16_t half) { return (half & 0x7FFFU) != 0; }

CONVERSION(half_to_bool, uint16_t, uint8_t, half_as_bool)
CONVERSION(float_to_double, float, double, (double))
CONVERSION(double_to_float, double, float, (float))
CONVERSION(double_to_odd_float, double, float, rw_double_to_odd_float)

static void float_pair_to_double_pair(const void *in, void *out, intptr_t count) {
    float_to_double(in, out, 2 * count);
}

static void double_pair_to_float_pair(const void *in, void *out, intptr_t count) {
    double_to_float(in, out, 2 * count);
}

static void half_to_float(const void *in, void *out, intptr_t count) {
    const uint16_t *halves = in;
    float *floats = out;
    intptr_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(_mm_loadu_si128((const void *)(halves + i))));
#endif
    for (; i < count; i++)
        floats[i] = rw_half_to_float(halves[i]);
}

static void float_to_half(const void *in, void *out, intptr_t count) {
    const float *floats = in;
    uint16_t *halves = out;
    intptr_t i = 0;
#ifdef __F16C__
    for (; i + 8 <= count; i += 8)
        _mm_storeu_si128((void *)(halves + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT));
#endif
    for (; i < count; i++)
        halves[i] = rw_float_to_half(floats[i]);
}

static void double_to_half(const void *in, void *out, intptr_t count) {
    enum { PIECE = 256 };
    float floats[PIECE];
    for (intptr_t done = 0; done < count; done += PIECE) {
        intptr_t length = count - done < PIECE ? count - done : PIECE;
        double_to_odd_float((const double *)in + done, floats, length);
        float_to_half(floats, (uint16_t *)out + done, length);
    }
}

/* The part of a row that every source but float16 and the complex types has. */
#define TO_NARROW(from)                                                                            \
    [RW_TYPE_BOOL] = from##_to_bool, [RW_TYPE_INT8] = from##_to_8, [RW_TYPE_UINT8] = from##_to_8,  \
    [RW_TYPE_INT16] = from##_to_16, [RW_TYPE_UINT16] = from##_to_16

#define FROM_INTEGER(from)                                                                         \
    TO_NARROW(from), [RW_TYPE_INT32] = from##_to_32, [RW_TYPE_UINT32] = from##_to_32,              \
                     [RW_TYPE_INT64] = from##_to_64, [RW_TYPE_UINT64] = from##_to_64,              \
                     [RW_TYPE_FLOAT32] = from##_to_float, [RW_TYPE_FLOAT64] = from##_to_double

#define FROM_FLOAT(from)                                                                           \
    TO_NARROW(from), [RW_TYPE_INT32] = from##_to_int32, [RW_TYPE_UINT32] = from##_to_uint32,       \
                     [RW_TYPE_INT64] = from##_to_int64, [RW_TYPE_UINT64] = from##_to_uint64,       \
                     [RW_TYPE_FLOAT16] = from##_to_half

const rw_convert_table RW_PER_ISA(rw_converters) = {{
    [RW_TYPE_BOOL] = {FROM_INTEGER(boolean)},
    [RW_TYPE_INT8] = {FROM_INTEGER(int8)},
    [RW_TYPE_UINT8] = {FROM_INTEGER(uint8)},
    [RW_TYPE_INT16] = {FROM_INTEGER(int16)},
    [RW_TYPE_UINT16] = {FROM_INTEGER(uint16)},
    [RW_TYPE_INT32] = {FROM_INTEGER(int32)},
    [RW_TYPE_UINT32] = {FROM_INTEGER(uint32)},
    [RW_TYPE_INT64] = {FROM_INTEGER(int64)},
    [RW_TYPE_UINT64] = {FROM_INTEGER(uint64)},
    [RW_TYPE_FLOAT16] = {[RW_TYPE_BOOL] = half_to_bool, [RW_TYPE_FLOAT32] = half_to_float},
    [RW_TYPE_FLOAT32] = {FROM_FLOAT(float), [RW_TYPE_FLOAT64] = float_to_double,
                         [RW_TYPE_COMPLEX64] = float_to_pair},
    [RW_TYPE_FLOAT64] = {FROM_FLOAT(double), [RW_TYPE_FLOAT32] = double_to_float,
                         [RW_TYPE_COMPLEX128] = double_to_pair},
    [RW_TYPE_COMPLEX64] =
        {[RW_TYPE_BOOL] = float_pair_to_bool, [RW_TYPE_COMPLEX128] = float_pair_to_double_pair},
    [RW_TYPE_COMPLEX128] =
        {[RW_TYPE_BOOL] = double_pair_to_bool, [RW_TYPE_COMPLEX64] = double_pair_to_float_pair},
}};
