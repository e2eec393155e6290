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

static rw_data_access *set_access(rw_program *program, rw_data_access *access, rw_access_kind kind,
                                  int value, const int64_t *strides) {
    memset(access, 0, offsetof(rw_data_access, strides));
    access->kind = kind;
    access->value = value;
    access->itemsize = program->itemsizes[value];
    for (int axis = 0; axis < program->ndim; axis++)
        access->strides[axis] = strides && program->shape[axis] > 1 ? strides[axis] : 0;
    return access;
}

static rw_data_access *add_load(rw_program *program, rw_access_kind kind, const int64_t *strides,
                                int64_t itemsize) {
    return set_access(program, &program->loads[program->nloads++], kind,
                      new_value(program, itemsize), strides);
}

int rw_program_load(rw_program *program, const char *data, const int64_t *strides,
                    int64_t itemsize) {
    rw_data_access *access = add_load(program, RW_ACCESS_MEMORY, strides, itemsize);
    access->data = (char *)data;
    for (const rw_data_access *earlier = program->loads; earlier < access; earlier++)
        if (earlier->data == data && earlier->itemsize == itemsize &&
            !memcmp(earlier->strides, access->strides, (size_t)program->ndim * sizeof *strides)) {
            program->nloads--;
            program->nvalues--;
            return earlier->value;
        }
    return access->value;
}

int rw_program_count(rw_program *program, int64_t origin, const int64_t *strides) {
    rw_data_access *access = add_load(program, RW_ACCESS_COUNTER, strides, sizeof origin);
    access->origin = origin;
    return access->value;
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
    set_access(program, &program->stores[program->nstores++], RW_ACCESS_MEMORY, value, strides)
        ->data = data;
}

void rw_program_store_caller_buffer(rw_program *program, int value) {
    set_access(program, &program->stores[program->nstores++], RW_ACCESS_CALLER_BUFFER, value, NULL);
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
