/* The structs behind rankwise.Context and rankwise.Array. */
#ifndef RW_PYBIND_RUNTIME_OBJECTS_H
#define RW_PYBIND_RUNTIME_OBJECTS_H

#include "pybind/src/runtime/python_api.h"
#include "rankwise.h"

typedef struct rwpy_context {
    PyObject ob_base;
    rw_context *handle;     /* NULL in `world` until its first use */
    rw_array *keepalive;    /* keeps `handle` valid for arrays that outlive its closing */
    PyObject *errstate;     /* the value of NumPy's errstate that `handle` follows */
    PyObject *policy;       /* the same for the warning filters: see filters.h */
    unsigned noted, shared; /* as given to rw_context_watch_fp */
    bool closed;            /* `handle` has been given up, and only `keepalive` keeps it valid */
    PyObject *weak_references;
} rwpy_context;

/* Always split: a replicated value is a NumPy array. */
typedef struct rwpy_array {
    PyObject ob_base;
    rw_array *handle;
    rwpy_context *ctx;
    uint64_t name; /* under the launcher, the same on every rank; otherwise 0 */
    uint64_t serial;
    uint64_t parent; /* in a view from basic indexing, the serial of the array indexed... */
    PyObject *index; /* ...and the bytes of the rw_index entries; otherwise NULL */
    bool frozen;     /* read-only because the user said so, who may undo it */
    PyObject *descr; /* of records: the dtype that `.dtype` gave, if it did */
    PyObject *weak_references;
    struct rwpy_array *newer, *older; /* the list of all that are alive */
} rwpy_array;

extern PyTypeObject rwpy_context_type, *rwpy_array_type, *rwpy_small_type;
extern rwpy_context *rwpy_world;

static inline bool rwpy_is_array(PyObject *object) { return Py_IS_TYPE(object, rwpy_array_type); }
static inline bool rwpy_is_small(PyObject *object) { return Py_IS_TYPE(object, rwpy_small_type); }
static inline rw_array *rwpy_handle(PyObject *array) { return ((rwpy_array *)array)->handle; }

#endif
