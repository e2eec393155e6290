#include "core/base/arena.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { FIRST_CHUNK = 4096, ALIGNMENT = _Alignof(max_align_t) };

typedef struct rw_arena_chunk {
    struct rw_arena_chunk *older;
    size_t capacity;
    _Alignas(ALIGNMENT) char bytes[];
} chunk;

void *rw_arena_take(rw_arena *arena, int64_t count, size_t size) {
    size = (size_t)rw_round_up(count * (int64_t)size, ALIGNMENT);
    if (!arena->status && (!arena->newest || arena->used + size > arena->newest->capacity)) {
        size_t capacity = (size_t)rw_max((int64_t)size, rw_max(FIRST_CHUNK, arena->bytes / 4));
        chunk *fresh = NULL;
        if ((arena->status = rw_allocate_raw(sizeof *fresh + capacity, &fresh)))
            return NULL;
        *fresh = (chunk){arena->newest, capacity};
        *arena = (rw_arena){fresh, 0, arena->bytes + (int64_t)capacity, RW_OK};
    }
    if (arena->status)
        return NULL;
    arena->used += size;
    return memset(arena->newest->bytes + arena->used - size, 0, size);
}

void rw_arena_free(rw_arena *arena) {
    for (chunk *older = NULL; arena->newest; arena->newest = older) {
        older = arena->newest->older;
        free(arena->newest);
    }
    *arena = (rw_arena){0};
}

rw_status rw_growable_grow(rw_growable *scratch, size_t bytes) {
    size_t capacity = (size_t)rw_max(FIRST_CHUNK, 2 * (int64_t)bytes);
    void *larger = rw_may_allocate() ? realloc(scratch->data, capacity) : NULL;
    if (!larger)
        return rw_fail(RW_ERR_MEMORY, "cannot allocate %zu bytes", capacity);
    *scratch = (rw_growable){larger, capacity};
    return RW_OK;
}
