/* tests/python/runtime/test_compiled.py compares each of these with its loop. */
#include "core/compile/operations.h"

#include <string.h>

#include "core/base/numbers.h"
#include "rankwise/context.h"

enum { NONE = RW_NO_OP };

/* `kinds` are NumPy's, with 'e' for float16. Truth values come as masks. See rw_op for `text`. */
typedef struct formula {
    const char *operation, *kinds, *text;
    const char *unusual; /* the lanes for which `text` does not hold, if there can be any */
    bool needs_avx;
} formula;

// clang-format off
static const formula formulas[] = {
    {"add", "f", .text = "ADD($x, $a, $b)"},
    {"subtract", "f", .text = "SUBTRACT($x, $a, $b)"},
    {"multiply", "f", .text = "MULTIPLY($x, $a, $b)"},
    {"divide", "f", .text = "DIVIDE($x, $a, $b)"},
    {"square", "f", .text = "MULTIPLY($x, $a, $a)"},
    {"reciprocal", "f", .text = "DIVIDE($x, ALL($T, 1), $a)"},
    {"sqrt", "f", .text = "ROOT($x, $a)"},
    {"radians deg2rad", "f", .text = "MULTIPLY($x, $a, ALL($T, PI) / 180)"},
    {"degrees rad2deg", "f", .text = "MULTIPLY($x, $a, 180 / ALL($T, PI))"},
    {"rint", "f", "ROUND($x, $a, TO_NEAREST)", .needs_avx = true},
    {"floor", "f", "ROUND($x, $a, DOWN)", .needs_avx = true},
    {"ceil", "f", "ROUND($x, $a, UP)", .needs_avx = true},
    {"trunc", "f", "ROUND($x, $a, TO_ZERO)", .needs_avx = true},
    {"fmod", "f", "FMOD($x, $U, $a, $b)", "BEYOND_FMOD($x, $U, $a, $b)", true},
    {"remainder", "f", "REMAINDER($x, $U, $a, $b)", "BEYOND_FMOD($x, $U, $a, $b)", true},
    {"less", "f", .text = "LESS($x, $a, $b)"},
    {"less_equal", "f", .text = "LESS_EQUAL($x, $a, $b)"},
    {"greater", "f", .text = "LESS($x, $b, $a)"},
    {"greater_equal", "f", .text = "LESS_EQUAL($x, $b, $a)"},

    {"negative", "ef", .text = "($U)$a ^ SIGN($U)"},
    {"absolute fabs", "ef", .text = "MAGNITUDE($U, $a)"},
    {"copysign", "ef", .text = "COPYSIGN($U, $a, $b)"},
    {"signbit", "ef", .text = "($S)$a < 0"},
    {"isnan", "ef", .text = "($S)MAGNITUDE($U, $a) > INFINITE($S)"},
    {"isinf", "ef", .text = "($S)MAGNITUDE($U, $a) == INFINITE($S)"},
    {"isfinite", "ef", .text = "($S)MAGNITUDE($U, $a) < INFINITE($S)"},
    {"logical_not", "ef", .text = "MAGNITUDE($U, $a) == 0"},
    {"sign", "ef", .text = "SIGN_OF($S, $U, $a)"},
    {"minimum", "ef", .text = "EXTREME($S, $U, $a, <, $b, +)"},
    {"maximum", "ef", .text = "EXTREME($S, $U, $a, >, $b, -)"},
    {"fmin", "ef", .text = "EXTREME($S, $U, $a, <, $b, -)"},
    {"fmax", "ef", .text = "EXTREME($S, $U, $a, >, $b, +)"},

    {"equal", "fiu", .text = "$a == $b"},
    {"not_equal", "fiu", .text = "$a != $b"},
    {"positive conjugate", "efiu", .text = "$a"},

    {"add", "iu", .text = "($U)$a + ($U)$b"},
    {"subtract", "iu", .text = "($U)$a - ($U)$b"},
    {"multiply", "iu", .text = "($U)$a * ($U)$b"},
    {"square", "iu", .text = "($U)$a * ($U)$a"},
    {"negative", "iu", .text = "-($U)$a"},
    {"absolute", "iu", .text = "SELECT($U, $a < 0, -($U)$a, $a)"},
    {"sign", "iu", .text = "($a < 0) - ($a > 0)"},
    {"floor ceil trunc", "biu", .text = "$a"},
    {"minimum fmin", "iu", .text = "SELECT($U, $a < $b, $a, $b)"},
    {"maximum fmax", "iu", .text = "SELECT($U, $a > $b, $a, $b)"},
    {"less", "iu", .text = "$a < $b"},
    {"less_equal", "iu", .text = "$a <= $b"},
    {"greater", "iu", .text = "$a > $b"},
    {"greater_equal", "iu", .text = "$a >= $b"},
    {"logical_not", "iu", .text = "$a == 0"},
    {"left_shift", "iu", .text = "SHIFT($U, ($U)$a, <<, $b)"},
    {"right_shift", "u", .text = "SHIFT($U, $a, >>, $b)"},
    {"right_shift", "i", .text = "$a >> ($S)((($U)$b | ($U)(($U)$b > TOP($U))) & TOP($U))"},
    {"bitwise_and", "biu", .text = "$a & $b"},
    {"bitwise_or", "biu", .text = "$a | $b"},
    {"bitwise_xor", "biu", .text = "$a ^ $b"},
    {"invert", "biu", .text = "~$a"},

    {"logical_and multiply minimum fmin", "b", .text = "$a & $b"},
    {"logical_or add maximum fmax", "b", .text = "$a | $b"},
    {"logical_xor not_equal", "b", .text = "$a ^ $b"},
    {"logical_not", "b", .text = "~$a"},
    {"absolute", "b", .text = "$a"},
    {"equal", "b", .text = "~($a ^ $b)"},
    {"less", "b", .text = "~$a & $b"},
    {"less_equal", "b", .text = "~$a | $b"},
    {"greater", "b", .text = "$a & ~$b"},
    {"greater_equal", "b", .text = "$a | ~$b"},
};
// clang-format on

