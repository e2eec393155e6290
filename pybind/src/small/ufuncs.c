/* NumPy's ufuncs on SmallArrays: by the inner loop, by NumPy, or else by the package's Python. */
#include "pybind/src/small/small.h"
#include "pybind/src/types/types.h"

/* Only NumPy's own ufuncs get a plan. They are fewer than this, and live as long as the process. */
enum { PLACES = 512, MAX_INPUTS = 3 };
static rwpy_plan *plans[PLACES];

static int read_loops(PyObject *rows, rwpy_plan *plan) {
    for (Py_ssize_t k = 0; k < PyList_GET_SIZE(rows); k++) {
        PyArray_Descr *input = NULL, *result = NULL;
        PyUFuncObject *owner = NULL;
        int index = 0;
        if (!PyArg_ParseTuple(PyList_GET_ITEM(rows, k), "O!O!O!i", &PyArrayDescr_Type, &input,
                              &PyArrayDescr_Type, &result, &PyUFunc_Type, &owner, &index))
            return -1;
        if (input->type_num <= NPY_CDOUBLE && owner->functions)
            plan->loops[input->type_num] = (rwpy_loop){
                owner->functions[index], owner->data ? owner->data[index] : NULL, result};
    }
    return 0;
}

static rwpy_plan **place_of(PyObject *ufunc) {
    size_t place = (uintptr_t)ufunc / sizeof(PyUFuncObject) % PLACES;
    while (plans[place] && (PyObject *)plans[place]->ufunc != ufunc)
        place = (place + 1) % PLACES;
    return &plans[place];
}

/* NULL, with nothing raised, for a ufunc that is not NumPy's own or not elementwise. */
static const rwpy_plan *plan_of(PyObject *ufunc) {
    if (*place_of(ufunc))
        return *place_of(ufunc);
    PyObject *answer = rwpy_call_hook(RWPY_HOOK_SMALL_PLAN, "(O)", ufunc), *rows = NULL;
    rwpy_plan *plan = answer && answer != Py_None ? PyMem_Calloc(1, sizeof *plan) : NULL;
    if (plan &&
        PyArg_ParseTuple(answer, "OOO!", &plan->for_real, &plan->for_complex, &PyList_Type,
                         &rows) &&
        !read_loops(rows, plan)) {
        plan->ufunc = (PyUFuncObject *)Py_NewRef(ufunc);
        return *place_of(ufunc) = plan; /* `answer` is kept, for what the plan points to */
    }
    PyMem_Free(plan);
    Py_XDECREF(answer);
    return NULL;
}

/* The type number of an operand that the library's loops can take, or else NPY_NOTYPE. */
static int type_of(PyObject *object) {
    int type = NPY_NOTYPE;
    if (rwpy_is_small_or_plain(object)) {
        type = PyArray_TYPE((PyArrayObject *)object);
    } else if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object)) {
        type = NPY_DOUBLE;
    } else if (PyComplex_CheckExact(object)) {
        type = NPY_CDOUBLE;
    } else if (PyArray_CheckAnyScalarExact(object)) {
        PyArray_Descr *descr = PyArray_DescrFromScalar(object);
        type = descr ? descr->type_num : NPY_NOTYPE;
        Py_XDECREF(descr);
    }
    bool usual = type <= NPY_CDOUBLE && type != NPY_LONGDOUBLE && type != NPY_LONGLONG &&
                 type != NPY_ULONGLONG;
    return usual ? type : NPY_NOTYPE;
}

static bool broadcasts_large(PyObject *const *inputs, int count) {
    double size = 1;
    for (int place = 1, more = true; more; place++) {
        npy_intp longest = 1;
        more = false;
        for (int k = 0; k < count; k++) {
            PyArrayObject *array = (PyArrayObject *)inputs[k];
            if (rwpy_is_small_or_plain(inputs[k]) && PyArray_NDIM(array) >= place) {
                longest = Py_MAX(longest, PyArray_DIM(array, PyArray_NDIM(array) - place));
                more = true;
            }
        }
        size *= (double)longest;
    }
    return size >= (double)rwpy_split_from;
}

static bool is_short_list(PyObject *object) {
    if ((!PyList_CheckExact(object) && !PyTuple_CheckExact(object)) || Py_SIZE(object) > RWPY_TINY)
        return false;
    for (Py_ssize_t i = 0; i < Py_SIZE(object); i++) {
        PyObject *item = PySequence_Fast_ITEMS(object)[i];
        if (!rwpy_is_double(item) && !PyLong_CheckExact(item))
            return false;
    }
    return true;
}

static bool run_with_list(PyObject *ufunc, PyObject *const *inputs, int place, PyObject *out,
                          PyObject **result) {
    PyObject *operands[] = {inputs[0], inputs[1]};
    operands[place] = PyArray_FROM_O(inputs[place]);
    bool ran = !operands[place] || rwpy_run_small(ufunc, operands, out, result);
    Py_XDECREF(operands[place]);
    return ran;
}

