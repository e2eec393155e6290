/*
 * Interrupting work that has no side effects and can run for long on little memory. See
 * rw_context_poll.
 */
#ifndef RW_CORE_EXEC_INTERRUPT_H
#define RW_CORE_EXEC_INTERRUPT_H

#include "core/base/context.h"

enum { RW_TILES_PER_POLL = 64 };

/* One task's count of tiles; start with `{.ctx = ctx, .thread = thread}`. */
typedef struct rw_poll {
    rw_context *ctx;
    int thread;
    unsigned tiles;
} rw_poll;

/* Comes before the tasks start. */
static inline void rw_clear_interrupt(rw_context *ctx) {
    atomic_store_explicit(&ctx->interrupt.stopping, false, memory_order_relaxed);
}

bool rw_poll_now(rw_context *ctx, int thread);

/* Comes before each tile. If it is true the task must return, and its rw_parallel_for fails. */
static inline bool rw_interrupted(rw_poll *poll) {
    return ++poll->tiles % RW_TILES_PER_POLL == 0 && rw_poll_now(poll->ctx, poll->thread);
}

#endif
