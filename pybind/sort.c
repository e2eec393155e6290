#include "pybind/binding.h"

PyMethodDef rwpy_sort_functions[] = {{0}};
