#include "core/compile/lower.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/compile/columns.h"
#include "core/compile/operations.h"

enum {
    CACHED_BYTES = 8 << 20,
    MOST_UNROLLED = 32,
    MOST_UNROLLED_STEPS = 1024,
    LONGEST_KNOWN_STEP = 1024 /* bytes; a longer one is likely a size of the problem */
};

/* Where a value of the program is, for one element of a point: in a stream, or else in `parts`. */
typedef struct location {
    rw_code_stream *stream;
    int64_t offset;
    rw_parts parts;
} location;

typedef struct lowering {
    const rw_program *program;
    rw_code *code;
    rw_native *native;
    bool thin;
    location *values; /* those of each element of a point in turn */
} lowering;

/* The widest part of a number fills a register. */
static int choose_lanes(const rw_program *program) {
    static const int vector_bytes[] = {
        [RW_ISA_BASELINE] = 16, [RW_ISA_AVX2] = 32, [RW_ISA_AVX512] = 64};
    int64_t widest = 1;
    for (int value = 0; value < program->nvalues; value++)
        widest = rw_max(widest, rw_min(program->values[value].itemsize, sizeof(double)));
    return (int)rw_min(RW_MOST_LANES, vector_bytes[rw_isa_chosen()] / rw_power_below(widest));
}

/* Rows that are shorter than a vector are unrolled, or else the vectors run across them. */
static bool choose_axes(const lowering *l) {
    const rw_program *program = l->program;
    rw_native *native = l->native;
    int last = program->ndim - 1;
    int64_t unrolled = 1;
    while (!l->thin && last > 0 && program->shape[last] < native->lanes &&
           unrolled <= MOST_UNROLLED)
        unrolled *= program->shape[last--];
    if (program->shape[last] < native->lanes || unrolled > MOST_UNROLLED ||
        unrolled * program->nsteps > MOST_UNROLLED_STEPS) {
        last = program->ndim - 1;
        unrolled = 1;
    }
    native->ndim = last + 1;
    native->unrolled = unrolled;
    native->any_steps = program->shape[last] < native->lanes;
    native->across = native->any_steps && last > 0;
    for (int k = 0; l->thin && k < program->nloads + program->nstores; k++) {
        const rw_data_access *access =
            k < program->nloads ? &program->loads[k] : &program->stores[k - program->nloads];
        native->any_steps |= access->kind == RW_ACCESS_MEMORY && access->strides[last] &&
                             access->strides[last] != access->itemsize;
    }
    return !native->across || l->thin || program->shape[last - 1] >= native->lanes;
}

static rw_code_stream *stream_of(const lowering *l, int base, const int64_t *strides, bool counts) {
    const rw_native *native = l->native;
    for (rw_code_stream *known = l->code->streams; known; known = known->earlier)
        if (known->kept.base == base &&
            !memcmp(known->kept.strides, strides, (size_t)native->ndim * sizeof *strides))
            return known;
    int64_t step = strides[native->ndim - 1 - native->across];
    bool known =
        !native->any_steps && !counts && step >= -LONGEST_KNOWN_STEP && step <= LONGEST_KNOWN_STEP;
    return rw_add_stream(l->code, (rw_stream){base, .strides = strides}, step, known);
}

static location locate(const lowering *l, const rw_data_access *access, int base,
                       const int64_t *strides, int64_t element) {
    uint64_t offset = (uint64_t)access->address.offset;
    for (int axis = l->program->ndim - 1; axis >= l->native->ndim; axis--) {
        offset += (uint64_t)(element % l->program->shape[axis]) * (uint64_t)strides[axis];
        element /= l->program->shape[axis];
    }
    return (location){stream_of(l, base, strides, access->kind == RW_ACCESS_COUNTER),
                      (int64_t)offset, .parts = {RW_NO_OP, RW_NO_OP}};
}

static location *location_of(const lowering *l, int value, int64_t element) {
    return &l->values[element * l->program->nvalues + value];
}

static bool is_fixed(const lowering *l, const rw_code_stream *stream) {
    bool fixed = stream->kept.base != RW_TILE_BASE;
    for (int axis = 0; fixed && axis < l->native->ndim; axis++)
        fixed = !stream->kept.strides[axis];
    return fixed;
}

/* Widens the bytes from `*first` to `*end` to the neighbours that are read in the same point. */
static void find_neighbours(const lowering *l, const rw_code_stream *stream, int64_t *first,
                            int64_t *end) {
    const rw_program *program = l->program;
    int64_t reach = rw_abs(stream->step), own = *first;
    for (int upwards = 0; upwards < 2 && stream->step_known && *end - own < reach; upwards++)
        for (int64_t element = 0; element < l->native->unrolled; element++)
            for (const rw_data_access *load = program->loads;
                 load < program->loads + program->nloads; load++) {
                const location *at = location_of(l, load->value, element);
                if (at->stream != stream)
                    continue;
                if (!upwards && at->offset > own - reach)
                    *first = rw_min(*first, at->offset);
                if (upwards && at->offset < *first + reach)
                    *end = rw_max(*end, at->offset + load->itemsize);
            }
}

