/* Python's operators on a SmallArray. What is not a call on numbers is left to ndarray's. */
#include "pybind/src/small/small.h"

/* The slot's name, the ufunc's, and the ending of Python's function. */
#define ARITHMETIC(X)                                                                              \
    X(add, add, Add)                                                                               \
    X(subtract, subtract, Subtract)                                                                \
    X(multiply, multiply, Multiply)                                                                \
    X(true_divide, divide, TrueDivide)                                                             \
    X(floor_divide, floor_divide, FloorDivide)                                                     \
    X(remainder, remainder, Remainder)                                                             \
    X(lshift, left_shift, Lshift)                                                                  \
    X(rshift, right_shift, Rshift)                                                                 \
    X(and, bitwise_and, And)                                                                       \
    X(or, bitwise_or, Or)                                                                          \
    X(xor, bitwise_xor, Xor)
#define UNARY(X) X(negative, negative, ) X(absolute, absolute, ) X(invert, invert, )
#define OTHERS(X)                                                                                  \
    X(, power, )                                                                                   \
    X(, square, )                                                                                  \
    X(, sqrt, )                                                                                    \
    X(, reciprocal, )                                                                              \
    X(, matmul, )                                                                                  \
    X(, less, ) X(, less_equal, ) X(, equal, ) X(, not_equal, ) X(, greater, ) X(, greater_equal, )

#define DECLARE(slot, ufunc, Name) static PyObject *numpy_##ufunc;
ARITHMETIC(DECLARE)
UNARY(DECLARE)
OTHERS(DECLARE)

static const PyNumberMethods *inherited;

int rwpy_init_small_operators(void) {
#define ENTRY(slot, ufunc, Name) {#ufunc, &numpy_##ufunc},
    static const struct {
        const char *name;
        PyObject **ufunc;
    } entries[] = {ARITHMETIC(ENTRY) UNARY(ENTRY) OTHERS(ENTRY)};
    inherited = PyArray_Type.tp_as_number;
    PyObject *numpy = PyImport_ImportModule("numpy");
    bool found = numpy != NULL;
    for (size_t k = 0; found && k < sizeof entries / sizeof *entries; k++)
        found = (*entries[k].ufunc = PyObject_GetAttrString(numpy, entries[k].name)) != NULL;
    Py_XDECREF(numpy);
    return found ? 0 : -1;
}

/* Python tries a subclass's operator first, but only against its base, not a sibling. */
static bool meets_sibling(PyObject *a, PyObject *b) {
    return rwpy_is_small(a) && !rwpy_is_small_or_plain(b) && PyArray_Check(b);
}

static PyObject *by_others(PyObject *a, PyObject *b, binaryfunc usual, binaryfunc again) {
    if (rwpy_is_array(b))
        Py_RETURN_NOTIMPLEMENTED;
    if (!meets_sibling(a, b))
        return usual(a, b);
    PyObject *plain = rwpy_plain(a), *result = plain ? again(plain, b) : NULL;
    Py_XDECREF(plain);
    return rwpy_wrap(result, RWPY_FOR_USER);
}

static PyObject *update_by_others(PyObject *ufunc, PyObject *a, PyObject *b, binaryfunc usual) {
    return rwpy_is_array(b) ? rwpy_call_with_split(ufunc, (PyObject *[]){a, b, a}, 3) : usual(a, b);
}

