#include "core/exec/formula.h"

#include "core/base/numbers.h"

enum { SAME_STREAM_BYTES = 256, FEWEST_WIDE_STEPS = 12 };

static int action_of(const rw_step *step) {
    if (step->flags & RW_LOOP_ADDS)
        return RW_ACT_ADD;
    if (step->flags & RW_LOOP_SUBTRACTS)
        return RW_ACT_SUBTRACT;
    if (step->flags & RW_LOOP_MULTIPLIES)
        return RW_ACT_MULTIPLY;
    return step->flags & RW_LOOP_DIVIDES ? RW_ACT_DIVIDE : RW_ACT_END;
}

static int left_of(const rw_step *step) { return step->values[0]; }
static int right_of(const rw_step *step) { return step->values[step->nin - 1]; }
static int result_of(const rw_step *step) { return step->values[step->nin]; }

/* How far apart a loop finds the elements of a value. */
static int64_t step_of(const rw_program *program, int number) {
    const rw_value *value = &program->values[number];
    const rw_data_access *access = value->load >= 0    ? &program->loads[value->load]
                                   : value->store >= 0 ? &program->stores[value->store]
                                                       : NULL;
    return access && access->kind == RW_ACCESS_MEMORY && access->mode != RW_MODE_GATHERED
               ? access->strides[program->ndim - 1]
               : value->itemsize;
}

static const rw_formula_kernel *kernel_for(const rw_program *program, const rw_step *step) {
    int64_t size = program->values[result_of(step)].itemsize;
    if (action_of(step) == RW_ACT_END || size < (int64_t)sizeof(float) ||
        program->mask != RW_NO_VALUE)
        return NULL;
    for (int k = 0; k < step->nargs; k++) {
        int64_t apart = step_of(program, step->values[k]);
        if (apart != size && (apart || k == step->nin))
            return NULL;
    }
    const rw_formula_table *kernels = RW_PICK_ISA(rw_formula_kernels);
    return size == sizeof(float) ? &kernels->float32 : &kernels->float64;
}

static bool streams(const rw_program *program, const rw_step *step) {
    int store = program->values[result_of(step)].store;
    return store >= 0 && program->stores[store].streaming;
}

void rw_form_groups(rw_program *program) {
    for (int s = 0; s < program->nsteps;) {
        rw_group *group = &program->groups[program->ngroups++];
        *group = (rw_group){.first = s, .kernel = kernel_for(program, &program->steps[s])};
        for (s++; group->kernel && s < program->nsteps; s++)
            if (kernel_for(program, &program->steps[s]) != group->kernel)
                break;
        group->end = s;
        /* One step gains only by streaming its results straight from the registers. */
        if (s == group->first + 1 && !streams(program, &program->steps[group->first]))
            group->kernel = NULL;
    }
}

static bool walks(const rw_program *program, const rw_data_access *load) {
    return load->kind == RW_ACCESS_MEMORY && !load->periodic &&
           load->strides[program->ndim - 1] == load->itemsize;
}

bool rw_starts_stream(const rw_program *program, const rw_data_access *load) {
    bool starts = walks(program, load);
    for (const rw_data_access *earlier = program->loads; starts && earlier < load; earlier++)
        starts = earlier->address.base != load->address.base || !walks(program, earlier) ||
                 rw_abs(earlier->address.offset - load->address.offset) > SAME_STREAM_BYTES;
    return starts;
}

static void choose_prefetched(const rw_program *program, rw_formula *formula, int number) {
    int load = program->values[number].load;
    bool wanted = program->exceeds_cache && formula->nprefetched < RW_MOST_PREFETCHED &&
                  load >= 0 && program->loads[load].mode == RW_MODE_IN_PLACE &&
                  rw_starts_stream(program, &program->loads[load]);
    for (int k = 0; k < formula->nprefetched; k++)
        wanted &= formula->prefetched[k] != number;
    if (wanted)
        formula->prefetched[formula->nprefetched++] = number;
}

static rw_instruction instruction_on(const rw_program *program, int action, int value) {
    return (rw_instruction){step_of(program, value) ? action : action + RW_ACT_SCALAR, value};
}

static bool squares(const rw_step *step) {
    return step->flags & RW_LOOP_MULTIPLIES && left_of(step) == right_of(step);
}

/* The next step has the result in the accumulator, which serves as one operand. */
static bool must_be_kept(const rw_program *program, int s) {
    const rw_value *value = &program->values[result_of(&program->steps[s])];
    if (value->home != RW_HOME_BLOCK || value->last_use > s + 1)
        return true;
    const rw_step *next = &program->steps[value->last_use];
    return left_of(next) == right_of(next) && !squares(next);
}

static rw_instruction *write_formula(const rw_program *program, rw_group *group,
                                     rw_instruction *next) {
    group->formula.instructions = next;
    int running = RW_NO_VALUE;
    for (int s = group->first; s < group->end; s++) {
        const rw_step *step = &program->steps[s];
        int left = left_of(step), right = right_of(step);
        choose_prefetched(program, &group->formula, left);
        choose_prefetched(program, &group->formula, right);
        if (left != running && right != running)
            *next++ = instruction_on(program, RW_ACT_LOAD, running = left);
        if (squares(step))
            *next++ = (rw_instruction){RW_ACT_SQUARE, left};
        else if (left == running)
            *next++ = instruction_on(program, action_of(step), right);
        else
            *next++ = instruction_on(program, action_of(step) + RW_ACT_REVERSED, left);
        running = result_of(step);
        if (must_be_kept(program, s))
            *next++ =
                (rw_instruction){streams(program, step) ? RW_ACT_STREAM : RW_ACT_KEEP, running};
    }
    group->formula.wide = !program->exceeds_cache || program->nsteps >= FEWEST_WIDE_STEPS;
    *next++ = (rw_instruction){RW_ACT_END, running};
    return next;
}

void rw_write_formulas(rw_program *program) {
    rw_instruction *next = program->instructions;
    for (rw_group *group = program->groups; group < program->groups + program->ngroups; group++)
        if (group->kernel)
            next = write_formula(program, group, next);
}
