/*
 * IEEE binary16, held as uint16_t. Conversions round to nearest even, and give the same bits and
 * floating-point flags with and without F16C. A NaN comes out quiet, with its sign and the top of
 * its payload.
 */
#ifndef RW_CORE_KERNELS_HALF_H
#define RW_CORE_KERNELS_HALF_H

#include <stdint.h>
#include <string.h>

#ifdef __F16C__
#include <immintrin.h>

static inline float rw_half_to_float(uint16_t half) { return _cvtsh_ss(half); }

static inline uint16_t rw_float_to_half(float value) {
    return (uint16_t)_mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), _MM_FROUND_TO_NEAREST_INT));
}

#else

static inline float rw_half_to_float(uint16_t half) {
    uint32_t magnitude = half & 0x7FFFU;
    uint32_t bits = (magnitude << 13) + (112U << 23);
    float offset = 0;
    if (magnitude >= 0x7C00U) {
        bits |= 0x7F800000U;
    } else if (magnitude < 0x0400U) {
        bits += 1U << 23;
        offset = 0x1p-14F;
    }
    /* The subtraction normalises a subnormal, and quiets a signalling NaN. */
    float value;
    memcpy(&value, &bits, sizeof value);
    value -= offset;
    memcpy(&bits, &value, sizeof bits);
    bits |= (uint32_t)(half & 0x8000U) << 16;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Squares `value` for the sake of the flags, in the unit that the kernels' arithmetic uses. */
static inline void rw_half_raise(float value) {
    volatile float operand = value;
    operand = operand * operand;
}

/* The half nearest to the bits of a positive float below 2^-14. */
static inline uint32_t rw_half_subnormal(uint32_t magnitude) {
    float value;
    memcpy(&value, &magnitude, sizeof value);
    /* Floats beside 0.5 are spaced as the subnormal halves are, so the addition rounds. */
    float rounded = value + 0.5F;
    /* As in the hardware, what would round to 2^-14 at full precision is not tiny. */
    if (rounded - 0.5F != value && magnitude < 0x387FF000U)
        rw_half_raise(0x1p-100F);
    memcpy(&magnitude, &rounded, sizeof magnitude);
    return magnitude - 0x3F000000U;
}

static inline uint16_t rw_float_to_half(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint32_t sign = (bits >> 16) & 0x8000U;
    uint32_t magnitude = bits & 0x7FFFFFFFU;
    if (magnitude >= 0x477FF000U) {
        rw_half_raise(magnitude < 0x7F800000U ? 0x1p100F : value);
        uint32_t payload = magnitude > 0x7F800000U ? 0x200U | ((magnitude >> 13) & 0x3FFU) : 0;
        return (uint16_t)(sign | 0x7C00U | payload);
    }
    if (magnitude < 0x38800000U)
        return (uint16_t)(sign | rw_half_subnormal(magnitude));
    magnitude += 0xFFFU + ((magnitude >> 13) & 1U);
    return (uint16_t)(sign | ((magnitude - (112U << 23)) >> 13));
}

#endif

/* A float that rounds to the same half as `value`: any bits that are dropped set its last bit. */
static inline float rw_double_to_odd_float(double value) {
    const uint64_t dropped = (UINT64_C(1) << 29) - 1;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits | ((bits & dropped) + dropped)) & ~dropped;
    memcpy(&value, &bits, sizeof value);
    return (float)value;
}

#endif
