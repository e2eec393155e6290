#include "core/base/pool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "core/base/numbers.h"
#include "rankwise/context.h"

enum {
    POOLED_FROM = 64 << 10, /* malloc reuses smaller blocks well by itself */
    HUGE_PAGE = 2 << 20,
    MAPPED_FROM = 2 * HUGE_PAGE,
    SPARE_FLOOR = 64 << 20,
    MOST_SPARE_PER_LIVE = 4,
    PAGE = 4096,
    COLOURS = 8,
    SLACK = COLOURS * COLOURS * PAGE + HUGE_PAGE
};

/*
 * Blocks start at staggered offsets, or element i of every operand would share a cache set. The
 * steps are uneven: a load that visits three equally spaced arrays looks like a stride, and the
 * processor then spends half of the memory's bandwidth on prefetching a fourth.
 */
static size_t next_offset(rw_pool *pool) {
    size_t colour = pool->colour++ % COLOURS;
    return colour * (PAGE / COLOURS) + colour * colour * PAGE;
}

static bool obtain(rw_pool *pool, int64_t bytes, rw_memory *memory) {
    bool mapped = bytes >= MAPPED_FROM;
    char *start = mapped ? mmap(NULL, (size_t)bytes + SLACK, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                         : malloc((size_t)bytes + RW_CACHE_LINE);
    if (start == (mapped ? MAP_FAILED : NULL))
        return false;
    char *data = start + (-(uintptr_t)start & ((mapped ? HUGE_PAGE : RW_CACHE_LINE) - 1U));
    if (mapped) {
#ifdef MADV_HUGEPAGE
        madvise(start, (size_t)bytes + SLACK, MADV_HUGEPAGE);
#endif
        data += next_offset(pool);
    }
    *memory = (rw_memory){data, bytes, start};
    return true;
}

static void discard(rw_memory memory) {
    if (memory.capacity >= MAPPED_FROM)
        munmap(memory.allocation, (size_t)memory.capacity + SLACK);
    else
        free(memory.allocation);
}

static rw_memory remove_spare(rw_context *ctx, int slot) {
    rw_pool *pool = &ctx->pool;
    rw_memory memory = pool->spare[slot];
    pool->count--;
    memmove(pool->spare + slot, pool->spare + slot + 1,
            (size_t)(pool->count - slot) * sizeof memory);
    ctx->counters[RW_COUNT_BYTES_POOLED] -= memory.capacity;
    return memory;
}

/* The newest block that fits is the likeliest to be in cache. */
static bool reuse(rw_context *ctx, int64_t bytes, rw_memory *memory) {
    for (int slot = ctx->pool.count - 1; slot >= 0 && bytes >= POOLED_FROM; slot--) {
        int64_t excess = ctx->pool.spare[slot].capacity - bytes;
        if (excess >= 0 && excess <= bytes / 8) {
            *memory = remove_spare(ctx, slot);
            return true;
        }
    }
    return false;
}

/*
 * Spare memory may equal the memory in use. The blocks between the passes of a time step can be
 * more than that, so more is kept as long as the two together stay within their peak.
 */
static void trim(rw_context *ctx, int64_t live) {
    int64_t within_peak =
        rw_min(MOST_SPARE_PER_LIVE * live, ctx->counters[RW_COUNT_BYTES_PEAK] - live);
    while (ctx->counters[RW_COUNT_BYTES_POOLED] > rw_max(rw_max(live, SPARE_FLOOR), within_peak))
        discard(remove_spare(ctx, 0));
}

static bool obtain_or_drain(rw_context *ctx, int64_t bytes, rw_memory *memory) {
    if (bytes >= POOLED_FROM && bytes < INT64_MAX / 2 / MOST_SPARE_PER_LIVE)
        trim(ctx, ctx->counters[RW_COUNT_BYTES_LIVE] + bytes);
    if (obtain(&ctx->pool, bytes, memory))
        return true;
    rw_pool_drain(ctx);
    return obtain(&ctx->pool, bytes, memory);
}

rw_status rw_pool_take(rw_context *ctx, int64_t bytes, rw_memory *result) {
    if (!rw_may_allocate() || !(reuse(ctx, bytes, result) || obtain_or_drain(ctx, bytes, result)))
        return rw_fail(RW_ERR_MEMORY, "cannot allocate %" PRId64 " bytes", bytes);
    int64_t live = ctx->counters[RW_COUNT_BYTES_LIVE] += result->capacity;
    ctx->counters[RW_COUNT_BYTES_PEAK] = rw_max(ctx->counters[RW_COUNT_BYTES_PEAK], live);
    return RW_OK;
}

void rw_pool_give(rw_context *ctx, rw_memory *memory) {
    rw_pool *pool = &ctx->pool;
    int64_t live = ctx->counters[RW_COUNT_BYTES_LIVE] -= memory->capacity;
    if (memory->capacity < POOLED_FROM) {
        discard(*memory);
    } else {
        if (pool->count == RW_POOL_SLOTS)
            discard(remove_spare(ctx, 0));
        pool->spare[pool->count++] = *memory;
        ctx->counters[RW_COUNT_BYTES_POOLED] += memory->capacity;
        trim(ctx, live);
    }
    *memory = (rw_memory){0};
}

static void free_records(rw_spare_records *spare) {
    for (void *record; (record = spare->first); free(record))
        memcpy(&spare->first, record, sizeof record);
    spare->count = 0;
}

void rw_pool_drain(rw_context *ctx) {
    while (ctx->pool.count)
        discard(remove_spare(ctx, 0));
    free_records(&ctx->pool.nodes);
    free_records(&ctx->pool.handles);
    free_records(&ctx->pool.buffers);
}

void rw_context_drop(rw_context *ctx) {
    if (--ctx->references)
        return;
    if (ctx->tape.forget)
        ctx->tape.forget(ctx);
    rw_pool_drain(ctx);
    free(ctx);
}
