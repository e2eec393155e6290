#include "pybind/binding.h"

PyMethodDef rwpy_at_functions[] = {{0}};
PyMethodDef rwpy_at_ufunc_methods[] = {{0}};
