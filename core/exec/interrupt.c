#include "core/exec/interrupt.h"

#include "core/base/clock.h"
#include "rankwise/context.h"
#include "rankwise/loop.h"

enum { NANOSECONDS_BETWEEN_POLLS = 200000000 };

void rw_context_poll(rw_context *ctx, rw_poll_fn poll) { ctx->interrupt.poll = poll; }

bool rw_poll_now(rw_context *ctx, int thread) {
    rw_interrupt_state *state = &ctx->interrupt;
    /* With several ranks, the others would go on with this one's unfinished share. */
    if (!state->poll || ctx->size > 1)
        return false;
    if (thread > 0)
        return atomic_load_explicit(&state->stopping, memory_order_relaxed);
    int64_t now = rw_now();
    if (now < state->next_poll)
        return false;
    state->next_poll = now + NANOSECONDS_BETWEEN_POLLS;
    const char *reason = state->poll();
    if (!reason)
        return false;
    rw_loop_fail(RW_ERR_KERNEL, reason);
    atomic_store_explicit(&state->stopping, true, memory_order_relaxed);
    return true;
}
