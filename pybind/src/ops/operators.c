/* Python's operators on an Array. Each is a call of a built-in ufunc. */
#include "pybind/src/ops/ops.h"
#include "pybind/src/small/small.h"

typedef enum operator_kind {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    FLOOR_DIVIDE,
    REMAINDER,
    DIVMOD,
    POWER,
    MATMUL,
    SQUARE,
    SQRT,
    RECIPROCAL,
    LEFT_SHIFT,
    RIGHT_SHIFT,
    AND,
    OR,
    XOR,
    NEGATIVE,
    POSITIVE,
    ABSOLUTE,
    INVERT,
    LESS, /* the six comparisons follow in the order of Py_LT to Py_GE */
    OPERATIONS = LESS + Py_GE + 1
} operator_kind;

static const char *const names[OPERATIONS] = {
    [ADD] = "add",
    [SUBTRACT] = "subtract",
    [MULTIPLY] = "multiply",
    [DIVIDE] = "divide",
    [FLOOR_DIVIDE] = "floor_divide",
    [REMAINDER] = "remainder",
    [DIVMOD] = "divmod",
    [POWER] = "power",
    [MATMUL] = "matmul",
    [SQUARE] = "square",
    [SQRT] = "sqrt",
    [RECIPROCAL] = "reciprocal",
    [LEFT_SHIFT] = "left_shift",
    [RIGHT_SHIFT] = "right_shift",
    [AND] = "bitwise_and",
    [OR] = "bitwise_or",
    [XOR] = "bitwise_xor",
    [NEGATIVE] = "negative",
    [POSITIVE] = "positive",
    [ABSOLUTE] = "absolute",
    [INVERT] = "invert",
    [LESS + Py_LT] = "less",
    [LESS + Py_LE] = "less_equal",
    [LESS + Py_EQ] = "equal",
    [LESS + Py_NE] = "not_equal",
    [LESS + Py_GT] = "greater",
    [LESS + Py_GE] = "greater_equal",
};

/* The names of Python's special methods, without their underscores. */
static const char *const special_names[OPERATIONS] = {
    [ADD] = "add",
    [SUBTRACT] = "sub",
    [MULTIPLY] = "mul",
    [DIVIDE] = "truediv",
    [FLOOR_DIVIDE] = "floordiv",
    [REMAINDER] = "mod",
    [DIVMOD] = "divmod",
    [POWER] = "pow",
    [MATMUL] = "matmul",
    [LEFT_SHIFT] = "lshift",
    [RIGHT_SHIFT] = "rshift",
    [AND] = "and",
    [OR] = "or",
    [XOR] = "xor",
    [LESS + Py_LT] = "lt",
    [LESS + Py_LE] = "le",
    [LESS + Py_EQ] = "eq",
    [LESS + Py_NE] = "ne",
    [LESS + Py_GT] = "gt",
    [LESS + Py_GE] = "ge",
};

/* Outputs follow the inputs in `args`. */
static PyObject *apply(operator_kind which, PyObject *const *args, size_t count) {
    static rwpy_ufunc *ufuncs[OPERATIONS];
    if (!ufuncs[which] && !(ufuncs[which] = rwpy_builtin(names[which])))
        return NULL;
    PyObject *ufunc = (PyObject *)ufuncs[which], *result = NULL;
    if (!rwpy_is_small(args[0]) && !(count > 1 && rwpy_is_small(args[1])))
        return rwpy_call_ufunc(ufunc, args, count, NULL);
    /* A SmallArray's `__array_ufunc__` would only come back here. */
    if (rwpy_call_short(ufuncs[which]->handle, args, (Py_ssize_t)count, &result))
        return result;
    return rwpy_call_plain(ufunc, args, (Py_ssize_t)count, NULL, RWPY_NEVER);
}

/* `__array_ufunc__ = None` asks that the object's own operators be used. */
static bool opts_out(PyObject *object) {
    if (rwpy_is_small(object) || !rwpy_overridden(&object, 1))
        return false;
    PyObject *override = PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__array_ufunc__");
    PyErr_Clear();
    Py_XDECREF(override);
    return override == Py_None;
}

/* NumPy gives way to a type that has no `__array_ufunc__`, and a priority above an ndarray's. */
static bool has_priority(PyObject *object) {
    return !rwpy_is_plain(object) && !rwpy_is_small(object) &&
           !PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__array_ufunc__") &&
           PyArray_GetPriority(object, NPY_SCALAR_PRIORITY) > NPY_PRIORITY;
}