static bool is_listed(const char *word, const char *list) {
    size_t length = strlen(word);
    for (;; list++) {
        if (*list == *word && !strncmp(list, word, length) &&
            (!list[length] || list[length] == ' '))
            return true;
        if (!(list = strchr(list, ' ')))
            return false;
    }
}

static bool is_complex(const rw_dtype *dtype) { return dtype->kind == 'c'; }

static const rw_dtype *part_of(const rw_dtype *dtype) {
    return is_complex(dtype) ? rw_dtype_from_kind('f', dtype->itemsize / 2) : dtype;
}

static const formula *find_formula(const char *operation, const rw_dtype *dtype) {
    int kind = dtype == rw_float16 ? 'e' : dtype->kind;
    for (const formula *f = formulas; f < formulas + sizeof formulas / sizeof *formulas; f++)
        if (strchr(f->kinds, kind) && is_listed(operation, f->operation))
            return f->needs_avx && rw_isa_chosen() == RW_ISA_BASELINE ? NULL : f;
    return NULL;
}

static rw_lane_type lanes_of(const rw_dtype *dtype) {
    bool as_bits = dtype == rw_float16 || dtype == rw_bool;
    return (rw_lane_type){(char)(as_bits ? 'u' : dtype->kind), (char)dtype->itemsize};
}

static int size_of(const rw_code *code, int value) { return rw_op_at(code, value)->result.size; }

static void check(rw_code *code, int unusual) {
    rw_lane_type type = rw_unsigned_lanes(size_of(code, unusual));
    rw_add_op(code, &(rw_op){"unusual_$U |= $a", RW_OP_CHECK, type, type, {unusual}, .ninputs = 1});
}

