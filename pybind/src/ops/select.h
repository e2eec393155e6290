/* What indexing, assignment and selection share. */
#ifndef RW_PYBIND_OPS_SELECT_H
#define RW_PYBIND_OPS_SELECT_H

#include "pybind/src/binding.h"
#include "rankwise/select.h"

/* `value` as an array that the library can assign to `target`, converted as NumPy converts it. */
PyObject *rwpy_value_for(PyObject *target, PyObject *value);

/* Such a value as an operand, in the byte order of the handle `target`. */
rw_array *rwpy_source_for(rwpy_call *call, const rw_array *target, PyObject *value);

/* Brings an element that is a view in NumPy up to date. Anything else is left alone. */
int rwpy_refresh_element(PyObject *object);

#endif
