/* Type resolution. Dtypes are NumPy's letters; 1, . and j are a weak int, float and complex. */
#include <string.h>

#include "tests/c/harness.h"
#include "ufunc/dispatch/resolve.h"

static rw_array operand(char letter) {
    if (letter == '1')
        return (rw_array){.dtype = rw_int64, .weak = RW_WEAK_INT};
    if (letter == '.')
        return (rw_array){.dtype = rw_float64, .weak = RW_WEAK_FLOAT};
    if (letter == 'j')
        return (rw_array){.dtype = rw_complex128, .weak = RW_WEAK_COMPLEX};
    return (rw_array){.dtype = rw_dtype_from_letter(letter)};
}

/* The letters of a loop, or else the error's message. */
static const char *outcome(rw_status status, const rw_loop *loop) {
    if (status)
        return rw_last_error();
    char *letters = scratch(RW_MAX_ARGS + 1);
    for (int k = 0; k < loop->nin + loop->nout; k++)
        letters[k] = RW_TYPE_LETTERS[loop->dtypes[k]->type];
    return letters;
}

static const char *resolve(const rw_ufunc *ufunc, const char *types,
                           const rw_call_options *options) {
    rw_array first = operand(types[0]), second = operand(types[1]);
    const rw_loop *loop = NULL;
    rw_status status =
        rw_resolve_call(ufunc, (const rw_array *[]){&first, &second}, options, &loop);
    ck_assert(status == RW_OK || status == RW_ERR_TYPE);
    return outcome(status, loop);
}

static const char *fold(const rw_ufunc *ufunc, rw_fold_method method, const char *types) {
    const rw_loop *loop = NULL;
    rw_status status =
        rw_resolve_fold(ufunc, method, rw_dtype_from_letter(types[0]),
                        rw_dtype_from_letter(types[1]), rw_dtype_from_letter(types[2]), &loop);
    return outcome(status, loop);
}

static void expect(const char *got, const char *text) {
    ck_assert_msg(strncmp(got, text, strlen(text)) == 0, "expected '%s', got '%s'", text, got);
}

