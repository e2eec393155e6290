/* Memory for array data. Large blocks sit on huge pages and are reused, to spare page faults. */
#ifndef RW_CORE_POOL_H
#define RW_CORE_POOL_H

#include "rankwise/base.h"

enum { RW_CACHE_LINE = 64, RW_POOL_SLOTS = 16 };

typedef struct rw_memory {
    char *data; /* aligned to a cache line */
    int64_t capacity;
    void *allocation;
} rw_memory;

typedef struct rw_pool {
    int count;
    unsigned colour;
    rw_memory spare[RW_POOL_SLOTS]; /* oldest first */
} rw_pool;

/* At least `bytes` of uninitialised memory. */
rw_status rw_pool_take(rw_context *ctx, int64_t bytes, rw_memory *result);

/* Gives memory back and zeroes `*memory`. Zeroed memory is allowed. */
void rw_pool_give(rw_context *ctx, rw_memory *memory);

/* Returns every spare block to the system. */
void rw_pool_drain(rw_context *ctx);

#endif
