#include "core/comm/profile.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/clock.h"
#include "core/comm/mpi.h"

enum { MOST_ROWS = 256 };
static const char others[] = "(others)";

enum { CALLS, TIME, BUSY, BYTES, FIGURES };

typedef struct row {
    char operation[RW_NAME_BYTES];
    int64_t figures[FIGURES];
} row;

typedef struct table {
    int64_t count;
    row rows[MOST_ROWS]; /* the first takes whatever finds no room */
} table;

typedef struct rw_profile {
    table own, first_rank;
    table gathered; /* by caller: CALLS are fallbacks */
    row *open;
    int64_t opened; /* when */
    bool for_accounts_only;
    rw_ledger ledger;
    int64_t sums[MOST_ROWS][FIGURES], maxima[MOST_ROWS][FIGURES];
} rw_profile;

static row *find(table *rows, const char *operation, bool add) {
    for (row *each = rows->rows; each < rows->rows + rows->count; each++)
        if (!strncmp(each->operation, operation, RW_NAME_BYTES - 1))
            return each;
    if (!add || rows->count == MOST_ROWS)
        return rows->rows;
    row *added = &rows->rows[rows->count++];
    snprintf(added->operation, sizeof added->operation, "%s", operation);
    return added;
}

rw_status rw_profile_create(rw_context *ctx) {
    rw_status status = rw_allocate(1, sizeof *ctx->profile, &ctx->profile);
    if (!status) {
        find(&ctx->profile->own, others, true);
        find(&ctx->profile->gathered, others, true);
    }
    return status;
}

rw_ledger *rw_ledger_of(rw_context *ctx) { return &ctx->profile->ledger; }

rw_status rw_context_charge(rw_context *ctx, rw_account *account) {
    if (!ctx || !ctx->comm)
        return rw_fail(RW_ERR_VALUE, "charge: the context is NULL or closed");
    if (!ctx->profile) {
        rw_status status = rw_profile_create(ctx);
        if (status)
            return status;
        ctx->profile->for_accounts_only = true;
    }
    rw_ledger_settle(ctx, rw_ledger_of(ctx));
    rw_ledger_switch(ctx, rw_ledger_of(ctx), account);
    return RW_OK;
}

/* A span subtracts the running totals when it opens, and adds them when it closes. */
static void add_totals(const rw_context *ctx, row *to, int64_t now, int64_t sign) {
    to->figures[TIME] += sign * now;
    to->figures[BUSY] += sign * (now - ctx->comm->waited);
    to->figures[BYTES] += sign * ctx->counters[RW_COUNT_BYTES_SENT];
}

rw_context *rw_profile_open(rw_context *ctx, const char *operation) {
    rw_profile *profile = ctx->profile;
    if (profile->open)
        return NULL;
    ctx->comm->timed = true;
    profile->open = find(&profile->own, operation, true);
    profile->open->figures[CALLS]++;
    profile->opened = rw_now();
    add_totals(ctx, profile->open, profile->opened, -1);
    return ctx;
}

void rw_profile_close(rw_context *ctx) {
    rw_profile *profile = ctx->profile;
    rw_ledger_settle(ctx, &profile->ledger);
    int64_t now = rw_now();
    add_totals(ctx, profile->open, now, 1);
    profile->open = NULL;
    rw_account *account = profile->ledger.current;
    if (account) {
        account->calls++;
        account->in_calls += now - profile->opened;
    }
}

void rw_profile_gathered(rw_context *ctx, const char *caller, int64_t fallbacks, int64_t bytes) {
    row *line = find(&ctx->profile->gathered, caller, true);
    line->figures[CALLS] += fallbacks;
    line->figures[BYTES] += bytes;
    rw_account *account = ctx->profile->ledger.current;
    if (!account)
        return;
    if (fallbacks || !account->gathered.fallbacks)
        snprintf(account->gathered_for, sizeof account->gathered_for, "%s", caller);
    account->gathered.fallbacks += fallbacks;
    account->gathered.bytes += bytes;
}

static void print_gathered(const table *callers) {
    if (callers->count > 1)
        fprintf(stderr, "\n%-52s %10s %16s\n", "whole arrays for", "fallbacks", "bytes gathered");
    for (int64_t line = 1; line <= callers->count; line++) {
        const row *each = &callers->rows[line % callers->count];
        if (each->figures[CALLS] || each->figures[BYTES])
            fprintf(stderr, "%-52s %10" PRId64 " %16" PRId64 "\n", each->operation,
                    each->figures[CALLS], each->figures[BYTES]);
    }
}

static int slowest_first(const void *a, const void *b) {
    int64_t one = ((const row *)a)->figures[TIME], other = ((const row *)b)->figures[TIME];
    return (one < other) - (one > other);
}

static void print_table(const rw_context *ctx) {
    const rw_profile *profile = ctx->profile;
    fprintf(stderr, "rankwise profile: %d ranks, %d threads on the first\n", ctx->size,
            ctx->threads);
    fprintf(stderr, "%-28s %10s %12s %10s %16s\n", "operation", "calls", "seconds", "imbalance",
            "bytes sent");
    for (int64_t line = 1; line <= profile->first_rank.count; line++) {
        int64_t i = line % profile->first_rank.count;
        const int64_t *sum = profile->sums[i], *most = profile->maxima[i];
        if (most[CALLS])
            fprintf(stderr, "%-28s %10" PRId64 " %12.6f %10.2f %16" PRId64 "\n",
                    profile->first_rank.rows[i].operation, most[CALLS], (double)most[TIME] * 1e-9,
                    sum[BUSY] ? (double)most[BUSY] * ctx->size / (double)sum[BUSY] : 1, sum[BYTES]);
    }
    print_gathered(&profile->gathered);
}

/* Local calls may differ between ranks, so the first rank's operations name the rows. */
rw_status rw_profile_report(rw_context *ctx) {
    rw_profile *profile = ctx->profile;
    if (profile->for_accounts_only)
        return RW_OK;
    table *named = &profile->first_rank;
    *named = profile->own;
    qsort(named->rows + 1, (size_t)named->count - 1, sizeof(row), slowest_first);
    rw_status status = rw_comm_bcast(ctx, 0, named, sizeof *named);
    if (status)
        return status;
    for (const row *own = profile->own.rows; own < profile->own.rows + profile->own.count; own++)
        for (int k = 0; k < FIGURES; k++)
            profile->sums[find(named, own->operation, false) - named->rows][k] += own->figures[k];
    memcpy(profile->maxima, profile->sums, sizeof profile->sums);
    int count = (int)named->count * FIGURES;
    status = rw_comm_allreduce(ctx, RW_CONTROL_SUM, (int64_t *)profile->sums, count);
    if (!status)
        status = rw_comm_allreduce(ctx, RW_CONTROL_MAX, (int64_t *)profile->maxima, count);
    if (!status && ctx->rank == 0)
        print_table(ctx);
    return status;
}
