/*
 * RW_PROFILE=1: the calls, time, imbalance and bytes sent of each operation, printed at the end.
 * A context that keeps accounts has a profile too, which is not printed.
 */
#ifndef RW_CORE_PROFILE_H
#define RW_CORE_PROFILE_H

#include "core/comm/ledger.h"

/* Gives the context if a span is now open in it, or NULL. A span inside another is part of that. */
rw_context *rw_profile_open(rw_context *ctx, const char *operation);
static inline rw_context *rw_profile_begin(rw_context *ctx, const char *operation) {
    return ctx && ctx->profile ? rw_profile_open(ctx, operation) : NULL;
}

void rw_profile_close(rw_context *ctx);
static inline void rw_profile_end(rw_context **span) {
    if (*span)
        rw_profile_close(*span);
}

/* Counts the rest of the enclosing block as one call of `operation`. `ctx` may be NULL. */
#define RW_PROFILED(ctx, operation)                                                                \
    rw_context *profiled __attribute__((cleanup(rw_profile_end), unused)) =                        \
        rw_profile_begin(ctx, operation)

/* Adds to the line of `caller` in the table of what was gathered unasked. */
void rw_profile_gathered(rw_context *ctx, const char *caller, int64_t fallbacks, int64_t bytes);

/* Only for a context that has a profile. */
rw_ledger *rw_ledger_of(rw_context *ctx);

static inline rw_account *rw_current_account(rw_context *ctx) {
    return ctx->profile ? rw_ledger_of(ctx)->current : NULL;
}

/* Counts the reading or setting of a single element. */
static inline void rw_profile_element(rw_context *ctx) {
    rw_account *account = rw_current_account(ctx);
    if (account)
        account->elements++;
}

/* Sets `ctx->profile`, which free() releases. */
rw_status rw_profile_create(rw_context *ctx);

/* Collective, after an agreement: rank 0 prints the table to standard error. */
rw_status rw_profile_report(rw_context *ctx);

#endif
