#include "pybind/src/runtime/hooks.h"

#include <stdarg.h>
#include <stdbool.h>

#define NAME(slot, name) [slot] = (name),
static const char *const names[RWPY_HOOK_COUNT] = {RWPY_HOOKS(NAME)};
#undef NAME

static PyObject *hooks[RWPY_HOOK_COUNT];

PyObject *rwpy_call_hook(rwpy_hook hook, const char *format, ...) {
    /* The arguments come first, since "N" hands over references even if there is no call. */
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    if (!args)
        return NULL;
    PyObject *result =
        hooks[hook]
            ? PyObject_CallObject(hooks[hook], args)
            : PyErr_Format(PyExc_ImportError,
                           "the hook '%s' is needed before rankwise._hooks has been imported",
                           names[hook]);
    Py_DECREF(args);
    return result;
}

static bool is_hook_name(PyObject *name) {
    for (int hook = 0; PyUnicode_Check(name) && hook < RWPY_HOOK_COUNT; hook++)
        if (PyUnicode_CompareWithASCIIString(name, names[hook]) == 0)
            return true;
    return false;
}

static PyObject *set_hooks(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given = NULL, *name = NULL;
    if (!PyArg_ParseTuple(args, "O!", &PyDict_Type, &given))
        return NULL;
    for (Py_ssize_t position = 0; PyDict_Next(given, &position, &name, NULL);)
        if (!is_hook_name(name))
            return PyErr_Format(PyExc_ImportError, "rankwise._core has no hook %R; rebuild it",
                                name);
    PyObject *functions[RWPY_HOOK_COUNT];
    for (int hook = 0; hook < RWPY_HOOK_COUNT; hook++) {
        functions[hook] = PyDict_GetItemString(given, names[hook]);
        if (!functions[hook] || !PyCallable_Check(functions[hook]))
            return PyErr_Format(PyExc_ImportError,
                                "rankwise._core needs a function for the hook '%s'", names[hook]);
    }
    /* After a second import the earlier functions are never freed: one of them may be running. */
    for (int hook = 0; hook < RWPY_HOOK_COUNT; hook++)
        hooks[hook] = Py_NewRef(functions[hook]);
    Py_RETURN_NONE;
}

PyMethodDef rwpy_hooks_functions[] = {
    {"set_hooks", set_hooks, METH_VARARGS,
     "set_hooks(hooks): a dict with a function for each name in hooks.h."},
    {0},
};
