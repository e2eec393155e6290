#include "core/exec/tiles.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"

enum { PREFETCH_AHEAD_BYTES = 2048, SMALLEST_BLOCK = RW_LARGEST_BLOCK_BYTES / sizeof(double) };

static inline __attribute__((always_inline)) void
call_with(const rw_worker *worker, const rw_step *step, int nargs, int64_t done, intptr_t count) {
    char *args[RW_MAX_ARGS];
    intptr_t steps[RW_MAX_ARGS];
    for (int k = 0; k < nargs; k++) {
        const rw_place *place = &worker->values[step->values[k]];
        args[k] = place->at + done * place->advance;
        steps[k] = place->step;
    }
    step->function(args, &count, steps, step->data);
}

/* On the `count` elements after the first `done` of a tile. The usual arities are unrolled. */
static inline __attribute__((always_inline)) void
call_step(const rw_worker *worker, const rw_step *step, int64_t done, intptr_t count) {
    if (step->nargs == 3)
        call_with(worker, step, 3, done, count);
    else if (step->nargs == 2)
        call_with(worker, step, 2, done, count);
    else
        call_with(worker, step, step->nargs, done, count);
}

static void check_step(rw_worker *worker, rw_step *step) {
    unsigned raised = rw_take_fp();
    worker->check_each_step |= (raised & worker->program->watched) != 0;
    if (raised & step->watched & ~step->raised)
        step->raised |= raised & step->watched;
}

/* A formula's own values have room for one block only. */
static void run_as_steps(rw_worker *worker, const rw_group *group, int64_t count, bool check) {
    int64_t most = group->kernel ? SMALLEST_BLOCK : count;
    for (int64_t done = 0; done < count; done += most)
        for (int s = group->first; s < group->end; s++) {
            rw_step *step = &worker->program->steps[s];
            call_step(worker, step, done, rw_min(most, count - done));
            if (check)
                check_step(worker, step);
        }
}

static void compute_checked(rw_worker *worker, int64_t count) {
    for (int g = 0; g < worker->program->ngroups; g++)
        run_as_steps(worker, &worker->program->groups[g], count, true);
}

static inline void compute(rw_worker *worker, int64_t count) {
    const rw_program *program = worker->program;
    for (const rw_group *group = program->groups, *end = group + program->ngroups; group < end;
         group++)
        if (!group->kernel)
            call_step(worker, &program->steps[group->first], 0, count);
        else if (count >= group->kernel->lanes)
            group->kernel->run(&group->formula, worker->values, count);
        else
            run_as_steps(worker, group, count, false);
}

static void copy_to_stores(const rw_worker *worker, int64_t count) {
    const rw_program *program = worker->program;
    for (int k = 0; k < program->nstores; k++) {
        const rw_data_access *access = &program->stores[k];
        const rw_place *from = &worker->values[access->value], *to = &worker->stores[k];
        if (access->direct || from->at == to->at)
            continue;
        if (access->streaming && from->step == access->itemsize)
            rw_copy_streaming(to->at, from->at, count * access->itemsize);
        else
            rw_copy_strided(to->at, to->step, from->at, from->step, count, access->itemsize);
    }
}

/* Costly steps leave long gaps between loads, in which the hardware's own prefetcher idles. */
static void prefetch_tile(const rw_worker *worker, int64_t count) {
    for (int k = 0; k < worker->ncursors; k++) {
        const rw_cursor *cursor = &worker->cursors[k];
        if (cursor->step != cursor->access->itemsize || cursor->access >= worker->program->stores)
            continue;
        for (int64_t byte = 0; byte < count * cursor->step; byte += RW_CACHE_LINE)
            __builtin_prefetch(*cursor->at + PREFETCH_AHEAD_BYTES + byte);
    }
}

/* Packs the picked elements of the loads, or points the loads back at their memory. */
static void pack_loads(const rw_worker *worker, const int32_t *picks, int64_t picked, bool pack) {
    const rw_program *program = worker->program;
    for (int k = 0; k < program->nloads; k++) {
        const rw_data_access *access = &program->loads[k];
        rw_place *place = &worker->values[access->value];
        char *packed = worker->scratch + access->buffer;
        if (!place->step)
            continue;
        if (pack) {
            rw_copy_picked(packed, place->at, place->step, picks, picked, access->itemsize, true);
            *place = (rw_place){packed, access->itemsize, access->itemsize};
        } else if (access->mode == RW_MODE_IN_PLACE) {
            place->step = place->advance = access->strides[program->ndim - 1];
        }
    }
}

/* Gives their number. Masks tend to come in runs, so a tile that is all picked is not listed. */
static int64_t list_picks(rw_place mask, int64_t count, int32_t *picks) {
    if (mask.step == 1 && !memchr(mask.at, 0, (size_t)count))
        return count;
    int64_t picked = 0;
    int32_t i = 0;
    for (uint64_t eight; mask.step == 1 && i + 8 <= count; i += 8) {
        memcpy(&eight, mask.at + i, sizeof eight);
        if (!eight)
            continue;
        bool all = eight == 0x0101010101010101U;
        for (int32_t k = 0; all && k < 8; k++)
            picks[picked + k] = i + k;
        picked += all ? 8 : 0;
        for (int32_t k = 0; !all && k < 8; k++, eight >>= 8) {
            picks[picked] = i + k;
            picked += (uint8_t)eight != 0;
        }
    }
    for (; i < count; i++) {
        picks[picked] = i;
        picked += mask.at[i * mask.step] != 0;
    }
    return picked;
}

static void run_masked(rw_worker *worker, int64_t count) {
    const rw_program *program = worker->program;
    int32_t *picks = (int32_t *)(worker->scratch + program->picks);
    int64_t picked = list_picks(worker->values[program->mask], count, picks);
    if (!picked)
        return;
    if (picked < count)
        pack_loads(worker, picks, picked, true);
    compute(worker, picked);
    if (rw_needs_step_check(program))
        compute_checked(worker, picked);
    for (int k = 0; k < program->nstores; k++) {
        const rw_data_access *access = &program->stores[k];
        const rw_place *from = &worker->values[access->value], *to = &worker->stores[k];
        int64_t size = access->itemsize;
        bool is_apart = from->step == size && program->values[access->value].load < 0;
        char *packed = is_apart ? from->at : worker->scratch + access->buffer;
        if (!is_apart)
            rw_copy_strided(packed, size, from->at, from->step, picked, size);
        if (picked == count)
            rw_copy_strided(to->at, to->step, packed, size, count, size);
        else
            rw_copy_picked(packed, to->at, to->step, picks, picked, size, false);
    }
    pack_loads(worker, picks, picked, false);
}

void rw_run_tile(rw_worker *worker, int64_t count, bool check_each_step) {
    const rw_program *program = worker->program;
    if (program->mask != RW_NO_VALUE) {
        run_masked(worker, count);
        return;
    }
    if (program->prefetch)
        prefetch_tile(worker, count);
    if (!check_each_step)
        compute(worker, count);
    if (check_each_step || (program->overwrites && rw_needs_step_check(program)))
        compute_checked(worker, count);
    if (worker->copies)
        copy_to_stores(worker, count);
}
