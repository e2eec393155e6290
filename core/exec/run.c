#include "core/exec/run.h"

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/halo.h"
#include "core/exec/copy.h"
#include "core/exec/delayed_run.h"
#include "core/exec/parallel.h"
#include "rankwise/context.h"

enum { STRETCHES = 16, LEAST_STRETCH = 1 << 16, LEAST_BETWEEN_POLLS = 1 << 12, STACK_BYTES = 8192 };

/* A thread's part of the memory. */
typedef struct lane {
    _Atomic int64_t taken; /* how much of its share threads have claimed */
    _Alignas(RW_CACHE_LINE) char worker[];
} lane;

typedef struct whole_run {
    rw_context *ctx;
    const rw_pass_run *part;
    char *lanes;
} whole_run;

static int64_t lane_bytes(const rw_pass_run *part) {
    return (int64_t)sizeof(lane) + part->worker_bytes;
}

static lane *lane_of(const whole_run *whole, int64_t thread) {
    return (lane *)(whole->lanes + thread * lane_bytes(whole->part));
}

static int64_t share_edge(const rw_pass_run *part, int64_t share) {
    int64_t size = part->rows * part->row_size, lines = rw_divide_up(size, RW_CACHE_LINE);
    return rw_min(size, rw_share_start(lines, part->threads, share) * RW_CACHE_LINE);
}

/* A thread keeps to its own share, and so to memory near it, and then helps those that lag. */
static void run_share(void *job, int64_t own, int thread) {
    const whole_run *whole = job;
    const rw_pass_run *part = whole->part;
    int64_t least_stretch = rw_pass_is_flat(part->pass) ? LEAST_STRETCH : RW_SLAB;
    bool polls = !thread && rw_halos_are_moving(whole->ctx);
    for (int64_t k = 0; k < part->threads; k++) {
        int64_t share = (own + k) % part->threads, start = share_edge(part, share);
        int64_t length = share_edge(part, share + 1) - start;
        int64_t stretch = rw_power_below(length | 1) / STRETCHES;
        int64_t stride = part->threads > 1 ? rw_max(least_stretch, stretch) : length;
        if (k && length <= stride)
            break;
        _Atomic int64_t *taken = &lane_of(whole, share)->taken;
        for (int64_t at, next;;) {
            next = polls ? rw_min(RW_SLAB, rw_max(LEAST_BETWEEN_POLLS, stretch)) : stride;
            if ((at = atomic_fetch_add(taken, next)) >= length)
                break;
            if (polls && at)
                polls = rw_move_halos(whole->ctx);
            rw_pass_run_stretch(part, lane_of(whole, thread)->worker, start + at,
                                start + rw_min(length, at + next));
        }
    }
    if (part->streams)
        rw_streaming_fence();
}

static rw_status run_whole(rw_context *ctx, const rw_pass_run *part, char *lanes) {
    if (!part->row_size)
        return RW_OK;
    whole_run whole = {ctx, part, lanes};
    for (int share = 0; share < part->threads; share++)
        atomic_init(&lane_of(&whole, share)->taken, 0);
    rw_status status = rw_parallel_for(ctx, NULL, part->threads, part->threads, run_share, &whole);
    rw_pass_report(ctx, part->pass);
    return status;
}

rw_status rw_run_two_passes(rw_context *ctx, const rw_pass *first, const rw_pass *second,
                            const uintptr_t *bases, void (*between)(void *job), void *job) {
    rw_pass_run parts[2] = {rw_pass_measure(ctx, first, bases)};
    if (second)
        parts[1] = rw_pass_measure(ctx, second, bases);
    if (!parts[0].row_size && !parts[1].row_size)
        return RW_OK;
    if (first->delay)
        return rw_run_delayed(ctx, parts, between, job);
    _Alignas(RW_CACHE_LINE) char on_stack[STACK_BYTES];
    rw_memory memory = {.data = on_stack};
    int64_t bytes =
        rw_max(parts[0].threads * lane_bytes(&parts[0]), parts[1].threads * lane_bytes(&parts[1]));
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
