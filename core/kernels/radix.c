/*
 * A run is put in order by the leading bits in which its keys differ: enough of them that ties are
 * rare. Each run of ties is then sorted in the same way. So the time depends on the number of
 * records, and hardly on the width of their keys.
 */
#include "core/kernels/radix.h"

#include <string.h>

#include "core/base/numbers.h"

#define NOINLINE __attribute__((noinline))

#if defined(__AVX512F__)
enum { FEW = 128, LANES = 16 };
#elif defined(__AVX2__)
enum { FEW = 128, LANES = 8 };
#else
enum { FEW = 64, LANES = 4 };
#endif

enum {
    VERY_FEW = 4,
    LABEL_BITS = 24,
    LEAST_DIGIT = 8,
    LARGEST_DIGIT = 11,
    RARE = 16, /* ties are rare if at most one record in this many has one */
    AHEAD_BYTES = 128
};

typedef int32_t lanes __attribute__((vector_size(LANES * sizeof(int32_t))));

typedef union labels {
    int32_t each[FEW];
    lanes vectors[FEW / LANES];
} labels;

/* How many labels are less than each. */
static inline void rank_labels(labels *given, int64_t count, labels *places) {
    for (int64_t i = count; i % (2 * LANES); i++)
        given->each[i] = 0;
    for (int64_t v = 0; v * LANES < count; v += 2) {
        lanes first = {0}, second = {0};
#pragma GCC unroll 4
        for (int64_t k = 0; k < count; k++) {
            first -= given->vectors[v] > given->each[k];
            second -= given->vectors[v + 1] > given->each[k];
        }
        places->vectors[v] = first;
        places->vectors[v + 1] = second;
    }
}

static int bit_length(uint64_t value) { return 64 - __builtin_clzll(value); }

/* The tables of a pass cost about as much as the records do. */
static int digit_for(int64_t count, int varying) {
    int64_t digit = rw_max(LEAST_DIGIT, rw_min(LARGEST_DIGIT, bit_length((uint64_t)count) - 2));
    return (int)rw_min(digit, (varying + 1) / 2);
}

/* Whether ties would be common after the second digit, given the counts of the first. */
static bool is_skewed(const uint32_t *counts, int digit, int64_t count) {
    uint64_t pairs = 0;
    for (int64_t i = 0; i < INT64_C(1) << digit; i++)
        pairs += (uint64_t)counts[i] * counts[i];
    return pairs >> digit > (uint64_t)count / RARE;
}

static inline void count_to_starts(uint32_t *counts, uint64_t length) {
    uint32_t start = 0;
    for (uint64_t i = 0; i < length; i++) {
        uint32_t count = counts[i];
        counts[i] = start;
        start += count;
    }
}

/* By arithmetic, or the compiler makes a branch that cannot be predicted. */
static inline const char *either(int64_t zero_or_one, const char *if_one, const char *if_zero) {
    return if_zero + ((if_one - if_zero) & -zero_or_one);
}

/* NOLINTBEGIN(readability-duplicate-include) */
#define T uint8_t
#define BYTES 1
#define WORDS 1
#define NAME(name) name##_1
#include "core/kernels/radix.inc"

#define T uint16_t
#define BYTES 2
#define WORDS 1
#define NAME(name) name##_2
#include "core/kernels/radix.inc"

#define T uint32_t
#define BYTES 4
#define WORDS 1
#define NAME(name) name##_4
#include "core/kernels/radix.inc"

#define T uint64_t
#define BYTES 8
#define WORDS 1
#define NAME(name) name##_8
#include "core/kernels/radix.inc"

#define T uint64_t
#define BYTES 16
#define WORDS 1
#define NAME(name) name##_16
#include "core/kernels/radix.inc"

#define T uint64_t
#define BYTES record.bytes
#define WORDS record.words
#define NAME(name) name##_any
#include "core/kernels/radix.inc"
/* NOLINTEND(readability-duplicate-include) */

#define KERNELS(size)                                                                              \
    { range_##size, histogram_##size, scatter_##size, sort_##size, merge_##size, less_##size }

const rw_radix_table RW_PER_ISA(rw_radix_loops) = {
    {KERNELS(any), KERNELS(1), KERNELS(2), [4] = KERNELS(4), [8] = KERNELS(8), [16] = KERNELS(16)}};
