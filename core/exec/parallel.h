/* Threads, and collecting what loops report from them. */
#ifndef RW_CORE_EXEC_PARALLEL_H
#define RW_CORE_EXEC_PARALLEL_H

#include "core/base/context.h"

/* How many threads `work` deserves, where adding two elements counts 1. */
int rw_threads_for(const rw_context *ctx, int64_t work);

typedef void (*rw_task)(void *job, int64_t task, int thread);

/*
 * Runs tasks 0 to `count - 1`, giving each of at most `threads` threads a consecutive share. With
 * one thread it is the caller's. Tasks must not call the library, touch the context, or wait for
 * each other. They run in the caller's floating-point mode. On a busy machine, the work last given
 * to rw_threads_for decides whether threads are worth waiting for.
 *
 * Floating-point flags that the tasks leave are reported as `operation`'s, unless that is NULL.
 * Fails only if a loop called rw_loop_fail.
 */
rw_status rw_parallel_for(rw_context *ctx, const char *operation, int threads, int64_t count,
                          rw_task task, void *job);

/* The same reporting, around loops that the calling thread runs itself. Not to be nested. */
void rw_begin_loops(void);
rw_status rw_end_loops(rw_context *ctx, const char *operation);

#endif
