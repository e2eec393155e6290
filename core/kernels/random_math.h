/*
 * The streams are a promise, so their elementary functions are series of plain additions and
 * multiplications: a maths library's last bit varies with its version and instruction set.
 */
#ifndef RW_CORE_KERNELS_RANDOM_MATH_H
#define RW_CORE_KERNELS_RANDOM_MATH_H

#include <math.h>
#include <stdint.h>
#include <string.h>

static inline double from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t to_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* The top 52 bits as the fraction of a number in [1, 2). */
static inline double one_to_two(uint64_t word) { return from_bits(to_bits(1) | word >> 12); }

/* The middle of one of 2^52 equal parts of (0, 1). */
static inline double open_unit(uint64_t word) { return one_to_two(word) - (1 - 0x1p-53); }

static inline double polynomial(const double *coefficients, int count, double x) {
    double sum = coefficients[count - 1];
#pragma GCC unroll 16
    for (int k = count - 2; k >= 0; k--)
        sum = sum * x + coefficients[k];
    return sum;
}

/* With `x = 2^k m` and `m` within a factor sqrt(2) of 1, `log m = 2 atanh((m - 1) / (m + 1))`. */
static inline double logarithm(double x) {
    static const double series[] = {2.0,      2.0 / 3,  2.0 / 5,  2.0 / 7,  2.0 / 9, 2.0 / 11,
                                    2.0 / 13, 2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21};
    uint64_t shifted = to_bits(x) + (to_bits(1) - to_bits(M_SQRT1_2));
    double k = from_bits(to_bits(0x1p52) | shifted >> 52) - (0x1p52 + 1023);
    double m = from_bits((shifted & (UINT64_MAX >> 12)) + to_bits(M_SQRT1_2));
    double s = (m - 1) / (m + 1);
    return k * M_LN2 + s * polynomial(series, 11, s * s);
}

/* For a whole `k` from -1022 to 1023. */
static inline double power_of_two(double k) {
    return from_bits(to_bits(k + (0x1p52 + 1023)) << 52);
}

static inline double nearest_whole(double x) { return x + 0x1.8p52 - 0x1.8p52; }

/* `2^k e^r`, with `r` at most half of log 2. The power has two halves, to reach 0 and infinity. */
static inline double exponential(double x) {
    static const double series[] = {1.0,
                                    1.0,
                                    1.0 / 2,
                                    1.0 / 6,
                                    1.0 / 24,
                                    1.0 / 120,
                                    1.0 / 720,
                                    1.0 / 5040,
                                    1.0 / 40320,
                                    1.0 / 362880,
                                    1.0 / 3628800,
                                    1.0 / 39916800,
                                    1.0 / 479001600,
                                    1.0 / 6227020800};
    const double log2_head = 0x1.62e42feep-1, log2_tail = 0x1.a39ef35793c76p-33;
    uint64_t far = -(uint64_t)(fabs(x) > 750); /* a mask, since a branch would not vectorise */
    x = from_bits((to_bits(x) & ~far) | (to_bits(copysign(750, x)) & far));
    double k = nearest_whole(x * M_LOG2E), half = nearest_whole(k / 2);
    double r = x - k * log2_head - k * log2_tail;
    return polynomial(series, 14, r) * power_of_two(half) * power_of_two(k - half);
}

#endif
