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

static int port_count(const rw_program *program) { return program->nloads + program->nstores; }

static rw_port *port_at(rw_program *program, int index) {
    return index < program->nloads ? &program->loads[index]
                                   : &program->stores[index - program->nloads];
}

static bool continues(const rw_port *port, int outer, int inner, const int64_t *shape) {
    return port->strides[outer] == port->strides[inner] * shape[inner];
}

/* Puts the axes in `order`, drops those of extent 1, and joins neighbours where every port can. */
static void simplify_axes(rw_program *program, const int *order) {
    int kept[RW_MAX_DIMS], ndim = 0;
    int64_t shape[RW_MAX_DIMS], strides[RW_MAX_DIMS];
    for (int i = 0; i < program->ndim; i++) {
        int axis = order[i];
        if (program->shape[axis] == 1)
            continue;
        bool joins = ndim > 0;
        for (int k = 0; joins && k < port_count(program); k++)
            joins = continues(port_at(program, k), kept[ndim - 1], axis, program->shape);
        if (!joins)
            shape[ndim++] = 1;
        shape[ndim - 1] *= program->shape[axis];
        kept[ndim - 1] = axis;
    }
    for (int k = 0; k < port_count(program); k++) {
        rw_port *port = port_at(program, k);
        for (int i = 0; i < ndim; i++)
            strides[i] = port->strides[kept[i]];
        port->strides[0] = 0;
        for (int i = 0; i < ndim; i++)
            port->strides[i] = strides[i];
    }
    program->shape[0] = 1;
    for (int i = 0; i < ndim; i++)
        program->shape[i] = shape[i];
    program->ndim = ndim ? ndim : 1;
    program->size = rw_product(program->ndim, program->shape);
}

static void measure_span(const rw_program *program, rw_port *port) {
    int axis = program->ndim - 1;
    port->periodic = axis > 0 && port->kind == RW_PORT_MEMORY;
    for (int outer = 0; outer < axis; outer++)
        port->periodic &= !port->strides[outer];
    port->span = program->shape[axis];
    for (; axis > 0 && continues(port, axis - 1, axis, program->shape); axis--)
        port->span *= program->shape[axis - 1];
}

static bool is_askew(const rw_program *program, const rw_port *port) {
    uint64_t bits = (uintptr_t)port->data;
    for (int axis = 0; axis < program->ndim; axis++)
        bits |= (uint64_t)port->strides[axis];
    uint64_t alignment = (uint64_t)rw_min(port->itemsize & -port->itemsize, RW_LARGEST_NUMBER);
    return port->kind == RW_PORT_MEMORY && bits & (alignment - 1);
}

static bool is_loaded(const rw_program *program, const rw_port *store) {
    for (int k = 0; k < program->nloads; k++)
        if (store->kind == RW_PORT_MEMORY && program->loads[k].data == store->data)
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
        rw_port *store = &program->stores[k];
        bool in_place = is_loaded(program, store);
        program->overwrites |= in_place;
        store->streaming = store->kind == RW_PORT_MEMORY && !in_place && !store->askew &&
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
            program->homes[value] = -1;
            if (is_direct(program, value))
                continue;
            while (buffer < buffers && busy_until[buffer] >= s)
                buffer++;
            buffers += buffer == buffers;
            busy_until[buffer] = last_use[value];
            program->homes[value] = buffer * buffer_bytes;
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
    for (int k = 0; k < port_count(program); k++) {
        rw_port *port = port_at(program, k);
        if (masked || port->kind == RW_PORT_COUNTER || port->askew || port->span < program->size)
            port->spill = reserve(program, program->tile * port->itemsize);
        if (k < program->nloads && port->kind == RW_PORT_MEMORY && !port->periodic &&
            port->strides[program->ndim - 1] == port->itemsize)
            bytes_read += program->size * port->itemsize;
    }
    if (masked)
        program->picks = reserve(program, program->tile * (int64_t)sizeof(int32_t));
    program->reads_far = bytes_read >= UNCACHED_BYTES;
    program->prefetch =
        program->scratch_bytes && program->flags & RW_LOOP_COSTLY && program->reads_far;
    /* With nothing to keep in cache, a loop may as well take a whole run. */
    if (!program->scratch_bytes && (program->nsteps || !program->stores[0].streaming))
        program->tile = INT64_MAX;
}

static int fastest_axis(const rw_program *program, const rw_port *port) {
    int fastest = -1;
    for (int axis = 0; axis < program->ndim; axis++)
        if (port->strides[axis] &&
            (fastest < 0 || rw_abs(port->strides[axis]) < rw_abs(port->strides[fastest])))
            fastest = axis;
    return fastest;
}

/* The order of the first store, except that a transposed load's fastest axis comes next to last. */
static void choose_order(rw_program *program, int *order) {
    rw_order_axes(program->ndim, program->stores[0].strides, order);
    int last = program->ndim - 1;
    while (last > 0 && program->shape[order[last]] == 1)
        last--;
    for (int k = 0; k < program->nloads && last > 0 && !program->crosswise; k++) {
        const rw_port *port = &program->loads[k];
        int fastest = fastest_axis(program, port), at = 0;
        if (port->kind != RW_PORT_MEMORY || fastest == order[last] ||
            rw_abs(port->strides[order[last]]) < RW_CACHE_LINE)
            continue;
        while (order[at] != fastest)
            at++;
        memmove(order + at, order + at + 1, (size_t)(last - 1 - at) * sizeof *order);
        order[last - 1] = fastest;
        program->crosswise = true;
    }
}

void rw_program_finish(rw_program *program, const int *order) {
    int chosen[RW_MAX_DIMS] = {0};
    if (!order)
        choose_order(program, chosen);
    simplify_axes(program, order ? order : chosen);
    for (int k = 0; k < port_count(program); k++) {
        rw_port *port = port_at(program, k);
        /* Loops never see the stores of a masked program. */
        port->askew =
            is_askew(program, port) && (k < program->nloads || program->mask == RW_NO_VALUE);
        measure_span(program, port);
    }
    plan_stores(program);
    plan_tile(program);
    rw_plan_formula(program);
    /* A formula writes its first results while it still needs the buffers of every step. */
    if (program->formula && !program->stores->direct)
        program->homes[program->stores->value] =
            reserve(program, program->tile * program->stores->itemsize);
    program->sprints = !program->prefetch && !(program->overwrites && program->watched_steps > 1);
    for (int s = 0; s < program->nsteps; s++)
        program->sprints &=
            program->steps[s].flags & RW_LOOP_BUILTIN && program->steps[s].nargs <= 4;
}
