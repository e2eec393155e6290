/* The endless supply of random numbers that one place in a stream has. */
#ifndef RW_CORE_OPS_RANDOM_SUPPLY_H
#define RW_CORE_OPS_RANDOM_SUPPLY_H

#include "core/kernels/random.h"
#include "core/kernels/random_math.h"

typedef struct rw_supply {
    const rw_random_kernels *kernels;
    const uint64_t *key;
    uint64_t series, counter;
    uint64_t *words; /* the block of that series and counter */
    int used;
} rw_supply;

static inline void rw_next_block(rw_supply *supply) {
    supply->kernels->philox(supply->key, ++supply->series, supply->counter, 1, supply->words);
    supply->used = 0;
}

/* In (0, 1). */
static inline double rw_next_uniform(rw_supply *supply) {
    if (supply->used == RW_PHILOX_WORDS)
        rw_next_block(supply);
    return open_unit(supply->words[supply->used++]);
}

#endif
