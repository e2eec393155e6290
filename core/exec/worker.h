/* Running a stretch of a finished program on one thread. */
#ifndef RW_CORE_EXEC_WORKER_H
#define RW_CORE_EXEC_WORKER_H

#include "core/exec/worker_state.h"

/* A multiple of the cache line. */
int64_t rw_worker_bytes(const rw_program *program);

/* Makes a worker in that many bytes of `memory`, which start a line. `bases` must outlive it. */
rw_worker *rw_worker_start(char *memory, rw_program *program, const uintptr_t *bases);

/*
 * Runs the program on `count` elements from number `first`; `caller_buffer` is the memory of an
 * RW_ACCESS_CALLER_BUFFER store. The thread's floating-point flags must be clear if the
 * program has watched steps. If it streams, rw_streaming_fence ends the thread's runs.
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

#endif
