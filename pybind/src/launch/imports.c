/* A hook for `__import__` and `import_module` that leaves no frame on the stack. */
#include "pybind/src/launch/launch.h"

static bool is_in_package(const char *name, const char *package) {
    size_t length = strlen(package);
    return !strncmp(name, package, length) && (!name[length] || name[length] == '.');
}

static bool is_watched(PyObject *object) {
    const char *name = PyUnicode_Check(object) ? PyUnicode_AsUTF8(object) : NULL;
    if (!name)
        PyErr_Clear();
    return name && (is_in_package(name, "numpy") || is_in_package(name, "mpi4py"));
}

static PyObject *intercept_import(PyObject *Py_UNUSED(module), PyObject *const *args,
                                  Py_ssize_t nargs, PyObject *kwnames) {
    if (nargs < 2) {
        PyErr_SetString(PyExc_TypeError, "intercept_import needs two functions");
        return NULL;
    }
    PyObject *original = args[0], *redirect = args[1];
    size_t rest = (size_t)nargs - 2;
    if ((rest || kwnames) && is_watched(args[2])) {
        PyObject *module = PyObject_Vectorcall(redirect, args + 2, rest, kwnames);
        if (module != Py_None)
            return module;
        Py_DECREF(module);
    }
    return PyObject_Vectorcall(original, args + 2, rest, kwnames);
}

PyMethodDef rwpy_import_functions[] = {
    {"intercept_import", RWPY_CFUNCTION(intercept_import), METH_FASTCALL | METH_KEYWORDS,
     "intercept_import(original, redirect, name, ...): for a module of NumPy or mpi4py, gives what "
     "`redirect` does, unless that is None. Otherwise calls `original`."},
    {0},
};
