/* The hash behind tags and fingerprints. It detects mistakes, and is the same on every rank. */
#ifndef RW_CORE_HASH_H
#define RW_CORE_HASH_H

#include <stdint.h>

static inline uint64_t rw_hash(uint64_t hash, uint64_t value) {
    hash = (hash * 5 + value + 0x632BE59BD9B4E019U) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 29);
}

static inline uint64_t rw_hash_text(uint64_t hash, const char *text) {
    for (; *text; text++)
        hash = hash * 131 + (unsigned char)*text;
    return rw_hash(hash, 0);
}

static inline uint64_t rw_hash_values(uint64_t hash, int64_t count, const int64_t *values) {
    for (int64_t i = 0; i < count; i++)
        hash = rw_hash(hash, (uint64_t)values[i]);
    return rw_hash(hash, (uint64_t)count);
}

#endif