static int apply_to(rw_code *code, const char *operation, const rw_dtype *dtype, bool tests, int a,
                    int b) {
    const formula *f = find_formula(operation, dtype);
    rw_lane_type type = lanes_of(dtype);
    if (!f)
        return rw_give_up(code);
    if (dtype == rw_bool) {
        type.size = (char)rw_max(size_of(code, a), b == NONE ? 1 : size_of(code, b));
        a = rw_as_mask(code, a, type.size);
        b = b == NONE ? b : rw_as_mask(code, b, type.size);
    }
    if (f->unusual)
        check(code, rw_compute_mask(code, f->unusual, type, a, b, NONE));
    return (tests || dtype == rw_bool ? rw_compute_mask : rw_compute)(code, f->text, type, a, b,
                                                                      NONE);
}

static int apply(rw_code *code, const char *operation, const rw_dtype *dtype, int a, int b) {
    return apply_to(code, operation, dtype, false, a, b);
}

static rw_parts real(int value) { return (rw_parts){value, NONE}; }

static rw_parts apply_to_parts(rw_code *code, const char *operation, const rw_dtype *dtype,
                               bool tests, rw_parts a, rw_parts b) {
    rw_parts result = real(apply_to(code, operation, part_of(dtype), tests, a.real, b.real));
    if (is_complex(dtype))
        result.imaginary =
            apply_to(code, operation, part_of(dtype), tests, a.imaginary, b.imaginary);
    return result;
}

static rw_parts complex_product(rw_code *code, const rw_dtype *part, rw_parts a, rw_parts b) {
    int reals = apply(code, "multiply", part, a.real, b.real);
    int imaginaries = apply(code, "multiply", part, a.imaginary, b.imaginary);
    int first = apply(code, "multiply", part, a.real, b.imaginary);
    int second = apply(code, "multiply", part, a.imaginary, b.real);
    int difference = apply(code, "subtract", part, reals, imaginaries);
    return (rw_parts){difference, apply(code, "add", part, first, second)};
}

static const char *const partwise = "add subtract negative positive";
static const char *const of_both_parts = "equal isfinite logical_not";
static const char *const of_either_part = "not_equal isnan isinf";

static bool has_complex_formula(const char *operation) {
    return is_listed(operation, partwise) || is_listed(operation, of_both_parts) ||
           is_listed(operation, of_either_part) ||
           is_listed(operation, "multiply square conjugate");
}

static rw_parts complex_operation(rw_code *code, const char *operation, const rw_dtype *dtype,
                                  rw_parts a, rw_parts b) {
    if (is_listed(operation, "multiply square"))
        return complex_product(code, part_of(dtype), a, b.real == NONE ? a : b);
    if (!strcmp(operation, "conjugate"))
        return (rw_parts){a.real, apply(code, "negative", part_of(dtype), a.imaginary, NONE)};
    bool tests = !is_listed(operation, partwise);
    rw_parts parts = apply_to_parts(code, operation, dtype, tests, a, b);
    const char *joint = is_listed(operation, of_both_parts) ? "logical_and" : "logical_or";
    return tests ? real(apply(code, joint, rw_bool, parts.real, parts.imaginary)) : parts;
}

static bool lacks_instruction(rw_lane_type from, rw_lane_type to) {
    return rw_isa_chosen() == RW_ISA_AVX2 && from.size == 8 && to.size == 8;
}

/* As in core/kernels/cast_float.inc, small integers wrap within the range of int32. */
static int truncate(rw_code *code, int value, rw_lane_type from, rw_lane_type to) {
    rw_lane_type whole = {'i', (char)rw_max(to.size, 4)};
    const char *beyond = lacks_instruction(from, to)
                             ? "($S)MAGNITUDE($U, $a) >= ($S)ALL($T, 0x1p51)"
                         : whole.size == 8 ? "($S)MAGNITUDE($U, $a) >= ($S)ALL($T, 0x1p63)"
                                           : "($S)MAGNITUDE($U, $a) >= ($S)ALL($T, 0x1p31)";
    check(code, rw_compute_mask(code, beyond, from, value, NONE, NONE));
    if (lacks_instruction(from, to))
        return rw_compute(code, "TO_INT64($a)", from, value, NONE, NONE);
    return rw_convert(code, rw_convert(code, value, from, whole), whole, to);
}

