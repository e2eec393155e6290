/* Telling the other ranks the dtype and shape of an array that only one has. */
#ifndef RW_CORE_ANNOUNCE_H
#define RW_CORE_ANNOUNCE_H

#include "core/array/array.h"

typedef struct rw_outline {
    const rw_dtype *dtype;
    int ndim;
    int64_t shape[RW_MAX_DIMS];
} rw_outline;

/*
 * Checks `root` and its `array`, and fills in `result` on every rank.
 *
 * Collective. Its return value is the same on all ranks. If that is RW_OK, `*own` is this rank's
 * outcome of rebuilding the dtype, for the caller's next agreement.
 */
rw_status rw_announce(const char *operation, rw_context *ctx, const rw_array *array, int root,
                      rw_outline *result, rw_status *own);

#endif
