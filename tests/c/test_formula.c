/* Programs of float arithmetic give the bits of their loops, NaNs included, when run as formulas.
 */
#include "core/exec/run.h"
#include "tests/c/loops.h"

enum { COUNT = 700, INPUTS = 4, MOST_STEPS = 12, VALUES = INPUTS + MOST_STEPS };

static double values[VALUES][COUNT], actual[COUNT];
static rw_program *program;

/* Adds a random step to the program, and runs its loop on the values so far. */
static void add_step(const rw_dtype *dtype, const intptr_t *steps, int made) {
    static const char *const names[] = {"add",    "subtract", "multiply", "divide",
                                        "square", "negative", "absolute", "sqrt"};
    const rw_loop *loop = loop_of(names[random_below(random_below(2) ? 5 : 8)], dtype);
    int inputs[2];
    char *args[3];
    intptr_t arg_steps[3];
    for (int k = 0; k <= loop->nin; k++) {
        int value = made;
        if (k < loop->nin)
            value = inputs[k] = random_below(3) ? (int)random_below(made) : made - 1;
        args[k] = (char *)values[value];
        arg_steps[k] = value < INPUTS ? steps[value] : dtype->itemsize;
    }
    loop->function(args, &(intptr_t){COUNT}, arg_steps, loop->data);
    ck_assert_int_eq(rw_program_step(program, loop, inputs, 0, false), made);
}

static void check_random_program(const rw_dtype *dtype, bool in_place) {
    const int64_t size = dtype->itemsize;
    intptr_t steps[INPUTS];
    static _Alignas(
        max_align_t) char memory[RW_PROGRAM_BYTES(1, INPUTS, 1, MOST_STEPS, MOST_STEPS)];
    program = rw_program_start(memory, (rw_program_room){1, INPUTS, 1, MOST_STEPS, MOST_STEPS},
                               &(int64_t){COUNT});
    for (int k = 0; k < INPUTS; k++) {
        fill_awkward(dtype, (char *)values[k], COUNT);
        steps[k] = k && random_below(2) ? 0 : size;
        rw_program_load(program, rw_absolute((char *)values[k]), &(int64_t){steps[k]}, size);
    }
    const int last = INPUTS + 1 + (int)random_below(MOST_STEPS - 1);
    for (int made = INPUTS; made <= last; made++)
        add_step(dtype, steps, made);
    char *out = (char *)(in_place ? values[0] : actual);
    rw_program_store(program, last, rw_absolute(out), &size);
    assert_ok(rw_program_run(world, program));
    ck_assert_ptr_nonnull(program->groups->kernel);
    ck_assert_mem_eq(out, values[last], (size_t)(COUNT * size));
}

START_TEST(random_formulas_give_the_bits_of_their_loops) {
    for (int round = 0; round < 1000; round++)
        check_random_program(round % 2 ? rw_float32 : rw_float64, round % 3 == 0);
}
END_TEST

TEST_MAIN(random_formulas_give_the_bits_of_their_loops)
