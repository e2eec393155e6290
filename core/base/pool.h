/* Memory for array data. Large blocks sit on huge pages and are reused, to spare page faults. */
#ifndef RW_CORE_POOL_H
#define RW_CORE_POOL_H

#include "core/base/context.h"

/* At least `bytes` of uninitialised memory. */
rw_status rw_pool_take(rw_context *ctx, int64_t bytes, rw_memory *result);

/* Gives memory back and zeroes `*memory`. Zeroed memory is allowed. */
void rw_pool_give(rw_context *ctx, rw_memory *memory);

/* Returns every spare block to the system. */
void rw_pool_drain(rw_context *ctx);

/*
 * Drops a reference. Buffers can outlive the user's handle, so the last frees the context and pool.
 */
void rw_context_drop(rw_context *ctx);

#endif
