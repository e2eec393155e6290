/* A block of memory, and a context's spare blocks. See pool.h. */
#ifndef RW_CORE_BASE_MEMORY_H
#define RW_CORE_BASE_MEMORY_H

#include <stddef.h>
#include <stdint.h>

enum { RW_CACHE_LINE = 64, RW_POOL_SLOTS = 16 };

typedef struct rw_memory {
    char *data; /* aligned to a cache line */
    int64_t capacity;
    void *allocation;
} rw_memory;

/* An array that only grows: see rw_growable_reserve. Starts zeroed, and ends with free(data). */
typedef struct rw_growable {
    void *data;
    size_t capacity;
} rw_growable;

/* Freed records of one size. Each starts with the address of the next. */
typedef struct rw_spare_records {
    void *first;
    int count;
} rw_spare_records;

typedef struct rw_pool {
    int count;
    unsigned colour;
    rw_memory spare[RW_POOL_SLOTS]; /* oldest first */
    rw_spare_records nodes, handles, buffers;
} rw_pool;

#endif
