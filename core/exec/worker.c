/*
 * Cutting a program's elements into runs, and finding where each access has them.
 *
 * In a long row every access has one stride, so loops read and write memory in place. Short rows
 * would make short calls, so there a run is one tile of several rows, and accesses that do not
 * continue from row to row are gathered into a buffer, or scattered from one.
 */
#include "core/exec/worker.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"
#include "core/exec/tiles.h"

enum { LONG_ROW = 48 };

void rw_worker_start(rw_worker *worker, const rw_program *program, char *scratch) {
    memset(worker, 0, offsetof(rw_worker, values));
    worker->program = program;
    worker->scratch = scratch;
    for (const rw_step *step = program->steps; step < program->steps + program->nsteps; step++)
        for (int k = step->nin; k < step->nargs; k++) {
            int value = step->values[k];
            if (program->scratch_offsets[value] >= 0)
                worker->values[value] = (rw_place){scratch + program->scratch_offsets[value],
                                                   program->itemsizes[value], 0};
        }
}

rw_status rw_workers_create(rw_context *ctx, const rw_program *program, int count,
                            rw_memory *memory, rw_worker **result) {
    int64_t header = rw_round_up(count * (int64_t)sizeof(rw_worker), RW_CACHE_LINE);
    rw_status status = rw_pool_take(ctx, header + count * program->scratch_bytes, memory);
    if (status)
        return status;
    *result = (rw_worker *)memory->data;
    for (int i = 0; i < count; i++)
        rw_worker_start(*result + i, program, memory->data + header + i * program->scratch_bytes);
    return RW_OK;
}

/* A stretch of consecutive elements. */
typedef struct run {
    int64_t first, count;
    bool in_one_row;
    char *caller_buffer;
    int64_t index[RW_MAX_DIMS];
} run;

static void locate(const rw_program *program, int64_t number, int64_t *index) {
    for (int axis = program->ndim - 1; axis > 0; axis--) {
        index[axis] = number % program->shape[axis];
        number /= program->shape[axis];
    }
    index[0] = number;
}

static bool has_one_stride(const rw_data_access *access, int64_t first, int64_t count) {
    return first + count <= access->span || first % access->span + count <= access->span;
}

static bool is_in_place(const rw_data_access *access, const run *part) {
    return access->kind != RW_ACCESS_COUNTER && !access->unaligned &&
           (part->in_one_row || has_one_stride(access, part->first, part->count));
}

static rw_place place_access(const rw_worker *worker, const rw_data_access *access,
                             const run *part) {
    const rw_program *program = worker->program;
    if (access->kind == RW_ACCESS_CALLER_BUFFER)
        return (rw_place){part->caller_buffer, access->itemsize, access->itemsize};
    if (!is_in_place(access, part))
        return (rw_place){worker->scratch + access->gather_offset, access->itemsize, 0};
    int64_t step = access->strides[program->ndim - 1];
    return (rw_place){access->data + rw_access_offset(program, access, part->index), step, step};
}

static void bind_accesses(rw_worker *worker, const run *part) {
    const rw_program *program = worker->program;
    int last = program->ndim - 1;
    bool from_row_start = !part->in_one_row && !part->index[last];
    for (int k = 0; k < program->nloads; k++) {
        const rw_data_access *access = &program->loads[k];
        rw_place *place = &worker->values[access->value];
        *place = place_access(worker, access, part);
        if (!is_in_place(access, part) &&
            !(access->periodic && from_row_start && worker->patterns_filled))
            rw_copy_rows(program, access, part->index, part->count, place->at, true);
    }
    if (!part->in_one_row)
        worker->patterns_filled =
            from_row_start &&
            (worker->patterns_filled || part->count + program->shape[last] > program->tile);
    for (int k = 0; k < program->nstores; k++) {
        const rw_data_access *access = &program->stores[k];
        worker->stores[k] = place_access(worker, access, part);
        if (access->direct)
            worker->values[access->value] = worker->stores[k];
    }
}

static void choose_run(const rw_program *program, int64_t most, bool one_tile, run *part) {
    int last = program->ndim - 1;
    locate(program, part->first, part->index);
    int64_t width = program->shape[last], rest_of_row = width - part->index[last];
    if (!last || width >= LONG_ROW || width > program->tile || program->mask != RW_NO_VALUE)
        part->count = one_tile ? rw_min(rest_of_row, program->tile) : rest_of_row;
    else /* ending at a row's end lets the next tile reuse the periodic loads */
        part->count = program->tile / width * width - part->index[last];
    part->count = rw_min(part->count, most);
    part->in_one_row = part->count <= rest_of_row;
}

