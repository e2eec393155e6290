#include "core/exec/band.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/halo.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/exec/interrupt.h"
#include "core/exec/parallel.h"
#include "core/exec/worker.h"
#include "rankwise/context.h"

/* A thread's part of the memory. Its scratch and its worker follow the bases. */
typedef struct lane {
    _Atomic int64_t taken; /* how many rows of its share threads have claimed */
    _Alignas(RW_CACHE_LINE) uintptr_t bases[];
} lane;

typedef struct band_run {
    rw_context *ctx;
    const rw_band *band;
    const uintptr_t *bases;
    int64_t first, end; /* the rows that run now */
    int shares;
    int64_t slab;
    char *lanes;
    int64_t scratch_at, worker_at, lane_bytes;
} band_run;

static lane *lane_of(const band_run *run, int64_t thread) {
    return (lane *)(run->lanes + thread * run->lane_bytes);
}

static char *address_of(const uintptr_t *bases, rw_address address, int64_t more) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (char *)(bases[address.base] + (uintptr_t)(address.offset + more));
}

static bool is_temporary(const rw_band *band, int base) {
    for (int k = 0; k < band->ntemporaries; k++)
        if (band->temporaries[k].base == base)
            return true;
    return false;
}

static void reduce_rows(const rw_band *band, rw_reduction *r, const uintptr_t *bases, int64_t runs,
                        int64_t first, int64_t end) {
    int64_t shape[RW_MAX_DIMS], index[RW_MAX_DIMS];
    first *= r->per_row;
    end *= r->per_row;
    for (int axis = 0; axis < r->ndim; axis++) {
        shape[axis] = axis ? r->shape[axis] : end - first;
        index[axis] = 0;
    }
    const rw_line_operand *values = r->operands, *second = values + RW_SECOND_INPUT;
    char *args[RW_LINE_OPERANDS] = {0};
    for (int k = 0; k < r->noperands; k++) {
        const rw_line_operand *own = &r->operands[k];
        args[k] = address_of(bases, own->address, first * own->strides[0] + runs * own->jump);
    }
    const intptr_t dimensions[] = {shape[r->along], r->length,
                                   is_temporary(band, values->address.base)};
    const intptr_t steps[] = {values->strides[r->along], r->operands[RW_TOTALS].strides[r->along],
                              values->line_step, second->strides[r->along], second->line_step};
    shape[r->along] = 1;
    for (int axis = 0; axis >= 0;) {
        r->step.function(args, dimensions, steps, r->step.data);
        unsigned raised = r->step.flags & RW_LOOP_QUIET ? 0 : rw_take_fp() & r->step.watched;
        if (raised)
            r->step.raised |= raised;
        for (axis = r->ndim - 1; axis >= 0; axis--) {
            int64_t moved = index[axis] + 1 < shape[axis] ? 1 : -index[axis];
            index[axis] += moved;
            for (int k = 0; k < r->noperands; k++)
                args[k] += moved * r->operands[k].strides[axis];
            if (moved > 0)
                break;
        }
    }
}

static int64_t rows_before(const rw_region *region, int64_t row) {
    return row <= region->first
               ? 0
               : rw_min(region->rows, rw_divide_up(row - region->first, region->step));
}

/* The rows lie within one run. */
static void compute_rows(const rw_band_stage *stage, char *memory, const uintptr_t *bases,
                         int64_t first, int64_t end) {
    for (int k = 0; k < stage->pass->count; k++) {
        const rw_region *region = &stage->pass->regions[k];
        int64_t from = rows_before(region, first), count = rows_before(region, end) - from;
        if (!count)
            continue;
        int64_t planes = stage->planes ? stage->planes[k] : 1;
        int64_t row_size = region->program->size / (region->rows * planes);
        int64_t run = stage->run ? stage->run : region->rows;
        if (stage->run)
            from += from / run * (planes - 1) * run;
        rw_worker *worker = rw_worker_start(memory, region->program, bases);
        for (int64_t plane = 0; plane < planes; plane++) {
            rw_worker_run(worker, (from + plane * run) * row_size, count * row_size, NULL);
            if (region->program->watched_steps)
                rw_take_fp(); /* or the next stage would take unwatched flags for its own */
        }
    }
}

void rw_run_rows(const rw_pass *pass, char *worker, const uintptr_t *bases, int64_t first,
                 int64_t end) {
    compute_rows(&(rw_band_stage){.pass = pass}, worker, bases, first, end);
}

static void run_stage(const band_run *run, const rw_band_stage *stage, lane *own, int64_t first,
                      int64_t end) {
    for (int64_t next = end; first < end; first = next) {
        int64_t runs = stage->run ? first / stage->run : 0;
        if (stage->run)
            next = rw_min(end, (runs + 1) * stage->run);
        if (stage->reduction)
            reduce_rows(run->band, stage->reduction, own->bases, runs, first, next);
        else
            compute_rows(stage, (char *)own + run->worker_at, own->bases, first, next);
    }
}