static int load_part(const lowering *l, const location *at, int64_t itemsize, int64_t part,
                     int64_t size) {
    rw_lane_type type = rw_unsigned_lanes(size);
    int64_t offset = at->offset + part * size, first = at->offset, end = first + itemsize;
    if (is_fixed(l, at->stream))
        return rw_add_op(l->code, &(rw_op){"SPLAT($T, $p)", RW_OP_CONSTANT, type, type,
                                           .address = {at->stream->kept.base, offset}});
    find_neighbours(l, at->stream, &first, &end);
    return rw_load_column(l->code, (rw_column){at->stream, offset, .size = size}, first, end);
}

static int count(const lowering *l, const location *at) {
    rw_lane_type type = rw_unsigned_lanes(sizeof(int64_t));
    return rw_add_op(l->code, &(rw_op){"COUNT($p, $s)", RW_OP_LOAD, type, type,
                                       .stream = at->stream, .address.offset = at->offset});
}

/* A value as `dtype`, or if that is NULL in whatever parts it has. */
static rw_parts read_value(const lowering *l, int number, int64_t element, const rw_dtype *dtype) {
    const rw_value *value = &l->program->values[number];
    const location *at = location_of(l, number, element);
    bool pair = dtype ? dtype->kind == 'c' : value->itemsize == RW_LARGEST_NUMBER;
    int64_t size = pair ? value->itemsize / 2 : value->itemsize;
    rw_parts parts = at->parts;
    if (size > (int64_t)sizeof(double) || size < 1 || size & (size - 1)) {
        parts.real = rw_give_up(l->code);
    } else if (value->load >= 0 && l->program->loads[value->load].kind == RW_ACCESS_COUNTER) {
        parts.real = count(l, at);
    } else if (at->stream) {
        parts.real = load_part(l, at, value->itemsize, 0, size);
        parts.imaginary = pair ? load_part(l, at, value->itemsize, 1, size) : RW_NO_OP;
    }
    if (dtype && pair != (parts.imaginary != RW_NO_OP))
        parts.imaginary = rw_give_up(l->code);
    if (dtype != NULL && dtype != rw_bool)
        parts.real = rw_as_stored(l->code, parts.real);
    return parts;
}

/* Gives the end of the list. */
static rw_column *add_columns(const lowering *l, rw_column *next, rw_column whole, int value,
                              int64_t element) {
    rw_parts parts = read_value(l, value, element, NULL);
    whole.size = l->program->values[value].itemsize / (parts.imaginary == RW_NO_OP ? 1 : 2);
    whole.value = parts.real;
    *next++ = whole;
    whole.offset += whole.size;
    whole.value = parts.imaginary;
    if (parts.imaginary != RW_NO_OP)
        *next++ = whole;
    return next;
}

static bool can_pass_as_it_lies(const lowering *l, int number, const location *at) {
    const rw_value *value = &l->program->values[number];
    if (!at->stream || value->load < 0)
        return at->stream;
    const rw_data_access *load = &l->program->loads[value->load];
    return load->mode == RW_MODE_FIXED ||
           (load->mode == RW_MODE_IN_PLACE && l->program->ndim == 1 && !l->code->uncached &&
            !l->native->any_steps);
}

static rw_pointer pass_input(const lowering *l, int value, int64_t element) {
    const location *at = location_of(l, value, element);
    if (can_pass_as_it_lies(l, value, at))
        return (rw_pointer){&at->stream->kept, at->offset};
    rw_column columns[2];
    rw_column whole = {.stream = rw_add_buffer(l->code, l->program->values[value].itemsize)};
    if (whole.stream)
        rw_store_columns(l->code, (int)(add_columns(l, columns, whole, value, element) - columns),
                         columns);
    return (rw_pointer){(rw_stream *)whole.stream, 0};
}

static bool repeats_first_element(const lowering *l, const rw_step *step, int64_t element) {
    bool same = element > 0;
    for (int k = 0; same && k < step->nin; k++)
        same = !memcmp(location_of(l, step->values[k], 0), location_of(l, step->values[k], element),
                       sizeof(location));
    return same;
}

static void add_call(const lowering *l, const rw_step *step, int64_t element) {
    rw_pointer *arguments = rw_arena_take(l->code->kept, step->nargs, sizeof *arguments);
    if (!arguments) {
        rw_give_up(l->code);
        return;
    }
    for (int k = 0; k < step->nin; k++)
        arguments[k] = pass_input(l, step->values[k], element);
    for (int k = step->nin; k < step->nargs; k++) {
        rw_code_stream *buffer =
            rw_add_buffer(l->code, l->program->values[step->values[k]].itemsize);
        *location_of(l, step->values[k], element) = (location){buffer, 0, {RW_NO_OP, RW_NO_OP}};
        arguments[k] = (rw_pointer){(rw_stream *)buffer, 0};
    }
    rw_add_op(l->code, &(rw_op){.kind = RW_OP_CALL, .call = step, .arguments = arguments});
}

