#include "core/comm/local.h"

#include "rankwise/context.h"

rw_status rw_context_end_local_step(rw_context *ctx, const char *step, uint64_t arguments) {
    if (!ctx || !step)
        return rw_fail(RW_ERR_VALUE, "end_local_step: the context or the name is NULL");
    return rw_end_local_call(ctx, RW_OK, step, arguments);
}
