/*
 * SmallArray: an ndarray that is whole on every rank. The usual calls stay in C. Whatever involves
 * a split array or a large result goes to `_ufunc/small_arrays.py`.
 */
#ifndef RW_PYBIND_SMALL_SMALL_H
#define RW_PYBIND_SMALL_SMALL_H

#include "pybind/src/convert/convert.h"

/* A new array of this many elements is split. */
extern npy_intp rwpy_split_from;

static inline bool rwpy_is_small_or_plain(PyObject *object) {
    return rwpy_is_small(object) || PyArray_CheckExact(object);
}

/* plain.c: calling NumPy as if SmallArrays were its own. */

/* When a large result is split. */
typedef enum rwpy_splitting { RWPY_NEVER, RWPY_FOR_USER, RWPY_ALWAYS } rwpy_splitting;

/* A new reference to `object`, or to an ndarray on its data if it is a SmallArray. */
PyObject *rwpy_plain(PyObject *object);
/* Whether any is a split array or an element's view, or has one in nested lists and tuples. */
bool rwpy_holds_split(PyObject *const *objects, Py_ssize_t count);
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
PyObject *rwpy_small_array_ufunc(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                                 PyObject *kwnames);

/* wrappers.c */

/* Whether it hands a subclass on to transcendental ufuncs, which then use the same bits. */
bool rwpy_keeps_subclass(PyObject *function);

/* shortcuts.c */

/* Gives false, having done nothing, to leave the call to the general form. */
typedef bool rwpy_shortcut(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                           PyObject **result);
/* The one for NumPy's function of that name, or NULL with nothing raised. */
rwpy_shortcut *rwpy_find_shortcut(const char *name);

/* For type.c and module.c. */

extern PyType_Slot rwpy_small_operator_slots[];
int rwpy_init_small_operators(void);
int rwpy_init_small_arrays(PyObject *module);
int rwpy_init_wrappers(PyObject *module);
int rwpy_init_stand_ins(PyObject *module);
extern PyMethodDef rwpy_small_functions[], rwpy_wrapper_functions[];

#endif
