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

/* Slabs are counted back from the share's end, so the last one is whole. */
static rw_slot slab_of(const delayed_run *run, int64_t share, int64_t back) {
    rw_slot head = head_of(run, share);
    int64_t slab = run->delay->slab;
    int64_t end = rw_share_start(run->rows, run->shares, share + 1) - back * slab;
    return (rw_slot){head.scratch, run->delay->edge + back % 2 * slab, rw_max(head.end, end - slab),
                     end};
}

static rw_slot tail_of(const delayed_run *run, int64_t share) {
    rw_slot last = slab_of(run, share, 0);
    int64_t first = last.end - run->delay->edge;
    return (rw_slot){last.scratch, last.at + first - last.first, first, last.end};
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
    rw_slot head = head_of(run, share), last = slab_of(run, share, 0);
    fill_slot(run, head);
    int64_t slabs = rw_divide_up(last.end - head.end, run->delay->slab);
    for (int64_t back = slabs - 1; back >= 0; back--) {
        polls = polls && rw_move_halos(run->ctx);
        fill_slot(run, slab_of(run, share, back));
        if (back < slabs - 1)
            rw_delay_commit(run->delay, slab_of(run, share, back + 1), bases);
    }
    last.end -= run->delay->edge;
    rw_delay_commit(run->delay, last, bases);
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
    run.shares = (int)rw_min(run.shares, run.rows / (delay->edge + delay->slab));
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
    int64_t work = run.shares * delay->scratch_bytes / (delay->edge + 2 * delay->slab) *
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
