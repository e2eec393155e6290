#include "core/exec/run.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/halo.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/exec/parallel.h"
#include "core/exec/worker.h"
#include "rankwise/context.h"

enum {
    BLOCK_ROWS = 64,
    BLOCK_COLUMNS = 256,
    STRETCHES = 16,
    LEAST_STRETCH = 1 << 16,
    LEAST_BETWEEN_POLLS = 1 << 12,
    SLAB = 1 << 15, /* elements */
    STACK_BYTES = 8192
};

/* A thread's part of the memory. */
typedef struct lane {
    _Atomic int64_t taken; /* how much of its share threads have claimed */
    _Alignas(RW_CACHE_LINE) char worker[];
} lane;

/* Positions in a pass run from 0 to `rows * row_size`. If it is flat they are its elements. */
typedef struct whole_run {
    rw_context *ctx;
    const rw_pass *pass;
    const uintptr_t *bases;
    int64_t rows, row_size, least_stretch;
    bool streams;
    int shares;
    char *lanes;
    int64_t lane_bytes;
} whole_run;

static bool is_flat(const rw_pass *pass) { return pass->count == 1 && !pass->delay; }

static lane *lane_of(const whole_run *whole, int64_t thread) {
    return (lane *)(whole->lanes + thread * whole->lane_bytes);
}

/* Row by row, an access that runs across the rows would miss the cache at every element. */
static void run_in_blocks(rw_worker *worker, int64_t first, int64_t end) {
    const rw_program *program = worker->program;
    int64_t width = program->shape[program->ndim - 1];
    for (int64_t band = first / width * width; band < end; band += BLOCK_ROWS * width) {
        int64_t band_end = rw_min(end, band + BLOCK_ROWS * width);
        for (int64_t column = 0; column < width; column += BLOCK_COLUMNS)
            for (int64_t row = band; row < band_end; row += width) {
                int64_t from = rw_max(first, row + column);
                int64_t to = rw_min(end, row + rw_min(width, column + BLOCK_COLUMNS));
                if (from < to)
                    rw_worker_run(worker, from, to - from, NULL);
            }
    }
}

static void run_range(const whole_run *whole, char *memory, rw_program *program, int64_t first,
                      int64_t end) {
    if (first == end)
        return;
    rw_worker *worker = rw_worker_start(memory, program, whole->bases);
    if (program->transposed && program->shape[program->ndim - 1] > BLOCK_COLUMNS)
        run_in_blocks(worker, first, end);
    else
        rw_worker_run(worker, first, end - first, NULL);
    if (!is_flat(whole->pass) && program->watched_steps && !program->watched)
        rw_take_fp(); /* or the next region would take them for its own */
}

/* How many of a region's elements come before a position. */
static int64_t elements_before(const whole_run *whole, const rw_region *region, int64_t position) {
    int64_t row = position / whole->row_size - region->first;
    int64_t rows_before = row < 0 ? 0 : rw_divide_up(row, region->step);
    if (rows_before >= region->rows)
        return region->program->size;
    int64_t row_size = region->program->size / region->rows, within = 0;
    if (row >= 0 && row % region->step == 0)
        within = (int64_t)((double)(position % whole->row_size) / (double)whole->row_size *
                           (double)row_size);
    return rows_before * row_size + rw_min(within, row_size);
}

static void run_stretch(const whole_run *whole, char *memory, int64_t first, int64_t end) {
    const rw_pass *pass = whole->pass;
    if (is_flat(pass)) {
        run_range(whole, memory, pass->regions->program, first, end);
        return;
    }
    int64_t slab = whole->row_size > SLAB ? SLAB : SLAB / whole->row_size * whole->row_size;
    for (int64_t next = 0; first < end; first = next) {
        next = rw_min(end, (first / slab + 1) * slab);
        for (const rw_region *region = pass->regions; region < pass->regions + pass->count;
             region++)
            run_range(whole, memory, region->program, elements_before(whole, region, first),
                      elements_before(whole, region, next));
    }
}

static int64_t share_edge(const whole_run *whole, int64_t share) {
    int64_t size = whole->rows * whole->row_size, lines = rw_divide_up(size, RW_CACHE_LINE);
    return rw_min(size, rw_share_start(lines, whole->shares, share) * RW_CACHE_LINE);
}

/* A thread keeps to its own share, and so to memory near it, and then helps those that lag. */
static void run_share(void *job, int64_t own, int thread) {
    const whole_run *whole = job;
    bool polls = !thread && rw_halos_are_moving(whole->ctx);
    for (int64_t k = 0; k < whole->shares; k++) {
        int64_t share = (own + k) % whole->shares, start = share_edge(whole, share);
        int64_t length = share_edge(whole, share + 1) - start;
        int64_t part = rw_power_below(length | 1) / STRETCHES;
        int64_t stride = whole->shares > 1 ? rw_max(whole->least_stretch, part) : length;
        if (k && length <= stride)
            break;
        _Atomic int64_t *taken = &lane_of(whole, share)->taken;
        for (int64_t at, next;;) {
            next = polls ? rw_min(SLAB, rw_max(LEAST_BETWEEN_POLLS, part)) : stride;
            if ((at = atomic_fetch_add(taken, next)) >= length)
                break;
            if (polls && at)
                polls = rw_move_halos(whole->ctx);
            run_stretch(whole, lane_of(whole, thread)->worker, start + at,
                        start + rw_min(length, at + next));
        }
    }
    if (whole->streams)
        rw_streaming_fence();
}

