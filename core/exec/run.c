/* Running a whole program: sharing its elements among threads. */
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/parallel.h"
#include "core/exec/worker.h"
#include "rankwise/context.h"

enum { BLOCK_ROWS = 64, BLOCK_COLUMNS = 256, STRETCHES = 16, LEAST_STRETCH = 1 << 16 };

typedef struct whole_run {
    rw_worker *workers;
    int shares;
} whole_run;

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

static void run_range(rw_worker *worker, int64_t first, int64_t end) {
    const rw_program *program = worker->program;
    if (program->transposed && program->shape[program->ndim - 1] > BLOCK_COLUMNS)
        run_in_blocks(worker, first, end);
    else
        rw_worker_run(worker, first, end - first, NULL);
}

static int64_t share_edge(const whole_run *whole, int64_t share) {
    int64_t size = whole->workers->program->size, lines = rw_divide_up(size, RW_CACHE_LINE);
    return rw_min(size, rw_share_start(lines, whole->shares, share) * RW_CACHE_LINE);
}

/* A thread keeps to its own share, and so to memory near it, and then helps those that lag. */
static void run_share(void *job, int64_t own, int thread) {
    const whole_run *whole = job;
    rw_worker *worker = &whole->workers[thread];
    for (int64_t k = 0; k < whole->shares; k++) {
        int64_t share = (own + k) % whole->shares, start = share_edge(whole, share);
        int64_t length = share_edge(whole, share + 1) - start;
        int64_t stride = whole->shares > 1
                             ? rw_max(LEAST_STRETCH, rw_power_below(length | 1) / STRETCHES)
                             : length;
        if (k && length <= stride)
            break;
        for (int64_t at; (at = atomic_fetch_add(&whole->workers[share].taken, stride)) < length;)
            run_range(worker, start + at, start + rw_min(length, at + stride));
    }
    rw_worker_flush(worker);
}

rw_status rw_program_run(rw_context *ctx, rw_program *program) {
    rw_program_finish(program, NULL);
    if (!program->size)
        return RW_OK;
    ctx->counters[RW_COUNT_PASSES]++;
    rw_worker only;
    rw_memory memory = {0};
    whole_run whole = {&only, 1};
    if (!(program->flags & RW_LOOP_SERIAL))
        whole.shares = rw_threads_for(ctx, program->size * rw_max(1, program->cost));
    rw_status status = RW_OK;
    if (whole.shares > 1 || program->scratch_bytes)
        status = rw_workers_create(ctx, program, whole.shares, &memory, &whole.workers);
    else
        rw_worker_start(&only, program, NULL);
    if (status)
        return status;
    status = rw_parallel_for(ctx, NULL, whole.shares, whole.shares, run_share, &whole);
    rw_workers_report(ctx, whole.workers, whole.shares);
    if (memory.data)
        rw_pool_give(ctx, &memory);
    return status;
}