static void add_step(const lowering *l, const rw_step *step, int64_t element) {
    if (repeats_first_element(l, step, element)) {
        for (int k = step->nin; k < step->nargs; k++)
            *location_of(l, step->values[k], element) = *location_of(l, step->values[k], 0);
    } else if (rw_has_operation(step)) {
        rw_parts inputs[RW_MAX_ARGS];
        for (int k = 0; k < step->nin; k++)
            inputs[k] = read_value(l, step->values[k], element, rw_step_dtype(step, k));
        if (!l->code->failed)
            *location_of(l, step->values[step->nin], element) =
                (location){.parts = rw_add_operation(l->code, step, inputs)};
    } else {
        add_call(l, step, element);
    }
}

static const int64_t *caller_strides(const lowering *l) {
    const rw_program *program = l->program;
    int64_t *strides = rw_arena_take(l->code->kept, program->ndim, sizeof *strides);
    int64_t stride = program->slices * program->stores->itemsize;
    for (int axis = program->ndim - 1; strides && axis >= 0; stride *= program->shape[axis--])
        strides[axis] = stride;
    return strides;
}

static rw_column *add_store(const lowering *l, const rw_data_access *store, const int64_t *packed,
                            rw_column *next) {
    for (int64_t element = 0; element < l->native->unrolled && !l->code->failed; element++) {
        location at = store->kind == RW_ACCESS_CALLER_BUFFER
                          ? locate(l, store, RW_CALLER_BASE, packed, element)
                          : locate(l, store, store->address.base, store->strides, element);
        rw_column whole = {at.stream, at.offset, .in_place = store->in_place,
                           .streaming = store->streaming};
        if (at.stream)
            next = add_columns(l, next, whole, store->value, element);
    }
    return next;
}

/* Such a store frees its register as soon as its value is made. The others wait for the end. */
static bool stands_alone(const lowering *l, const rw_data_access *store) {
    return store->kind == RW_ACCESS_MEMORY && !store->in_place && l->native->unrolled == 1 &&
           l->program->values[store->value].load < 0 &&
           (l->native->any_steps || store->strides[l->native->ndim - 1] == store->itemsize);
}

static void store_results(const lowering *l, const rw_step *step) {
    const rw_program *program = l->program;
    for (const rw_data_access *store = program->stores;
         store < program->stores + program->nstores && !l->code->failed; store++) {
        rw_column columns[2];
        if (store->value >= step->values[step->nin] &&
            store->value <= step->values[step->nargs - 1] && stands_alone(l, store))
            rw_store_columns(l->code, (int)(add_store(l, store, NULL, columns) - columns), columns);
    }
}

static void store_the_rest(const lowering *l) {
    const rw_program *program = l->program;
    const int64_t *packed = caller_strides(l);
    rw_column *columns = rw_arena_take(l->code->work, 2 * l->native->unrolled * program->nstores,
                                       sizeof *columns),
              *end = columns;
    l->code->failed |= !packed || !columns;
    for (int k = 0; k < program->nstores && !l->code->failed; k++)
        if (!stands_alone(l, &program->stores[k]))
            end = add_store(l, &program->stores[k], packed, end);
    if (!l->code->failed)
        rw_store_columns(l->code, (int)(end - columns), columns);
}

static bool exceeds_cache(const rw_program *program) {
    int64_t bytes = 0;
    for (int k = 0; k < program->nstores; k++)
        bytes += program->stores[k].cached ? 0 : program->size * program->stores[k].itemsize;
    return program->exceeds_cache || bytes >= CACHED_BYTES;
}

bool rw_lower(const rw_program *program, bool thin, rw_arena *work, rw_arena *kept, rw_code *code,
              rw_native *native) {
    lowering l = {program, code, native, thin, NULL};
    native->lanes = choose_lanes(program);
    if (!rw_code_start(code, work, kept, (int)native->lanes) || program->mask != RW_NO_VALUE ||
        program->flags & RW_LOOP_SERIAL || !program->size || !choose_axes(&l) ||
        !(l.values = rw_arena_take(work, native->unrolled * program->nvalues, sizeof *l.values)))
        return false;
    code->any_steps = native->any_steps;
    code->uncached = !thin && exceeds_cache(program);
    for (int64_t element = 0; element < native->unrolled; element++)
        for (const rw_data_access *load = program->loads; load < program->loads + program->nloads;
             load++)
            *location_of(&l, load->value, element) =
                locate(&l, load, load->address.base, load->strides, element);
    for (int64_t element = 0; element < native->unrolled; element++)
        for (int s = 0; s < program->nsteps && !code->failed; s++) {
            add_step(&l, &program->steps[s], element);
            store_results(&l, &program->steps[s]);
        }
    store_the_rest(&l);
    native->redone = program->watched | code->redone;
    /* Until the end of a tile, a loop may be given a sum that has wrongly overflowed. */
    return !code->failed && !(code->redone && program->flags & RW_LOOP_CAN_FAIL);
}
