#include "pybind/src/runtime/role.h"

rwpy_role rwpy_own_role;
_Thread_local bool rwpy_replaying;
void (*rwpy_release_name)(uint64_t name, int64_t elements);

PyObject *rwpy_refuse_on_controller(const char *what) {
    return PyErr_Format(PyExc_RuntimeError,
                        "%s is for programs that run on every rank, but the rankwise command runs "
                        "a script on rank 0 alone\n"
                        "Start such a program with `mpiexec -n 4 python job.py`.",
                        what);
}
