/* Arithmetic on sizes and indices. */
#ifndef RW_CORE_NUMBERS_H
#define RW_CORE_NUMBERS_H

#include <stdint.h>

static inline int64_t rw_min(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t rw_max(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t rw_abs(int64_t a) { return a < 0 ? -a : a; }

/* For `a` from 0 and `b` from 1. */
static inline int64_t rw_divide_up(int64_t a, int64_t b) { return a / b + (a % b != 0); }
static inline int64_t rw_round_up(int64_t a, int64_t b) { return rw_divide_up(a, b) * b; }

/* Where part `index` starts when `total` is cut into `parts` that differ by at most one. */
static inline int64_t rw_share_start(int64_t total, int64_t parts, int64_t index) {
    return total / parts * index + rw_min(index, total % parts);
}

/* The largest power of two that is at most `n`, for `n` from 1. */
static inline int64_t rw_power_below(int64_t n) {
    return (int64_t)1 << (63 - __builtin_clzll((uint64_t)n));
}

static inline int64_t rw_product(int count, const int64_t *values) {
    int64_t product = 1;
    for (int i = 0; i < count; i++)
        product *= values[i];
    return product;
}

#endif
