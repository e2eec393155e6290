/*
 * SmallArray: an ndarray that is whole on every rank. The usual calls stay in C. Whatever involves
 * a split array or a large result goes to `_ufunc/small_arrays.py`.
 */
#ifndef RW_PYBIND_SMALL_SMALL_H
#define RW_PYBIND_SMALL_SMALL_H

#include "pybind/src/convert/convert.h"

#include <numpy/arrayscalars.h>

/* A new array of this many elements is split. */
extern npy_intp rwpy_split_from;

static inline bool rwpy_is_small_or_plain(PyObject *object) {
    return rwpy_is_small(object) || PyArray_CheckExact(object);
}

/* Either kind holds its value where Python's float does. */
static inline bool rwpy_is_double(PyObject *object) {
    return PyFloat_CheckExact(object) || Py_IS_TYPE(object, &PyDoubleArrType_Type);
}

/* Broadcast arrays warn of a write, by a private flag that makes the flags negative. */
static inline bool rwpy_is_writable(PyArrayObject *array) {
    return PyArray_ISWRITEABLE(array) && PyArray_FLAGS(array) > 0;
}

static inline PyObject *rwpy_new_double(const void *value) {
    PyObject *scalar = PyArrayScalar_New(Double);
    if (scalar)
        memcpy(&PyArrayScalar_VAL(scalar, Double), value, sizeof(double));
    return scalar;
}

/* plain.c: calling NumPy as if SmallArrays were its own. */

/* When a large result is split. */
typedef enum rwpy_splitting { RWPY_NEVER, RWPY_FOR_USER, RWPY_ALWAYS } rwpy_splitting;

/* A new reference to `object`, or to an ndarray on its data if it is a SmallArray. */
PyObject *rwpy_plain(PyObject *object);
/* Whether any is a split array or an element's view, or has one in nested lists and tuples. */
bool rwpy_holds_split(PyObject *const *objects, Py_ssize_t count);
/* Whether one is split over a context other than `world`. Results then stay plain ndarrays. */
bool rwpy_holds_other_context(PyObject *const *objects, Py_ssize_t count);
/* Takes `result`, which may be NULL, and gives it with SmallArrays or Arrays for its ndarrays. */
PyObject *rwpy_wrap(PyObject *result, rwpy_splitting splitting);
/* rwpy_wrap of a call with ndarrays for SmallArrays. An argument that comes back stays as it was.
 */
PyObject *rwpy_call_plain(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *kwnames, rwpy_splitting splitting);

/* direct.c: running a ufunc's inner loop without NumPy's iterator. */

typedef struct rwpy_loop {
    PyUFuncGenericFunction function; /* NULL if there is none */
    void *data;
    PyArray_Descr *result;
} rwpy_loop;

/* What `same_bits.plan` says of a ufunc. */
typedef struct rwpy_plan {
    PyUFuncObject *ufunc;
    PyObject *for_real, *for_complex; /* the ufunc to call */
    rwpy_loop loops[NPY_CDOUBLE + 1]; /* by the type number that all inputs have */
} rwpy_plan;

/* `out` may be NULL. Gives false, having done nothing, if the call is not simple enough. */
bool rwpy_run_direct(const rwpy_plan *plan, PyObject *const *inputs, PyObject *out,
                     PyObject **result);

/* ufuncs.c */

/* The same for any elementwise call of NumPy's on numbers, with a small result. */
bool rwpy_run_small(PyObject *ufunc, PyObject *const *inputs, PyObject *out, PyObject **result);
/* A call of NumPy's ufunc on Arrays, small or plain arrays and numbers, without its dispatch. */
PyObject *rwpy_call_with_split(PyObject *ufunc, PyObject *const *args, Py_ssize_t nargs);
/* rwpy_run_small for `ufunc.outer` of two vectors. */
bool rwpy_run_outer(PyObject *ufunc, PyObject *a, PyObject *b, PyObject **result);
/* rwpy_find_out, if `out` is small or plain. */
bool rwpy_read_out(PyObject *const *values, PyObject *kwnames, PyObject **out);
PyObject *rwpy_small_array_ufunc(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                                 PyObject *kwnames);

/*
 * elements.c and short.c: a few elements of split arrays. Each function that gives a bool gives
 * false, having changed nothing, to leave the call to the general path.
 */

/* rw_array_peek of an Array, if no call is under way. */
char *rwpy_peek(PyObject *array, rw_access access);
bool rwpy_get_element(PyObject *array, PyObject *key, PyObject **result);
bool rwpy_set_element(PyObject *array, PyObject *key, PyObject *value, int *outcome);

/* Of the operands of these, at least one is an Array. */
bool rwpy_assign_short(PyObject *target, PyObject *value);
bool rwpy_take_short(PyObject *source, PyObject *index, PyObject **result);
bool rwpy_copy_short(PyObject *array, PyObject **result);
/* The copy is an ndarray. */
bool rwpy_gather_short(PyObject *array, PyObject **result);
/* The first operand may follow the inputs, as the output. */
bool rwpy_call_short(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                     PyObject **result);

/* wrappers.c */

/* Whether it hands a subclass on to transcendental ufuncs, which then use the same bits. */
bool rwpy_keeps_subclass(PyObject *function);

/* standins.c */

/* About the size of the matrix product of two small or plain arrays, and 0 for other arguments. */
double rwpy_product_size(PyObject *const *args, Py_ssize_t count);

/* brief.c */

/* Whether the keywords are none, or only `out`, with one array or a tuple of one. */
bool rwpy_find_out(PyObject *const *values, PyObject *kwnames, PyObject **out);
/* Each of these says whether it has made the call, or raised. */
bool rwpy_call_brief(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                     PyObject *kwnames, PyObject **result);
bool rwpy_where_brief(PyObject *const *args, PyObject **result);
bool rwpy_astype_brief(PyObject *array, const rw_dtype *dtype, PyObject **result);
bool rwpy_assign_brief(PyObject *target, PyObject *value, int *outcome);

static inline bool rwpy_call_usual(const rw_ufunc *ufunc, PyObject *const *args, Py_ssize_t nargs,
                                   PyObject *kwnames, PyObject **result) {
    return (!kwnames && rwpy_call_short(ufunc, args, nargs, result)) ||
           rwpy_call_brief(ufunc, args, nargs, kwnames, result);
}

/* shortcuts.c */

/* Gives false, having done nothing, to leave the call to the general form. */
typedef bool rwpy_shortcut(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                           PyObject **result);
/* The one for NumPy's function of that name, or NULL with nothing raised. */
rwpy_shortcut *rwpy_find_shortcut(const char *name);

/* steps.c */

/* The one for calls of that function on split arrays, or NULL, perhaps with an exception. */
rwpy_shortcut *rwpy_shortcut_for_steps(PyObject *numpy_function);
/* As such a shortcut, for `numpy.array(parts)`. */
bool rwpy_stack_list(PyObject *parts, PyObject **result);
/* With a shift for each axis. */
PyObject *rwpy_roll(PyObject *array, const int64_t *shifts);

/* For type.c and module.c. */

extern PyType_Slot rwpy_small_operator_slots[];
int rwpy_init_small_operators(void);
int rwpy_init_small_arrays(PyObject *module);
int rwpy_init_wrappers(PyObject *module);
int rwpy_init_stand_ins(PyObject *module);
int rwpy_init_guards(PyObject *module);
extern PyMethodDef rwpy_small_functions[], rwpy_wrapper_functions[];

#endif
