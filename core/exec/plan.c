/* Finishing a program: planning its axes, its accesses and its tile. */
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/formula.h"
#include "core/exec/program.h"
#include "core/exec/scratch.h"

enum {
    LONG_ROW = 32, /* elements; shorter rows would make calls too short */
    /* From about here the data comes from main memory, and a result would only evict it. */
    UNCACHED_BYTES = 8 << 20,
    STREAMED_SPAN_BYTES = 4096 /* the ends of a span cannot be streamed */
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

/* Like a packed record's field. Loops get a copy of it. */
static bool is_unaligned(const rw_program *program, const rw_data_access *access) {
    uint64_t bits = (uint64_t)access->address.offset;
    for (int axis = 0; axis < program->ndim; axis++)
        bits |= (uint64_t)access->strides[axis];
    uint64_t alignment = (uint64_t)rw_min(access->itemsize & -access->itemsize, RW_LARGEST_NUMBER);
    return bits & (alignment - 1);
}

static rw_access_mode choose_mode(const rw_program *program, rw_data_access *access, bool is_load) {
    if (access->kind != RW_ACCESS_MEMORY)
        return access->kind == RW_ACCESS_COUNTER ? RW_MODE_GATHERED : RW_MODE_IN_PLACE;
    bool masked = program->mask != RW_NO_VALUE;
    if (masked && !is_load) /* loops never see it */
        return RW_MODE_IN_PLACE;
    if (is_unaligned(program, access))
        return RW_MODE_GATHERED;
    int64_t step = access->strides[program->ndim - 1];
    if (is_load && !step && access->span == program->size)
        return RW_MODE_FIXED;
    if (program->short_rows && access->span < program->size) {
        access->packed = is_load && step == access->itemsize && access->span >= LONG_ROW;
        return RW_MODE_GATHERED;
    }
    /* One loop copes with any stride. Several are better off with vectors. */
    bool vectors = step == access->itemsize || (is_load && !step);
    return vectors || masked || program->nsteps < 2 ? RW_MODE_IN_PLACE : RW_MODE_GATHERED;
}

static bool is_loaded(const rw_program *program, const rw_data_access *store) {
    for (int k = 0; k < program->nloads && store->kind == RW_ACCESS_MEMORY; k++) {
        const rw_data_access *load = &program->loads[k];
        if (load->kind == RW_ACCESS_MEMORY && load->address.base == store->address.base &&
            load->address.offset == store->address.offset)
            return true;
    }
    return false;
}

static void plan_store(rw_program *program, rw_data_access *store) {
    bool in_place = is_loaded(program, store), masked = program->mask != RW_NO_VALUE;
    program->overwrites |= store->in_place = in_place;
    store->streaming = store->kind == RW_ACCESS_MEMORY && store->mode == RW_MODE_IN_PLACE &&
                       !in_place && !masked && !store->cached &&
                       store->strides[program->ndim - 1] == store->itemsize &&
                       program->shape[program->ndim - 1] * store->itemsize >= STREAMED_SPAN_BYTES &&
                       program->size * store->itemsize >= UNCACHED_BYTES;
    if (store->streaming && !program->streamed)
        program->streamed = store;
    /* Steps may run twice, and must then find their inputs unchanged. */
    rw_value *value = &program->values[store->value];
    store->direct = value->load < 0 && value->store < 0 && !masked && program->slices < 2 &&
                    (!in_place || store->mode == RW_MODE_GATHERED ||
                     (program->nsteps == 1 && program->nstores == 1 && program->steps->nin <= 2));
    if (store->direct)
        value->store = (int)(store - program->stores);
}

static void find_last_uses(rw_program *program) {
    for (int s = 0; s < program->nsteps; s++)
        for (int k = 0; k < program->steps[s].nargs; k++)
            program->values[program->steps[s].values[k]].last_use = s;
    for (int k = 0; k < program->nstores; k++)
        if (!program->stores[k].direct)
            program->values[program->stores[k].value].last_use = program->nsteps;
}

/* Only a formula can stream from its registers, and only a value that is not read again. */
static void stream_from_buffers(rw_program *program) {
    for (const rw_group *group = program->groups; group < program->groups + program->ngroups;
         group++)
        for (int s = group->first; s < group->end; s++)
            for (int k = program->steps[s].nin; k < program->steps[s].nargs; k++) {
                rw_value *value = &program->values[program->steps[s].values[k]];
                if (value->store < 0 || !program->stores[value->store].streaming ||
                    (group->kernel && value->last_use == s))
                    continue;
                program->stores[value->store].direct = false;
                value->store = -1;
                value->last_use = program->nsteps;
            }
}

static void plan_traffic(rw_program *program) {
    int64_t bytes_read = 0;
    for (const rw_data_access *load = program->loads; load < program->loads + program->nloads;
         load++)
        if (load->kind == RW_ACCESS_MEMORY && !load->cached && rw_starts_stream(program, load))
            bytes_read += program->size * load->itemsize;
    program->exceeds_cache = bytes_read >= UNCACHED_BYTES;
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
    program->short_rows = program->ndim > 1 && program->shape[program->ndim - 1] < LONG_ROW &&
                          program->mask == RW_NO_VALUE;
    for (int k = 0; k < access_count(program); k++) {
        rw_data_access *access = access_at(program, k);
        measure_span(program, access);
        access->mode = choose_mode(program, access, k < program->nloads);
    }
    for (int value = 0; value < program->nvalues; value++)
        program->values[value].store = -1;
    for (int k = 0; k < program->nstores; k++)
        plan_store(program, &program->stores[k]);
    plan_traffic(program);
    find_last_uses(program);
    rw_form_groups(program);
    stream_from_buffers(program);
    rw_plan_scratch(program);
    rw_write_formulas(program);
    program->prefetch =
        program->scratch_bytes && program->flags & RW_LOOP_COSTLY && program->exceeds_cache;
}
