/* What a call of a generalised ufunc needs beyond an elementwise one. */
#ifndef RW_PYBIND_OPS_GUFUNC_H
#define RW_PYBIND_OPS_GUFUNC_H

#include "pybind/src/ops/ops.h"

/* What the options point to. */
typedef struct rwpy_core_keywords {
    int axis;
    rw_core_axes entries[RW_MAX_ARGS];
    int axes[RW_MAX_ARGS][RW_MAX_DIMS];
} rwpy_core_keywords;

/* Reads `axes=`, `axis=` and `keepdims=`, each NULL if absent, into `options`. */
int rwpy_read_core_keywords(const rw_ufunc *ufunc, PyObject *axes, PyObject *axis,
                            PyObject *keepdims, rwpy_core_keywords *storage,
                            rw_call_options *options);

/* rw_matmul with the loops of NumPy's `matmul`. Within an entered call, so without the GIL. */
rw_status rwpy_matmul(PyObject *numpy_matmul, rw_array *const *inputs, rw_array **results,
                      const rw_call_options *options);

#endif
