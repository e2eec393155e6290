/*
 * A *local* call works on split arrays, and yet sends nothing and fails only for what every rank
 * knows, or for lack of memory. It is numbered (sequence.h) in place of an agreement.
 */
#ifndef RW_CORE_COMM_LOCAL_H
#define RW_CORE_COMM_LOCAL_H

#include "core/comm/comm.h"

/* Numbers the call, or defers its failure. */
static inline rw_status rw_end_local_call(rw_context *ctx, rw_status status, const char *operation,
                                          uint64_t fingerprint) {
    if (status)
        return rw_defer_error(ctx, status);
    return rw_defer_error(ctx, rw_number_call(ctx, operation, fingerprint, &(uint64_t){0}));
}

#endif