void rw_worker_run(rw_worker *worker, int64_t first, int64_t count, char *caller_buffer) {
    const rw_program *program = worker->program;
    bool masked = program->mask != RW_NO_VALUE, one_tile = masked;
    int64_t caller_itemsize = program->stores[0].itemsize;
    for (int k = 0; k < program->nloads; k++)
        one_tile |= program->loads[k].kind == RW_ACCESS_COUNTER || program->loads[k].unaligned;
    for (int k = 0; k < program->nstores; k++)
        one_tile |= program->stores[k].unaligned;
    run part;
    for (part.first = first; part.first < first + count; part.first += part.count) {
        part.caller_buffer =
            caller_buffer ? caller_buffer + (part.first - first) * caller_itemsize : NULL;
        choose_run(program, first + count - part.first, one_tile, &part);
        bind_accesses(worker, &part);
        if (masked)
            rw_run_masked_tile(worker, part.count);
        else
            rw_run_tiles(worker, part.count);
        for (int k = 0; k < program->nstores; k++)
            if (!is_in_place(&program->stores[k], &part))
                rw_copy_rows(program, &program->stores[k], part.index, part.count,
                             worker->stores[k].at, false);
    }
    if (program->watched_steps == 1) {
        uint8_t raised = (uint8_t)rw_take_fp();
        for (int s = 0; raised && s < program->nsteps; s++)
            worker->raised[s] |= raised; /* the quiet steps watch nothing */
    }
}

/* The address of elements of a load, if they lie in memory `step` apart. */
static const char *find_load(const rw_program *program, int value, int64_t step, int64_t first,
                             int64_t count) {
    const rw_data_access *access = program->loads;
    while (access->value != value)
        access++;
    if (access->kind != RW_ACCESS_MEMORY || access->unaligned ||
        access->strides[program->ndim - 1] != step || !has_one_stride(access, first, count))
        return NULL;
    int64_t index[RW_MAX_DIMS];
    locate(program, first, index);
    return access->data + rw_access_offset(program, access, index);
}

const char *rw_worker_peek(const rw_worker *worker, int64_t first, int64_t count) {
    const rw_program *program = worker->program;
    const rw_data_access *access = program->loads;
    return program->nsteps ? NULL
                           : find_load(program, access->value, access->itemsize, first, count);
}

bool rw_worker_fold(const rw_worker *worker, const rw_folds *folds, int64_t first, int64_t count,
                    char *total) {
    const rw_program *program = worker->program;
    const rw_step *reads = program->steps;
    bool differences = program->nsteps == 2;
    if (program->nsteps != 1 + differences)
        return false;
    const rw_step *product = reads + differences;
    if (!(product->flags & RW_LOOP_MULTIPLIES) ||
        (differences && (!(reads->flags & RW_LOOP_SUBTRACTS) ||
                         product->values[0] != product->values[product->nin - 1])))
        return false;
    int64_t size = program->stores[0].itemsize;
    const char *a = find_load(program, reads->values[0], size, first, count);
    const char *b = find_load(program, reads->values[reads->nin - 1], size, first, count);
    const char *fixed =
        b ? NULL : find_load(program, reads->values[reads->nin - 1], 0, first, count);
    return a && (b || fixed) &&
           folds->tree_of_products(a, b ? b : fixed, b != NULL, differences, count, total);
}

void rw_worker_flush(const rw_worker *worker) {
    for (int k = 0; k < worker->program->nstores; k++)
        if (worker->program->stores[k].streaming)
            rw_streaming_fence();
}

void rw_workers_report(rw_context *ctx, rw_worker *workers, int count) {
    const rw_program *program = workers->program;
    for (int s = 0; s < program->nsteps; s++) {
        const rw_step *step = &program->steps[s];
        unsigned raised = 0;
        for (int i = 0; i < count; i++)
            raised |= workers[i].raised[s] & step->watched;
        if (raised)
            (step->deferred ? rw_record_fp : rw_note_fp)(ctx, step->name, raised);
    }
}
