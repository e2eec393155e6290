/*
 * Running loops whose results may be thrown away. Their floating-point exceptions are added to
 * `*held`, and the caller reports them or not. With a NULL `held` they are reported at once.
 */
#ifndef RW_CORE_EXEC_HELD_H
#define RW_CORE_EXEC_HELD_H

#include "core/exec/parallel.h"

/* rw_parallel_for, with the exceptions held back. */
rw_status rw_parallel_holding(rw_context *ctx, const char *operation, unsigned *held, int threads,
                              int64_t count, rw_task task, void *job);

/* rw_end_loops, with the exceptions held back. */
rw_status rw_end_loops_holding(rw_context *ctx, const char *operation, unsigned *held);

#endif
