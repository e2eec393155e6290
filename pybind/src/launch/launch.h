/* What the command `rankwise` cannot do in Python. */
#ifndef RW_PYBIND_LAUNCH_LAUNCH_H
#define RW_PYBIND_LAUNCH_LAUNCH_H

#include "pybind/src/runtime/runtime.h"

/* For module.c. */

extern PyMethodDef rwpy_import_functions[];
extern PyMethodDef rwpy_line_functions[];
extern PyMethodDef rwpy_process_functions[];

#endif