static void run_slab(const band_run *run, lane *own, int64_t first, int64_t end) {
    const rw_band *band = run->band;
    uintptr_t scratch = (uintptr_t)own + (uintptr_t)run->scratch_at;
    for (const rw_temporary *t = band->temporaries; t < band->temporaries + band->ntemporaries; t++)
        own->bases[t->base] = scratch + (uintptr_t)(t->offset - first * t->row_step);
    for (const rw_band_stage *stage = band->stages; stage < band->stages + band->nstages; stage++)
        run_stage(run, stage, own, first, end);
}

/* A thread keeps to its own share, and so to memory near it, and then helps those that lag. */
static void run_share(void *job, int64_t first_share, int thread) {
    const band_run *run = job;
    const rw_band *band = run->band;
    lane *own = lane_of(run, thread);
    memcpy(own->bases, run->bases, (size_t)band->nbases * sizeof *own->bases);
    rw_poll poll = {.ctx = run->ctx, .thread = thread};
    bool polls = !thread && rw_halos_are_moving(run->ctx);
    int64_t slabs = rw_divide_up(run->end - run->first, run->slab);
    for (int64_t k = 0; k < run->shares; k++) {
        int64_t share = (first_share + k) % run->shares;
        int64_t start = run->first + rw_share_start(slabs, run->shares, share) * run->slab;
        int64_t end = rw_min(run->end, run->first + rw_share_start(slabs, run->shares, share + 1) *
                                                        run->slab);
        _Atomic int64_t *taken = &lane_of(run, share)->taken;
        for (int64_t at; (at = start + atomic_fetch_add(taken, run->slab)) < end;) {
            if (!band->overwrites && rw_interrupted(&poll))
                return;
            run_slab(run, own, at, rw_min(end, at + run->slab));
            polls = polls && rw_move_halos(run->ctx);
        }
    }
    rw_streaming_fence();
}

static void plan_run(band_run *run) {
    const rw_band *band = run->band;
    int64_t work = 0, worker_bytes = 0;
    unsigned flags = 0;
    for (const rw_band_stage *stage = band->stages; stage < band->stages + band->nstages; stage++) {
        const rw_reduction *r = stage->reduction;
        if (r)
            work += rw_product(r->ndim, r->shape) * r->length *
                    rw_loop_cost(&(rw_loop){.flags = r->step.flags});
        for (int k = 0; !r && k < stage->pass->count; k++) {
            const rw_program *program = stage->pass->regions[k].program;
            work += program->size * rw_max(1, program->cost);
            flags |= program->flags;
            worker_bytes = rw_max(worker_bytes, rw_worker_bytes(program));
        }
    }
    run->shares =
        flags & RW_LOOP_SERIAL ? 1 : (int)rw_min(band->rows, rw_threads_for(run->ctx, work));
    /* Where slabs are few, each thread is to get the same number of them. */
    int64_t slabs = rw_round_up(rw_divide_up(band->rows, band->slab), run->shares);
    run->slab = rw_divide_up(band->rows, slabs);
    if (run->slab > RW_WHOLE_VECTORS)
        run->slab = rw_min(band->slab, rw_round_up(run->slab, RW_WHOLE_VECTORS));
    run->scratch_at = rw_round_up(
        (int64_t)(sizeof(lane) + (size_t)band->nbases * sizeof(uintptr_t)), RW_CACHE_LINE);
    run->worker_at = run->scratch_at + band->scratch_bytes;
    run->lane_bytes = run->worker_at + worker_bytes;
}

static void report(rw_context *ctx, const rw_band_stage *stage) {
    if (stage->reduction) {
        rw_step *step = &stage->reduction->step;
        rw_record_fp(ctx, step->name, atomic_exchange(&step->raised, 0));
    }
    for (int k = 0; !stage->reduction && k < stage->pass->count; k++)
        rw_program_report(ctx, stage->pass->regions[k].program);
}

static rw_status run_part(band_run run, int64_t first, int64_t end) {
    if (first == end)
        return RW_OK;
    run.first = first;
    run.end = end;
    run.shares = (int)rw_min(run.shares, rw_divide_up(end - first, run.slab));
    for (int share = 0; share < run.shares; share++)
        atomic_init(&lane_of(&run, share)->taken, 0);
    return rw_parallel_for(run.ctx, NULL, run.shares, run.shares, run_share, &run);
}

rw_status rw_run_band(rw_context *ctx, const rw_band *band, const uintptr_t *bases,
                      const rw_interior *interior) {
    band_run run = {.ctx = ctx, .band = band, .bases = bases};
    plan_run(&run);
    rw_memory memory;
    rw_status status = rw_pool_take(ctx, run.shares * run.lane_bytes, &memory);
    if (status)
        return status;
    ctx->counters[RW_COUNT_PASSES]++;
    run.lanes = memory.data;
    rw_clear_interrupt(ctx);
    status = run_part(run, interior->first, interior->end);
    if (!status && interior->then)
        interior->then(interior->job);
    if (!status && !(status = run_part(run, 0, interior->first)))
        status = run_part(run, interior->end, band->rows);
    for (int k = 0; k < band->nstages; k++)
        report(ctx, &band->stages[k]);
    rw_pool_give(ctx, &memory);
    return status;
}
