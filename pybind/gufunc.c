#include "pybind/binding.h"

PyMethodDef rwpy_gufunc_functions[] = {{0}};