static int cast_real(rw_code *code, int value, const rw_dtype *source, const rw_dtype *target) {
    rw_lane_type from = lanes_of(source), to = lanes_of(target), int32 = {'i', 4};
    if (source == target)
        return value;
    if (target == rw_bool)
        return rw_compute_mask(code, source->kind == 'f' ? "MAGNITUDE($U, $a) != 0" : "$a != 0",
                               from, value, NONE, NONE);
    if (source == rw_bool)
        return rw_compute(code, "($U)$a & ($U)ALL($T, 1)", to, rw_as_mask(code, value, to.size),
                          NONE, NONE);
    if (from.kind == 'f' && to.kind != 'f')
        return truncate(code, value, from, to);
    if (to.kind == 'f' && from.kind == 'i' && lacks_instruction(from, to))
        return rw_compute(code, "FROM_INT64($a)", from, value, NONE, NONE);
    if (to.kind == 'f' && from.size < int32.size)
        return rw_convert(code, rw_convert(code, value, from, int32), int32, to);
    return rw_convert(code, value, from, to);
}

static rw_parts cast(rw_code *code, rw_parts value, const rw_dtype *from, const rw_dtype *to) {
    rw_parts result = real(cast_real(code, value.real, part_of(from), part_of(to)));
    if (is_complex(from) && (is_complex(to) || to == rw_bool))
        result.imaginary = cast_real(code, value.imaginary, part_of(from), part_of(to));
    else if (is_complex(to))
        result.imaginary = rw_compute(code, "ALL($T, 0)", lanes_of(part_of(to)), NONE, NONE, NONE);
    if (is_complex(from) && to == rw_bool)
        return real(apply(code, "logical_or", rw_bool, result.real, result.imaginary));
    return result;
}

/* Bytes that were loaded as truth values are passed on as they are. */
static int choose(rw_code *code, int condition, int yes, int no) {
    static const char *const text = "SELECT($U, $a, $b, $c)";
    bool masks = rw_op_at(code, yes)->is_mask && rw_op_at(code, no)->is_mask;
    yes = masks ? yes : rw_as_stored(code, yes);
    int size = size_of(code, yes);
    no = masks ? rw_as_mask(code, no, size) : rw_as_stored(code, no);
    return (masks ? rw_compute_mask : rw_compute)(code, text, rw_unsigned_lanes(size),
                                                  rw_as_mask(code, condition, size), yes, no);
}

static rw_parts where(rw_code *code, const rw_parts *inputs) {
    rw_parts result = real(choose(code, inputs[0].real, inputs[1].real, inputs[2].real));
    if (inputs[1].imaginary != NONE)
        result.imaginary = choose(code, inputs[0].real, inputs[1].imaginary, inputs[2].imaginary);
    return result;
}

/* The grouping of core/ops/fold/short_sum.c. */
static rw_parts add_tree(rw_code *code, const rw_dtype *dtype, const rw_parts *terms, int count) {
    if (count == 1)
        return *terms;
    int half = (int)rw_power_below(count - 1);
    rw_parts left = add_tree(code, dtype, terms, half);
    return apply_to_parts(code, "add", dtype, false, left,
                          add_tree(code, dtype, terms + half, count - half));
}

static rw_parts short_sum(rw_code *code, const rw_step *step, const rw_parts *inputs) {
    const rw_dtype *dtype = rw_step_dtype(step, 0);
    code->redone |= RW_FP_OVERFLOW; /* the loop then scales its terms */
    return apply_to_parts(code, "add", dtype, false, *inputs,
                          add_tree(code, dtype, inputs + 1, step->nin - 1));
}

