/* Running a stretch of a finished program on one thread. */
#ifndef RW_CORE_EXEC_WORKER_H
#define RW_CORE_EXEC_WORKER_H

#include "core/exec/worker_state.h"

/* `scratch` has the program's `scratch_bytes`. */
void rw_worker_start(rw_worker *worker, const rw_program *program, char *scratch);

/* `count` workers in one piece of memory, which goes back by rw_pool_give. */
rw_status rw_workers_create(rw_context *ctx, const rw_program *program, int count,
                            rw_memory *memory, rw_worker **result);

/*
 * Runs the program on `count` elements from number `first`; `caller_buffer` is the memory of an
 * RW_ACCESS_CALLER_BUFFER store. The thread's floating-point flags must be clear if the
 * program has watched steps.
 */
void rw_worker_run(rw_worker *worker, int64_t first, int64_t count, char *caller_buffer);

/* The address of those elements, if the program only copies them from contiguous memory. */
const char *rw_worker_peek(const rw_worker *worker, int64_t first, int64_t count);

/*
 * The total of those elements by `folds->tree_of_products`, if the program computes such products
 * and its loads are contiguous there. Otherwise, or for a NaN, gives false.
 */
bool rw_worker_fold(const rw_worker *worker, const rw_folds *folds, int64_t first, int64_t count,
                    char *total);

/* Ends a thread's runs. Until then, other threads may not see what it stored. */
void rw_worker_flush(const rw_worker *worker);

/* Passes on the exceptions that the workers met. For the calling thread, after they are done. */
void rw_workers_report(rw_context *ctx, rw_worker *workers, int count);

#endif
