/*
 * The usual forms of the functions that time steps call most on split arrays. In Python, checking
 * their arguments takes up to 20 times as long as recording them. All ranks must decide alike,
 * since the general forms also have them compare their arguments.
 */
#include "pybind/src/small/small.h"

enum { MOST_JOINED = 32 };

/* Fills in `given`, with NULL for those left out. False for any other keyword. */
static bool read_arguments(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, int count,
                           const char *const *names, PyObject **given) {
    if (nargs > count || rwpy_controls())
        return false;
    for (int place = 0; place < count; place++)
        given[place] = place < nargs ? args[place] : NULL;
    for (Py_ssize_t k = 0; k < rwpy_count_arguments(0, kwnames); k++) {
        Py_ssize_t place = nargs;
        while (place < count &&
               PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(kwnames, k), names[place]))
            place++;
        if (place == count)
            return false;
        given[place] = args[nargs + k];
    }
    return given[0] != NULL;
}

static bool read_integer(PyObject *object, int64_t *value) {
    int overflow = 0;
    if (PyLong_CheckExact(object))
        *value = PyLong_AsLongAndOverflow(object, &overflow);
    else if (Py_IS_TYPE(object, &PyLongArrType_Type))
        *value = PyArrayScalar_VAL(object, Long);
    else
        return false;
    return !overflow;
}

/* `*axis` holds the default, for a NULL `object`. */
static bool read_axis(PyObject *object, int ndim, int64_t *axis) {
    if ((object && !read_integer(object, axis)) || *axis < -ndim || *axis >= ndim)
        return false;
    *axis += *axis < 0 ? ndim : 0;
    return true;
}

static bool has_numbers(PyObject *object) {
    return rwpy_is_array(object) && rw_dtype_kind(rw_array_dtype(rwpy_handle(object))) != 'V';
}

/* A NULL `axis` is that of a vector. */
static bool add_shift(const rw_array *array, PyObject *shift, PyObject *axis, int64_t *shifts) {
    int64_t places = 0, along = 0;
    int ndim = rw_array_ndim(array);
    if (!read_integer(shift, &places) || (!axis && ndim > 1) || !read_axis(axis, ndim, &along))
        return false;
    int64_t extent = Py_MAX(1, rw_array_shape(array)[along]);
    shifts[along] = (shifts[along] + places % extent) % extent;
    return true;
}

static bool read_shifts(const rw_array *array, PyObject *shift, PyObject *axis, int64_t *shifts) {
    if (!PyTuple_CheckExact(shift))
        return add_shift(array, shift, axis, shifts);
    bool usual = axis && PyTuple_CheckExact(axis) && Py_SIZE(axis) == Py_SIZE(shift);
    for (Py_ssize_t k = 0; usual && k < Py_SIZE(shift); k++)
        usual = add_shift(array, PyTuple_GET_ITEM(shift, k), PyTuple_GET_ITEM(axis, k), shifts);
    return usual;
}

