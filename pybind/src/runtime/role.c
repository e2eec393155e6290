#include "pybind/src/runtime/role.h"

#include "pybind/src/runtime/hooks.h"

rwpy_role rwpy_own_role;
_Thread_local bool rwpy_replaying;
_Thread_local PyFrameObject *rwpy_replay_frame;
void (*rwpy_release_name)(uint64_t name, int64_t elements);

PyObject *rwpy_refuse_on_controller(const char *what) {
    return PyErr_Format(PyExc_RuntimeError,
                        "%s is for programs that run on every rank, but the rankwise command runs "
                        "a script on rank 0 alone\n"
                        "Start such a program with `mpiexec -n 4 python job.py`.",
                        what);
}

PyObject *rwpy_module_of(PyFrameObject *frame) {
    static PyObject *key;
    key = key ? key : PyUnicode_InternFromString("__name__");
    PyObject *globals = PyFrame_GetGlobals(frame);
    PyObject *name = key ? PyDict_GetItem(globals, key) : NULL;
    Py_DECREF(globals);
    return name && PyUnicode_Check(name) ? name : NULL;
}

bool rwpy_is_our_frame(PyFrameObject *frame) {
    PyObject *name = rwpy_module_of(frame);
    return name && PyUnicode_IS_ASCII(name) &&
           !strncmp(PyUnicode_DATA(name), "rankwise.", strlen("rankwise."));
}

static int refuse_programs_frame(PyFrameObject *frame) {
    if (rwpy_is_our_frame(frame))
        return 0;
    PyObject *is_users = rwpy_call_hook(RWPY_HOOK_SMALL_WANTED, "(N)", PyFrame_GetGlobals(frame));
    if (is_users == Py_True)
        PyErr_SetString(PyExc_RuntimeError,
                        "this function was called in the middle of a call on split arrays, and "
                        "under the rankwise command it cannot make another\n"
                        "Give it rw.gather(x), or use the arrays after the call.");
    Py_XDECREF(is_users);
    return is_users == Py_False ? 0 : -1;
}

int rwpy_check_replayed(void) {
    if (rwpy_controls())
        return rwpy_refuse_on_controller("this call") ? 0 : -1;
    /* The program's handler of warnings, say, runs on the controller alone. */
    int outcome = 0;
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef(PyEval_GetFrame());
    while (frame && frame != rwpy_replay_frame && !(outcome = refuse_programs_frame(frame)))
        Py_SETREF(frame, PyFrame_GetBack(frame));
    Py_XDECREF(frame);
    return outcome;
}
