/* Floating-point exceptions, from the processor's flags to the context's records. */
#ifndef RW_CORE_EXEC_FP_H
#define RW_CORE_EXEC_FP_H

#include "core/base/context.h"

/* Clears this thread's flags, and returns those that were raised as RW_FP_* bits. */
unsigned rw_take_fp(void);

/* The exceptions that the call now running must look for. */
static inline unsigned rw_watched_fp(const rw_context *ctx) {
    return ctx->fp.noted | ctx->fp.shared;
}

/* Reports exceptions of the call now running. Not for worker threads. */
void rw_note_fp(rw_context *ctx, const char *operation, unsigned flags);

/* Records exceptions whatever is watched now: for work that an earlier call left pending. */
void rw_record_fp(rw_context *ctx, const char *operation, unsigned flags);

/*
 * The agreement after work, which also shares the exceptions that rw_context_watch_fp asks for. A
 * call on split arrays needs it if its work can fail, or if `ctx->fp.shared` is set.
 */
rw_status rw_agree_outcome(rw_context *ctx, rw_status status, const char *operation,
                           uint64_t fingerprint);

#endif
