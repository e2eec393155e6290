/* This process's part under the launcher, which the rest of `replay/` acts on. */
#ifndef RW_PYBIND_RUNTIME_ROLE_H
#define RW_PYBIND_RUNTIME_ROLE_H

#include "pybind/src/runtime/python_api.h"

#include <stdbool.h>

typedef enum rwpy_role {
    RWPY_PEER,       /* every rank runs the program */
    RWPY_CONTROLLER, /* rank 0, which runs it alone */
    RWPY_WORKER      /* repeats the controller's calls */
} rwpy_role;

extern rwpy_role rwpy_own_role;

/* This thread is in a call that every rank makes. */
extern _Thread_local bool rwpy_replaying;

/* Whether the other ranks know nothing of what this thread does, until it tells them. */
static inline bool rwpy_controls(void) {
    return rwpy_own_role == RWPY_CONTROLLER && !rwpy_replaying;
}

/* Raises for `what`, which only a program that runs on every rank can use. Gives NULL. */
PyObject *rwpy_refuse_on_controller(const char *what);

/* Where this thread's replayed call was made, or on a worker `serve`. Borrowed. */
extern _Thread_local PyFrameObject *rwpy_replay_frame;

/* Before a call on split data, unless the role is RWPY_PEER: raises if a rank may be alone in it.
 */
int rwpy_check_replayed(void);

/* The `__name__` among its globals, borrowed, or NULL. */
PyObject *rwpy_module_of(PyFrameObject *frame);
bool rwpy_is_our_frame(PyFrameObject *frame);

/* Told of the end of each Array that has a name on the controller. */
extern void (*rwpy_release_name)(uint64_t name, int64_t elements);

#endif
