/* Between numbers and unsigned keys of the same width that have the same order. */
#ifndef RW_CORE_KERNELS_KEYS_H
#define RW_CORE_KERNELS_KEYS_H

#include "core/base/isa.h"

/* A float has `infinity` set to those bits. For an integer or a time, the key is `bits + bias`. */
typedef struct rw_key_rule {
    uint64_t bias, infinity;
} rw_key_rule;

/* Data is contiguous, and may be converted in place. */
typedef struct rw_key_kernels {
    /* Returns whether a value cannot be had back from its key: -0, or any but the usual NaN. */
    bool (*to_keys)(rw_key_rule rule, const void *values, int64_t count, void *keys);
    void (*to_values)(rw_key_rule rule, const void *keys, int64_t count, void *values);
    /* Between keys and every `step`-th word of 64 bits. */
    void (*widen)(const void *keys, int64_t count, uint64_t *words, int64_t step);
    void (*narrow)(const uint64_t *words, int64_t step, int64_t count, void *keys);
} rw_key_kernels;

typedef struct rw_key_table {
    rw_key_kernels by_size[sizeof(uint64_t) + 1];
} rw_key_table;

RW_DECLARE_PER_ISA(rw_key_table, rw_key_loops);

#endif
