#include "core/exec/pass.h"

#include "core/base/numbers.h"
#include "core/exec/fp.h"
#include "core/exec/parallel.h"
#include "core/exec/worker.h"

enum { BLOCK_ROWS = 64, BLOCK_COLUMNS = 256 };

rw_pass_run rw_pass_measure(const rw_context *ctx, const rw_pass *pass, const uintptr_t *bases) {
    rw_pass_run run = {pass, bases, .rows = rw_pass_is_flat(pass) ? 1 : pass->rows};
    int64_t size = 0, work = 0;
    unsigned flags = 0;
    for (int k = 0; k < pass->count; k++) {
        const rw_program *program = pass->regions[k].program;
        size += program->size;
        work += program->size * rw_max(1, program->cost);
        flags |= program->flags;
        run.streams |= program->streamed != NULL;
        run.worker_bytes = rw_max(run.worker_bytes, rw_worker_bytes(program));
    }
    run.row_size = rw_divide_up(size, run.rows);
    run.threads = flags & RW_LOOP_SERIAL ? 1 : rw_threads_for(ctx, work);
    return run;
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

static void run_range(const rw_pass_run *run, char *memory, rw_program *program, int64_t first,
                      int64_t end) {
    if (first == end)
        return;
    rw_worker *worker = rw_worker_start(memory, program, run->bases);
    if (program->transposed && program->shape[program->ndim - 1] > BLOCK_COLUMNS)
        run_in_blocks(worker, first, end);
    else
        rw_worker_run(worker, first, end - first, NULL);
    if (!rw_pass_is_flat(run->pass) && program->watched_steps && !program->watched)
        rw_take_fp(); /* or the next region would take them for its own */
}

/* How many of a region's elements come before a position. */
static int64_t elements_before(const rw_pass_run *run, const rw_region *region, int64_t position) {
    int64_t row = position / run->row_size - region->first;
    int64_t rows_before = row < 0 ? 0 : rw_divide_up(row, region->step);
    if (rows_before >= region->rows)
        return region->program->size;
    int64_t row_size = region->program->size / region->rows, within = 0;
    if (row >= 0 && row % region->step == 0)
        within = (int64_t)((double)(position % run->row_size) / (double)run->row_size *
                           (double)row_size);
    return rows_before * row_size + rw_min(within, row_size);
}

void rw_pass_run_stretch(const rw_pass_run *run, char *memory, int64_t first, int64_t end) {
    const rw_pass *pass = run->pass;
    if (rw_pass_is_flat(pass)) {
        run_range(run, memory, pass->regions->program, first, end);
        return;
    }
    int64_t slab = run->row_size > RW_SLAB ? RW_SLAB : RW_SLAB / run->row_size * run->row_size;
    for (int64_t next = 0; first < end; first = next) {
        next = rw_min(end, (first / slab + 1) * slab);
        for (const rw_region *region = pass->regions; region < pass->regions + pass->count;
             region++)
            run_range(run, memory, region->program, elements_before(run, region, first),
                      elements_before(run, region, next));
    }
}

void rw_pass_report(rw_context *ctx, const rw_pass *pass) {
    for (int k = 0; k < pass->count; k++)
        rw_program_report(ctx, pass->regions[k].program);
}
