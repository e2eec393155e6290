/* Applying a batch of updates to memory, in order, with any loop. Local. */
#ifndef RW_CORE_OPS_SCATTER_APPLY_H
#define RW_CORE_OPS_SCATTER_APPLY_H

#include "core/ops/scatter/updates.h"

typedef struct rw_applier {
    const rw_loop *loop;
    const rw_dtype *dtype; /* of the memory */
    rw_loop cast_in, cast_out;
    int64_t buffer_bytes, thread_bytes;
    rw_memory memory; /* the caller gives it back to the pool */
} rw_applier;

rw_status rw_applier_create(rw_context *ctx, const rw_loop *loop, const rw_dtype *dtype,
                            int threads, rw_applier *applier);

/* The batch's bins count elements from `table`, and may be negative. */
void rw_apply_batch(const rw_applier *applier, int thread, char *table, const rw_batch *batch);

/* The updates numbered in `picks`, valid until the thread's next selection. */
rw_batch rw_select_updates(const rw_applier *applier, int thread, const rw_batch *batch,
                           const int32_t *picks, int64_t count);

/* `packed[i] = table[places[i]]`, or the other way. */
void rw_copy_placed(char *packed, char *table, const int64_t *places, int64_t count,
                    int64_t itemsize, bool pack);

#endif
