/* Working memory: many small allocations that end together, and arrays that grow. */
#ifndef RW_CORE_BASE_ARENA_H
#define RW_CORE_BASE_ARENA_H

#include "core/base/error.h"
#include "core/base/memory.h"

/* Starts zeroed. */
typedef struct rw_arena {
    struct rw_arena_chunk *newest;
    size_t used;
    int64_t bytes;    /* of all chunks */
    rw_status status; /* the first failure */
} rw_arena;

/* Zeroed memory for any type, or NULL with `status` set. */
void *rw_arena_take(rw_arena *arena, int64_t count, size_t size);

void rw_arena_free(rw_arena *arena);

rw_status rw_growable_grow(rw_growable *scratch, size_t bytes);

/* Keeps the contents, though perhaps not at the same address. */
static inline rw_status rw_growable_reserve(rw_growable *scratch, size_t bytes) {
    return bytes <= scratch->capacity ? RW_OK : rw_growable_grow(scratch, bytes);
}

#endif
