/* The calls behind sorting, searching and interpolation. The package checks their arguments. */
#include "pybind/src/ops/ops.h"

#include "rankwise/sort.h"

static PyObject *sort(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *object = NULL;
    int axis = 0, wanted[2] = {0};
    if (!PyArg_ParseTuple(args, "OO&pp", &object, rwpy_convert_axis, &axis, &wanted[0], &wanted[1]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, &object, 1);
    rw_array *array = rwpy_input(&call, object, RWPY_STRONG);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *made[2] = {0};
    rw_status status =
        rw_sort(array, axis, wanted[0] ? &made[0] : NULL, wanted[1] ? &made[1] : NULL);
    PyObject *absent[] = {wanted[0] ? NULL : Py_None, wanted[1] ? NULL : Py_None};
    return rwpy_finish_tuple(&call, status, 2, made, absent);
}

static PyObject *searchsorted(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *given[2];
    NPY_SEARCHSIDE side = NPY_SEARCHLEFT;
    if (!PyArg_ParseTuple(args, "OOO&", &given[0], &given[1], PyArray_SearchsideConverter, &side))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, 2);
    rw_array *table = rwpy_input(&call, given[0], RWPY_STRONG);
    rw_array *keys = rwpy_input(&call, given[1], RWPY_STRONG);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_searchsorted(
        table, keys, side == NPY_SEARCHLEFT ? RW_SIDE_LEFT : RW_SIDE_RIGHT, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *interp(PyObject *Py_UNUSED(module), PyObject *args) {
    enum { X, XP, FP, LEFT, RIGHT, OPERANDS };
    PyObject *given[OPERANDS];
    if (!PyArg_ParseTuple(args, "OOOOO", &given[X], &given[XP], &given[FP], &given[LEFT],
                          &given[RIGHT]))
        return NULL;
    rwpy_call call;
    rwpy_begin(&call, given, OPERANDS);
    rw_array *inputs[OPERANDS];
    for (int k = 0; k < OPERANDS; k++)
        inputs[k] = rwpy_input(&call, given[k] == Py_None ? NULL : given[k], RWPY_STRONG);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_interp(
        inputs[X], inputs[XP], inputs[FP],
        RW_OPTIONS(rw_interp_options, .left = inputs[LEFT], .right = inputs[RIGHT]), &result);
    return rwpy_finish(&call, status, result, NULL);
}

PyMethodDef rwpy_sort_functions[] = {
    {"sort", sort, METH_VARARGS, "sort(array, axis, values, indices) -> (values, indices)"},
    {"searchsorted", searchsorted, METH_VARARGS, "searchsorted(table, keys, side)"},
    {"interp", interp, METH_VARARGS, "interp(x, xp, fp, left, right)"},
    {0},
};