START_TEST(calls_take_the_loop_that_numpy_takes) {
    static const char *const cases[][3] = {
        {"add", "??", "???"},
        {"add", "bB", "hhh"},
        {"add", "fi", "ddd"},
        {"add", "lL", "ddd"},
        {"add", "dF", "DDD"},
        {"add", "b1", "bbb"},
        {"add", "?1", "lll"},
        {"add", "b.", "ddd"},
        {"add", ".e", "eee"},
        {"add", "ej", "FFF"},
        {"add", "bj", "DDD"},
        {"add", "1.", "ddd"},
        {"divide", "bb", "ddd"},
        {"divide", "b1", "ddd"},
        {"divide", "be", "eee"},
        {"less", "lL", "lL?"},
        {"less", "Lb", "Ll?"},
        {"less", "B1", "BB?"},
        {"logical_or", "ff", "ff?"},
        {"logical_or", "fd", "???"},
        {"logical_or", "f.", "???"},
        {"ldexp", "b1", "eie"},
        {"ldexp", "fI", "flf"},
        {"ldexp", ".b", "did"},
        {"sqrt", "B", "ee"},
        {"sqrt", "1", "dd"},
        {"arctan2", "b1", "eee"},
        {"subtract", "?b", "bbb"},
        {"left_shift", "??", "bbb"},
        {"frexp", "h", "ffi"},
        {"subtract", "??", "subtract: no loop for the input types (bool, bool); use a logical"},
        {"bitwise_and", "l.", "bitwise_and: no loop for the input types (int64, Python float)"},
        {"ldexp", "fL", "ldexp: no loop for the input types (float32, uint64)"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        expect(resolve(rw_builtin(cases[k][0]), cases[k][1], NULL), cases[k][2]);
}
END_TEST

#define WITH(...) RW_OPTIONS(rw_call_options, __VA_ARGS__)

START_TEST(dtype_and_signature_fix_parts_of_the_loop) {
    const rw_ufunc *add = rw_builtin("add"), *less = rw_builtin("less");
    const rw_dtype *first_float[] = {rw_float32, NULL, NULL}, *open[] = {NULL, NULL, NULL};
    expect(resolve(add, "dd", WITH(.dtype = rw_float32)), "fff");
    expect(resolve(add, "bb", WITH(.signature = first_float)), "fff");
    expect(resolve(rw_builtin("divide"), "bb", WITH(.signature = open)), "ddd");
    expect(resolve(rw_builtin("subtract"), "??", WITH(.dtype = rw_int8)), "bbb");
    expect(resolve(less, "fi", WITH(.dtype = rw_bool)), "dd?");
    expect(resolve(less, "ff", WITH(.dtype = rw_float32)),
           "less: no loop for the input types (float32, float32) with the signature any, any -> "
           "float32");
    expect(resolve(add, "bb", WITH(.dtype = rw_int8, .signature = open)),
           "add: cannot specify both");
}
END_TEST

START_TEST(the_casting_rule_judges_inputs_and_outputs) {
    const rw_ufunc *add = rw_builtin("add");
    rw_array narrow = operand('b'), *out[] = {&narrow};
    expect(resolve(add, "dd", WITH(.dtype = rw_int8)),
           "add: cannot cast input 0 from float64 to int8");
    expect(resolve(add, "dd", WITH(.dtype = rw_int8, .casting = RW_CAST_UNSAFE)), "bbb");
    expect(resolve(add, "df", WITH(.casting = RW_CAST_NO)),
           "add: cannot cast input 1 from float32");
    expect(resolve(add, "b1", WITH(.casting = RW_CAST_NO)), "bbb");
    expect(resolve(add, "b.", WITH(.dtype = rw_int8)),
           "add: cannot cast input 1 from Python float");
    expect(resolve(add, "ll", WITH(.out = out)), "lll");
    expect(resolve(add, "ll", WITH(.out = out, .casting = RW_CAST_SAFE)),
           "add: cannot cast output 0 from int64 to int8 with casting rule 'safe'");
    expect(resolve(rw_builtin("logical_and"), "fb", WITH(.casting = RW_CAST_NO)), "???");
}
END_TEST

START_TEST(folds_take_their_loop_from_dtype_then_out_then_the_input) {
    /* The letters are those of the input, `dtype` and `out`. */
    static const char *const cases[][3] = {
        {"add", "?--", "lll"},
        {"add", "B--", "LLL"},
        {"multiply", "i--", "lll"},
        {"add", "e--", "eee"},
        {"add", "b-h", "hhh"},
        {"add", "f-b", "fff"},
        {"add", "dbf", "bbb"},
        {"maximum", "b--", "bbb"},
        {"divide", "b--", "ddd"},
        {"logical_and", "d--", "???"},
        {"logical_and", "d-d", "???"},
        {"less", "d?-", "???"},
        {"ldexp", "b--", "eie"},
        {"less", "d--", "less.reduce: no loop"},
        {"subtract", "?--", "subtract.reduce: no loop"},
        {"sqrt", "d--", "sqrt.reduce: only supported for binary"},
        {"divmod", "d--", "divmod.reduce: only supported for binary"},
        {"no such name", "d--", "ufunc.reduce: the ufunc is NULL"},
    };
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++)
        expect(fold(rw_builtin(cases[k][0]), RW_REDUCE, cases[k][1]), cases[k][2]);
    expect(fold(rw_builtin("ldexp"), RW_ACCUMULATE, "b--"),
           "ldexp.accumulate: the loop (float16, int32)");
}
END_TEST

static void never_run(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    (void)args, (void)dimensions, (void)steps, (void)data;
    ck_abort_msg("resolution ran a loop");
}

START_TEST(a_users_table_gives_an_exact_match_or_else_the_first_safe_loop) {
    rw_ufunc *ufunc;
    assert_ok(rw_ufunc_create("divide", 2, 1, NULL, &ufunc));
    expect(resolve(ufunc, "dd", NULL), "divide: no loop");
    for (const char *letter = "fdh"; *letter; letter++) {
        const rw_dtype *dtype = rw_dtype_from_letter(*letter);
        assert_ok(rw_ufunc_add_loop(ufunc, (const rw_dtype *[]){dtype, dtype, dtype}, never_run,
                                    NULL, 0));
    }
    expect(resolve(ufunc, "hh", NULL), "hhh");
    expect(resolve(ufunc, "bb", NULL), "fff");
    expect(resolve(ufunc, "fl", NULL), "ddd");
    expect(resolve(ufunc, "fF", NULL), "divide: no loop");
    rw_ufunc_free(ufunc);
}
END_TEST

TEST_MAIN(calls_take_the_loop_that_numpy_takes, dtype_and_signature_fix_parts_of_the_loop,
          the_casting_rule_judges_inputs_and_outputs,
          folds_take_their_loop_from_dtype_then_out_then_the_input,
          a_users_table_gives_an_exact_match_or_else_the_first_safe_loop)
