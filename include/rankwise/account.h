/* Accounts: a profile by the caller's own units, such as the lines of a script. */
#ifndef RANKWISE_ACCOUNT_H
#define RANKWISE_ACCOUNT_H

#include "rankwise/context.h"

/** What this rank has done for one unit. Start it as zeros. Times are in nanoseconds. */
typedef struct rw_account {
    int64_t time;     /**< all of it, the caller's own included */
    int64_t in_calls; /**< the part of `time` in the library */
    int64_t waiting;  /**< the part of that spent waiting for other ranks */
    int64_t calls, passes, bytes_sent;
    int64_t elements; /**< single elements read or set */
    rw_gathered gathered;
    char gathered_for[64]; /**< a caller that was given to rw_context_note_gathered */
} rw_account;

/**
 * Charges what happens from now on to `account`, or to nobody if it is NULL.
 *
 * Local. The time of pending work moves to the accounts under which it was asked for, by an
 * estimate of each call's cost; its passes count where they run. So an account must stay valid
 * until this has been called with NULL, and all work has run or been dropped.
 */
RW_API rw_status rw_context_charge(rw_context *ctx, rw_account *account);

#endif