bool rwpy_run_small(PyObject *ufunc, PyObject *const *inputs, PyObject *out, PyObject **result) {
    const rwpy_plan *plan = plan_of(ufunc);
    *result = NULL;
    if (!plan)
        return PyErr_Occurred() != NULL;
    if (rwpy_run_direct(plan, inputs, out, result))
        return true;
    int nin = plan->ufunc->nin, count = nin + (out != NULL);
    if (nin > MAX_INPUTS)
        return false;
    for (int k = 0; nin == 2 && k < nin; k++)
        if (is_short_list(inputs[k]))
            return run_with_list(ufunc, inputs, k, out, result);
    PyObject *operands[MAX_INPUTS + 1];
    bool is_complex = false;
    for (int k = 0; k < count; k++) {
        int type = type_of(operands[k] = k < nin ? inputs[k] : out);
        if (type == NPY_NOTYPE)
            return false;
        is_complex |= PyTypeNum_ISCOMPLEX(type);
    }
    if (!out && broadcasts_large(inputs, nin))
        return false;
    *result = rwpy_call_plain(is_complex ? plan->for_complex : plan->for_real, operands, count,
                              NULL, RWPY_NEVER);
    return true;
}

bool rwpy_run_outer(PyObject *ufunc, PyObject *a, PyObject *b, PyObject **result) {
    if (!rwpy_is_small_or_plain(a) || PyArray_NDIM((PyArrayObject *)a) != 1 ||
        !rwpy_is_small_or_plain(b) || PyArray_NDIM((PyArrayObject *)b) != 1)
        return false;
    PyArray_Dims shape = {(npy_intp[]){PyArray_DIM((PyArrayObject *)a, 0), 1}, 2};
    PyObject *column = PyArray_Newshape((PyArrayObject *)a, &shape, NPY_CORDER);
    *result = NULL;
    bool ran = !column || rwpy_run_small(ufunc, (PyObject *[]){column, b}, NULL, result);
    Py_XDECREF(column);
    return ran;
}

PyObject *rwpy_call_with_split(PyObject *ufunc, PyObject *const *args, Py_ssize_t nargs) {
    rwpy_ufunc *ours = rwpy_builtin_for(ufunc);
    PyObject *result = NULL;
    if (ours && rwpy_call_short(ours->handle, args, nargs, &result))
        return result;
    return rwpy_call_plain(ours ? (PyObject *)ours : ufunc, args, nargs, NULL, RWPY_NEVER);
}

static bool is_text(PyObject *object, const char *text) {
    return !PyUnicode_CompareWithASCIIString(object, text);
}

bool rwpy_read_out(PyObject *const *values, PyObject *kwnames, PyObject **out) {
    return rwpy_find_out(values, kwnames, out) && (!*out || rwpy_is_small_or_plain(*out));
}

PyObject *rwpy_small_array_ufunc(PyObject *Py_UNUSED(self), PyObject *const *args, Py_ssize_t nargs,
                                 PyObject *kwnames) {
    if (nargs < 2 || !PyUnicode_Check(args[1])) {
        PyErr_SetString(PyExc_TypeError, "__array_ufunc__ takes a ufunc and a method's name first");
        return NULL;
    }
    PyObject *ufunc = args[0], *method = args[1], *out = NULL, *result = NULL;
    bool is_call = is_text(method, "__call__"), is_numpys = Py_IS_TYPE(ufunc, &PyUFunc_Type);
    bool generalised = is_numpys && ((PyUFuncObject *)ufunc)->core_enabled;
    if (is_call && is_numpys && !generalised && nargs - 2 == ((PyUFuncObject *)ufunc)->nin &&
        rwpy_read_out(args + nargs, kwnames, &out) && rwpy_run_small(ufunc, args + 2, out, &result))
        return result;
    if (is_numpys && !generalised && nargs == 4 && ((PyUFuncObject *)ufunc)->nin == 2 &&
        !rwpy_count_arguments(0, kwnames) && is_text(method, "outer") &&
        rwpy_run_outer(ufunc, args[2], args[3], &result))
        return result;
    if (!generalised && (is_call || is_text(method, "outer")))
        return rwpy_call_and_drop(rwpy_call_hook(RWPY_HOOK_SMALL_BIND_UFUNC, "()"), args, nargs,
                                  kwnames);
    PyObject *function = is_call ? Py_NewRef(ufunc) : PyObject_GetAttr(ufunc, method);
    bool of_split = rwpy_holds_split(args + 2, rwpy_count_arguments(nargs - 2, kwnames));
    if (function)
        result = rwpy_call_plain(function, args + 2, nargs - 2, kwnames,
                                 of_split ? RWPY_NEVER : RWPY_FOR_USER);
    Py_XDECREF(function);
    return result;
}
