#include "pybind/binding.h"

PyMethodDef rwpy_loops_functions[] = {{0}};
PyMethodDef rwpy_loops_ufunc_methods[] = {{0}};
