/* Telling the other ranks the dtype and shape of an array that only one has. */
#ifndef RW_CORE_MOVE_BCAST_METADATA_H
#define RW_CORE_MOVE_BCAST_METADATA_H

#include "core/array/array.h"

typedef struct rw_metadata {
    const rw_dtype *dtype;
    int ndim;
    int64_t shape[RW_MAX_DIMS];
} rw_metadata;

/*
 * Checks `root` and its `array`, and fills in `result` on every rank.
 *
 * Collective, and returns the same on all ranks. Rebuilding the dtype afterwards can fail on one
 * rank alone: that goes to `*local_status`, which the caller brings to its next agreement.
 */
rw_status rw_bcast_metadata(const char *operation, rw_context *ctx, const rw_array *array, int root,
                            rw_metadata *result, rw_status *local_status);

#endif
