/* Building a program. */
#include "core/exec/program.h"

#include <stdatomic.h>

#include "core/base/numbers.h"
#include "core/exec/fp.h"
#include "rankwise/context.h"

enum { COSTLY_WORK = 8 };

static void *carve(char **next, int count, size_t size) {
    void *start = *next;
    *next += (size_t)count * size;
    return start;
}

rw_program *rw_program_start(void *memory, rw_program_room room, const int64_t *shape) {
    char *next = memory;
    rw_program *program = carve(&next, 1, sizeof *program);
    *program = (rw_program){.ndim = room.ndim, .mask = RW_NO_VALUE};
    int accesses = room.loads + room.stores;
    program->shape = carve(&next, (room.ndim + 1) * (1 + accesses), sizeof(int64_t));
    program->loads = carve(&next, room.loads, sizeof *program->loads);
    program->stores = carve(&next, room.stores, sizeof *program->stores);
    program->values = carve(&next, room.loads + room.results, sizeof *program->values);
    program->steps = carve(&next, room.steps, sizeof *program->steps);
    program->groups = carve(&next, room.steps, sizeof *program->groups);
    program->instructions = (rw_instruction *)next;
    for (int axis = 0; axis < room.ndim; axis++)
        program->shape[axis] = shape[axis];
    return program;
}

static int new_value(rw_program *program, int64_t itemsize, int load) {
    program->values[program->nvalues] = (rw_value){.itemsize = itemsize, .load = load};
    return program->nvalues++;
}

/* The strides of all accesses follow the shape. */
static void set_access(rw_program *program, rw_data_access *access, rw_access_kind kind, int value,
                       rw_address address, const int64_t *strides) {
    int64_t number = program->nloads + program->nstores;
    *access = (rw_data_access){kind, value, address, program->values[value].itemsize,
                               .strides = program->shape + number * (program->ndim + 1)};
    for (int axis = 0; axis < program->ndim; axis++)
        access->strides[axis] = strides && program->shape[axis] > 1 ? strides[axis] : 0;
}

static int add_load(rw_program *program, rw_access_kind kind, rw_address address,
                    const int64_t *strides, int64_t itemsize) {
    int value = new_value(program, itemsize, program->nloads);
    set_access(program, &program->loads[program->nloads++], kind, value, address, strides);
    return value;
}

int rw_program_load(rw_program *program, rw_address address, const int64_t *strides,
                    int64_t itemsize) {
    return add_load(program, RW_ACCESS_MEMORY, address, strides, itemsize);
}

int rw_program_count(rw_program *program, int64_t origin, const int64_t *strides) {
    return add_load(program, RW_ACCESS_COUNTER, (rw_address){0, origin}, strides, sizeof origin);
}

int rw_loop_cost(const rw_loop *loop) {
    return (loop->flags & (RW_LOOP_BUILTIN | RW_LOOP_COSTLY)) == RW_LOOP_BUILTIN ? 1 : COSTLY_WORK;
}

int rw_program_step(rw_program *program, const rw_loop *loop, const int *inputs, unsigned watched,
                    bool deferred) {
    rw_step *step = &program->steps[program->nsteps++];
    *step = (rw_step){.function = loop->function,
                      .data = loop->data,
                      .name = loop->name,
                      .operation = loop->operation,
                      .flags = loop->flags,
                      .watched = loop->flags & RW_LOOP_QUIET ? 0 : watched,
                      .deferred = deferred,
                      .nin = loop->nin,
                      .nargs = loop->nin + loop->nout};
    for (int k = 0; k < step->nargs && k < RW_MAX_ARGS; k++) {
        step->values[k] =
            k < loop->nin ? inputs[k] : new_value(program, loop->dtypes[k]->itemsize, -1);
        step->types[k] = (uint8_t)(loop->operation ? loop->dtypes[k]->type : RW_TYPE_OPAQUE);
    }
    program->flags |= loop->flags;
    program->watched |= step->watched;
    program->cost += rw_loop_cost(loop);
    program->watched_steps += !(loop->flags & RW_LOOP_QUIET);
    return step->values[loop->nin];
}

int rw_program_cast(rw_program *program, int value, const rw_dtype *from, const rw_dtype *to,
                    unsigned watched) {
    rw_loop loop;
    if (from == to || rw_cast_loop(from, to, &loop))
        return value;
    return rw_program_step(program, &loop, &value, watched, false);
}

void rw_program_store(rw_program *program, int value, rw_address address, const int64_t *strides) {
    set_access(program, &program->stores[program->nstores++], RW_ACCESS_MEMORY, value, address,
               strides);
}

void rw_program_store_caller_buffer(rw_program *program, int value, int slice, int slices) {
    program->slices = slices;
    set_access(program, &program->stores[program->nstores++], RW_ACCESS_CALLER_BUFFER, value,
               (rw_address){0, slice * program->values[value].itemsize}, NULL);
}

void rw_program_report(rw_context *ctx, rw_program *program) {
    if (program->ran_native)
        ctx->counters[RW_COUNT_COMPILED] += rw_max(0, program->size - program->left_out);
    atomic_store_explicit(&program->ran_native, false, memory_order_relaxed);
    atomic_store_explicit(&program->left_out, 0, memory_order_relaxed);
    for (int s = 0; s < program->nsteps && program->watched; s++) {
        rw_step *step = &program->steps[s];
        if (step->raised)
            (step->deferred ? rw_record_fp : rw_note_fp)(ctx, step->name,
                                                         atomic_exchange(&step->raised, 0));
    }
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
