#include "core/comm/ledger.h"

#include "core/base/clock.h"
#include "core/comm/mpi.h"

void rw_ledger_switch(const rw_context *ctx, rw_ledger *ledger, rw_account *account) {
    int64_t now = rw_now(), waited = ctx->comm->waited;
    int64_t passes = ctx->counters[RW_COUNT_PASSES], sent = ctx->counters[RW_COUNT_BYTES_SENT];
    rw_account *opening = &ledger->opening, *ending = ledger->current;
    if (ending) {
        ending->time += now - opening->time;
        ending->waiting += waited - opening->waiting;
        ending->passes += passes - opening->passes;
        ending->bytes_sent += sent - opening->bytes_sent;
    }
    *opening = (rw_account){.time = now, .waiting = waited, .passes = passes, .bytes_sent = sent};
    ledger->current = account;
    ctx->comm->timed = true;
}

static int64_t busy_time(const rw_context *ctx) { return rw_now() - ctx->comm->waited; }

void rw_ledger_add_share(const rw_context *ctx, rw_ledger *ledger, rw_account *account,
                         double weight) {
    if (!ledger->current || !account || !(weight > 0))
        return;
    if (!ledger->nshares)
        ledger->began = busy_time(ctx);
    int k = ledger->nshares - 1;
    while (k >= 0 && ledger->shares[k].account != account)
        k--;
    if (k >= 0) {
        ledger->shares[k].weight += weight;
    } else if (ledger->nshares < RW_MOST_SHARES) {
        ledger->shares[ledger->nshares].account = account;
        ledger->shares[ledger->nshares++].weight = weight;
    }
}

static void add_time(rw_account *account, int64_t time) {
    account->time += time;
    account->in_calls += time;
}

void rw_ledger_settle(const rw_context *ctx, rw_ledger *ledger) {
    if (!ledger->nshares)
        return;
    double time = (double)(busy_time(ctx) - ledger->began), total = 0;
    for (int k = 0; k < ledger->nshares; k++)
        total += ledger->shares[k].weight;
    for (int k = 0; k < ledger->nshares; k++) {
        int64_t part = (int64_t)(time * ledger->shares[k].weight / total);
        add_time(ledger->shares[k].account, part);
        add_time(ledger->current, -part);
    }
    ledger->nshares = 0;
}
