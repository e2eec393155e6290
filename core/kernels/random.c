/* Philox4x64-10 (Salmon, Moraes, Dror and Shaw, 2011), and transforms that reject nothing. */
#include "core/kernels/random.h"

#include "core/kernels/random_math.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { ROUNDS = 10 };
static const uint64_t multipliers[2] = {0xD2E7470EE14C6C93U, 0xCA5A826395121157U};
static const uint64_t key_steps[2] = {0x9E3779B97F4A7C15U, 0xBB67AE8584CAA73BU};

static inline void one_block(const uint64_t *key, uint64_t series, uint64_t counter,
                             uint64_t *words) {
    uint64_t a = counter, b = 0, c = 0, d = series;
#pragma GCC unroll 10
    for (uint64_t round = 0; round < ROUNDS; round++) {
        __uint128_t left = (__uint128_t)multipliers[0] * a, right = (__uint128_t)multipliers[1] * c;
        a = (uint64_t)(right >> 64) ^ b ^ (key[0] + round * key_steps[0]);
        b = (uint64_t)right;
        c = (uint64_t)(left >> 64) ^ d ^ (key[1] + round * key_steps[1]);
        d = (uint64_t)left;
    }
    words[0] = a;
    words[1] = b;
    words[2] = c;
    words[3] = d;
}

/* Narrower vectors gain nothing: a wide product takes four of their multiplications. */
#ifdef __AVX2__
#ifdef __AVX512F__
enum { LANES = 8, GROUPS = 4 };
#define MULTIPLY_HALVES(a, b) _mm512_mul_epu32((__m512i)(a), (__m512i)(b))
#else
enum { LANES = 4, GROUPS = 2 };
#define MULTIPLY_HALVES(a, b) _mm256_mul_epu32((__m256i)(a), (__m256i)(b))
#endif
enum { BATCH = LANES * GROUPS };
typedef uint64_t lanes __attribute__((vector_size(LANES * sizeof(uint64_t))));

/* The products of the low halves. */
static inline lanes times_half(lanes x, uint64_t factor) {
    return (lanes)MULTIPLY_HALVES(x, (lanes){0} + factor);
}

static inline lanes multiply(lanes x, uint64_t factor, lanes *low) {
    lanes top = x >> 32, least = times_half(x, factor);
    lanes middle = times_half(top, factor) + (least >> 32);
    lanes other = times_half(x, factor >> 32) + (middle & UINT32_MAX);
    *low = (other << 32) | (least & UINT32_MAX);
    return times_half(top, factor >> 32) + (middle >> 32) + (other >> 32);
}

/* Several groups at once hide the latency of a round. */
static void one_batch(const uint64_t *key, uint64_t series, uint64_t first, uint64_t *words) {
    lanes a[GROUPS], b[GROUPS] = {0}, c[GROUPS] = {0}, d[GROUPS];
    lanes steps;
    for (uint64_t i = 0; i < LANES; i++)
        steps[i] = i;
    for (uint64_t g = 0; g < GROUPS; g++) {
        a[g] = steps + (first + g * LANES);
        d[g] = (lanes){0} + series;
    }
    for (uint64_t round = 0; round < ROUNDS; round++)
#pragma GCC unroll 4
        for (int g = 0; g < GROUPS; g++) {
            lanes next_b, next_d;
            lanes left = multiply(a[g], multipliers[0], &next_d);
            a[g] = multiply(c[g], multipliers[1], &next_b) ^ b[g] ^ (key[0] + round * key_steps[0]);
            c[g] = left ^ d[g] ^ (key[1] + round * key_steps[1]);
            b[g] = next_b;
            d[g] = next_d;
        }
    uint64_t parts[RW_PHILOX_WORDS][BATCH];
    memcpy(parts[0], a, sizeof a);
    memcpy(parts[1], b, sizeof b);
    memcpy(parts[2], c, sizeof c);
    memcpy(parts[3], d, sizeof d);
    for (int i = 0; i < BATCH; i++)
        for (int k = 0; k < RW_PHILOX_WORDS; k++)
            words[i * RW_PHILOX_WORDS + k] = parts[k][i];
}
#endif

static void philox(const uint64_t *key, uint64_t series, uint64_t first, int64_t count,
                   uint64_t *words) {
    const uint64_t own_key[2] = {key[0], key[1]}; /* which no store to `words` can change */
    int64_t i = 0;
#ifdef __AVX2__
    for (; i + BATCH <= count; i += BATCH)
        one_batch(own_key, series, first + (uint64_t)i, words + i * RW_PHILOX_WORDS);
#endif
    for (; i < count; i++)
        one_block(own_key, series, first + (uint64_t)i, words + i * RW_PHILOX_WORDS);
}

static void uniform(const uint64_t *words, int64_t count, uint64_t mask, double offset,
                    double scale, double *out) {
    for (int64_t i = 0; i < count; i++) {
        /* Exact for 53 bits, and needs no conversion from 64-bit integers, which AVX2 lacks. */
        uint64_t word = words[i] & mask;
        double last_bit = from_bits(-(word >> 11 & 1) & to_bits(0x1p-53));
        out[i] = offset + scale * (one_to_two(word) - 1 + last_bit);
    }
}

/* Taylor's series, which reach full precision up to pi/4. */
static const double sine_series[] = {
    1.0,          -1.0 / 6,        1.0 / 120,        -1.0 / 5040,
    1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800, -1.0 / 1307674368000};
static const double cosine_series[] = {1.0,
                                       -1.0 / 2,
                                       1.0 / 24,
                                       -1.0 / 720,
                                       1.0 / 40320,
                                       -1.0 / 3628800,
                                       1.0 / 479001600,
                                       -1.0 / 87178291200,
                                       1.0 / 20922789888000};

/* The angle is `2 pi word / 2^64 - pi/4`: two bits count quarter turns, and the rest is small. */
static void normal(const uint64_t *restrict words, int64_t pairs, double offset, double scale,
                   double *restrict out) {
    const uint64_t sign = UINT64_C(1) << 63;
    for (int64_t i = 0; i < pairs; i++) {
        uint64_t turn = words[2 * i + 1];
        double radius = sqrt(-2 * logarithm(open_unit(words[2 * i])));
        double t = (one_to_two(turn << 2) - 1.5) * M_PI_2;
        uint64_t cosine = to_bits(polynomial(cosine_series, 9, t * t));
        uint64_t sine = to_bits(t * polynomial(sine_series, 8, t * t));
        uint64_t swap = (cosine ^ sine) & -(turn >> 62 & 1);
        double x = from_bits(cosine ^ swap ^ ((turn ^ turn << 1) & sign));
        double y = from_bits(sine ^ swap ^ (turn & sign));
        out[2 * i] = offset + scale * (radius * x);
        out[2 * i + 1] = offset + scale * (radius * y);
    }
}

static void standard_exponential(const uint64_t *restrict words, int64_t count,
                                 double *restrict out) {
    for (int64_t i = 0; i < count; i++)
        out[i] = -logarithm(open_unit(words[i]));
}

static void exponentiate(int64_t count, double *values) {
    for (int64_t i = 0; i < count; i++)
        values[i] = exponential(values[i]);
}

const rw_random_kernels RW_PER_ISA(rw_random_table) = {philox, uniform, normal,
                                                       standard_exponential, exponentiate};
