/* Finishing all pending work. */
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/graph/flush.h"
#include "rankwise/context.h"

rw_status rw_context_sync(rw_context *ctx) {
    if (!ctx)
        return rw_fail(RW_ERR_VALUE, "sync: the context is NULL");
    rw_status status = rw_flush_all(ctx);
    RW_PROFILED(ctx, "sync");
    return rw_agree(ctx, status, "sync", 0);
}