static void plan_run(const rw_context *ctx, whole_run *whole) {
    const rw_pass *pass = whole->pass;
    int64_t size = 0, work = 0;
    unsigned flags = 0;
    for (int k = 0; k < pass->count; k++) {
        const rw_program *program = pass->regions[k].program;
        size += program->size;
        work += program->size * rw_max(1, program->cost);
        flags |= program->flags;
        whole->streams |= program->streamed != NULL;
        whole->lane_bytes = rw_max(whole->lane_bytes, rw_worker_bytes(program));
    }
    whole->lane_bytes += (int64_t)sizeof(lane);
    whole->rows = is_flat(pass) ? 1 : pass->rows;
    whole->row_size = rw_divide_up(size, whole->rows);
    whole->least_stretch = is_flat(pass) ? LEAST_STRETCH : SLAB;
    whole->shares = flags & RW_LOOP_SERIAL ? 1 : rw_threads_for(ctx, work);
}

static void report(rw_context *ctx, const rw_pass *pass) {
    for (int k = 0; k < pass->count; k++)
        rw_program_report(ctx, pass->regions[k].program);
}

static rw_status run_whole(rw_context *ctx, whole_run *whole, char *lanes) {
    if (!whole->row_size)
        return RW_OK;
    whole->lanes = lanes;
    for (int share = 0; share < whole->shares; share++)
        atomic_init(&lane_of(whole, share)->taken, 0);
    rw_status status = rw_parallel_for(ctx, NULL, whole->shares, whole->shares, run_share, whole);
    report(ctx, whole->pass);
    return status;
}

/*
 * A pass with delayed outputs. The `edge` rows at each end of a share are committed last, since
 * other shares read what they replace. So a second part that lies at the ends of the pass can run
 * after all the rest.
 */
typedef struct delayed_run {
    const rw_delay *delay;
    const whole_run *parts;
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
        whole_run part = run->parts[k];
        part.bases = (uintptr_t *)memory;
        if (part.row_size)
            run_stretch(&part, memory + run->worker_at, slot.first * part.row_size,
                        slot.end * part.row_size);
        if (part.streams)
            rw_streaming_fence();
    }
}

static void run_delayed_share(void *job, int64_t share, int thread) {
    const delayed_run *run = job;
    bool polls = !thread && rw_halos_are_moving(run->parts->ctx);
    const uintptr_t *bases = run->parts->bases;
    memcpy(run->memory + share * run->share_bytes, bases,
           (size_t)run->delay->nbases * sizeof *bases);
    rw_slot head = head_of(run, share), last = slab_of(run, share, 0);
    fill_slot(run, head);
    int64_t slabs = rw_divide_up(last.end - head.end, run->delay->slab);
    for (int64_t back = slabs - 1; back >= 0; back--) {
        polls = polls && rw_move_halos(run->parts->ctx);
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

static rw_status run_delayed(rw_context *ctx, const whole_run *parts, void (*between)(void *job),
                             void *job) {
    const rw_pass *first = parts[0].pass, *second = parts[1].pass;
    const rw_delay *delay = first->delay;
    delayed_run run = {delay, parts, 1, (int)rw_max(parts[0].shares, parts[1].shares),
                       .rows = first->rows};
    run.shares = (int)rw_min(run.shares, run.rows / (delay->edge + delay->slab));
    run.scratch_at = rw_round_up(delay->nbases * (int64_t)sizeof(uintptr_t), RW_CACHE_LINE);
    run.worker_at = run.scratch_at + delay->scratch_bytes;
    run.share_bytes = run.worker_at + rw_max(parts[0].lane_bytes, parts[1].lane_bytes);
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
    report(ctx, first);
    if (second)
        report(ctx, second);
    rw_pool_give(ctx, &memory);
    return status;
}

rw_status rw_run_two_passes(rw_context *ctx, const rw_pass *first, const rw_pass *second,
                            const uintptr_t *bases, void (*between)(void *job), void *job) {
    whole_run parts[] = {{ctx, first, .bases = bases}, {ctx, second, .bases = bases}};
    plan_run(ctx, &parts[0]);
    if (second)
        plan_run(ctx, &parts[1]);
    if (!parts[0].row_size && !parts[1].row_size)
        return RW_OK;
    if (first->delay)
        return run_delayed(ctx, parts, between, job);
    _Alignas(RW_CACHE_LINE) char on_stack[STACK_BYTES];
    rw_memory memory = {.data = on_stack};
    int64_t bytes =
        rw_max(parts[0].shares * parts[0].lane_bytes, parts[1].shares * parts[1].lane_bytes);
    rw_status status = bytes > STACK_BYTES ? rw_pool_take(ctx, bytes, &memory) : RW_OK;
    if (status)
        return status;
    ctx->counters[RW_COUNT_PASSES]++;
    status = run_whole(ctx, &parts[0], memory.data);
    if (!status && second) {
        between(job);
        status = run_whole(ctx, &parts[1], memory.data);
    }
    if (bytes > STACK_BYTES)
        rw_pool_give(ctx, &memory);
    return status;
}

rw_status rw_run_pass(rw_context *ctx, const rw_pass *pass, const uintptr_t *bases) {
    return rw_run_two_passes(ctx, pass, NULL, bases, NULL, NULL);
}

rw_status rw_program_run(rw_context *ctx, rw_program *program) {
    static const uintptr_t absolute = 0;
    rw_program_finish(program, NULL);
    return rw_run_pass(ctx, &(rw_pass){1, &(rw_region){.program = program}, 1, NULL}, &absolute);
}
