/*
 * Running a program. The elements are cut into runs, and runs into tiles.
 *
 * In a long row every port has one stride, so loops read and write memory in place. Short rows
 * would make short calls, so there a run is one tile of several rows, and ports that do not
 * continue from row to row are gathered into a buffer, or scattered from one.
 */
#include "core/engine/worker.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/engine/copy.h"
#include "core/engine/fp.h"

enum {
    SPRINT_ARGS = 4 * RW_MAX_STEPS,
    LONG_ROW = 48,
    TILES_IN_BATCH = 64,
    PREFETCH_AHEAD_BYTES = 2048
};

void rw_worker_start(rw_worker *worker, const rw_program *program, char *scratch) {
    memset(worker, 0, offsetof(rw_worker, values));
    worker->program = program;
    worker->scratch = scratch;
    for (const rw_step *step = program->steps; step < program->steps + program->nsteps; step++)
        for (int k = step->nin; k < step->nargs; k++) {
            int value = step->values[k];
            if (program->homes[value] >= 0)
                worker->values[value] =
                    (rw_place){scratch + program->homes[value], program->itemsizes[value], 0};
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

static inline char *place_at(const rw_place *place, int64_t done) {
    return place->at + done * place->advance;
}

static inline __attribute__((always_inline)) void
call_with(const rw_worker *worker, const rw_step *step, int nargs, int64_t done, intptr_t count) {
    char *args[RW_MAX_ARGS];
    intptr_t steps[RW_MAX_ARGS];
    for (int k = 0; k < nargs; k++) {
        const rw_place *place = &worker->values[step->values[k]];
        args[k] = place_at(place, done);
        steps[k] = place->step;
    }
    step->function(args, &count, steps, step->data);
}

/* On the `count` elements after the first `done` of a run. The usual arities are unrolled. */
static inline void call_step(const rw_worker *worker, const rw_step *step, int64_t done,
                             intptr_t count) {
    if (step->nargs == 3)
        call_with(worker, step, 3, done, count);
    else if (step->nargs == 2)
        call_with(worker, step, 2, done, count);
    else
        call_with(worker, step, step->nargs, done, count);
}

/* Whether the flags call for finding out which step raised them. */
static bool must_look_closer(const rw_program *program) {
    return program->watched_steps > 1 && rw_take_fp() & program->watched;
}

static void run_steps_carefully(rw_worker *worker, int64_t done, int64_t count) {
    const rw_program *program = worker->program;
    for (int s = 0; s < program->nsteps; s++) {
        call_step(worker, &program->steps[s], done, count);
        unsigned raised = rw_take_fp();
        worker->raised[s] |= (uint8_t)raised;
        worker->careful |= (raised & program->watched) != 0;
    }
}

static inline void run_steps(const rw_worker *worker, int64_t done, int64_t count) {
    const rw_program *program = worker->program;
    for (int s = 0; s < program->nsteps; s++)
        call_step(worker, &program->steps[s], done, count);
}

static inline void store_tile(const rw_worker *worker, int64_t done, int64_t count) {
    const rw_program *program = worker->program;
    for (int k = 0; k < program->nstores; k++) {
        const rw_port *port = &program->stores[k];
        const rw_place *from = &worker->values[port->value], *to = &worker->stores[k];
        char *source = place_at(from, done), *target = place_at(to, done);
        if (source == target)
            continue;
        if (port->streaming && from->step == port->itemsize && to->advance)
            rw_copy_streaming(target, source, count * port->itemsize);
        else
            rw_copy_strided(target, to->step, source, from->step, count, port->itemsize);
    }
}

/* Costly steps leave long gaps between loads, in which the hardware's own prefetcher idles. */
static void prefetch_tile(const rw_worker *worker, int64_t done, int64_t count) {
    const rw_program *program = worker->program;
    for (int k = 0; k < program->nloads; k++) {
        const rw_place *place = &worker->values[program->loads[k].value];
        if (place->advance != program->loads[k].itemsize)
            continue;
        for (int64_t byte = 0; byte < count * place->advance; byte += RW_CACHE_LINE)
            __builtin_prefetch(place_at(place, done) + PREFETCH_AHEAD_BYTES + byte);
    }
}

/*
 * Whole tiles of a program of built-in loops, which leave their arguments alone: so those are set
 * out once, and only the ones in memory are moved on. Returns where it stopped.
 */
static int64_t sprint(const rw_worker *worker, int64_t done, int64_t end) {
    const rw_program *program = worker->program;
    const rw_step *last = program->steps + program->nsteps;
    char *args[SPRINT_ARGS];
    intptr_t steps[SPRINT_ARGS], tile = program->tile;
    struct {
        char **arg;
        intptr_t bytes;
    } moving[SPRINT_ARGS];
    int nargs = 0, nmoving = 0;
    for (const rw_step *step = program->steps; step < last; step++)
        for (int k = 0; k < step->nargs; k++, nargs++) {
            const rw_place *place = &worker->values[step->values[k]];
            args[nargs] = place_at(place, done);
            steps[nargs] = place->step;
            moving[nmoving].arg = &args[nargs];
            moving[nmoving].bytes = tile * place->advance;
            nmoving += place->advance != 0;
        }
    for (; done + tile <= end; done += tile) {
        int at = 0;
        for (const rw_step *step = program->steps; step < last; at += step++->nargs)
            step->function(args + at, &tile, steps + at, step->data);
        store_tile(worker, done, tile);
        for (int k = 0; k < nmoving; k++)
            *moving[k].arg += moving[k].bytes;
    }
    return done;
}

static void run_batch(rw_worker *worker, int64_t done, int64_t end, bool carefully) {
    const rw_program *program = worker->program;
    if (!carefully && program->sprints && (end - done) / 2 > program->tile)
        done = sprint(worker, done, end);
    for (int64_t count = 0; done < end; done += count) {
        count = rw_min(program->tile, end - done);
        if (program->prefetch)
            prefetch_tile(worker, done, count);
        if (!carefully)
            run_steps(worker, done, count);
        if (carefully || (program->overwrites && must_look_closer(program)))
            run_steps_carefully(worker, done, count);
        store_tile(worker, done, count);
    }
}

/*
 * Reading the floating-point flags is slow. They are read once a batch of tiles, and if one is
 * raised the batch is run again, with a reading after each step. So are the batches after it,
 * until one raises nothing. A program that overwrites its input must look before each store.
 */
static void run_tiles(rw_worker *worker, int64_t count) {
    const rw_program *program = worker->program;
    const rw_port *store = program->stores;
    int64_t batch = program->tile < count ? program->tile * TILES_IN_BATCH : count, end = 0;
    /* A short first batch lets the later ones stream whole cache lines. */
    if (store->streaming && count > program->tile)
        end = (int64_t)(-(uintptr_t)worker->stores[0].at % RW_CACHE_LINE) / store->itemsize;
    for (int64_t done = 0; done < count; done = end) {
        end = rw_min(count, end > done ? end : done + batch);
        bool carefully = worker->careful;
        worker->careful = false;
        run_batch(worker, done, end, carefully);
        if (!carefully && !program->overwrites && must_look_closer(program))
            run_batch(worker, done, end, true);
    }
}

/* Only the picked elements are computed, so the others can neither warn nor fail. */
static void run_masked_tile(rw_worker *worker, int64_t count) {
    const rw_program *program = worker->program;
    const rw_place mask = worker->values[program->mask];
    int32_t *picks = (int32_t *)(worker->scratch + program->picks);
    int64_t picked = 0;
    for (int32_t i = 0; i < count; i++) {
        picks[picked] = i;
        picked += mask.at[i * mask.step] != 0;
    }
    if (!picked)
        return;
    for (int k = 0; k < program->nloads; k++) {
        const rw_port *port = &program->loads[k];
        rw_place *place = &worker->values[port->value];
        char *packed = worker->scratch + port->spill;
        if (!place->step || picked == count)
            continue;
        rw_copy_picked(packed, place->at, place->step, picks, picked, port->itemsize, true);
        *place = (rw_place){packed, port->itemsize, 0};
    }
    run_steps(worker, 0, picked);
    if (must_look_closer(program))
        run_steps_carefully(worker, 0, picked);
    for (int k = 0; k < program->nstores; k++) {
        const rw_port *port = &program->stores[k];
        const rw_place *from = &worker->values[port->value], *to = &worker->stores[k];
        char *packed = worker->scratch + port->spill;
        rw_copy_strided(packed, port->itemsize, from->at, from->step, picked, port->itemsize);
        rw_copy_picked(packed, to->at, to->step, picks, picked, port->itemsize, false);
    }
}

/* A stretch of consecutive elements. */
typedef struct run {
    int64_t first, count;
    bool in_one_row;
    char *handed;
    int64_t index[RW_MAX_DIMS];
} run;

static void locate(const rw_program *program, int64_t number, int64_t *index) {
    for (int axis = program->ndim - 1; axis > 0; axis--) {
        index[axis] = number % program->shape[axis];
        number /= program->shape[axis];
    }
    index[0] = number;
}

static bool has_one_stride(const rw_port *port, int64_t first, int64_t count) {
    return first + count <= port->span || first % port->span + count <= port->span;
}

static bool is_in_place(const rw_port *port, const run *part) {
    return port->kind != RW_PORT_COUNTER && !port->askew &&
           (part->in_one_row || has_one_stride(port, part->first, part->count));
}

static rw_place place_port(const rw_worker *worker, const rw_port *port, const run *part) {
    const rw_program *program = worker->program;
    if (port->kind == RW_PORT_HANDED)
        return (rw_place){part->handed, port->itemsize, port->itemsize};
    if (!is_in_place(port, part))
        return (rw_place){worker->scratch + port->spill, port->itemsize, 0};
    int64_t step = port->strides[program->ndim - 1];
    return (rw_place){port->data + rw_port_offset(program, port, part->index), step, step};
}

static void bind_ports(rw_worker *worker, const run *part) {
    const rw_program *program = worker->program;
    int last = program->ndim - 1;
    bool from_row_start = !part->in_one_row && !part->index[last];
    for (int k = 0; k < program->nloads; k++) {
        const rw_port *port = &program->loads[k];
        rw_place *place = &worker->values[port->value];
        *place = place_port(worker, port, part);
        if (!is_in_place(port, part) &&
            !(port->periodic && from_row_start && worker->patterns_filled))
            rw_copy_rows(program, port, part->index, part->count, place->at, true);
    }
    if (!part->in_one_row)
        worker->patterns_filled =
            from_row_start &&
            (worker->patterns_filled || part->count + program->shape[last] > program->tile);
    for (int k = 0; k < program->nstores; k++) {
        const rw_port *port = &program->stores[k];
        worker->stores[k] = place_port(worker, port, part);
        if (port->direct)
            worker->values[port->value] = worker->stores[k];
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

void rw_worker_run(rw_worker *worker, int64_t first, int64_t count, char *handed) {
    const rw_program *program = worker->program;
    bool masked = program->mask != RW_NO_VALUE, one_tile = masked;
    int64_t handed_size = program->stores[0].itemsize;
    for (int k = 0; k < program->nloads; k++) {
        one_tile |= program->loads[k].kind == RW_PORT_COUNTER || program->loads[k].askew;
        if (program->loads[k].kind == RW_PORT_HANDED)
            handed_size = program->loads[k].itemsize;
    }
    for (int k = 0; k < program->nstores; k++)
        one_tile |= program->stores[k].askew;
    run part;
    for (part.first = first; part.first < first + count; part.first += part.count) {
        part.handed = handed ? handed + (part.first - first) * handed_size : NULL;
        choose_run(program, first + count - part.first, one_tile, &part);
        bind_ports(worker, &part);
        if (masked)
            run_masked_tile(worker, part.count);
        else
            run_tiles(worker, part.count);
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
    const rw_port *port = program->loads;
    while (port->value != value)
        port++;
    if (port->kind != RW_PORT_MEMORY || port->askew || port->strides[program->ndim - 1] != step ||
        !has_one_stride(port, first, count))
        return NULL;
    int64_t index[RW_MAX_DIMS];
    locate(program, first, index);
    return port->data + rw_port_offset(program, port, index);
}

const char *rw_worker_peek(const rw_worker *worker, int64_t first, int64_t count) {
    const rw_program *program = worker->program;
    const rw_port *port = program->loads;
    return program->nsteps ? NULL : find_load(program, port->value, port->itemsize, first, count);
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
