/*
 * One register of `real` numbers, for a file that has defined REAL_BITS as 32 or 64. All that
 * differs between instruction sets is here, and none of it but HAS_FMA changes a result.
 */
#ifndef RW_UFUNC_KERNELS_MATH_VECTOR_H
#define RW_UFUNC_KERNELS_MATH_VECTOR_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <sleef.h>

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

#if REAL_BITS == 64
typedef double real;
typedef int64_t integer;
typedef uint64_t natural;
#define BY_PRECISION(float32, float64) float64
#else
typedef float real;
typedef int32_t integer;
typedef uint32_t natural;
#define BY_PRECISION(float32, float64) float32
#endif

#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN)
#define REAL_MAX BY_PRECISION(FLT_MAX, DBL_MAX)

/*
 * No lane may depend on another. In SLEEF 3 that holds for the `finz` and `cinz` variants only.
 * SLEEF 4 has no variants, and it holds for the plain functions.
 */
#if SLEEF_VERSION_MAJOR >= 4
#define SLEEF_NAME(variant, name) Sleef_##name
#else
#define SLEEF_NAME(variant, name) Sleef_##variant##_##name
#endif

#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define HAS_FMA 1
#define SLEEF(f, ulp)                                                                              \
    BY_PRECISION(SLEEF_NAME(finz, f##f16_##ulp##avx512f), SLEEF_NAME(finz, f##d8_##ulp##avx512f))
#define NATIVE(op) BY_PRECISION(_mm512_##op##_ps, _mm512_##op##_pd)
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define HAS_FMA 1
#define SLEEF(f, ulp)                                                                              \
    BY_PRECISION(SLEEF_NAME(finz, f##f8_##ulp##avx2), SLEEF_NAME(finz, f##d4_##ulp##avx2))
#define NATIVE(op) BY_PRECISION(_mm256_##op##_ps, _mm256_##op##_pd)
#elif defined(__x86_64__)
#define VECTOR_BYTES 16
#define HAS_FMA 0
#define SLEEF(f, ulp)                                                                              \
    BY_PRECISION(SLEEF_NAME(cinz, f##f4_##ulp##sse2), SLEEF_NAME(cinz, f##d2_##ulp##sse2))
#define NATIVE(op) BY_PRECISION(_mm_##op##_ps, _mm_##op##_pd)
#else
#define VECTOR_BYTES 16
#define HAS_FMA 1
#define SLEEF(f, ulp)                                                                              \
    BY_PRECISION(SLEEF_NAME(finz, f##f4_##ulp##advsimd), SLEEF_NAME(finz, f##d2_##ulp##advsimd))
#define NATIVE(op) BY_PRECISION(v##op##q_f32, v##op##q_f64)
#endif

#define INLINE static inline __attribute__((always_inline))

enum { LANES = VECTOR_BYTES / sizeof(real), FRACTION_BITS = BY_PRECISION(23, 52) };

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef natural words __attribute__((vector_size(VECTOR_BYTES)));
/* What a comparison gives: all ones or all zeros in each lane. */
typedef integer mask __attribute__((vector_size(VECTOR_BYTES)));

/* A function of vectors. It adds its exceptions, as bits of the status register, to `*raised`. */
typedef vec (*unary_fn)(vec x, unsigned *raised);
typedef vec (*binary_fn)(vec x, vec y, unsigned *raised);

#define SIGN_BIT ((natural)1 << (REAL_BITS - 1))

INLINE vec splat(real value) { return value - (vec){0}; }

INLINE vec load(const real *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(real *to, vec value) { memcpy(to, &value, sizeof value); }

INLINE bool any(mask lanes) {
#if defined(__AVX512F__)
    return _mm512_test_epi32_mask((__m512i)lanes, (__m512i)lanes) != 0;
#elif defined(__x86_64__)
    return NATIVE(movemask)((vec)lanes) != 0;
#else
    return vmaxvq_u32((uint32x4_t)lanes) != 0;
#endif
}

INLINE bool all(mask lanes) {
#if defined(__x86_64__) && !defined(__AVX512F__)
    return NATIVE(movemask)((vec)lanes) == (1 << LANES) - 1;
#else
    return !any(~lanes);
#endif
}

INLINE vec choose(mask lanes, vec yes, vec no) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    return NATIVE(blendv)(no, yes, (vec)lanes);
#else
    return (vec)((lanes & (mask)yes) | (~lanes & (mask)no));
#endif
}

INLINE vec choose_by_sign(vec sign, vec negative, vec positive) {
#if defined(__AVX2__) && !defined(__AVX512F__)
    return NATIVE(blendv)(positive, negative, sign);
#else
    return choose((mask)sign < 0, negative, positive);
#endif
}

/* `x` in the given lanes and +0 in the others. */
INLINE vec only(mask lanes, vec x) { return (vec)(lanes & (mask)x); }

INLINE vec magnitude(vec x) { return (vec)((words)x & ~SIGN_BIT); }

/* `x`, negated where `sign` has its top bit set. */
INLINE vec flip_sign(vec x, vec sign) { return (vec)((words)x ^ ((words)sign & SIGN_BIT)); }

INLINE vec root(vec x) { return NATIVE(sqrt)(x); }

/* Instruction sets differ on NaNs and on zeros of opposite signs: do not rely on those lanes. */
INLINE vec smaller(vec a, vec b) { return NATIVE(min)(a, b); }
INLINE vec larger(vec a, vec b) { return NATIVE(max)(a, b); }

INLINE mask is_nan(vec x) { return x != x; } /* NOLINT(misc-redundant-expression) */
INLINE mask is_finite(vec x) { return magnitude(x) <= REAL_MAX; }
INLINE mask is_infinite(vec x) { return magnitude(x) > REAL_MAX; }
INLINE mask is_tiny(vec x) { return magnitude(x) < REAL_MIN; }

/* `low <= x <= high`, for positive bounds. */
INLINE mask is_between(vec x, real low, real high) {
#if HAS_FMA
    /* Positive numbers order as their bits do, and the offset makes two comparisons one. */
    words offset = SIGN_BIT - (words)splat(low);
    return (mask)((words)x + offset) <= (mask)((words)splat(high) + offset);
#else
    return (x >= low) & (x <= high);
#endif
}

INLINE mask is_normal(vec x) { return is_between(magnitude(x), REAL_MIN, REAL_MAX); }

#if HAS_FMA
/* `a * b + c`, rounded once. */
INLINE vec fused(vec a, vec b, vec c) {
#ifdef __x86_64__
    return NATIVE(fmadd)(a, b, c);
#else
    return NATIVE(fma)(c, a, b);
#endif
}
#endif

#endif
