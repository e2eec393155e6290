/* Keeping track of Python's warning filters, at little cost for each call. */
#ifndef RW_PYBIND_RUNTIME_FILTERS_H
#define RW_PYBIND_RUNTIME_FILTERS_H

#include "pybind/src/runtime/runtime.h"

int rwpy_init_filters(void);

/* The `filters.Policy` for the calling line. Borrowed; the same object while it is unchanged. */
PyObject *rwpy_warning_policy(void);

/* The same if it is the one last given, and otherwise NULL. It raises nothing. */
PyObject *rwpy_unchanged_warning_policy(void);

/* Of a policy: the floating-point exceptions that are never shown, and those that cannot wait. */
unsigned rwpy_ignored_fp(PyObject *policy);
unsigned rwpy_urgent_fp(PyObject *policy);

/* Warns at the user's own line: by `earlier_policy`, or by the filters in force if that is NULL. */
int rwpy_warn(PyObject *earlier_policy, const char *wording, const char *operation);

#endif
