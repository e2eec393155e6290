/* Finishing a program: planning its axes, its tile and its buffers. */
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/formula.h"
#include "core/exec/program.h"

enum {
    /* Short tiles keep loads, arithmetic and stores overlapped; long ones spare calls. */
    TILE_BYTES = 1024,
    SERIAL_TILE_BYTES = 64 << 10,
    /* From about here the data comes from main memory, and a result would only evict it. */
    UNCACHED_BYTES = 8 << 20
};

static int access_count(const rw_program *program) { return program->nloads + program->nstores; }

static rw_data_access *access_at(rw_program *program, int index) {
    return index < program->nloads ? &program->loads[index]
                                   : &program->stores[index - program->nloads];
}

static bool continues(const rw_data_access *access, int outer, int inner, const int64_t *shape) {
    return access->strides[outer] == access->strides[inner] * shape[inner];
}

/*
 * Puts the axes in `order`, drops those of extent 1, and joins neighbours where every access can.
 */
static void simplify_axes(rw_program *program, const int *order) {
    int kept[RW_MAX_DIMS], ndim = 0;
    int64_t shape[RW_MAX_DIMS], strides[RW_MAX_DIMS];
    for (int i = 0; i < program->ndim; i++) {
        int axis = order[i];
        if (program->shape[axis] == 1)
            continue;
        bool joins = ndim > 0;
        for (int k = 0; joins && k < access_count(program); k++)
            joins = continues(access_at(program, k), kept[ndim - 1], axis, program->shape);
        if (!joins)
            shape[ndim++] = 1;
        shape[ndim - 1] *= program->shape[axis];
        kept[ndim - 1] = axis;
    }
    for (int k = 0; k < access_count(program); k++) {
        rw_data_access *access = access_at(program, k);
        for (int i = 0; i < ndim; i++)
            strides[i] = access->strides[kept[i]];
        access->strides[0] = 0;
        for (int i = 0; i < ndim; i++)
            access->strides[i] = strides[i];
    }
    program->shape[0] = 1;
    for (int i = 0; i < ndim; i++)
        program->shape[i] = shape[i];
    program->ndim = ndim ? ndim : 1;
    program->size = rw_product(program->ndim, program->shape);
}

static void measure_span(const rw_program *program, rw_data_access *access) {
    int axis = program->ndim - 1;
    access->periodic = axis > 0 && access->kind == RW_ACCESS_MEMORY;
    for (int outer = 0; outer < axis; outer++)
        access->periodic &= !access->strides[outer];
    access->span = program->shape[axis];
    for (; axis > 0 && continues(access, axis - 1, axis, program->shape); axis--)
        access->span *= program->shape[axis - 1];
}

static bool is_unaligned(const rw_program *program, const rw_data_access *access) {
    uint64_t bits = (uintptr_t)access->data;
    for (int axis = 0; axis < program->ndim; axis++)
        bits |= (uint64_t)access->strides[axis];
    uint64_t alignment = (uint64_t)rw_min(access->itemsize & -access->itemsize, RW_LARGEST_NUMBER);
    return access->kind == RW_ACCESS_MEMORY && bits & (alignment - 1);
}

static bool is_loaded(const rw_program *program, const rw_data_access *store) {
    for (int k = 0; k < program->nloads; k++)
        if (store->kind == RW_ACCESS_MEMORY && program->loads[k].data == store->data)
            return true;
    return false;
}

static bool made_by_last_step(const rw_program *program, int value) {
    if (!program->nsteps)
        return false;
    const rw_step *last = &program->steps[program->nsteps - 1];
    return value >= last->values[last->nin] && value <= last->values[last->nargs - 1];
}

static void plan_stores(rw_program *program) {
    int last = program->ndim - 1;
    for (int k = 0; k < program->nstores; k++) {
        rw_data_access *store = &program->stores[k];
        bool in_place = is_loaded(program, store);
        program->overwrites |= in_place;
        store->streaming = store->kind == RW_ACCESS_MEMORY && !in_place && !store->unaligned &&
                           program->mask == RW_NO_VALUE &&
                           store->strides[last] == store->itemsize &&
                           store->span * store->itemsize >= TILE_BYTES &&
                           program->size * store->itemsize >= UNCACHED_BYTES;
        /* Finding which of several steps raised an exception runs them twice. */
        store->direct = made_by_last_step(program, store->value) && !store->streaming &&
                        program->mask == RW_NO_VALUE && !(in_place && program->watched_steps > 1);
    }
}

static bool is_direct(const rw_program *program, int value) {
    for (int k = 0; k < program->nstores; k++)
        if (program->stores[k].value == value && program->stores[k].direct)
            return true;
    return false;
}

static int64_t reserve(rw_program *program, int64_t bytes) {
    int64_t start = program->scratch_bytes;
    program->scratch_bytes += rw_round_up(bytes, RW_CACHE_LINE);
    return start;
}

