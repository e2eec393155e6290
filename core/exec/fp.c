#include "core/exec/fp.h"

#include <fenv.h>
#include <stdio.h>
#include <string.h>

#include "core/comm/comm.h"
#include "rankwise/context.h"

unsigned rw_take_fp(void) {
    int raised = fetestexcept(FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID);
    if (!raised)
        return 0;
    feclearexcept(raised);
    return (raised & FE_DIVBYZERO ? RW_FP_DIVIDE : 0) |
           (raised & FE_OVERFLOW ? RW_FP_OVERFLOW : 0) |
           (raised & FE_UNDERFLOW ? RW_FP_UNDERFLOW : 0) |
           (raised & FE_INVALID ? RW_FP_INVALID : 0);
}

static void add_to(rw_fp_record *record, const char *operation, unsigned flags) {
    if (!record->flags)
        snprintf(record->operation, sizeof record->operation, "%s", operation);
    record->flags |= flags;
}

void rw_record_fp(rw_context *ctx, const char *operation, unsigned flags) {
    if (!flags)
        return;
    /* One record per operation. When nobody takes them, the last one collects the rest. */
    rw_fp_state *fp = &ctx->fp;
    int slot = 0;
    while (slot < fp->count && slot < RW_FP_RECORDS - 1 &&
           strncmp(fp->records[slot].operation, operation, RW_NAME_BYTES - 1) != 0)
        slot++;
    if (slot == fp->count)
        fp->records[fp->count++].flags = 0;
    add_to(&fp->records[slot], operation, flags);
}

void rw_note_fp(rw_context *ctx, const char *operation, unsigned flags) {
    rw_record_fp(ctx, operation, flags & ctx->fp.noted & ~ctx->fp.shared);
    if (flags & ctx->fp.shared)
        add_to(&ctx->fp.unshared, operation, flags & ctx->fp.shared);
}

rw_status rw_agree_outcome(rw_context *ctx, rw_status status, const char *operation,
                           uint64_t fingerprint) {
    unsigned flags = ctx->fp.unshared.flags;
    ctx->fp.unshared.flags = 0;
    status = rw_agree_flags(ctx, status, operation, fingerprint, &flags);
    if (!status)
        rw_record_fp(ctx, operation, flags);
    return status;
}

void rw_context_watch_fp(rw_context *ctx, unsigned noted, unsigned shared) {
    ctx->fp.noted = noted;
    ctx->fp.shared = shared;
}

unsigned rw_context_next_fp(rw_context *ctx, const char **operation) {
    rw_fp_state *fp = &ctx->fp;
    if (!fp->count && !fp->unshared.flags)
        return 0;
    /* What is still unshared came from a call on replicated arrays, which every rank has made. */
    rw_record_fp(ctx, fp->unshared.operation, fp->unshared.flags);
    fp->unshared.flags = 0;
    fp->taken = fp->records[0];
    memmove(fp->records, fp->records + 1, (size_t)--fp->count * sizeof *fp->records);
    if (operation)
        *operation = fp->taken.operation;
    return fp->taken.flags;
}