/* Whether the operator of the operand that is not an Array has answered, or raised. */
static bool defers(operator_kind which, PyObject *a, PyObject *b, PyObject **result) {
    PyObject *other = rwpy_is_array(a) ? b : a;
    if (rwpy_is_small(other) || (!rwpy_is_ndarray_subclass(other) && !has_priority(other)))
        return false;
    *result = rwpy_call_hook(RWPY_HOOK_DEFER_OPERATOR, "(sOO)", special_names[which], a, b);
    if (*result != Py_NotImplemented)
        return true;
    Py_DECREF(*result);
    return false;
}

static bool is_usual(PyObject *object) {
    return rwpy_is_array(object) || rwpy_is_double(object) || PyLong_CheckExact(object);
}

static PyObject *binary(operator_kind which, PyObject *a, PyObject *b) {
    if (is_usual(a) && is_usual(b))
        return apply(which, (PyObject *[]){a, b}, 2);
    PyObject *result = NULL;
    if (opts_out(a) || opts_out(b))
        Py_RETURN_NOTIMPLEMENTED;
    return defers(which, a, b, &result) ? result : apply(which, (PyObject *[]){a, b}, 2);
}

/* Python then tries `a = a + b`. Another library's plain array is read in place instead. */
static bool gives_way_in_place(PyObject *other) {
    return has_priority(other) && !PyObject_HasAttrString(other, "__dlpack__");
}

static PyObject *in_place(operator_kind which, PyObject *a, PyObject *b) {
    if (!is_usual(b) && gives_way_in_place(b))
        Py_RETURN_NOTIMPLEMENTED;
    return apply(which, (PyObject *[]){a, b, a}, 3);
}

static PyObject *add(PyObject *a, PyObject *b) { return binary(ADD, a, b); }
static PyObject *subtract(PyObject *a, PyObject *b) { return binary(SUBTRACT, a, b); }
static PyObject *multiply(PyObject *a, PyObject *b) { return binary(MULTIPLY, a, b); }
static PyObject *divide(PyObject *a, PyObject *b) { return binary(DIVIDE, a, b); }
static PyObject *floor_divide(PyObject *a, PyObject *b) { return binary(FLOOR_DIVIDE, a, b); }
static PyObject *modulo(PyObject *a, PyObject *b) { return binary(REMAINDER, a, b); }
static PyObject *divmod(PyObject *a, PyObject *b) { return binary(DIVMOD, a, b); }
static PyObject *left_shift(PyObject *a, PyObject *b) { return binary(LEFT_SHIFT, a, b); }
static PyObject *right_shift(PyObject *a, PyObject *b) { return binary(RIGHT_SHIFT, a, b); }
static PyObject *bit_and(PyObject *a, PyObject *b) { return binary(AND, a, b); }
static PyObject *bit_or(PyObject *a, PyObject *b) { return binary(OR, a, b); }
static PyObject *bit_xor(PyObject *a, PyObject *b) { return binary(XOR, a, b); }

static PyObject *add_to(PyObject *a, PyObject *b) { return in_place(ADD, a, b); }
static PyObject *subtract_from(PyObject *a, PyObject *b) { return in_place(SUBTRACT, a, b); }
static PyObject *multiply_by(PyObject *a, PyObject *b) { return in_place(MULTIPLY, a, b); }
static PyObject *divide_by(PyObject *a, PyObject *b) { return in_place(DIVIDE, a, b); }
static PyObject *floor_divide_by(PyObject *a, PyObject *b) { return in_place(FLOOR_DIVIDE, a, b); }
static PyObject *modulo_by(PyObject *a, PyObject *b) { return in_place(REMAINDER, a, b); }
static PyObject *left_shift_by(PyObject *a, PyObject *b) { return in_place(LEFT_SHIFT, a, b); }
static PyObject *right_shift_by(PyObject *a, PyObject *b) { return in_place(RIGHT_SHIFT, a, b); }
static PyObject *bit_and_with(PyObject *a, PyObject *b) { return in_place(AND, a, b); }
static PyObject *bit_or_with(PyObject *a, PyObject *b) { return in_place(OR, a, b); }
static PyObject *bit_xor_with(PyObject *a, PyObject *b) { return in_place(XOR, a, b); }

static PyObject *negative(PyObject *a) { return apply(NEGATIVE, &a, 1); }
static PyObject *positive(PyObject *a) { return apply(POSITIVE, &a, 1); }
static PyObject *absolute(PyObject *a) { return apply(ABSOLUTE, &a, 1); }
static PyObject *invert(PyObject *a) { return apply(INVERT, &a, 1); }

