/*
 * A pass whose slabs of rows run when a thread first needs them. What it stores is then still in
 * that thread's cache: an update and the sum of its squares take one trip through memory.
 */
#ifndef RW_CORE_EXEC_ON_DEMAND_H
#define RW_CORE_EXEC_ON_DEMAND_H

#include "core/exec/run.h"

typedef struct rw_on_demand {
    const rw_pass *pass; /* its programs number their elements row after row, and cannot fail */
    const uintptr_t *bases;
    int threads;
    int64_t slab, slabs, worker_bytes;
    _Atomic char *states;
    rw_memory memory; /* the workers, and then the states */
} rw_on_demand;

/* Stores nothing yet. After a success, rw_on_demand_finish is due. */
rw_status rw_on_demand_start(rw_context *ctx, const rw_pass *pass, const uintptr_t *bases,
                             int threads, rw_on_demand *result);

/* Whether the rows `first` to `last` are stored. */
bool rw_on_demand_has(const rw_on_demand *run, int64_t first, int64_t last);

/* Returns once they are. The thread's floating-point flags must be clear. */
void rw_on_demand_need(const rw_on_demand *run, int thread, int64_t first, int64_t last);

/* Runs the slabs that nothing has needed, and reports the exceptions. */
void rw_on_demand_finish(rw_context *ctx, rw_on_demand *run);

#endif