/* A buffer is reused once the last step that reads it is done, to keep the footprint small. */
static void place_results(rw_program *program, int64_t buffer_bytes) {
    int last_use[RW_MAX_VALUES], busy_until[RW_MAX_VALUES], buffers = 0;
    for (int s = 0; s < program->nsteps; s++)
        for (int k = 0; k < program->steps[s].nargs; k++)
            last_use[program->steps[s].values[k]] = s;
    for (int k = 0; k < program->nstores; k++)
        last_use[program->stores[k].value] = program->nsteps;
    for (int s = 0; s < program->nsteps; s++) {
        const rw_step *step = &program->steps[s];
        for (int k = step->nin; k < step->nargs; k++) {
            int value = step->values[k], buffer = 0;
            program->scratch_offsets[value] = -1;
            if (is_direct(program, value))
                continue;
            while (buffer < buffers && busy_until[buffer] >= s)
                buffer++;
            buffers += buffer == buffers;
            busy_until[buffer] = last_use[value];
            program->scratch_offsets[value] = buffer * buffer_bytes;
        }
    }
    program->scratch_bytes = buffers * buffer_bytes;
}

static void plan_tile(rw_program *program) {
    int64_t widest = 1, bytes_read = 0;
    for (int value = 0; value < program->nvalues; value++)
        widest = rw_max(widest, program->itemsizes[value]);
    int64_t tile_bytes = program->flags & RW_LOOP_SERIAL ? SERIAL_TILE_BYTES : TILE_BYTES;
    program->tile = rw_max(1, tile_bytes / widest);
    place_results(program, rw_round_up(program->tile * widest, RW_CACHE_LINE));

    bool masked = program->mask != RW_NO_VALUE;
    for (int k = 0; k < access_count(program); k++) {
        rw_data_access *access = access_at(program, k);
        if (masked || access->kind == RW_ACCESS_COUNTER || access->unaligned ||
            access->span < program->size)
            access->gather_offset = reserve(program, program->tile * access->itemsize);
        if (k < program->nloads && access->kind == RW_ACCESS_MEMORY && !access->periodic &&
            access->strides[program->ndim - 1] == access->itemsize)
            bytes_read += program->size * access->itemsize;
    }
    if (masked)
        program->picks = reserve(program, program->tile * (int64_t)sizeof(int32_t));
    program->exceeds_cache = bytes_read >= UNCACHED_BYTES;
    program->prefetch =
        program->scratch_bytes && program->flags & RW_LOOP_COSTLY && program->exceeds_cache;
    /* With nothing to keep in cache, a loop may as well take a whole run. */
    if (!program->scratch_bytes && (program->nsteps || !program->stores[0].streaming))
        program->tile = INT64_MAX;
}

static int fastest_axis(const rw_program *program, const rw_data_access *access) {
    int fastest = -1;
    for (int axis = 0; axis < program->ndim; axis++)
        if (access->strides[axis] &&
            (fastest < 0 || rw_abs(access->strides[axis]) < rw_abs(access->strides[fastest])))
            fastest = axis;
    return fastest;
}

/* The order of the first store, except that a transposed load's fastest axis comes next to last. */
static void choose_order(rw_program *program, int *order) {
    rw_order_axes(program->ndim, program->stores[0].strides, order);
    int last = program->ndim - 1;
    while (last > 0 && program->shape[order[last]] == 1)
        last--;
    for (int k = 0; k < program->nloads && last > 0 && !program->transposed; k++) {
        const rw_data_access *access = &program->loads[k];
        int fastest = fastest_axis(program, access), at = 0;
        if (access->kind != RW_ACCESS_MEMORY || fastest == order[last] ||
            rw_abs(access->strides[order[last]]) < RW_CACHE_LINE)
            continue;
        while (order[at] != fastest)
            at++;
        memmove(order + at, order + at + 1, (size_t)(last - 1 - at) * sizeof *order);
        order[last - 1] = fastest;
        program->transposed = true;
    }
}

void rw_program_finish(rw_program *program, const int *order) {
    int chosen[RW_MAX_DIMS] = {0};
    if (!order)
        choose_order(program, chosen);
    simplify_axes(program, order ? order : chosen);
    for (int k = 0; k < access_count(program); k++) {
        rw_data_access *access = access_at(program, k);
        /* Loops never see the stores of a masked program. */
        access->unaligned =
            is_unaligned(program, access) && (k < program->nloads || program->mask == RW_NO_VALUE);
        measure_span(program, access);
    }
    plan_stores(program);
    plan_tile(program);
    rw_plan_formula(program);
    /* A formula writes its first results while it still needs the buffers of every step. */
    if (program->formula && !program->stores->direct)
        program->scratch_offsets[program->stores->value] =
            reserve(program, program->tile * program->stores->itemsize);
    program->fast_path = !program->prefetch && !(program->overwrites && program->watched_steps > 1);
    for (int s = 0; s < program->nsteps; s++)
        program->fast_path &=
            program->steps[s].flags & RW_LOOP_BUILTIN && program->steps[s].nargs <= 4;
}