/* The cheaper ufunc that NumPy's `**` calls for this exponent, or else POWER. */
static operator_kind power_shortcut(PyObject *base, PyObject *exponent) {
    PyArray_Descr *descr =
        rwpy_is_array(base) ? rwpy_descr(rw_array_dtype(rwpy_handle(base))) : NULL;
    if (!descr)
        return POWER;
    bool inexact = PyDataType_ISFLOAT(descr) || PyDataType_ISCOMPLEX(descr);
    if (PyFloat_CheckExact(exponent))
        return inexact && PyFloat_AS_DOUBLE(exponent) == 0.5 ? SQRT : POWER;
    int overflow = 0;
    long whole = PyLong_CheckExact(exponent) ? PyLong_AsLongAndOverflow(exponent, &overflow) : 0;
    if (whole == 2)
        return SQUARE;
    return inexact && whole == -1 && !overflow ? RECIPROCAL : POWER;
}

static PyObject *power(PyObject *a, PyObject *b, PyObject *modulus) {
    if (modulus != Py_None)
        Py_RETURN_NOTIMPLEMENTED;
    operator_kind which = power_shortcut(a, b);
    return which == POWER ? binary(POWER, a, b) : apply(which, &a, 1);
}

static PyObject *raise_to(PyObject *a, PyObject *b, PyObject *Py_UNUSED(modulus)) {
    operator_kind which = power_shortcut(a, b);
    return which == POWER ? in_place(POWER, a, b) : apply(which, (PyObject *[]){a, a}, 2);
}

static PyObject *matmul(PyObject *a, PyObject *b) { return binary(MATMUL, a, b); }

static PyObject *matmul_by(PyObject *a, PyObject *b) {
    if (gives_way_in_place(b))
        Py_RETURN_NOTIMPLEMENTED;
    return rwpy_call_hook(RWPY_HOOK_MATMUL_IN_PLACE, "(OO)", a, b);
}

static bool is_numeric(PyObject *object) {
    if (rwpy_is_array(object))
        return rw_dtype_kind(rw_array_dtype(rwpy_handle(object))) != 'V';
    if (PyArray_Check(object))
        return PyArray_ISNUMBER((PyArrayObject *)object);
    return PyLong_Check(object) || PyFloat_Check(object) || PyComplex_Check(object);
}

static PyObject *compare(PyObject *a, PyObject *b, int relation) {
    operator_kind which = (operator_kind)(LESS + relation);
    PyObject *result = NULL;
    if (!is_usual(b) && opts_out(b))
        Py_RETURN_NOTIMPLEMENTED;
    if (!is_usual(b) && defers(which, a, b, &result))
        return result;
    /* `==` answers where np.equal has no loop: for records, and for things of unlike kinds. */
    if ((relation == Py_EQ || relation == Py_NE) && !(is_numeric(a) && is_numeric(b)) &&
        (rwpy_is_small(b) || !rwpy_overridden(&b, 1)))
        return rwpy_call_hook(RWPY_HOOK_COMPARE, "(OOO)", a, b,
                              relation == Py_EQ ? Py_True : Py_False);
    return apply(which, (PyObject *[]){a, b}, 2);
}

PyType_Slot rwpy_operator_slots[] = {
    {Py_nb_add, add},
    {Py_nb_subtract, subtract},
    {Py_nb_multiply, multiply},
    {Py_nb_true_divide, divide},
    {Py_nb_floor_divide, floor_divide},
    {Py_nb_remainder, modulo},
    {Py_nb_divmod, divmod},
    {Py_nb_power, power},
    {Py_nb_matrix_multiply, matmul},
    {Py_nb_lshift, left_shift},
    {Py_nb_rshift, right_shift},
    {Py_nb_and, bit_and},
    {Py_nb_or, bit_or},
    {Py_nb_xor, bit_xor},
    {Py_nb_inplace_add, add_to},
    {Py_nb_inplace_subtract, subtract_from},
    {Py_nb_inplace_multiply, multiply_by},
    {Py_nb_inplace_true_divide, divide_by},
    {Py_nb_inplace_floor_divide, floor_divide_by},
    {Py_nb_inplace_remainder, modulo_by},
    {Py_nb_inplace_power, raise_to},
    {Py_nb_inplace_matrix_multiply, matmul_by},
    {Py_nb_inplace_lshift, left_shift_by},
    {Py_nb_inplace_rshift, right_shift_by},
    {Py_nb_inplace_and, bit_and_with},
    {Py_nb_inplace_or, bit_or_with},
    {Py_nb_inplace_xor, bit_xor_with},
    {Py_nb_negative, negative},
    {Py_nb_positive, positive},
    {Py_nb_absolute, absolute},
    {Py_nb_invert, invert},
    {Py_tp_richcompare, compare},
    {0},
};
