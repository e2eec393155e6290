/* NumPy's `__array_ufunc__` protocol, and handing a call to another library or to NumPy. */
#include "pybind/src/ops/ops.h"
#include "pybind/src/small/small.h"

bool rwpy_is_plain(PyObject *object) {
    return rwpy_is_array(object) || PyFloat_CheckExact(object) || PyLong_CheckExact(object) ||
           PyArray_CheckExact(object) || object == Py_None || PyBool_Check(object) ||
           PyComplex_CheckExact(object) || PyUnicode_CheckExact(object) ||
           PyList_CheckExact(object) || PyType_CheckExact(object) || PyArray_DescrCheck(object) ||
           PyArray_CheckAnyScalarExact(object);
}

bool rwpy_is_ndarray_subclass(PyObject *object) {
    return !rwpy_is_plain(object) && PyArray_Check(object);
}

static bool has_own_override(PyObject *object) {
    if (rwpy_is_plain(object))
        return false;
    PyObject *override = PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__array_ufunc__");
    PyObject *usual =
        override ? PyObject_GetAttrString((PyObject *)&PyArray_Type, "__array_ufunc__") : NULL;
    PyErr_Clear();
    bool own = override && override != usual;
    Py_XDECREF(override);
    Py_XDECREF(usual);
    return own;
}

bool rwpy_overridden(PyObject *const *objects, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = objects[i];
        if (!PyTuple_CheckExact(object) && has_own_override(object))
            return true;
        for (Py_ssize_t k = 0; PyTuple_CheckExact(object) && k < PyTuple_GET_SIZE(object); k++)
            if (has_own_override(PyTuple_GET_ITEM(object, k)))
                return true;
    }
    return false;
}

bool rwpy_method_overridden(const char *method, PyObject *const *args, Py_ssize_t count) {
    if (count < 2 || !PyTuple_CheckExact(args[1]) || strcmp(method, "at") != 0)
        return rwpy_overridden(args, count);
    return rwpy_overridden(args, 1) || rwpy_overridden(args + 2, count - 2);
}

static bool any_small(PyObject *const *objects, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (rwpy_is_small(objects[i]))
            return true;
    return false;
}

PyObject *rwpy_call_override(rwpy_ufunc *ufunc, const char *method, PyObject *const *args,
                             Py_ssize_t nargs, PyObject *kwnames) {
    /* A SmallArray would hand a sum or a product to NumPy, which groups the terms its own way. */
    bool elementwise = !rw_ufunc_signature(ufunc->handle) &&
                       (!strcmp(method, "__call__") || !strcmp(method, "outer"));
    if (!elementwise && any_small(args, nargs)) {
        PyObject *own = PyObject_GetAttrString((PyObject *)ufunc, method);
        PyObject *result = own ? rwpy_call_plain(own, args, nargs, kwnames, RWPY_NEVER) : NULL;
        Py_XDECREF(own);
        return result;
    }
    PyObject *function = ufunc->numpy
                             ? PyObject_GetAttrString(ufunc->numpy, method)
                             : rwpy_call_hook(RWPY_HOOK_BIND_OVERRIDE, "(Os)", ufunc, method);
    return rwpy_call_and_drop(function, args, nargs, kwnames);
}

PyObject *rwpy_numpy_fallback(PyObject *numpy_ufunc, const char *method, PyObject *const *args,
                              Py_ssize_t nargs, PyObject *kwnames) {
    PyObject *function = rwpy_call_hook(RWPY_HOOK_BIND_NUMPY_FALLBACK, "(Os)", numpy_ufunc, method);
    return rwpy_call_and_drop(function, args, nargs, kwnames);
}

/* NumPy passes an `array=` or `indices=` both among the inputs and among the keywords. */
static bool repeats_an_input(PyObject *keyword) {
    return !PyUnicode_CompareWithASCIIString(keyword, "array") ||
           !PyUnicode_CompareWithASCIIString(keyword, "indices");
}

static PyObject *without_repeats(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                                 PyObject *kwnames) {
    PyObject *keywords = PyDict_New();
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(kwnames); k++) {
        PyObject *name = PyTuple_GET_ITEM(kwnames, k);
        if (!repeats_an_input(name) && PyDict_SetItem(keywords, name, args[nargs + k]))
            Py_CLEAR(keywords);
    }
    PyObject *override = keywords ? PyObject_GetAttrString(self, "__array_ufunc__") : NULL;
    PyObject *result =
        override ? PyObject_VectorcallDict(override, args, (size_t)nargs, keywords) : NULL;
    Py_XDECREF(override);
    Py_XDECREF(keywords);
    return result;
}

static bool any_subclass(PyObject *const *objects, Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++)
        if (rwpy_is_ndarray_subclass(objects[i]))
            return true;
    return false;
}

static PyObject *array_ufunc(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
                             PyObject *kwnames) {
    if (nargs < 2 || !PyUnicode_Check(args[1])) {
        PyErr_SetString(PyExc_TypeError, "__array_ufunc__ takes a ufunc and a method's name first");
        return NULL;
    }
    PyObject *numpy_ufunc = args[0], *name = args[1];
    const char *method = PyUnicode_AsUTF8(name);
    if (!method)
        return NULL;
    for (Py_ssize_t k = 0; kwnames && k < PyTuple_GET_SIZE(kwnames); k++)
        if (repeats_an_input(PyTuple_GET_ITEM(kwnames, k)))
            return without_repeats(self, args, nargs, kwnames);
    args += 2;
    nargs -= 2;
    if (rwpy_method_overridden(method, args, rwpy_count_arguments(nargs, kwnames)))
        Py_RETURN_NOTIMPLEMENTED;
    if (rwpy_count_arguments(nargs, kwnames) == nargs && any_subclass(args, nargs) &&
        strcmp(method, "__call__") == 0) {
        PyObject *result =
            rwpy_call_hook(RWPY_HOOK_CALL_ON_WHOLE, "(ON)", numpy_ufunc, rwpy_pack(args, nargs));
        if (result != Py_NotImplemented)
            return result;
        Py_DECREF(result);
    }
    PyObject *ufunc = (PyObject *)rwpy_builtin_for(numpy_ufunc);
    if (ufunc && strcmp(method, "__call__") == 0)
        return rwpy_call_ufunc(ufunc, args, (size_t)nargs, kwnames);
    if (ufunc && PyObject_HasAttr(ufunc, name))
        return rwpy_call_and_drop(PyObject_GetAttr(ufunc, name), args, nargs, kwnames);
    return rwpy_numpy_fallback(numpy_ufunc, method, args, nargs, kwnames);
}

PyMethodDef rwpy_override_array_methods[] = {
    {"__array_ufunc__", RWPY_CFUNCTION(array_ufunc), METH_FASTCALL | METH_KEYWORDS, NULL},
    {0},
};
