#include "pybind/binding.h"

PyMethodDef rwpy_interop_functions[] = {{0}};
