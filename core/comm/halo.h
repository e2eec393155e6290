/*
 * Rows that pass between neighbours, without an agreement. A call hands over its own and leaves;
 * whatever needs the incoming ones waits for them by their *ticket*, which numbers the call.
 */
#ifndef RW_CORE_COMM_HALO_H
#define RW_CORE_COMM_HALO_H

#include "core/comm/halo_call.h"

/* The ticket that the next call will have. It is never 0. */
uint64_t rw_next_halo_ticket(const rw_context *ctx);

/* rw_number_call, and then the halos will go. It releases them after a failure too. */
rw_status rw_start_halos(rw_context *ctx, const rw_halo_call *call);

/* For a call that is not started. */
void rw_release_halos(const rw_halo_call *call, bool lost);

/*
 * Stops holding back the outgoing halos up to a ticket. For where a neighbour is likely to need
 * them: they would go without it, but late. Whatever takes a ticket does the same.
 */
void rw_send_halos(rw_context *ctx, uint64_t ticket);

/*
 * A long message takes several exchanges, each of which needs its rank to call MPI. So while the
 * first is true, a pass calls the second now and then, on the thread that called the library. That
 * gives the first anew. It changes nothing that a pass can see, not even the floating-point flags.
 */
bool rw_halos_are_moving(const rw_context *ctx);
bool rw_move_halos(rw_context *ctx);

/* Whether the halos up to a ticket have come, or are lost. Takes in what it can at once. */
bool rw_halos_have_come(rw_context *ctx, uint64_t ticket);

/*
 * Waits until they have. Local, since their senders need make no further call. If some will never
 * come, it fails in an agreement, and they are lost.
 */
rw_status rw_await_halos(rw_context *ctx, uint64_t ticket);

#endif
