/* Memory for array data. Large blocks sit on huge pages and are reused, to spare page faults. */
#ifndef RW_CORE_POOL_H
#define RW_CORE_POOL_H

#include <stdlib.h>
#include <string.h>

#include "core/base/context.h"

/* At least `bytes` of uninitialised memory. */
rw_status rw_pool_take(rw_context *ctx, int64_t bytes, rw_memory *result);

/* Gives memory back and zeroes `*memory`. Zeroed memory is allowed. */
void rw_pool_give(rw_context *ctx, rw_memory *memory);

/* Returns every spare block to the system. */
void rw_pool_drain(rw_context *ctx);

/*
 * Memory for the tape's nodes. A flush frees hundreds at once, which is more than malloc keeps at
 * hand. None is kept where a sanitiser is to see their uses.
 */
enum { RW_RECORD_BYTES = 576 };
#ifdef __SANITIZE_ADDRESS__
enum { RW_MOST_SPARE_RECORDS = 0 };
#else
enum { RW_MOST_SPARE_RECORDS = 1024 };
#endif

static inline rw_status rw_pool_take_record(rw_pool *pool, size_t bytes, void **result) {
    if (bytes > RW_RECORD_BYTES || !pool->spare_records || rw_allocation_fault)
        return rw_allocate_raw(bytes > RW_RECORD_BYTES ? bytes : RW_RECORD_BYTES, result);
    *result = pool->spare_records;
    memcpy(&pool->spare_records, *result, sizeof(void *));
    pool->spare_record_count--;
    return RW_OK;
}

static inline void rw_pool_give_record(rw_pool *pool, void *record) {
    if (pool->spare_record_count >= RW_MOST_SPARE_RECORDS) {
        free(record);
        return;
    }
    memcpy(record, &pool->spare_records, sizeof(void *));
    pool->spare_records = record;
    pool->spare_record_count++;
}

/*
 * Drops a reference. Buffers can outlive the user's handle, so the last frees the context and pool.
 */
void rw_context_drop(rw_context *ctx);

#endif