#define DEFINE_ARITHMETIC(slot, ufunc, Name)                                                       \
    static PyObject *small_##slot(PyObject *a, PyObject *b) {                                      \
        PyObject *result = NULL;                                                                   \
        return rwpy_run_small(numpy_##ufunc, (PyObject *[]){a, b}, NULL, &result)                  \
                   ? result                                                                        \
                   : by_others(a, b, inherited->nb_##slot, PyNumber_##Name);                       \
    }                                                                                              \
    static PyObject *small_inplace_##slot(PyObject *a, PyObject *b) {                              \
        PyObject *result = NULL;                                                                   \
        return rwpy_run_small(numpy_##ufunc, (PyObject *[]){a, b}, a, &result)                     \
                   ? result                                                                        \
                   : update_by_others(numpy_##ufunc, a, b, inherited->nb_inplace_##slot);          \
    }
ARITHMETIC(DEFINE_ARITHMETIC)

#define DEFINE_UNARY(slot, ufunc, Name)                                                            \
    static PyObject *small_##slot(PyObject *a) {                                                   \
        PyObject *result = NULL;                                                                   \
        return rwpy_run_small(numpy_##ufunc, &a, NULL, &result) ? result                           \
                                                                : inherited->nb_##slot(a);         \
    }
UNARY(DEFINE_UNARY)

/* The ufunc that NumPy's `**` calls, or NULL if that depends on NumPy's version. */
static PyObject *ufunc_for_power(PyObject *base, PyObject *exponent) {
    if (!rwpy_is_small_or_plain(base) || rwpy_is_small_or_plain(exponent))
        return numpy_power;
    PyArrayObject *array = (PyArrayObject *)base;
    bool inexact = PyArray_ISFLOAT(array) || PyArray_ISCOMPLEX(array);
    if (PyFloat_CheckExact(exponent))
        return inexact && PyFloat_AS_DOUBLE(exponent) == 0.5 ? numpy_sqrt : numpy_power;
    if (!PyLong_CheckExact(exponent) || PyArray_ISBOOL(array))
        return NULL;
    int overflow = 0;
    long whole = PyLong_AsLongAndOverflow(exponent, &overflow);
    if (whole == 2)
        return numpy_square;
    return inexact && whole == -1 && !overflow ? numpy_reciprocal : numpy_power;
}

static PyObject *usual_power(PyObject *a, PyObject *b) {
    return inherited->nb_power(a, b, Py_None);
}
static PyObject *power_again(PyObject *a, PyObject *b) { return PyNumber_Power(a, b, Py_None); }

static PyObject *small_power(PyObject *a, PyObject *b, PyObject *modulus) {
    if (modulus != Py_None)
        return inherited->nb_power(a, b, modulus);
    PyObject *ufunc = ufunc_for_power(a, b), *result = NULL;
    return ufunc && rwpy_run_small(ufunc, (PyObject *[]){a, b}, NULL, &result)
               ? result
               : by_others(a, b, usual_power, power_again);
}

static PyObject *small_inplace_power(PyObject *a, PyObject *b, PyObject *modulus) {
    PyObject *ufunc = ufunc_for_power(a, b), *result = NULL;
    return ufunc && rwpy_run_small(ufunc, (PyObject *[]){a, b}, a, &result)
               ? result
               : inherited->nb_inplace_power(a, b, modulus);
}

static PyObject *small_divmod(PyObject *a, PyObject *b) {
    return by_others(a, b, inherited->nb_divmod, PyNumber_Divmod);
}

static PyObject *small_matmul(PyObject *a, PyObject *b) {
    if (rwpy_product_size((PyObject *[]){a, b}, 2) >= (double)rwpy_split_from)
        return rwpy_call_hook(RWPY_HOOK_SMALL_MATMUL, "(OO)", a, b);
    if (rwpy_is_small_or_plain(a) && rwpy_is_small_or_plain(b))
        return rwpy_call_plain(numpy_matmul, (PyObject *[]){a, b}, 2, NULL, RWPY_FOR_USER);
    return by_others(a, b, inherited->nb_matrix_multiply, PyNumber_MatrixMultiply);
}

static PyObject *small_compare(PyObject *a, PyObject *b, int relation) {
    PyObject *const ufuncs[] = {
        [Py_LT] = numpy_less,      [Py_LE] = numpy_less_equal, [Py_EQ] = numpy_equal,
        [Py_NE] = numpy_not_equal, [Py_GT] = numpy_greater,    [Py_GE] = numpy_greater_equal,
    };
    PyObject *result = NULL;
    if (rwpy_run_small(ufuncs[relation], (PyObject *[]){a, b}, NULL, &result))
        return result;
    if (rwpy_is_array(b))
        Py_RETURN_NOTIMPLEMENTED;
    if (!meets_sibling(a, b))
        return PyArray_Type.tp_richcompare(a, b, relation);
    PyObject *plain = rwpy_plain(a);
    result = plain ? PyObject_RichCompare(plain, b, relation) : NULL;
    Py_XDECREF(plain);
    return rwpy_wrap(result, RWPY_FOR_USER);
}

#define ARITHMETIC_SLOTS(slot, ufunc, Name)                                                        \
    {Py_nb_##slot, small_##slot}, {Py_nb_inplace_##slot, small_inplace_##slot},
#define UNARY_SLOT(slot, ufunc, Name) {Py_nb_##slot, small_##slot},

PyType_Slot rwpy_small_operator_slots[] = {
    {Py_nb_power, small_power},         {Py_nb_inplace_power, small_inplace_power},
    {Py_nb_divmod, small_divmod},       {Py_nb_matrix_multiply, small_matmul},
    {Py_tp_richcompare, small_compare}, ARITHMETIC(ARITHMETIC_SLOTS) UNARY(UNARY_SLOT){0},
};
