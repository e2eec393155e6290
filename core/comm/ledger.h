/* Keeps the accounts of rankwise/account.h. It is part of a context's profile. */
#ifndef RW_CORE_COMM_LEDGER_H
#define RW_CORE_COMM_LEDGER_H

#include "core/base/context.h"
#include "rankwise/account.h"

enum { RW_MOST_SHARES = 256 };

typedef struct rw_ledger {
    rw_account *current;
    rw_account opening; /* the running totals when it became current */
    /* The accounts whose pending work is running, and the busy time at which that began. */
    int64_t began;
    int nshares;
    struct {
        rw_account *account;
        double weight;
    } shares[RW_MOST_SHARES];
} rw_ledger;

void rw_ledger_switch(const rw_context *ctx, rw_ledger *ledger, rw_account *account);

/* The time from the first of these until rw_ledger_settle is divided by weight. */
void rw_ledger_add_share(const rw_context *ctx, rw_ledger *ledger, rw_account *account,
                         double weight);
void rw_ledger_settle(const rw_context *ctx, rw_ledger *ledger);

#endif
