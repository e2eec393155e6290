/*
 * The Python functions that C calls. `rankwise/_hooks.py` fills the table as the package is
 * imported, and shows where each function is. A new hook needs a line there and a line here.
 */
#ifndef RW_PYBIND_RUNTIME_HOOKS_H
#define RW_PYBIND_RUNTIME_HOOKS_H

#include "pybind/src/runtime/python_api.h"

#define RWPY_HOOKS(X)                                                                              \
    X(RWPY_HOOK_ADAPT, "adapt")                                                                    \
    X(RWPY_HOOK_ADAPT_OUTPUT, "adapt_output")                                                      \
    X(RWPY_HOOK_ASSIGN_ITEMS, "assign_items")                                                      \
    X(RWPY_HOOK_AXIS_ERROR, "axis_error")                                                          \
    X(RWPY_HOOK_BIND_ADD_LOOP, "bind_add_loop")                                                    \
    X(RWPY_HOOK_BIND_INDEXED, "bind_indexed")                                                      \
    X(RWPY_HOOK_BIND_NUMPY_FALLBACK, "bind_numpy_fallback")                                        \
    X(RWPY_HOOK_BIND_OVERRIDE, "bind_override")                                                    \
    X(RWPY_HOOK_BLAS_THREADS, "blas_threads")                                                      \
    X(RWPY_HOOK_CALL_ON_WHOLE, "call_on_whole")                                                    \
    X(RWPY_HOOK_CHECK_CASTS, "check_casts")                                                        \
    X(RWPY_HOOK_COMPARE, "compare")                                                                \
    X(RWPY_HOOK_DEFER_OPERATOR, "defer_operator")                                                  \
    X(RWPY_HOOK_DESCRIBE_DTYPE, "describe_dtype")                                                  \
    X(RWPY_HOOK_DESCRIBE_EXCEPTION, "describe_exception")                                          \
    X(RWPY_HOOK_ELEMENT_VIEW, "element_view")                                                      \
    X(RWPY_HOOK_GET_FIELDS, "get_fields")                                                          \
    X(RWPY_HOOK_INTERRUPTS_RAISE, "interrupts_raise")                                              \
    X(RWPY_HOOK_MATMUL_IN_PLACE, "matmul_in_place")                                                \
    X(RWPY_HOOK_NUMBA_TYPE, "numba_type")                                                          \
    X(RWPY_HOOK_NUMPY_AXIS_ERROR, "numpy_axis_error")                                              \
    X(RWPY_HOOK_NUMPY_EMPTY, "numpy_empty")                                                        \
    X(RWPY_HOOK_NUMPY_GETERR, "numpy_geterr")                                                      \
    X(RWPY_HOOK_ORDER_RESULTS, "order_results")                                                    \
    X(RWPY_HOOK_READ_ALGEBRA, "read_algebra")                                                      \
    X(RWPY_HOOK_READ_SIGNATURE, "read_signature")                                                  \
    X(RWPY_HOOK_REBUILD_DTYPE, "rebuild_dtype")                                                    \
    X(RWPY_HOOK_REBUILD_EXCEPTION, "rebuild_exception")                                            \
    X(RWPY_HOOK_REFRESH_ELEMENT, "refresh_element")                                                \
    X(RWPY_HOOK_REFRESH_FOLLOWERS, "refresh_followers")                                            \
    X(RWPY_HOOK_SET_DTYPE, "set_dtype")                                                            \
    X(RWPY_HOOK_SET_SHAPE, "set_shape")                                                            \
    X(RWPY_HOOK_SET_FIELDS, "set_fields")                                                          \
    X(RWPY_HOOK_SMALL_BIND_UFUNC, "small_bind_ufunc")                                              \
    X(RWPY_HOOK_SMALL_FUNCTION, "small_function")                                                  \
    X(RWPY_HOOK_SMALL_GET_ITEM, "small_get_item")                                                  \
    X(RWPY_HOOK_SMALL_LARGE_RESULT, "small_large_result")                                          \
    X(RWPY_HOOK_SMALL_MATMUL, "small_matmul")                                                      \
    X(RWPY_HOOK_SMALL_PLAN, "small_plan")                                                          \
    X(RWPY_HOOK_SMALL_SET_ITEM, "small_set_item")                                                  \
    X(RWPY_HOOK_SMALL_WANTED, "small_wanted")                                                      \
    X(RWPY_HOOK_STACK_SEQUENCE, "stack_sequence")                                                  \
    X(RWPY_HOOK_TO_NATIVE, "to_native")                                                            \
    X(RWPY_HOOK_WARNING_POLICY, "warning_policy")

#define RWPY_HOOK_SLOT(slot, name) slot,
typedef enum rwpy_hook { RWPY_HOOKS(RWPY_HOOK_SLOT) RWPY_HOOK_COUNT } rwpy_hook;
#undef RWPY_HOOK_SLOT

/* `format` is Py_BuildValue's, for the tuple of arguments. */
PyObject *rwpy_call_hook(rwpy_hook hook, const char *format, ...);

/* For module.c. */
extern PyMethodDef rwpy_hooks_functions[];

#endif
