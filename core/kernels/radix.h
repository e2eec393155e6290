/* Stable sorting of records by unsigned keys, on one thread. */
#ifndef RW_CORE_KERNELS_RADIX_H
#define RW_CORE_KERNELS_RADIX_H

#include "core/base/isa.h"

/*
 * A record is one unsigned key of 1, 2 or 4 bytes, or else a row of uint64_t, whose first `words`
 * are the key, the most significant first.
 */
typedef struct rw_record {
    int64_t bytes, words;
} rw_record;

/* A record's bin is `(key word - least) >> shift`. */
typedef struct rw_binning {
    int64_t word;
    uint64_t least;
    int shift;
} rw_binning;

typedef struct rw_radix_kernels {
    /* The least and the greatest of one key word, over at least one record. */
    void (*range)(rw_record record, const char *data, int64_t count, int64_t word,
                  uint64_t *extremes);
    /* Adds each record to `counts[bin]`. */
    void (*histogram)(rw_record record, const char *data, int64_t count, rw_binning binning,
                      int64_t *counts);
    /* Copies each record to place `next[buckets[bin]]++` of `out`, which has `bytes`. */
    void (*scatter)(rw_record record, const char *data, int64_t count, rw_binning binning,
                    const uint16_t *buckets, int64_t *next, char *out, int64_t bytes);
    /* Sorts in place fewer than 2^32 records that are equal before key word `word`. */
    void (*sort)(rw_record record, char *data, char *spare, int64_t count, int64_t word);
    /* Merges two sorted runs. Of equal records, those of the first come first. */
    void (*merge)(rw_record record, const char *first, int64_t first_count, const char *second,
                  int64_t second_count, char *out);
    /* Whether the key of one record is less than that of another. */
    bool (*less)(rw_record record, const char *a, const char *b);
} rw_radix_kernels;

typedef struct rw_radix_table {
    /* Entry 0 serves the sizes that have no entry of their own, and keys of several words. */
    rw_radix_kernels by_size[2 * sizeof(uint64_t) + 1];
} rw_radix_table;

RW_DECLARE_PER_ISA(rw_radix_table, rw_radix_loops);

#endif
