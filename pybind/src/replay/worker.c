/* The other ranks' side: reading messages, and making the calls in them. */
#include "pybind/src/replay/internal.h"

#include <fenv.h>

static rwpy_message message;

/* Calls `function` with a view of the pickle that comes next. */
static PyObject *take_pickle(PyObject *function) {
    Py_ssize_t bytes = rwpy_take_number(&message);
    char *data = (char *)rwpy_take(&message, (size_t)bytes);
    return PyObject_CallFunction(function, "N", PyMemoryView_FromMemory(data, bytes, PyBUF_READ));
}

/* As a pickled one is: (function, kwnames or None, arguments). */
static PyObject *take_call(void) {
    PyObject *function = rwpy_take_value(&message);
    PyObject *kwnames = function ? rwpy_take_value(&message) : NULL;
    PyObject *args = kwnames ? PyTuple_New(rwpy_take_number(&message)) : NULL;
    for (Py_ssize_t k = 0; args && k < PyTuple_GET_SIZE(args); k++)
        if (!(PySequence_Fast_ITEMS(args)[k] = rwpy_take_value(&message)))
            Py_CLEAR(args);
    PyObject *call = args ? PyTuple_Pack(3, function, kwnames, args) : NULL;
    Py_XDECREF(function);
    Py_XDECREF(kwnames);
    Py_XDECREF(args);
    return call;
}

/* Takes `call`, which may be NULL. */
static int make_call(PyObject *call) {
    rwpy_call_number++;
    rwpy_name_results(Py_None);
    if (!call) /* the next record cannot be found */
        message.position = message.size;
    if (message.position == message.size)
        rwpy_end_message(&message);
    if (!call)
        return -1;
    PyObject *names = PyTuple_GET_ITEM(call, 1), *args = PyTuple_GET_ITEM(call, 2);
    PyObject *kwnames = names == Py_None ? NULL : names;
    Py_ssize_t nargs = PyTuple_GET_SIZE(args) - rwpy_count_arguments(0, kwnames);
    PyObject *result = PyObject_Vectorcall(PyTuple_GET_ITEM(call, 0), PySequence_Fast_ITEMS(args),
                                           (size_t)nargs, kwnames);
    Py_DECREF(call);
    int outcome = result ? rwpy_name_results(result) : -1;
    Py_XDECREF(result);
    return outcome;
}

enum { NO_MESSAGE = -1 };

/* Acts on the releases that come next, and gives the record that follows them. */
static int next_record(void) {
    for (;;) {
        while (message.position >= message.size)
            if (rwpy_receive(&message))
                return NO_MESSAGE;
        int record = rwpy_take_tag(&message);
        if (record != RWPY_RELEASE)
            return record;
        rwpy_drop_name((uint64_t)rwpy_take_number(&message));
    }
}

static int take_rules(PyObject *follow_rules) {
    PyObject *none = take_pickle(follow_rules);
    Py_XDECREF(none);
    fesetround((int)rwpy_take_number(&message));
    return none ? 0 : -1;
}

static PyObject *serve(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *unpickle = NULL, *follow_rules = NULL;
    if (!PyArg_ParseTuple(args, "OO", &unpickle, &follow_rules))
        return NULL;
    rwpy_replay_frame = PyEval_GetFrame();
    for (;;) {
        int record = next_record();
        switch (record) {
        case RWPY_RULES:
            if (take_rules(follow_rules))
                return NULL;
            break;
        case RWPY_CALL:
        case RWPY_PICKLED_CALL:
            if (make_call(record == RWPY_CALL ? take_call() : take_pickle(unpickle)))
                return NULL;
            break;
        case RWPY_FAILED:
            rwpy_drop_latest_names();
            Py_RETURN_TRUE;
        case RWPY_REPORT:
            rwpy_send_notice(&(rwpy_notice){0});
            break;
        case RWPY_STOP:
            rwpy_close_channel();
            Py_RETURN_FALSE;
        default:
            return NULL;
        }
    }
}

static PyObject *controller_failed(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    int record = next_record();
    return record == NO_MESSAGE ? NULL : PyBool_FromLong(record == RWPY_FAILED);
}

static PyObject *call_number(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromUnsignedLongLong(rwpy_call_number);
}

PyMethodDef rwpy_worker_functions[] = {
    {"serve", serve, METH_VARARGS,
     "serve(unpickle, follow_rules): makes calls until one raises.\n\n"
     "Gives True if one has raised on the controller only, and False at the end."},
    {"controller_failed", controller_failed, METH_NOARGS,
     "Waits to hear whether the latest call raised there. If not, this rank cannot go on."},
    {"call_number", call_number, METH_NOARGS, "The count of replayed calls."},
    {0},
};
