/* The headers of Python and NumPy, with the settings that every file must share. */
#ifndef RW_PYBIND_RUNTIME_PYTHON_API_H
#define RW_PYBIND_RUNTIME_PYTHON_API_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rwpy_numpy_array_api
#define PY_UFUNC_UNIQUE_SYMBOL rwpy_numpy_ufunc_api
#ifndef RWPY_IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

/* For a PyMethodDef whose function is not a plain PyCFunction. */
#define RWPY_CFUNCTION(function) ((PyCFunction)(void (*)(void))(function))

#endif
