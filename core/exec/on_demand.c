#include "core/exec/on_demand.h"

#include <sched.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/band.h"
#include "core/exec/copy.h"
#include "core/exec/parallel.h"
#include "core/exec/worker.h"

enum { SLAB = 16384 /* elements */ };
enum { WAITING, RUNNING, STORED };

rw_status rw_on_demand_start(rw_context *ctx, const rw_pass *pass, const uintptr_t *bases,
                             int threads, rw_on_demand *result) {
    *result = (rw_on_demand){.pass = pass, .bases = bases, .threads = threads};
    int64_t size = 1;
    for (int k = 0; k < pass->count; k++) {
        /* With a short axis unrolled, each element of a program stores a whole row. */
        const rw_program *program = pass->regions[k].program;
        size += program->size * rw_max(1, program->nstores / 2);
        result->worker_bytes = rw_max(result->worker_bytes, rw_worker_bytes(program));
    }
    result->slab = rw_divide_up(SLAB, rw_max(1, size / pass->rows));
    result->slabs = rw_divide_up(pass->rows, result->slab);
    rw_status status =
        rw_pool_take(ctx, threads * result->worker_bytes + result->slabs, &result->memory);
    if (status)
        return status;
    result->states = (_Atomic char *)(result->memory.data + threads * result->worker_bytes);
    for (int64_t slab = 0; slab < result->slabs; slab++)
        atomic_init(&result->states[slab], WAITING);
    return RW_OK;
}

bool rw_on_demand_has(const rw_on_demand *run, int64_t first, int64_t last) {
    for (int64_t slab = first / run->slab; slab * run->slab <= last; slab++)
        if (run->states[slab] != STORED)
            return false;
    return true;
}

static void try_slab(void *job, int64_t slab, int thread) {
    const rw_on_demand *run = job;
    if (!atomic_compare_exchange_strong(&run->states[slab], &(char){WAITING}, RUNNING))
        return;
    rw_run_rows(run->pass, run->memory.data + thread * run->worker_bytes, run->bases,
                slab * run->slab, rw_min(run->pass->rows, (slab + 1) * run->slab));
    rw_streaming_fence();
    run->states[slab] = STORED;
}

/* A thread waits only for a slab that another is running, so never for long. */
void rw_on_demand_need(const rw_on_demand *run, int thread, int64_t first, int64_t last) {
    for (int64_t slab = first / run->slab; slab * run->slab <= last; slab++)
        try_slab((void *)run, slab, thread);
    while (!rw_on_demand_has(run, first, last))
        sched_yield();
}

void rw_on_demand_finish(rw_context *ctx, rw_on_demand *run) {
    if (!rw_on_demand_has(run, 0, run->pass->rows - 1))
        rw_parallel_for(ctx, NULL, run->threads, run->slabs, try_slab, run); /* it cannot fail */
    for (int k = 0; k < run->pass->count; k++)
        rw_program_report(ctx, run->pass->regions[k].program);
    rw_pool_give(ctx, &run->memory);
}
