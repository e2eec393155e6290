/* `target[...] = value`. */
#include "pybind/src/ops/ops.h"
#include "pybind/src/small/small.h"

static PyArray_Descr *descr_of(PyObject *array) {
    return rwpy_is_array(array) ? rwpy_descr(rw_array_dtype(rwpy_handle(array)))
                                : PyArray_DESCR((PyArrayObject *)array);
}

/* Whether rw_assign can do the cast. It would not warn of discarding an imaginary part. */
static bool library_casts(PyArray_Descr *from, PyArray_Descr *to) {
    if (PyDataType_ISNUMBER(from) && PyDataType_ISNUMBER(to) && PyDataType_ISNOTSWAPPED(to) &&
        (!PyDataType_ISCOMPLEX(from) || PyDataType_ISCOMPLEX(to)) &&
        from->type_num != NPY_LONGDOUBLE && from->type_num != NPY_CLONGDOUBLE &&
        to->type_num != NPY_LONGDOUBLE && to->type_num != NPY_CLONGDOUBLE)
        return true;
    return PyArray_EquivTypes(from, to);
}

PyObject *rwpy_packed(PyObject *value, PyArray_Descr *descr) {
    if (!descr)
        return NULL;
    Py_INCREF(descr);
    PyObject *element = PyArray_Zeros(0, NULL, descr, 0);
    if (element && PyArray_Pack(descr, PyArray_DATA((PyArrayObject *)element), value))
        Py_CLEAR(element);
    return element;
}

/* `value` as an array that rw_assign can take. */
static PyObject *prepare(PyObject *value, PyArray_Descr *to) {
    if (rwpy_is_array(value) || PyArray_Check(value)) {
        PyArray_Descr *from = descr_of(value);
        if (!from)
            return NULL;
        return library_casts(from, to) ? Py_NewRef(value)
                                       : PyObject_CallMethod(value, "astype", "(O)", to);
    }
    /* NumPy converts numbers and lists straight to the target's dtype, with checks of range. */
    if (PyArray_IsScalar(value, Generic))
        return rwpy_packed(value, to);
    Py_INCREF(to);
    return PyArray_FromAny(value, to, 0, 0, NPY_ARRAY_FORCECAST, NULL);
}

/* A list of split arrays becomes one, and another library's array becomes NumPy's. */
static PyObject *adapt(PyObject *target, PyObject *value) {
    /* As in NumPy, an array without a mask takes the data that lie under one. */
    if (rwpy_is_array(target) && rwpy_is_masked(value))
        return PyArray_View((PyArrayObject *)value, NULL, &PyArray_Type);
    if (PyList_Check(value) || PyTuple_Check(value))
        return rwpy_call_hook(RWPY_HOOK_STACK_SEQUENCE, "(O)", value);
    return rwpy_adapt(value);
}

PyObject *rwpy_value_for(PyObject *target, PyObject *value) {
    if (rwpy_is_array(target) && rwpy_follow_names((rwpy_array *)target))
        return NULL;
    PyArray_Descr *descr = descr_of(target);
    PyObject *adapted = descr ? adapt(target, value) : NULL;
    PyObject *prepared = adapted ? prepare(adapted, descr) : NULL;
    Py_XDECREF(adapted);
    return prepared;
}

rw_array *rwpy_source_for(rwpy_call *call, const rw_array *target, PyObject *value) {
    return target && rwpy_is_swapped(rw_array_dtype(target)) ? rwpy_stored(call, value)
                                                             : rwpy_input(call, value, RWPY_STRONG);
}

static int assign_at_once(PyObject *target, PyObject *value) {
    int outcome = 0;
    if (rwpy_assign_brief(target, value, &outcome))
        return outcome;
    PyObject *prepared = rwpy_value_for(target, value);
    if (!prepared)
        return -1;
    rwpy_call call;
    rwpy_begin(&call, (PyObject *[]){target, prepared}, 2);
    call.elementwise = rwpy_is_array(target);
    rw_array *to = rwpy_output(&call, target);
    rw_array *from = rwpy_source_for(&call, to, prepared);
    outcome = rwpy_enter(&call) ? -1 : rwpy_leave(&call, rw_assign(to, from));
    Py_DECREF(prepared);
    return outcome;
}

int rwpy_assign(PyObject *target, PyObject *value) {
    if (!PyList_Check(value) && !PyTuple_Check(value))
        return assign_at_once(target, value);
    PyObject *none = rwpy_call_hook(RWPY_HOOK_ASSIGN_ITEMS, "(OO)", target, value);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static PyObject *assign(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *target = NULL, *value = NULL;
    if (!PyArg_ParseTuple(args, "OO", &target, &value))
        return NULL;
    if (!rwpy_is_array(target) && !PyArray_Check(target))
        return PyErr_Format(PyExc_TypeError, "an output must be a rankwise or NumPy array, not %s",
                            Py_TYPE(target)->tp_name);
    return assign_at_once(target, value) ? NULL : Py_NewRef(Py_None);
}

PyMethodDef rwpy_assign_functions[] = {
    {"assign", assign, METH_VARARGS, "`target[...] = value`, where either may be NumPy's."},
    {0},
};
