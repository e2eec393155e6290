/* The Python types and their properties. module.c adds the operations, from the folders above. */
#ifndef RW_PYBIND_TYPES_TYPES_H
#define RW_PYBIND_TYPES_TYPES_H

#include "pybind/src/convert/convert.h"

/* ufunc.c */

typedef struct rwpy_ufunc {
    PyObject ob_base;
    vectorcallfunc vectorcall;
    const rw_ufunc *handle;
    rw_ufunc *owned; /* `handle` again, unless it is built in */
    PyObject *numpy; /* NumPy's ufunc of the same name, or NULL */
    PyObject *kept;  /* what the loops' data needs alive, or NULL */
} rwpy_ufunc;

extern PyTypeObject rwpy_ufunc_type;

/* The built-in ufunc of that name. Borrowed. */
rwpy_ufunc *rwpy_builtin(const char *name);
/* Ours for one of NumPy's ufuncs, borrowed; NULL, with nothing raised, if there is none. */
rwpy_ufunc *rwpy_builtin_for(PyObject *numpy_ufunc);
/* A Ufunc of `type` with no loops. What goes in its `kept` lives as long as any work needs it. */
rwpy_ufunc *rwpy_create_ufunc(PyTypeObject *type, const char *name, int nin, int nout,
                              rw_ufunc_options options);
/* Loop number `index` as `Ufunc.types` shows it. */
PyObject *rwpy_loop_text(const rw_ufunc *handle, int index);

/* For module.c. */

/* Makes the type Array, with the slots of `tables` besides its own. The list ends with NULL. */
int rwpy_init_arrays(const PyType_Slot *const *tables);
/* Makes the built-in Ufuncs. Calling any Ufunc runs `call`. */
int rwpy_init_ufuncs(PyObject *module, vectorcallfunc call);
int rwpy_init_columns(PyObject *module);

extern PyMethodDef rwpy_column_functions[], rwpy_handle_functions[];

#endif
