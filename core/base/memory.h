/* A block of memory, and a context's spare blocks. See pool.h. */
#ifndef RW_CORE_BASE_MEMORY_H
#define RW_CORE_BASE_MEMORY_H

#include <stdint.h>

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

#endif
