/*
 * The launcher's calls: the controller sends each to the workers, and then every rank makes it.
 * docs/architecture.md has the outline, and `_launcher/control.py` the start, the end and failures.
 *
 * Invariants
 * 1. The controller touches split data only within a replayed call; rwpy_enter refuses all else.
 * 2. Within one, nothing more is sent: every rank runs the same code, as it would under mpiexec.
 * 3. They take turns, in the order of their messages. None of the program's own code starts in the
 *    middle of one: the garbage collector is off, and signals' handlers wait for its end.
 *    What the call itself runs of that code, such as a handler of warnings, cannot use split data.
 * 4. A worker holds exactly the objects that have names. It lets go of one before the call that
 *    follows the controller's doing so, so every rank's tape sees the same live values.
 * 5. A call that raises on any rank is followed by an agreement, which fails unless all are there.
 */
#ifndef RW_PYBIND_REPLAY_REPLAY_H
#define RW_PYBIND_REPLAY_REPLAY_H

#include "pybind/src/convert/convert.h"

/* As in `_runtime/replay.py`. */
enum {
    RWPY_WITHOUT_ARRAYS = 1, /* it is replayed even if no argument is split */
    RWPY_DISPATCHES = 2,     /* it hands operands that it cannot take to a hook */
    RWPY_MAKES_VIEW = 16,    /* it needs no other rank and no time, so it can go with the next */
    RWPY_IN_PYTHON = 32,     /* so a worker may warn in it, whatever it gives */
};

/*
 * Only if rwpy_controls(): calls `function` on every rank. Gives false, having done nothing, if
 * the controller is to make the call alone.
 */
bool rwpy_replay(PyObject *function, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                 unsigned traits, PyObject **result);

/* `operator.getitem` and `operator.setitem`, once the replay has started. */
extern PyObject *rwpy_getitem, *rwpy_setitem;

/* For the destructor of something other than an Array that may have a name. */
void rwpy_forget(const void *object);

/* Columns of strings get names as Arrays do. */
extern PyTypeObject *rwpy_column_type;

/* For module.c. */
int rwpy_init_replayed(PyObject *module);
extern PyMethodDef rwpy_controller_functions[], rwpy_name_functions[], rwpy_warning_functions[],
    rwpy_worker_functions[];

#endif