static int look_up(rw_code *code, int64_t size, int table, int index) {
    const char *text = !rw_can_gather(code, size) ? "LOOK_UP($R, $a[0], $b)"
                       : size == sizeof(float)    ? "GATHER_EIGHT(s, $R, $a[0], $b, 4)"
                                                  : "GATHER_EIGHT(d, $R, $a[0], $b, 8)";
    return rw_add_op(code, &(rw_op){text, RW_OP_COMPUTE, rw_unsigned_lanes(sizeof(int64_t)),
                                    rw_unsigned_lanes(size), .inputs = {table, index}, 2});
}

/* The inputs are an index, the table's address and its extent. */
static rw_parts take(rw_code *code, const rw_dtype *dtype, const rw_parts *inputs) {
    rw_lane_type wide = rw_unsigned_lanes(sizeof(int64_t));
    int table = inputs[1].real, index = rw_compute(code, "TABLE_INDEX($S, $U, $a, $b)", wide,
                                                   inputs[0].real, inputs[2].real, NONE);
    int64_t size = part_of(dtype)->itemsize;
    if (!is_complex(dtype))
        return real(look_up(code, size, table, index));
    int first = look_up(code, size, table, rw_compute(code, "$a * 2", wide, index, NONE, NONE));
    index = rw_compute(code, "$a * 2 + 1", wide, index, NONE, NONE);
    return (rw_parts){first, look_up(code, size, table, index)};
}

/* The inputs are an index, the position among the axes before its own, and its axis's extent. */
static int place(rw_code *code, const rw_parts *inputs) {
    int index = rw_compute(code, "TABLE_INDEX($S, $U, $a, $b)", rw_unsigned_lanes(8),
                           inputs[0].real, inputs[2].real, NONE);
    return apply(code, "add", rw_int64, index,
                 apply(code, "multiply", rw_int64, inputs[1].real, inputs[2].real));
}

bool rw_has_operation(const rw_step *step) {
    const char *operation = step->operation;
    if (!operation || step->nargs != step->nin + 1 ||
        memchr(step->types, RW_TYPE_OPAQUE, (size_t)step->nargs))
        return false;
    const rw_dtype *dtype = rw_step_dtype(step, 0), *result = rw_step_dtype(step, step->nin);
    if (is_listed(operation, "where take place"))
        return true;
    if (!strcmp(operation, "cast"))
        return result == rw_bool || (dtype != rw_float16 && result != rw_float16);
    if (dtype != rw_step_dtype(step, step->nin - 1))
        return false;
    if (!strcmp(operation, "short sum"))
        return find_formula("add", part_of(dtype)) != NULL;
    if (is_complex(dtype))
        return has_complex_formula(operation);
    return find_formula(strcmp(operation, "clip") ? operation : "minimum", dtype) != NULL;
}

rw_parts rw_add_operation(rw_code *code, const rw_step *step, const rw_parts *inputs) {
    const char *operation = step->operation;
    const rw_dtype *dtype = rw_step_dtype(step, 0), *result = rw_step_dtype(step, step->nin);
    rw_parts second = step->nin > 1 ? inputs[1] : real(NONE);
    if (!strcmp(operation, "cast"))
        return cast(code, *inputs, dtype, result);
    if (!strcmp(operation, "where"))
        return where(code, inputs);
    if (!strcmp(operation, "take"))
        return take(code, result, inputs);
    if (!strcmp(operation, "place"))
        return real(place(code, inputs));
    if (!strcmp(operation, "short sum"))
        return short_sum(code, step, inputs);
    if (!strcmp(operation, "clip"))
        return real(apply(code, "minimum", dtype,
                          apply(code, "maximum", dtype, inputs->real, second.real),
                          inputs[2].real));
    if (is_complex(dtype))
        return complex_operation(code, operation, dtype, *inputs, second);
    return real(apply_to(code, operation, dtype, result == rw_bool, inputs->real, second.real));
}
