#include "core/base/context.h"

#include "core/base/isa.h"
#include "rankwise/context.h"

_Static_assert(RW_COUNT_COMPILED + 1 == RW_COUNTERS, "every counter needs a slot");

int rw_context_rank(const rw_context *ctx) { return ctx->rank; }
int rw_context_size(const rw_context *ctx) { return ctx->size; }
int rw_context_threads(const rw_context *ctx) { return ctx->threads; }

const char *rw_context_isa(const rw_context *ctx) {
    (void)ctx; /* one choice serves the whole process */
    return rw_isa_name();
}

int64_t rw_context_counter(const rw_context *ctx, rw_counter counter) {
    return (unsigned)counter < RW_COUNTERS ? ctx->counters[counter] : -1;
}
