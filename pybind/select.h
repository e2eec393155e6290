/* What indexing, assignment and selection share. */
#ifndef RW_PYBIND_SELECT_H
#define RW_PYBIND_SELECT_H

#include "pybind/binding.h"
#include "rankwise/select.h"

/* `value` as an array that the library can assign to `target`, converted as NumPy converts it. */
PyObject *rwpy_value_for(PyObject *target, PyObject *value);

#endif
