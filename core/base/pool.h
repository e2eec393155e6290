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
 * Memory for the *records* that each call makes: handles, buffers and the tape's nodes. A flush
 * frees hundreds at once, which is more than malloc keeps at hand. free() takes them too. None is
 * kept where a sanitiser is to see their uses.
 */
#ifdef __SANITIZE_ADDRESS__
enum { RW_MOST_SPARE_RECORDS = 0 };
#else
enum { RW_MOST_SPARE_RECORDS = 1024 };
#endif

static inline rw_status rw_take_record(rw_spare_records *spare, size_t bytes,
                                       void *pointer_to_result) {
    void *record = spare->first;
    if (!record || rw_allocation_fault)
        return rw_allocate_raw(bytes, pointer_to_result);
    memcpy(pointer_to_result, &record, sizeof record);
    memcpy(&spare->first, record, sizeof record);
    spare->count--;
    return RW_OK;
}

static inline void rw_give_record(rw_spare_records *spare, void *record) {
    if (spare->count >= RW_MOST_SPARE_RECORDS) {
        free(record);
        return;
    }
    memcpy(record, &spare->first, sizeof record);
    spare->first = record;
    spare->count++;
}

/*
 * Drops a reference. Buffers can outlive the user's handle, so the last frees the context and pool.
 */
void rw_context_drop(rw_context *ctx);

#endif
