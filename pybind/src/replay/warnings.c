/*
 * A worker's warning comes to the controller after the call that it is about. So the controller
 * keeps the user's line for its latest calls that ran any work.
 */
#include "pybind/src/replay/internal.h"

enum { SITES = 256 };

typedef struct site {
    uint64_t call;
    PyCodeObject *code;
    int instruction;
    PyObject *module; /* its name */
} site;

static site sites[SITES];
static unsigned newest;
static PyObject *waiting;

static const site *site_of(uint64_t call) {
    unsigned place = newest;
    for (unsigned back = 1; back < SITES && sites[(newest - back) % SITES].call >= call; back++)
        place = newest - back;
    return &sites[place % SITES];
}

static void keep(const rwpy_notice *notice) {
    const site *at = site_of(notice->call);
    PyObject *entry = Py_BuildValue("KsOiO", (unsigned long long)notice->call, notice->text,
                                    at->code ? at->code->co_filename : Py_None,
                                    at->code ? PyCode_Addr2Line(at->code, at->instruction) : 0,
                                    at->module ? at->module : Py_None);
    if (!entry || !(waiting || (waiting = PyList_New(0))) || PyList_Append(waiting, entry))
        PyErr_Clear();
    Py_XDECREF(entry);
}

void rwpy_note_site(void) {
    PyFrameObject *frame = (PyFrameObject *)Py_XNewRef(PyEval_GetFrame());
    while (frame && rwpy_is_our_frame(frame))
        Py_SETREF(frame, PyFrame_GetBack(frame));
    if (frame) {
        site *at = &sites[++newest % SITES];
        at->call = rwpy_call_number;
        at->instruction = PyFrame_GetLasti(frame);
        Py_XSETREF(at->code, PyFrame_GetCode(frame));
        Py_XSETREF(at->module, Py_XNewRef(rwpy_module_of(frame)));
        Py_DECREF(frame);
    }
    for (rwpy_notice notice; rwpy_receive_notice(&notice, false);)
        keep(&notice);
}

/* Each worker's last notice is empty. */
void rwpy_await_last_notices(void) {
    for (int left = rw_context_size(rwpy_world->handle) - 1; left;) {
        rwpy_notice notice;
        rwpy_receive_notice(&notice, true);
        if (notice.text[0])
            keep(&notice);
        else
            left--;
    }
}

PyObject *rwpy_take_warnings(void) {
    PyObject *taken = waiting;
    waiting = NULL;
    return taken;
}

static PyObject *forward_warning(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text = NULL;
    if (!PyArg_ParseTuple(args, "s", &text))
        return NULL;
    rwpy_notice notice = {.call = rwpy_call_number};
    snprintf(notice.text, sizeof notice.text, "%s", text);
    rwpy_send_notice(&notice);
    Py_RETURN_NONE;
}

PyMethodDef rwpy_warning_functions[] = {
    {"forward_warning", forward_warning, METH_VARARGS, "forward_warning(text): on a worker."},
    {0},
};
