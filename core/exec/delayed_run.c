/*
 * Each thread has one share of the rows. The `edge` rows at each end of a share are committed last,
 * since other shares read what they replace. So a second part that lies at the ends of the pass can
 * run after all the rest.
 */
#include "core/exec/delayed_run.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/halo.h"
#include "core/exec/copy.h"
#include "core/exec/parallel.h"
#include "rankwise/context.h"

typedef struct delayed_run {
    rw_context *ctx;
    const rw_delay *delay;
    const rw_pass_run *parts;
    int nparts; /* that run now */
    int shares;
    int64_t rows;
    char *memory;
    int64_t scratch_at, worker_at, share_bytes; /* a share's memory starts with its bases */
} delayed_run;

static rw_slot head_of(const delayed_run *run, int64_t share) {
    int64_t first = rw_share_start(run->rows, run->shares, share);
    return (rw_slot){run->memory + share * run->share_bytes + run->scratch_at, 0, first,
                     first + run->delay->edge};
}

/* The rows before `end` that wait for those after it. */
static rw_slot held_before(const delayed_run *run, int64_t share, int64_t end) {
    int64_t edge = run->delay->edge;
    return (rw_slot){head_of(run, share).scratch, edge, end - edge, end};
}

static rw_slot tail_of(const delayed_run *run, int64_t share) {
    return held_before(run, share, rw_share_start(run->rows, run->shares, share + 1));
}

static void fill_slot(const delayed_run *run, rw_slot slot) {
    char *memory = slot.scratch - run->scratch_at;
    rw_delay_redirect(run->delay, slot, (uintptr_t *)memory);
    for (int k = 0; k < run->nparts; k++) {
        rw_pass_run part = run->parts[k];
        part.bases = (uintptr_t *)memory;
        if (part.row_size)
            rw_pass_run_stretch(&part, memory + run->worker_at, slot.first * part.row_size,
                                slot.end * part.row_size);
        if (part.streams)
            rw_streaming_fence();
    }
}

static void run_delayed_share(void *job, int64_t share, int thread) {
    const delayed_run *run = job;
    bool polls = !thread && rw_halos_are_moving(run->ctx);
    const uintptr_t *bases = run->parts->bases;
    memcpy(run->memory + share * run->share_bytes, bases,
           (size_t)run->delay->nbases * sizeof *bases);
    int64_t edge = run->delay->edge, end = tail_of(run, share).end;
    rw_slot fresh = head_of(run, share);
    /* The first slab is computed together with the two edges before it. */
    for (int64_t done = fresh.end + edge; fresh.first < end; done = fresh.end) {
        polls = polls && rw_move_halos(run->ctx);
        fresh.end = rw_min(end, done + run->delay->slab);
        fill_slot(run, fresh);
        rw_slot ready = held_before(run, share, done);
        ready.end = fresh.end - edge;
        rw_delay_commit(run->delay, ready, bases);
        rw_delay_hold(run->delay, fresh);
        fresh = (rw_slot){fresh.scratch, 2 * edge, fresh.end, fresh.end};
    }
}

static void fill_ends(void *job, int64_t task, int thread) {
    (void)task;
    (void)thread;
    const delayed_run *run = job;
    fill_slot(run, head_of(run, 0));
    fill_slot(run, tail_of(run, run->shares - 1));
}

static void commit_edges(void *job, int64_t share, int thread) {
    (void)thread;
    const delayed_run *run = job;
    rw_delay_commit(run->delay, head_of(run, share), run->parts->bases);
    rw_delay_commit(run->delay, tail_of(run, share), run->parts->bases);
}

static bool lies_at_ends(const rw_pass *pass) {
    int64_t most = pass->delay->edge - pass->delay->reach;
    for (const rw_region *own = pass->regions; own < pass->regions + pass->count; own++)
        if (own->first + (own->rows - 1) * own->step >= most && own->first < pass->rows - most)
            return false;
    return true;
}

rw_status rw_run_delayed(rw_context *ctx, const rw_pass_run parts[2], void (*between)(void *job),
                         void *job) {
    const rw_pass *first = parts[0].pass, *second = parts[1].pass;
    const rw_delay *delay = first->delay;
    delayed_run run = {
        ctx, delay, parts, 1, (int)rw_max(parts[0].threads, parts[1].threads), .rows = first->rows};
    run.shares = (int)rw_min(run.shares, run.rows / (2 * delay->edge));
    run.scratch_at = rw_round_up(delay->nbases * (int64_t)sizeof(uintptr_t), RW_CACHE_LINE);
    run.worker_at = run.scratch_at + delay->scratch_bytes;
    run.share_bytes = run.worker_at + rw_max(parts[0].worker_bytes, parts[1].worker_bytes);
    rw_memory memory;
    rw_status status = rw_pool_take(ctx, run.shares * run.share_bytes, &memory);
    if (status)
        return status;
    ctx->counters[RW_COUNT_PASSES]++;
    run.memory = memory.data;
    bool later = second && lies_at_ends(second);
    if (second && !later) {
        between(job);
        run.nparts = 2;
    }
    status = rw_parallel_for(ctx, NULL, run.shares, run.shares, run_delayed_share, &run);
    if (!status && later) {
        between(job);
        run.parts++;
        status = rw_parallel_for(ctx, NULL, 1, 1, fill_ends, &run);
    }
    int64_t work = run.shares * delay->scratch_bytes / (2 * delay->edge + delay->slab) *
                   delay->edge / (int64_t)sizeof(double);
    if (!status)
        status = rw_parallel_for(ctx, NULL, (int)rw_min(run.shares, rw_threads_for(ctx, work)),
                                 run.shares, commit_edges, &run);
    rw_pass_report(ctx, first);
    if (second)
        rw_pass_report(ctx, second);
    rw_pool_give(ctx, &memory);
    return status;
}
