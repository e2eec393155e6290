/* What the files for other libraries' data share. */
#ifndef RW_PYBIND_OPS_INTEROP_H
#define RW_PYBIND_OPS_INTEROP_H

#include "pybind/src/binding.h"
#include "rankwise/strings.h"

/*
 * A new reference to `object`, or to a NumPy array on its data if it is another library's array.
 * Call it before NumPy sees a user's object, since that may lie on a GPU.
 */
PyObject *rwpy_adapt(PyObject *object);

/* column.c, for interop.c's table. */
PyObject *rwpy_column(PyObject *module, PyObject *args);
PyObject *rwpy_column_bcast(PyObject *module, PyObject *args);
PyObject *rwpy_column_scatter(PyObject *module, PyObject *args);

/* text.c: a vector of StringDType as a column that is not split, and a rank's block as one. */
rw_strings *rwpy_strings_from_numpy(rwpy_context *ctx, PyArrayObject *array);
PyObject *rwpy_strings_to_numpy(const rw_strings *strings, int64_t rows);

#endif