PyObject *rwpy_roll(PyObject *array, const int64_t *shifts) {
    rwpy_call call;
    rwpy_begin(&call, &array, 1);
    rw_array *handle = rwpy_stored(&call, array), *result = NULL;
    if (rwpy_enter(&call))
        return NULL;
    rw_status status = rw_roll(handle, shifts, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static bool roll(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    PyObject *given[3];
    int64_t shifts[RW_MAX_DIMS] = {0};
    if (!read_arguments(args, nargs, kwnames, 3, (const char *[]){"a", "shift", "axis"}, given) ||
        !rwpy_is_array(given[0]) || !given[1] ||
        !read_shifts(rwpy_handle(given[0]), given[1], given[2], shifts))
        return false;
    *result = rwpy_roll(given[0], shifts);
    return true;
}

/* A list or tuple of split arrays of one dtype of numbers. Gives the first. */
static const rw_array *read_parts(PyObject *parts, bool of_one_shape) {
    if ((!PyList_CheckExact(parts) && !PyTuple_CheckExact(parts)) || !Py_SIZE(parts) ||
        Py_SIZE(parts) > MOST_JOINED || !has_numbers(*PySequence_Fast_ITEMS(parts)))
        return NULL;
    const rwpy_array *first = (rwpy_array *)*PySequence_Fast_ITEMS(parts);
    int ndim = rw_array_ndim(first->handle);
    for (Py_ssize_t k = 1; k < Py_SIZE(parts); k++) {
        const rwpy_array *part = (rwpy_array *)PySequence_Fast_ITEMS(parts)[k];
        if (!rwpy_is_array((PyObject *)part) || part->ctx != first->ctx ||
            rw_array_dtype(part->handle) != rw_array_dtype(first->handle) ||
            rw_array_ndim(part->handle) != ndim ||
            (of_one_shape && memcmp(rw_array_shape(part->handle), rw_array_shape(first->handle),
                                    (size_t)ndim * sizeof(int64_t)) != 0))
            return NULL;
    }
    return first->handle;
}

static rw_status stack_views(int count, rw_array *const *parts, int axis, rw_array **result) {
    rw_index key[RW_MAX_DIMS];
    for (int before = 0; before < axis; before++)
        key[before] = (rw_index){RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1};
    key[axis] = (rw_index){.kind = RW_INDEX_NEW_AXIS};
    rw_array *views[MOST_JOINED] = {0};
    rw_status status = RW_OK;
    for (int k = 0; k < count && !status; k++)
        status = rw_slice(parts[k], axis + 1, key, &views[k]);
    if (!status)
        status = rw_concatenate(count, (const rw_array *const *)views, axis, NULL, result);
    for (int k = 0; k < count; k++)
        rw_array_free(views[k]);
    return status;
}

static bool join(PyObject *parts, PyObject *axis, bool stacks, PyObject **result) {
    const rw_array *first = read_parts(parts, stacks);
    int64_t along = 0;
    if (!first || rw_array_ndim(first) + stacks > RW_MAX_DIMS ||
        !read_axis(axis, rw_array_ndim(first) + stacks, &along))
        return false;
    PyObject *held = PySequence_Tuple(parts); /* another thread may change a list meanwhile */
    *result = NULL;
    if (!held)
        return true;
    int count = (int)Py_SIZE(held);
    rw_array *handles[MOST_JOINED], *made = NULL;
    rwpy_call call;
    rwpy_begin(&call, &held, 1);
    for (int k = 0; k < count; k++)
        handles[k] = rwpy_stored(&call, PyTuple_GET_ITEM(held, k));
    if (!rwpy_enter(&call)) {
        rw_status status = stacks ? stack_views(count, handles, (int)along, &made)
                                  : rw_concatenate(count, (const rw_array *const *)handles,
                                                   (int)along, NULL, &made);
        *result = rwpy_finish(&call, status, made, NULL);
    }
    Py_DECREF(held);
    return true;
}

static bool concatenate(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                        PyObject **result) {
    PyObject *given[2];
    return read_arguments(args, nargs, kwnames, 2, (const char *[]){"arrays", "axis"}, given) &&
           join(given[0], given[1], false, result);
}

static bool stack(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    PyObject *given[2];
    return read_arguments(args, nargs, kwnames, 2, (const char *[]){"arrays", "axis"}, given) &&
           join(given[0], given[1], true, result);
}

bool rwpy_stack_list(PyObject *parts, PyObject **result) {
    return !rwpy_controls() && join(parts, NULL, true, result);
}

/* `array[:, ..., start:stop]` */
static PyObject *cut(PyObject *array, int64_t axis, PyObject *start, PyObject *stop) {
    PyObject *key = PyTuple_New(axis + 1);
    for (int64_t k = 0; key && k <= axis; k++) {
        PyObject *slice = k < axis ? PySlice_New(NULL, NULL, NULL) : PySlice_New(start, stop, NULL);
        PyTuple_SET_ITEM(key, k, slice);
        if (!slice)
            Py_CLEAR(key);
    }
    PyObject *view = key ? PyObject_GetItem(array, key) : NULL;
    Py_XDECREF(key);
    return view;
}

static bool diff(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    PyObject *given[3];
    int64_t axis = -1;
    if (!read_arguments(args, nargs, kwnames, 3, (const char *[]){"a", "n", "axis"}, given) ||
        given[1] || !has_numbers(given[0]) || rw_array_dtype(rwpy_handle(given[0])) == rw_bool ||
        !read_axis(given[2], rw_array_ndim(rwpy_handle(given[0])), &axis))
        return false;
    PyObject *one = PyLong_FromLong(1), *last = PyLong_FromLong(-1); /* small ones cannot fail */
    PyObject *later = cut(given[0], axis, one, NULL);
    PyObject *earlier = later ? cut(given[0], axis, NULL, last) : NULL;
    *result = earlier ? PyNumber_Subtract(later, earlier) : NULL;
    Py_XDECREF(earlier);
    Py_XDECREF(later);
    Py_DECREF(last);
    Py_DECREF(one);
    return true;
}

static bool where(PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames, PyObject **result) {
    return nargs == 3 && !kwnames && rwpy_is_array(args[0]) && rwpy_where_brief(args, result);
}

rwpy_shortcut *rwpy_shortcut_for_steps(PyObject *numpy_function) {
    static const struct {
        const char *name;
        rwpy_shortcut *function;
    } shortcuts[] = {
        {"concatenate", concatenate},
        {"diff", diff},
        {"roll", roll},
        {"stack", stack},
        {"where", where},
    };
    PyObject *numpy = PyImport_ImportModule("numpy");
    rwpy_shortcut *found = NULL;
    for (size_t k = 0; numpy && k < sizeof shortcuts / sizeof *shortcuts; k++)
        if (PyDict_GetItemString(PyModule_GetDict(numpy), shortcuts[k].name) == numpy_function)
            found = shortcuts[k].function;
    Py_XDECREF(numpy);
    return found;
}
