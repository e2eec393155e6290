/* Loops from users and from other libraries. */
#ifndef RW_PYBIND_LOOPS_LOOPS_H
#define RW_PYBIND_LOOPS_LOOPS_H

#include "pybind/src/types/types.h"

/* loops.c */

/* Fills `dtypes` from a tuple of `count` of NumPy's. */
int rwpy_read_dtypes(const char *name, PyObject *tuple, int count, const rw_dtype **dtypes);
/* rw_ufunc_add_loop, keeping `kept` alive. */
int rwpy_add_loop(rwpy_ufunc *ufunc, const rw_dtype *const *dtypes, rw_loop_fn loop, void *data,
                  unsigned flags, PyObject *kept);

/* external.c: a loop from outside, which may raise as NumPy's loops do, on any thread. */

typedef struct rwpy_external_loop {
    rw_loop_fn loop;
    void *data;
    int nin, nargs;
    bool can_fail;
    bool contiguous; /* it gets only contiguous operands */
    intptr_t itemsizes[RW_MAX_ARGS];
    /* The rw_loop_run of the copy of the library that the loop is linked to, or NULL. */
    rw_status (*run)(rw_loop_fn, char **, const intptr_t *, const intptr_t *, void *);
    const char *(*last_error)(void);
} rwpy_external_loop;

/* A capsule that owns a copy of `external`, with `run` and `last_error` filled in. */
PyObject *rwpy_external_loop_capsule(const rwpy_external_loop *external);
/* The loop whose data is such a capsule's pointer. Needs no GIL. */
void rwpy_run_external_loop(char **args, const intptr_t *dimensions, const intptr_t *steps,
                            void *data);

/* walk.c: for code that Numba compiles. Needs no GIL. */

/*
 * Runs an elementwise loop on the calling thread. Each operand in turn has these numbers in
 * `operands`: its address, itemsize, ndim, extents and strides. Outputs may overlap inputs.
 */
int rwpy_walk(rw_loop_fn loop, void *data, intptr_t nin, intptr_t nargs, const intptr_t *operands);

/* For module.c. */

extern PyMethodDef rwpy_callback_functions[];
extern PyMethodDef rwpy_loops_functions[];
extern PyMethodDef rwpy_loops_ufunc_methods[];

#endif
