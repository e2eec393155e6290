#include "core/exec/run.h"

#include "core/base/numbers.h"
#include "core/base/pool.h"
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
    SLAB = 1 << 15, /* elements */
    STACK_BYTES = 8192
};

/* A thread's part of the memory. */
typedef struct lane {
    _Atomic int64_t taken; /* how much of its share threads have claimed */
    _Alignas(RW_CACHE_LINE) char worker[];
} lane;

/* Positions in a pass run from 0 to `rows * row_size`. With one region they are its elements. */
typedef struct whole_run {
    const rw_pass *pass;
    const uintptr_t *bases;
    int64_t rows, row_size, least_stretch;
    bool streams;
    int shares;
    char *lanes;
    int64_t lane_bytes;
} whole_run;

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
    if (whole->pass->count > 1 && program->watched_steps && !program->watched)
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
    if (pass->count == 1) {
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
    for (int64_t k = 0; k < whole->shares; k++) {
        int64_t share = (own + k) % whole->shares, start = share_edge(whole, share);
        int64_t length = share_edge(whole, share + 1) - start;
        int64_t stride = whole->shares > 1
                             ? rw_max(whole->least_stretch, rw_power_below(length | 1) / STRETCHES)
                             : length;
        if (k && length <= stride)
            break;
        _Atomic int64_t *taken = &lane_of(whole, share)->taken;
        for (int64_t at; (at = atomic_fetch_add(taken, stride)) < length;)
            run_stretch(whole, lane_of(whole, thread)->worker, start + at,
                        start + rw_min(length, at + stride));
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
    whole->rows = pass->count == 1 ? 1 : pass->rows;
    whole->row_size = rw_divide_up(size, whole->rows);
    whole->least_stretch = pass->count == 1 ? LEAST_STRETCH : SLAB;
    whole->shares = flags & RW_LOOP_SERIAL ? 1 : rw_threads_for(ctx, work);
}

static rw_status run_whole(rw_context *ctx, whole_run *whole, char *lanes) {
    if (!whole->row_size)
        return RW_OK;
    whole->lanes = lanes;
    for (int share = 0; share < whole->shares; share++)
        atomic_init(&lane_of(whole, share)->taken, 0);
    rw_status status = rw_parallel_for(ctx, NULL, whole->shares, whole->shares, run_share, whole);
    for (int k = 0; k < whole->pass->count; k++)
        rw_program_report(ctx, whole->pass->regions[k].program);
    return status;
}

rw_status rw_run_two_passes(rw_context *ctx, const rw_pass *first, const rw_pass *second,
                            const uintptr_t *bases, void (*between)(void *job), void *job) {
    whole_run parts[] = {{.pass = first, .bases = bases}, {.pass = second, .bases = bases}};
    plan_run(ctx, &parts[0]);
    if (second)
        plan_run(ctx, &parts[1]);
    if (!parts[0].row_size && !parts[1].row_size)
        return RW_OK;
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
    return rw_run_pass(ctx, &(rw_pass){1, &(rw_region){.program = program}, 1}, &absolute);
}
