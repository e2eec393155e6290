/* Calling NumPy as if SmallArrays were its own arrays, and making SmallArrays of its results. */
#include "pybind/src/small/small.h"

/* Lists may hold themselves, and no array has more axes than this. */
enum { MAX_DEPTH = NPY_MAXDIMS, ON_STACK = 12 };

npy_intp rwpy_split_from = NPY_MAX_INTP;

PyObject *rwpy_plain(PyObject *object) {
    return rwpy_is_small(object) ? PyArray_View((PyArrayObject *)object, NULL, &PyArray_Type)
                                 : Py_NewRef(object);
}

static bool is_sequence(PyObject *object) { return PyList_Check(object) || PyTuple_Check(object); }

enum { SMALL = 1, SPLIT = 2, OTHER_CONTEXT = 4 };

static unsigned contents(PyObject *const *objects, Py_ssize_t count, int depth) {
    unsigned found = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = objects[i];
        if (PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyArray_CheckExact(object))
            continue;
        if (rwpy_is_small(object))
            found |= SMALL;
        else if (is_sequence(object) && depth == MAX_DEPTH)
            return found;
        else if (is_sequence(object))
            found |= contents(PySequence_Fast_ITEMS(object), Py_SIZE(object), depth + 1);
        else if (rwpy_is_array(object) && ((rwpy_array *)object)->ctx != rwpy_world)
            found |= SPLIT | OTHER_CONTEXT;
        else if (rwpy_is_array(object) || rwpy_is_element_view(object))
            found |= SPLIT;
    }
    return found;
}

bool rwpy_holds_split(PyObject *const *objects, Py_ssize_t count) {
    return contents(objects, count, 0) & SPLIT;
}

bool rwpy_holds_other_context(PyObject *const *objects, Py_ssize_t count) {
    return contents(objects, count, 0) & OTHER_CONTEXT;
}

static PyObject *plain_within(PyObject *object, int depth) {
    bool is_list = PyList_CheckExact(object);
    if ((!is_list && !PyTuple_CheckExact(object)) || !(contents(&object, 1, depth) & SMALL))
        return rwpy_plain(object);
    Py_ssize_t count = Py_SIZE(object);
    PyObject *copy = is_list ? PyList_New(count) : PyTuple_New(count);
    for (Py_ssize_t i = 0; copy && i < count; i++) {
        PyObject *item = PySequence_GetItem(object, i);
        PyObject *plain = item ? plain_within(item, depth + 1) : NULL;
        Py_XDECREF(item);
        if (plain)
            PySequence_Fast_ITEMS(copy)[i] = plain;
        else
            Py_CLEAR(copy);
    }
    return copy;
}

/* A call's arguments, as the caller gave them and as NumPy got them. */
typedef struct arguments {
    PyObject *const *given, *const *passed;
    Py_ssize_t count;
    rwpy_splitting splitting;
} arguments;

/* Borrowed, or NULL. A tuple is looked into, since `out` may be one. */
static PyObject *given_for(PyObject *object, PyObject *const *given, PyObject *const *passed,
                           Py_ssize_t count) {
    for (Py_ssize_t i = 0; i < count; i++) {
        if (passed[i] == object)
            return given[i];
        for (Py_ssize_t k = 0; PyTuple_CheckExact(passed[i]) && k < Py_SIZE(passed[i]); k++)
            if (PyTuple_GET_ITEM(passed[i], k) == object)
                return PyTuple_GET_ITEM(given[i], k);
    }
    return NULL;
}

static PyObject *wrap_array(PyObject *array, const arguments *call) {
    PyObject *given = given_for(array, call->given, call->passed, call->count);
    if (given) {
        Py_SETREF(array, Py_NewRef(given));
        return array;
    }
    PyArrayObject_fields *fields = (PyArrayObject_fields *)array;
    if (call->splitting != RWPY_NEVER && PyArray_SIZE((PyArrayObject *)array) >= rwpy_split_from)
        return rwpy_call_hook(RWPY_HOOK_SMALL_LARGE_RESULT, "(NNi)", array,
                              rwpy_pack(call->passed, call->count), call->splitting == RWPY_ALWAYS);
    /* A view's base is the caller's array, and not the stand-in. */
    given = fields->base ? given_for(fields->base, call->given, call->passed, call->count) : NULL;
    if (given && rwpy_is_small(given))
        Py_SETREF(fields->base, Py_NewRef(given));
    return rwpy_as_small(array);
}

static PyObject *wrap(PyObject *result, const arguments *call, int depth) {
    if (result && PyArray_CheckExact(result))
        return wrap_array(result, call);
    if (!result || !is_sequence(result) || Py_REFCNT(result) > 1 || depth == MAX_DEPTH)
        return result;
    /* Nobody else has it, so even a named tuple can be changed in place. */
    for (Py_ssize_t i = 0; i < Py_SIZE(result); i++) {
        PyObject **place = &PySequence_Fast_ITEMS(result)[i], *item = *place;
        *place = Py_NewRef(Py_None);
        item = wrap(item, call, depth + 1);
        if (!item) {
            Py_DECREF(result);
            return NULL;
        }
        Py_SETREF(*place, item);
    }
    return result;
}

PyObject *rwpy_wrap(PyObject *result, rwpy_splitting splitting) {
    return wrap(result, &(arguments){.splitting = splitting}, 0);
}

PyObject *rwpy_call_plain(PyObject *function, PyObject *const *args, Py_ssize_t nargs,
                          PyObject *kwnames, rwpy_splitting splitting) {
    Py_ssize_t count = rwpy_count_arguments(nargs, kwnames), made = 0;
    PyObject *few[ON_STACK] = {0}, *result = NULL;
    PyObject **passed = count <= ON_STACK ? few : PyMem_New(PyObject *, (size_t)count);
    if (!passed)
        return PyErr_NoMemory();
    while (made < count && (passed[made] = plain_within(args[made], 0)))
        made++;
    if (made == count)
        result = wrap(PyObject_Vectorcall(function, passed, (size_t)nargs, kwnames),
                      &(arguments){args, passed, count, splitting}, 0);
    while (made)
        Py_DECREF(passed[--made]);
    if (passed != few)
        PyMem_Free((void *)passed);
    return result;
}
