#include "core/exec/tiles.h"

#include "core/base/numbers.h"
#include "core/exec/copy.h"
#include "core/exec/fp.h"

enum {
    FAST_PATH_ARGS = 4 * RW_MAX_STEPS,
    TILES_IN_BATCH = 64,
    PREFETCH_AHEAD_BYTES = 2048,
    SAME_STREAM_BYTES = 256
};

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
static bool needs_step_check(const rw_program *program) {
    return program->watched_steps > 1 && rw_take_fp() & program->watched;
}

static void run_steps_checked(rw_worker *worker, int64_t done, int64_t count) {
    const rw_program *program = worker->program;
    for (int s = 0; s < program->nsteps; s++) {
        call_step(worker, &program->steps[s], done, count);
        unsigned raised = rw_take_fp();
        worker->raised[s] |= (uint8_t)raised;
        worker->check_each_step |= (raised & program->watched) != 0;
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
        const rw_data_access *access = &program->stores[k];
        const rw_place *from = &worker->values[access->value], *to = &worker->stores[k];
        char *source = place_at(from, done), *target = place_at(to, done);
        if (source == target)
            continue;
        if (access->streaming && from->step == access->itemsize && to->advance)
            rw_copy_streaming(target, source, count * access->itemsize);
        else
            rw_copy_strided(target, to->step, source, from->step, count, access->itemsize);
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
 * Runs whole tiles of a program of built-in loops. These do not change their argument arrays, so
 * the arrays are filled once and only the pointers into memory advance. Returns where it stopped.
 */
static int64_t run_fast_path(const rw_worker *worker, int64_t done, int64_t end) {
    const rw_program *program = worker->program;
    const rw_step *last = program->steps + program->nsteps;
    char *args[FAST_PATH_ARGS];
    intptr_t steps[FAST_PATH_ARGS], tile = program->tile;
    struct {
        char **arg;
        intptr_t bytes;
    } moving[FAST_PATH_ARGS];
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

/* Loads that are shifted by a few elements, as in a stencil, are prefetched as one. */
static void choose_prefetched(const rw_worker *worker, int64_t done, rw_traffic *traffic) {
    const rw_program *program = worker->program;
    for (int k = 0; k < program->nloads && traffic->nprefetched < RW_MOST_PREFETCHED; k++) {
        const rw_place *place = &worker->values[program->loads[k].value];
        const char *start = place_at(place, done);
        bool wanted = place->advance && !program->loads[k].periodic;
        for (int i = 0; i < traffic->nprefetched; i++)
            wanted &=
                rw_abs((intptr_t)start - (intptr_t)traffic->prefetched[i]) > SAME_STREAM_BYTES;
        if (wanted)
            traffic->prefetched[traffic->nprefetched++] = start;
    }
}

/* Whole blocks of a formula, straight to the store. Returns where it stopped. */
static int64_t run_formula(const rw_worker *worker, int64_t done, int64_t end) {
    const rw_program *program = worker->program;
    int64_t count = (end - done) & -program->formula->block;
    char *out = place_at(worker->stores, done);
    rw_traffic traffic;
    traffic.streaming = program->stores->streaming && (uintptr_t)out % RW_CACHE_LINE == 0;
    traffic.nprefetched = 0;
    if (program->exceeds_cache)
        choose_prefetched(worker, done, &traffic);
    program->formula->run(program->instructions, worker->values, done, count, out, &traffic);
    return done + count;
}

/* Leaves the result in its buffer, as the steps would. */
static inline void compute_tile(const rw_worker *worker, int64_t done, int64_t count) {
    static const rw_traffic cached = {0};
    const rw_program *program = worker->program;
    if (program->formula && count == program->tile)
        program->formula->run(program->instructions, worker->values, done, count,
                              place_at(&worker->values[program->stores->value], done), &cached);
    else
        run_steps(worker, done, count);
}

static void run_batch(rw_worker *worker, int64_t done, int64_t end, bool check_each_step) {
    const rw_program *program = worker->program;
    if (!check_each_step && program->fast_path && program->formula)
        done = run_formula(worker, done, end);
    if (!check_each_step && program->fast_path && (end - done) / 2 > program->tile)
        done = run_fast_path(worker, done, end);
    for (int64_t count = 0; done < end; done += count) {
        count = rw_min(program->tile, end - done);
        if (program->prefetch)
            prefetch_tile(worker, done, count);
        if (!check_each_step)
            compute_tile(worker, done, count);
        if (check_each_step || (program->overwrites && needs_step_check(program)))
            run_steps_checked(worker, done, count);
        store_tile(worker, done, count);
    }
}

/*
 * Reading the floating-point flags is slow. So they are read once for each batch of tiles. If one
 * is raised, the batch runs again and reads them after each step, as do later batches until one
 * raises nothing. A program that overwrites its input must read them before each store.
 */
void rw_run_tiles(rw_worker *worker, int64_t count) {
    const rw_program *program = worker->program;
    const rw_data_access *store = program->stores;
    int64_t batch = program->tile < count ? program->tile * TILES_IN_BATCH : count, end = 0;
    /* A short first batch lets the later ones stream whole cache lines. */
    if (store->streaming && count > program->tile)
        end = (int64_t)(-(uintptr_t)worker->stores[0].at % RW_CACHE_LINE) / store->itemsize;
    for (int64_t done = 0; done < count; done = end) {
        end = rw_min(count, end > done ? end : done + batch);
        bool check_each_step = worker->check_each_step;
        worker->check_each_step = false;
        run_batch(worker, done, end, check_each_step);
        if (!check_each_step && !program->overwrites && needs_step_check(program))
            run_batch(worker, done, end, true);
    }
}

void rw_run_masked_tile(rw_worker *worker, int64_t count) {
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
        const rw_data_access *access = &program->loads[k];
        rw_place *place = &worker->values[access->value];
        char *packed = worker->scratch + access->gather_offset;
        if (!place->step || picked == count)
            continue;
        rw_copy_picked(packed, place->at, place->step, picks, picked, access->itemsize, true);
        *place = (rw_place){packed, access->itemsize, 0};
    }
    run_steps(worker, 0, picked);
    if (needs_step_check(program))
        run_steps_checked(worker, 0, picked);
    for (int k = 0; k < program->nstores; k++) {
        const rw_data_access *access = &program->stores[k];
        const rw_place *from = &worker->values[access->value], *to = &worker->stores[k];
        char *packed = worker->scratch + access->gather_offset;
        rw_copy_strided(packed, access->itemsize, from->at, from->step, picked, access->itemsize);
        rw_copy_picked(packed, to->at, to->step, picks, picked, access->itemsize, false);
    }
}
