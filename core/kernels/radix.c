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
enum { FEW = 128, VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { FEW = 64, VECTOR_BYTES = 32 };
#else
enum { FEW = 32, VECTOR_BYTES = 16 };
#endif

enum { VERY_FEW = 4, LABEL_BITS = 24, DIGIT_BITS = 11, SPARE_BITS = 7, AHEAD_BYTES = 128 };

static int leading_bits(int64_t count, int varying) {
    int wanted = 64 - __builtin_clzll((uint64_t)count) + SPARE_BITS;
    return (int)rw_min(varying, count <= FEW ? LABEL_BITS : rw_min(wanted, 2 * DIGIT_BITS));
}

/* How many labels are less than each. Both arrays have room for FEW. */
static void rank_labels(int32_t *labels, int64_t count, int32_t *places) {
    typedef int32_t lanes __attribute__((vector_size(VECTOR_BYTES)));
    enum { LANES = VECTOR_BYTES / sizeof(int32_t) };
    for (int64_t i = count; i % (2 * LANES); i++)
        labels[i] = 0;
    for (int64_t i = 0; i < count; i += 2 * LANES) {
        lanes own[2], before[2] = {0};
        memcpy(own, labels + i, sizeof own);
        for (int64_t k = 0; k < count; k++) {
            before[0] -= own[0] > labels[k];
            before[1] -= own[1] > labels[k];
        }
        memcpy(places + i, before, sizeof before);
    }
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
    { range_##size, tally_##size, deal_##size, sort_##size, merge_##size, less_##size }

const rw_radix_table RW_PER_ISA(rw_radix_loops) = {
    {KERNELS(any), KERNELS(1), KERNELS(2), [4] = KERNELS(4), [8] = KERNELS(8), [16] = KERNELS(16)}};
