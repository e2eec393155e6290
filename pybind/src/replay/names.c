/* A name is the number of the call that made the object, and the object's place in its result. */
#include "pybind/src/replay/internal.h"

enum { PLACE_BITS = 20, REMEMBERED = (1 << PLACE_BITS) - 1, MOST_DEPTH = 4, RECENT = 64 };

uint64_t rwpy_call_number;
PyTypeObject *rwpy_column_type;

static PyObject *names;   /* on the controller: by address, since only an Array holds its own */
static PyObject *objects; /* on a worker: by name */
static uint64_t places;   /* in the latest result */

int rwpy_init_names(void) {
    names = PyDict_New();
    objects = PyDict_New();
    return names && objects ? 0 : -1;
}

/* A dict tells numbers apart by their low bits. */
static uint64_t name_for(uint64_t place) { return place << (64 - PLACE_BITS) | rwpy_call_number; }

/* In front of `names`, since every call looks its function up. */
typedef struct recent_name {
    const void *address;
    uint64_t name;
} recent_name;

static recent_name *recent(const void *address) {
    static recent_name table[RECENT];
    return &table[((uintptr_t)address * 0x9E3779B97F4A7C15U >> 32) % RECENT];
}

static int give_name(PyObject *object, uint64_t name) {
    if (rwpy_is_array(object)) {
        ((rwpy_array *)object)->name = name;
        if (rwpy_own_role == RWPY_CONTROLLER)
            return 0;
    }
    PyObject *number = PyLong_FromUnsignedLongLong(name);
    int outcome = number ? 0 : -1;
    if (number && rwpy_own_role == RWPY_WORKER) {
        outcome = PyDict_SetItem(objects, number, object);
    } else if (number) {
        PyObject *address = PyLong_FromVoidPtr(object);
        recent(object)->address = NULL;
        outcome = address ? PyDict_SetItem(names, address, number) : -1;
        Py_XDECREF(address);
    }
    Py_XDECREF(number);
    return outcome;
}

static int name_parts(PyObject *object, int depth) {
    if (depth < MOST_DEPTH && (PyTuple_Check(object) || PyList_Check(object))) {
        for (Py_ssize_t k = 0; k < Py_SIZE(object); k++)
            if (name_parts(PySequence_Fast_ITEMS(object)[k], depth + 1))
                return -1;
        return 0;
    }
    /* Every part has a place, since a gather gives a column on one rank and None on the others. */
    uint64_t place = places++;
    bool is_new = rwpy_is_array(object) ? !((rwpy_array *)object)->name
                                        : Py_IS_TYPE(object, rwpy_column_type);
    return is_new && place < REMEMBERED ? give_name(object, name_for(place)) : 0;
}

int rwpy_name_results(PyObject *result) {
    places = 0;
    return name_parts(result, 0);
}

uint64_t rwpy_name_of(PyObject *object) {
    if (rwpy_is_array(object))
        return ((rwpy_array *)object)->name;
    recent_name *known = recent(object);
    if (known->address == object)
        return known->name;
    PyObject *address = PyLong_FromVoidPtr(object);
    PyObject *name = address ? PyDict_GetItem(names, address) : NULL;
    Py_XDECREF(address);
    if (!address)
        PyErr_Clear();
    if (name)
        *known = (recent_name){object, PyLong_AsUnsignedLongLong(name)};
    return name ? known->name : 0;
}

void rwpy_forget(const void *object) {
    if (rwpy_own_role != RWPY_CONTROLLER)
        return;
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    PyObject *address = PyLong_FromVoidPtr((void *)object);
    PyObject *name = address ? PyDict_GetItem(names, address) : NULL;
    if (name) {
        rwpy_release_name(PyLong_AsUnsignedLongLong(name), 0);
        PyDict_DelItem(names, address);
        recent(object)->address = NULL;
    }
    Py_XDECREF(address);
    PyErr_Restore(type, exception, traceback);
}

PyObject *rwpy_named(uint64_t name) {
    PyObject *number = PyLong_FromUnsignedLongLong(name);
    PyObject *object = number ? PyDict_GetItem(objects, number) : NULL;
    if (number && !object)
        PyErr_Format(PyExc_RuntimeError, "this rank has no result of call %llu",
                     (unsigned long long)(name << PLACE_BITS >> PLACE_BITS));
    Py_XDECREF(number);
    return Py_XNewRef(object);
}

void rwpy_drop_name(uint64_t name) {
    PyObject *number = PyLong_FromUnsignedLongLong(name);
    PyObject *object = number ? PyDict_GetItem(objects, number) : NULL;
    if (object && rwpy_is_array(object))
        ((rwpy_array *)object)->name = 0;
    if (object)
        PyDict_DelItem(objects, number);
    Py_XDECREF(number);
    PyErr_Clear();
}

void rwpy_drop_latest_names(void) {
    while (places)
        rwpy_drop_name(name_for(--places));
}

static PyObject *remember(PyObject *Py_UNUSED(module), PyObject *object) {
    return give_name(object, name_for(REMEMBERED)) ? NULL : Py_NewRef(Py_None);
}

static PyObject *forget(PyObject *Py_UNUSED(module), PyObject *address) {
    rwpy_forget(PyLong_AsVoidPtr(address));
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *name_of(PyObject *Py_UNUSED(module), PyObject *object) {
    return PyLong_FromUnsignedLongLong(rwpy_name_of(object));
}

static PyObject *named(PyObject *Py_UNUSED(module), PyObject *number) {
    uint64_t name = PyLong_AsUnsignedLongLong(number);
    return PyErr_Occurred() ? NULL : rwpy_named(name);
}

PyMethodDef rwpy_name_functions[] = {
    {"remember", remember, METH_O, "remember(object): names it. At most once in a replayed call."},
    {"forget", forget, METH_O, "forget(id): for an object that was remembered, and has gone."},
    {"name_of", name_of, METH_O, "name_of(object): on the controller; 0 if it has none."},
    {"named", named, METH_O, "named(name): on a worker."},
    {0},
};
