#include "core/exec/formula.h"

#include <string.h>

#include "core/base/numbers.h"

enum { SAME_STREAM_BYTES = 256, FEWEST_WIDE_STEPS = 4 };

static int unary_action_of(const rw_step *step) {
    if (step->nin != 1 || !step->operation || step->types[0] != step->types[1] ||
        (step->types[0] != RW_TYPE_FLOAT32 && step->types[0] != RW_TYPE_FLOAT64))
        return RW_ACT_END;
    if (!strcmp(step->operation, "negative"))
        return RW_ACT_NEGATE;
    if (!strcmp(step->operation, "absolute"))
        return RW_ACT_ABSOLUTE;
    return strcmp(step->operation, "sqrt") ? RW_ACT_END : RW_ACT_ROOT;
}

static int action_of(const rw_step *step) {
    if (step->flags & RW_LOOP_ADDS)
        return RW_ACT_ADD;
    if (step->flags & RW_LOOP_SUBTRACTS)
        return RW_ACT_SUBTRACT;
    if (step->flags & RW_LOOP_MULTIPLIES)
        return RW_ACT_MULTIPLY;
    return step->flags & RW_LOOP_DIVIDES ? RW_ACT_DIVIDE : unary_action_of(step);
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
    return (rw_instruction){.action = step_of(program, value) ? action : action + RW_ACT_SCALAR,
                            value};
}

/* Whether it needs only the accumulator. */
static bool acts_alone(const rw_step *step) {
    return step->nin == 1 || (step->flags & RW_LOOP_MULTIPLIES && left_of(step) == right_of(step));
}

static bool reads(const rw_step *step, int value) {
    return left_of(step) == value || right_of(step) == value;
}

static bool is_term(const rw_program *program, const rw_step *step) {
    return action_of(step) < RW_ACT_DIVIDE &&
           (step_of(program, left_of(step)) || step_of(program, right_of(step)));
}

static rw_instruction instruction_on_term(const rw_program *program, int action,
                                          const rw_step *term) {
    rw_term_scalar scalar = !step_of(program, left_of(term))    ? RW_TERM_LEFT
                            : !step_of(program, right_of(term)) ? RW_TERM_RIGHT
                                                                : RW_TERM_VECTORS;
    return (rw_instruction){RW_ACT_ON_TERM(action, action_of(term), (int)scalar), left_of(term),
                            right_of(term)};
}

/* Whether step `s` is a term whose only use is in the next step, with `running`. */
static bool joins_as_term(const rw_program *program, const rw_group *group, int s, int running) {
    if (s + 1 >= group->end)
        return false;
    const rw_step *term = &program->steps[s], *next = term + 1;
    const rw_value *value = &program->values[result_of(term)];
    return is_term(program, term) && !reads(term, running) && value->home == RW_HOME_BLOCK &&
           value->last_use == s + 1 && reads(next, running) && action_of(next) != RW_ACT_DIVIDE;
}

/* The next instruction has the result in the accumulator, which serves as one operand. */
static bool must_be_kept(const rw_program *program, const rw_group *group, int s) {
    int result = result_of(&program->steps[s]);
    const rw_value *value = &program->values[result];
    if (value->home != RW_HOME_BLOCK ||
        value->last_use > s + 1 + joins_as_term(program, group, s + 1, result))
        return true;
    const rw_step *next = &program->steps[value->last_use];
    return left_of(next) == right_of(next) && !acts_alone(next);
}

static int action_with(const rw_step *step, int running) {
    return action_of(step) + (left_of(step) == running ? 0 : RW_ACT_REVERSED);
}

static rw_instruction *write_step(const rw_program *program, const rw_step *step, int running,
                                  rw_instruction *next) {
    int left = left_of(step), right = right_of(step);
    if (!reads(step, running) && is_term(program, step) && !acts_alone(step)) {
        *next++ = instruction_on_term(program, RW_ACT_LOAD, step);
        return next;
    }
    if (!reads(step, running))
        *next++ = instruction_on(program, RW_ACT_LOAD, running = left);
    int alone = step->flags & RW_LOOP_MULTIPLIES ? RW_ACT_SQUARE : action_of(step);
    *next++ = acts_alone(step) ? (rw_instruction){.action = alone, left}
                               : instruction_on(program, action_with(step, running),
                                                left == running ? right : left);
    return next;
}

static rw_instruction *write_formula(const rw_program *program, rw_group *group,
                                     rw_instruction *next) {
    group->formula.instructions = next;
    int running = RW_NO_VALUE;
    for (int s = group->first; s < group->end; s++) {
        const rw_step *step = &program->steps[s];
        choose_prefetched(program, &group->formula, left_of(step));
        choose_prefetched(program, &group->formula, right_of(step));
        if (joins_as_term(program, group, s, running)) {
            *next++ = instruction_on_term(program, action_with(step + 1, running), step);
            step = &program->steps[++s];
        } else {
            next = write_step(program, step, running, next);
        }
        running = result_of(step);
        if (must_be_kept(program, group, s))
            *next++ = (rw_instruction){
                .action = streams(program, step) ? RW_ACT_STREAM : RW_ACT_KEEP, running};
    }
    group->formula.wide = !program->exceeds_cache || program->nsteps >= FEWEST_WIDE_STEPS;
    *next++ = (rw_instruction){.action = RW_ACT_END, running};
    return next;
}

void rw_write_formulas(rw_program *program) {
    rw_instruction *next = program->instructions;
    for (rw_group *group = program->groups; group < program->groups + program->ngroups; group++)
        if (group->kernel)
            next = write_formula(program, group, next);
}
