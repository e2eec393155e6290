#include "pybind/binding.h"

PyMethodDef rwpy_select_functions[] = {{0}};
