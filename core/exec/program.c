/* Building a program. */
#include "core/exec/program.h"

#include <string.h>

#include "core/base/numbers.h"

enum { COSTLY_WORK = 8 };

void rw_program_start(rw_program *program, int ndim, const int64_t *shape) {
    memset(program, 0, offsetof(rw_program, shape));
    program->ndim = ndim;
    program->mask = RW_NO_VALUE;
    for (int axis = 0; axis < ndim; axis++)
        program->shape[axis] = shape[axis];
}

static int new_value(rw_program *program, int64_t itemsize) {
    program->itemsizes[program->nvalues] = itemsize;
    return program->nvalues++;
}

static rw_port *set_port(rw_program *program, rw_port *port, rw_port_kind kind, int value,
                         const int64_t *strides) {
    memset(port, 0, offsetof(rw_port, strides));
    port->kind = kind;
    port->value = value;
    port->itemsize = program->itemsizes[value];
    for (int axis = 0; axis < program->ndim; axis++)
        port->strides[axis] = strides && program->shape[axis] > 1 ? strides[axis] : 0;
    return port;
}

static rw_port *add_load(rw_program *program, rw_port_kind kind, const int64_t *strides,
                         int64_t itemsize) {
    return set_port(program, &program->loads[program->nloads++], kind, new_value(program, itemsize),
                    strides);
}

int rw_program_load(rw_program *program, const char *data, const int64_t *strides,
                    int64_t itemsize) {
    rw_port *port = add_load(program, RW_PORT_MEMORY, strides, itemsize);
    port->data = (char *)data;
    for (const rw_port *twin = program->loads; twin < port; twin++)
        if (twin->data == data && twin->itemsize == itemsize &&
            !memcmp(twin->strides, port->strides, (size_t)program->ndim * sizeof *strides)) {
            program->nloads--;
            program->nvalues--;
            return twin->value;
        }
    return port->value;
}

int rw_program_count(rw_program *program, int64_t origin, const int64_t *strides) {
    rw_port *port = add_load(program, RW_PORT_COUNTER, strides, sizeof origin);
    port->origin = origin;
    return port->value;
}

int rw_program_load_handed(rw_program *program, int64_t itemsize) {
    return add_load(program, RW_PORT_HANDED, NULL, itemsize)->value;
}

int rw_program_step(rw_program *program, const rw_loop *loop, const int *inputs, unsigned watched,
                    bool deferred) {
    rw_step *step = &program->steps[program->nsteps++];
    *step = (rw_step){.function = loop->function,
                      .data = loop->data,
                      .name = loop->name,
                      .flags = loop->flags,
                      .watched = loop->flags & RW_LOOP_QUIET ? 0 : watched,
                      .deferred = deferred,
                      .nin = loop->nin,
                      .nargs = loop->nin + loop->nout};
    for (int k = 0; k < step->nargs && k < RW_MAX_ARGS; k++)
        step->values[k] =
            (uint8_t)(k < loop->nin ? inputs[k] : new_value(program, loop->dtypes[k]->itemsize));
    program->flags |= loop->flags;
    program->watched |= step->watched;
    bool cheap = (loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_COSTLY)) == RW_LOOP_BUILTIN;
    program->cost += cheap ? 1 : COSTLY_WORK;
    program->watched_steps += !(loop->flags & RW_LOOP_QUIET);
    return step->values[loop->nin];
}

void rw_program_store(rw_program *program, int value, char *data, const int64_t *strides) {
    set_port(program, &program->stores[program->nstores++], RW_PORT_MEMORY, value, strides)->data =
        data;
}

void rw_program_store_handed(rw_program *program, int value) {
    set_port(program, &program->stores[program->nstores++], RW_PORT_HANDED, value, NULL);
}

void rw_order_axes(int ndim, const int64_t *strides, int *order) {
    for (int axis = 0; axis < ndim; axis++) {
        order[axis] = axis;
        int at = axis;
        for (int before = axis - 1; before >= 0 && strides[axis]; before--) {
            if (!strides[order[before]])
                continue;
            if (rw_abs(strides[order[before]]) >= rw_abs(strides[axis]))
                break;
            order[at] = order[before];
            order[before] = axis;
            at = before;
        }
    }
}
