/* Searching the sorted elements that one rank holds. All local. */
#ifndef RW_CORE_OPS_SORT_TABLE_H
#define RW_CORE_OPS_SORT_TABLE_H

#include "core/ops/sort/format.h"
#include "rankwise/sort.h"

typedef struct rw_table {
    rw_context *ctx;
    const rw_format *format; /* of keys alone, in words */
    rw_side side;
    rw_lane elements;
    const char *records; /* NULL if elements are encoded as they are met */
    rw_memory memory;
} rw_table;

/* Prepares this rank's block of a vector for about `queries` searches. Close it even on failure. */
rw_status rw_table_open(const rw_array *vector, const rw_format *format, rw_side side,
                        int64_t queries, rw_table *result);
void rw_table_close(rw_table *table);

/* `origin` plus the place of each query. The places may overwrite queries of one word. */
void rw_table_search(const rw_table *table, const char *queries, int64_t count, int64_t origin,
                     int64_t *places);

/* The elements of a block that rw_block_as gave. */
rw_lane rw_packed_lane(const rw_array *packed);

/* Whether every rank can hold a table, at no more cost than its share of the keys. */
bool rw_table_is_small(const rw_array *table, const rw_array *keys);

#endif
