/*
 * The module rankwise._core. Each folder uses only those before it in this list:
 *
 *     runtime  MPI, contexts, the lock, errors, and the hooks by which C calls the package
 *     convert  Python objects as the library's, and back
 *     replay   the launcher: rank 0 sends its calls to the other ranks
 *     small    SmallArray, and the wrappers of NumPy's functions that give one
 *     types    Array, Ufunc and the column of strings, with their properties
 *     ops      the operations on them
 *     loops    loops from users and from other libraries
 *     launch   the parts of the command `rankwise` that cannot be Python
 *
 * A new function or method goes in its file's PyMethodDef table, which is declared in the folder's
 * header and listed here. Unless it says otherwise, a function needs the GIL, and on failure raises
 * and gives NULL or -1.
 */
#define RWPY_IMPORTS_NUMPY
#include "pybind/src/launch/launch.h"
#include "pybind/src/loops/loops.h"
#include "pybind/src/ops/ops.h"
#include "pybind/src/replay/replay.h"
#include "pybind/src/small/small.h"

static PyMethodDef *const functions[] = {
    rwpy_assign_functions,
    rwpy_at_functions,
    rwpy_callback_functions,
    rwpy_column_functions,
    rwpy_create_functions,
    rwpy_element_functions,
    rwpy_expect_functions,
    rwpy_fold_functions,
    rwpy_gathering_functions,
    rwpy_handle_functions,
    rwpy_hooks_functions,
    rwpy_interop_functions,
    rwpy_loops_functions,
    rwpy_random_functions,
    rwpy_runtime_functions,
    rwpy_select_functions,
    rwpy_small_functions,
    rwpy_sort_functions,
    rwpy_transform_functions,
    rwpy_wrapper_functions,
    rwpy_import_functions,
    rwpy_line_functions,
    rwpy_process_functions,
    rwpy_controller_functions,
    rwpy_name_functions,
    rwpy_warning_functions,
    rwpy_worker_functions,
    rwpy_index_functions,
    NULL,
};

static const PyType_Slot *const array_slots[] = {rwpy_buffer_slots, rwpy_operator_slots,
                                                 rwpy_index_slots, NULL};

static PyMethodDef *const array_methods[] = {
    rwpy_fold_array_methods,
    rwpy_override_array_methods,
    NULL,
};

static PyMethodDef *const ufunc_methods[] = {
    rwpy_elementwise_ufunc_methods,
    rwpy_fold_ufunc_methods,
    rwpy_loops_ufunc_methods,
    rwpy_at_ufunc_methods,
    NULL,
};

static int add_type(PyObject *module, PyTypeObject *type, PyMethodDef *const *tables) {
    for (; *tables; tables++)
        for (PyMethodDef *method = *tables; method->ml_name; method++) {
            PyObject *descriptor = PyDescr_NewMethod(type, method);
            int outcome =
                descriptor ? PyDict_SetItemString(type->tp_dict, method->ml_name, descriptor) : -1;
            Py_XDECREF(descriptor);
            if (outcome)
                return -1;
        }
    PyType_Modified(type);
    return PyModule_AddType(module, type);
}

static int fill(PyObject *module) {
    if (PyArray_ImportNumPyAPI() || PyUFunc_ImportUFuncAPI() || rwpy_init_arguments() ||
        rwpy_init_dtypes() || rwpy_init_errstate() || rwpy_init_contexts() ||
        rwpy_init_arrays(array_slots) || rwpy_init_ufuncs(module, rwpy_call_ufunc) ||
        rwpy_init_small_arrays(module) || rwpy_init_wrappers(module) ||
        rwpy_init_stand_ins(module) || rwpy_init_guards(module) || rwpy_init_replayed(module) ||
        rwpy_init_columns(module))
        return -1;
    rwpy_init_runtime();
    for (PyMethodDef *const *table = functions; *table; table++)
        if (PyModule_AddFunctions(module, *table))
            return -1;
    rwpy_collective_error = PyErr_NewExceptionWithDoc(
        "rankwise.CollectiveError", "The ranks made different calls. The context takes no more.",
        PyExc_RuntimeError, NULL);
    return PyModule_AddObjectRef(module, "CollectiveError", rwpy_collective_error) ||
           PyModule_AddObjectRef(module, "world", (PyObject *)rwpy_world) ||
           PyModule_AddStringConstant(module, "version", rw_version()) ||
           PyModule_AddIntConstant(module, "MOST_UNSHARED_INDICES", RW_MOST_UNSHARED_INDICES) ||
           PyModule_AddType(module, &rwpy_context_type) ||
           add_type(module, rwpy_array_type, array_methods) ||
           add_type(module, &rwpy_ufunc_type, ufunc_methods);
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {
        .m_base = PyModuleDef_HEAD_INIT,
        .m_name = "rankwise._core",
        .m_doc = "The compiled part of rankwise. Use the names of the package instead.",
        .m_size = -1,
    };
    PyObject *module = PyModule_Create(&definition);
    if (module && fill(module))
        Py_CLEAR(module);
    return module;
}
