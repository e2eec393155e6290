/* The operations on Arrays and Ufuncs. */
#ifndef RW_PYBIND_OPS_OPS_H
#define RW_PYBIND_OPS_OPS_H

#include "pybind/src/types/types.h"

/* assign.c */

/* `target[...] = value`, as NumPy converts and casts it. */
int rwpy_assign(PyObject *target, PyObject *value);
/* `value` as an array that the library can assign to `target`, converted as NumPy converts it. */
PyObject *rwpy_value_for(PyObject *target, PyObject *value);
/* A 0-d NumPy array whose element has been set to `value`. A NULL `descr` gives NULL. */
PyObject *rwpy_packed(PyObject *value, PyArray_Descr *descr);
/* Such a value as an operand, in the byte order of the handle `target`. */
rw_array *rwpy_source_for(rwpy_call *call, const rw_array *target, PyObject *value);

/* elementwise.c */

PyObject *rwpy_call_ufunc(PyObject *ufunc, PyObject *const *args, size_t nargsf, PyObject *kwnames);

/* override.c */

/* Whether its type is one of the usual ones, which override nothing. */
bool rwpy_is_plain(PyObject *object);
bool rwpy_is_ndarray_subclass(PyObject *object);
/* Whether an object, or one in a tuple, has an `__array_ufunc__` of some other library's. */
bool rwpy_overridden(PyObject *const *objects, Py_ssize_t count);
/* The same for a method's arguments. As in NumPy, the entries of a key for `at` do not count. */
bool rwpy_method_overridden(const char *method, PyObject *const *args, Py_ssize_t count);
/* Calls a method of `ufunc`, such as "reduce", by way of that override. */
PyObject *rwpy_call_override(rwpy_ufunc *ufunc, const char *method, PyObject *const *args,
                             Py_ssize_t nargs, PyObject *kwnames);
/* The same for opaque dtypes and ufuncs that we lack: NumPy computes on each rank's block. */
PyObject *rwpy_numpy_fallback(PyObject *numpy_ufunc, const char *method, PyObject *const *args,
                              Py_ssize_t nargs, PyObject *kwnames);

/* For module.c. */

extern PyType_Slot rwpy_buffer_slots[], rwpy_operator_slots[], rwpy_index_slots[];
extern PyMethodDef rwpy_assign_functions[];
extern PyMethodDef rwpy_at_functions[];
extern PyMethodDef rwpy_at_ufunc_methods[];
extern PyMethodDef rwpy_create_functions[];
extern PyMethodDef rwpy_elementwise_ufunc_methods[];
extern PyMethodDef rwpy_expect_functions[];
extern PyMethodDef rwpy_fold_array_methods[];
extern PyMethodDef rwpy_fold_functions[];
extern PyMethodDef rwpy_fold_ufunc_methods[];
extern PyMethodDef rwpy_gathering_functions[];
extern PyMethodDef rwpy_index_functions[];
extern PyMethodDef rwpy_interop_functions[];
extern PyMethodDef rwpy_override_array_methods[];
extern PyMethodDef rwpy_random_functions[];
extern PyMethodDef rwpy_select_functions[];
extern PyMethodDef rwpy_sort_functions[];
extern PyMethodDef rwpy_transform_functions[];

#endif
