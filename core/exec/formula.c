#include "core/exec/formula.h"

/* Elements. Rows as long as this are never gathered, and are mostly whole blocks. */
enum { SHORTEST_ROW = 128 };

static int action_of(const rw_step *step) {
    if (step->flags & RW_LOOP_ADDS)
        return RW_ACT_ADD;
    if (step->flags & RW_LOOP_SUBTRACTS)
        return RW_ACT_SUBTRACT;
    if (step->flags & RW_LOOP_MULTIPLIES)
        return RW_ACT_MULTIPLY;
    return step->flags & RW_LOOP_DIVIDES ? RW_ACT_DIVIDE : RW_ACT_END;
}

static bool has_step(const rw_program *program, const rw_data_access *access, int64_t step) {
    if (access->kind == RW_ACCESS_CALLER_BUFFER)
        return step == access->itemsize;
    return access->kind == RW_ACCESS_MEMORY && !access->unaligned &&
           access->strides[program->ndim - 1] == step;
}

static bool is_formula(const rw_program *program) {
    const rw_data_access *store = program->stores;
    /* One step gains only by streaming its results straight from the registers. */
    int fewest_steps = store->streaming ? 1 : 2;
    if (program->nsteps < fewest_steps || program->nstores != 1 || program->mask != RW_NO_VALUE ||
        program->shape[program->ndim - 1] < SHORTEST_ROW ||
        store->itemsize < (int64_t)sizeof(float) || !has_step(program, store, store->itemsize))
        return false;
    for (int s = 0; s < program->nsteps; s++)
        if (action_of(&program->steps[s]) == RW_ACT_END)
            return false;
    for (const rw_data_access *load = program->loads; load < program->loads + program->nloads;
         load++)
        if (!has_step(program, load, store->itemsize) && !has_step(program, load, 0))
            return false;
    return true;
}

static rw_instruction instruction_on(const rw_program *program, int action, int value) {
    for (const rw_data_access *load = program->loads; load < program->loads + program->nloads;
         load++)
        if (load->value == value && has_step(program, load, 0))
            action += RW_ACT_SCALAR;
    return (rw_instruction){(uint8_t)action, (uint8_t)value};
}

static int left_of(const rw_step *step) { return step->values[0]; }
static int right_of(const rw_step *step) { return step->values[step->nin - 1]; }

static bool squares(const rw_step *step) {
    return step->flags & RW_LOOP_MULTIPLIES && left_of(step) == right_of(step);
}

/* The next step has the result in the accumulator, which serves as one operand. */
static bool must_be_kept(const rw_program *program, const rw_step *step) {
    int result = step->values[step->nin];
    for (const rw_step *later = step + 1; later < program->steps + program->nsteps; later++) {
        int uses = (left_of(later) == result) + (right_of(later) == result && !squares(later));
        if (uses > (later == step + 1))
            return true;
    }
    return false;
}

void rw_plan_formula(rw_program *program) {
    if (!is_formula(program))
        return;
    rw_instruction *instruction = program->instructions;
    int running = RW_NO_VALUE;
    for (const rw_step *step = program->steps; step < program->steps + program->nsteps; step++) {
        int left = left_of(step), right = right_of(step);
        if (left != running && right != running)
            *instruction++ = instruction_on(program, RW_ACT_LOAD, running = left);
        if (squares(step))
            *instruction++ = (rw_instruction){RW_ACT_SQUARE, (uint8_t)left};
        else if (left == running)
            *instruction++ = instruction_on(program, action_of(step), right);
        else
            *instruction++ = instruction_on(program, action_of(step) + RW_ACT_REVERSED, left);
        running = step->values[step->nin];
        if (must_be_kept(program, step))
            *instruction++ = (rw_instruction){RW_ACT_KEEP, (uint8_t)running};
    }
    *instruction = (rw_instruction){RW_ACT_END, (uint8_t)running};
    const rw_formula_table *kernels = RW_PICK_ISA(rw_formula_kernels);
    if (running == program->stores->value)
        program->formula =
            program->stores->itemsize == sizeof(float) ? &kernels->float32 : &kernels->float64;
}
