/* Rank 0's side: sending a call, making it, and what waits for its end. */
#include "pybind/src/replay/internal.h"
#include "pybind/src/runtime/filters.h"

#include <fenv.h>
#include <pthread.h>

/* The release of so large an array does not wait for the next call, which may be far off. */
enum { URGENT_ELEMENTS = 1 << 23 };

/* Views wait for the next call until their records take so much room. */
enum { WAITING_BYTES = 1024 };

PyObject *rwpy_getitem, *rwpy_setitem;

/* From `_launcher/control.py`, which says what each is. */
static PyObject *pack, *describe_rules, *settle, *show_warnings, *errstate_variable;

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool keeps_turn; /* between its calls too */
/* Once the program is ending, only the thread that keeps the turn may make calls. */
static bool ending, stopped;
static rwpy_message message, releases;
static PyObject *postponed; /* a list of (function, arguments), or NULL */

static struct {
    PyObject *errstate, *policy;
    int rounding;
} rules_sent;

/* They have a queue of their own, since an Array may die while a record is half written. */
static void put_releases(void) {
    if (releases.size)
        rwpy_put(&message, releases.data, releases.size);
    releases.size = 0;
}

static void send_message(void) {
    rwpy_send(&message);
    rwpy_end_message(&message);
    rwpy_begin_message(&message);
}

static void send_record(rwpy_record record) {
    put_releases();
    rwpy_put_tag(&message, record);
    send_message();
}

static void release_name(uint64_t name, int64_t elements) {
    if (rwpy_own_role != RWPY_CONTROLLER || stopped)
        return;
    char record[1 + sizeof name] = {RWPY_RELEASE};
    memcpy(record + 1, &name, sizeof name);
    rwpy_put(&releases, record, sizeof record);
    if (elements >= URGENT_ELEMENTS && !ending && !pthread_mutex_trylock(&turn)) {
        put_releases();
        send_message();
        pthread_mutex_unlock(&turn);
    }
}

static void put_pickle(rwpy_record record, PyObject *bytes) {
    rwpy_put_tag(&message, record);
    rwpy_put_number(&message, PyBytes_GET_SIZE(bytes));
    rwpy_put(&message, PyBytes_AS_STRING(bytes), (size_t)PyBytes_GET_SIZE(bytes));
}

/* Both objects are new after every change. Gives None if the workers have these rules. */
static PyObject *changed_rules(void) {
    PyObject *errstate = NULL, *policy = Py_XNewRef(rwpy_warning_policy()), *rules = NULL;
    if (policy && !PyContextVar_Get(errstate_variable, NULL, &errstate)) {
        bool same = errstate == rules_sent.errstate && policy == rules_sent.policy &&
                    fegetround() == rules_sent.rounding;
        rules = same ? Py_NewRef(Py_None) : PyObject_CallNoArgs(describe_rules);
    }
    if (rules) {
        rules_sent.rounding = fegetround();
        Py_XSETREF(rules_sent.errstate, Py_XNewRef(errstate));
        Py_XSETREF(rules_sent.policy, Py_NewRef(policy));
    }
    Py_XDECREF(errstate);
    Py_XDECREF(policy);
    return rules;
}

typedef struct call {
    PyObject *function, *const *args, *kwnames;
    Py_ssize_t nargs;
    PyObject *pickle; /* of all those, or NULL if none is unusual */
    unsigned traits;
} call;

static int send_call(const call *own) {
    if (stopped || (ending && !keeps_turn)) {
        PyErr_SetString(PyExc_RuntimeError,
                        "the program is ending, and this thread can no longer use split arrays");
        return -1;
    }
    PyObject *rules = changed_rules();
    if (!rules)
        return -1;
    put_releases();
    if (rules != Py_None) {
        put_pickle(RWPY_RULES, rules);
        rwpy_put_number(&message, rules_sent.rounding);
    }
    Py_DECREF(rules);
    size_t preamble = message.size;
    if (own->pickle) {
        put_pickle(RWPY_PICKLED_CALL, own->pickle);
    } else {
        Py_ssize_t count = rwpy_count_arguments(own->nargs, own->kwnames);
        rwpy_put_tag(&message, RWPY_CALL);
        rwpy_put_value(&message, own->function);
        rwpy_put_value(&message, own->kwnames ? own->kwnames : Py_None);
        rwpy_put_number(&message, count);
        for (Py_ssize_t k = 0; k < count; k++)
            rwpy_put_value(&message, own->args[k]);
    }
    bool fits = !message.out_of_memory;
    message.size = fits ? message.size : preamble;
    rwpy_call_number += fits;
    if (!fits || !(own->traits & RWPY_MAKES_VIEW) || message.size > WAITING_BYTES)
        send_message();
    return fits ? 0 : (PyErr_NoMemory(), -1);
}

/* The exception stays: if the agreement fails, so does every later one, and says why. */
static void share_failure(void) {
    PyObject *type = NULL, *exception = NULL, *traceback = NULL;
    PyErr_Fetch(&type, &exception, &traceback);
    send_record(RWPY_FAILED);
    Py_XDECREF(PyObject_CallFunction(settle, "K", (unsigned long long)rwpy_call_number));
    PyErr_Restore(type, exception, traceback);
}

static int64_t count_passes(void) {
    return rw_context_counter(rwpy_world->handle, RW_COUNT_PASSES);
}

static PyObject *make_call(const call *own) {
    if (send_call(own))
        return NULL;
    int64_t passes = count_passes();
    PyObject *result =
        PyObject_Vectorcall(own->function, own->args, (size_t)own->nargs, own->kwnames);
    if (result && rwpy_name_results(result))
        Py_CLEAR(result);
    if (!result)
        share_failure();
    else if (passes != count_passes() || !(rwpy_is_array(result) || result == Py_None) ||
             own->traits & RWPY_IN_PYTHON)
        rwpy_note_site();
    return result;
}

static int postpone(PyObject *function, PyObject *arguments) {
    PyObject *entry = arguments ? PyTuple_Pack(2, function, arguments) : NULL;
    bool added =
        entry && (postponed || (postponed = PyList_New(0))) && !PyList_Append(postponed, entry);
    Py_XDECREF(entry);
    Py_XDECREF(arguments);
    return added ? 0 : -1;
}

/* Takes both. All of the functions run, and the last exception is the one that is raised. */
static PyObject *run_postponed(PyObject *list, PyObject *result) {
    for (Py_ssize_t k = 0; k < PyList_GET_SIZE(list); k++) {
        PyObject *type = NULL, *exception = NULL, *traceback = NULL;
        PyObject *entry = PyList_GET_ITEM(list, k);
        PyErr_Fetch(&type, &exception, &traceback);
        PyObject *outcome =
            PyObject_CallObject(PyTuple_GET_ITEM(entry, 0), PyTuple_GET_ITEM(entry, 1));
        if (outcome) {
            Py_DECREF(outcome);
            PyErr_Restore(type, exception, traceback);
        } else {
            Py_CLEAR(result);
            Py_XDECREF(type);
            Py_XDECREF(exception);
            Py_XDECREF(traceback);
        }
    }
    Py_DECREF(list);
    return result;
}

static void await_turn(void) {
    if (!keeps_turn && pthread_mutex_trylock(&turn)) {
        PyThreadState *thread = PyEval_SaveThread();
        pthread_mutex_lock(&turn);
        PyEval_RestoreThread(thread);
    }
}

/* Gives whether the garbage collector was on. */
static bool take_turn(void) {
    await_turn();
    rwpy_replaying = true;
    rwpy_replay_frame = PyEval_GetFrame();
    return PyGC_Disable();
}

/* Takes `result`, which may be NULL. */
static PyObject *end_turn(bool collects, PyObject *result) {
    PyObject *warnings = result ? rwpy_take_warnings() : NULL;
    if (warnings && postpone(show_warnings, Py_BuildValue("(N)", warnings)))
        Py_CLEAR(result);
    PyObject *list = postponed;
    postponed = NULL;
    if (collects)
        PyGC_Enable();
    rwpy_replaying = false;
    if (!keeps_turn)
        pthread_mutex_unlock(&turn);
    return list ? run_postponed(list, result) : result;
}

static PyObject *replay(const call *own) {
    bool collects = take_turn();
    return end_turn(collects, make_call(own));
}

bool rwpy_replay(PyObject *function, PyObject *const *args, Py_ssize_t nargs, PyObject *kwnames,
                 unsigned traits, PyObject **result) {
    Py_ssize_t count = rwpy_count_arguments(nargs, kwnames);
    unsigned found = rwpy_survey(args, count);
    /* A loop's thread would wait for the turn of the call that it works for. */
    if (!(found & RWPY_SPLIT || traits & RWPY_WITHOUT_ARRAYS) || rwpy_in_external_loop)
        return false;
    found |= rwpy_survey(&function, 1) | (kwnames ? rwpy_survey(&kwnames, 1) : 0);
    if (!(found & RWPY_UNUSUAL) && !(found & RWPY_SMALL && traits & RWPY_DISPATCHES)) {
        *result = replay(&(call){function, args, kwnames, nargs, NULL, traits});
        return true;
    }
    PyObject *packed = PyObject_CallFunction(pack, "ONOI", function, rwpy_pack(args, count),
                                             kwnames ? kwnames : Py_None, traits);
    bool is_local = packed == Py_None;
    PyObject *values = NULL, *pickle = NULL, *kept = NULL;
    *result = NULL;
    if (packed && !is_local &&
        PyArg_ParseTuple(packed, "O!SO", &PyTuple_Type, &values, &pickle, &kept))
        *result = replay(&(call){function, PySequence_Fast_ITEMS(values), kwnames, nargs, pickle,
                                 traits & ~RWPY_MAKES_VIEW});
    Py_XDECREF(packed);
    return !is_local;
}

static void hear_from_workers(void) {
    send_record(RWPY_REPORT);
    rwpy_await_last_notices();
}

static void stop_workers(PyObject *Py_UNUSED(capsule)) {
    if (rwpy_own_role != RWPY_CONTROLLER)
        return;
    hear_from_workers();
    send_record(RWPY_STOP);
    stopped = true;
    rwpy_close_channel();
}

static PyObject *start_replay(PyObject *Py_UNUSED(module), PyObject *args) {
    if (!PyArg_ParseTuple(args, "OOOOOOO", &pack, &describe_rules, &settle, &show_warnings,
                          &errstate_variable, &rwpy_getitem, &rwpy_setitem) ||
        rwpy_init_names())
        return NULL;
    /* The interpreter's own dictionary outlasts the exit handlers and every module's objects. */
    PyObject *capsule = PyCapsule_New(&turn, NULL, stop_workers);
    if (!capsule || PyDict_SetItemString(PyInterpreterState_GetDict(PyInterpreterState_Get()),
                                         "rankwise.workers", capsule))
        return NULL;
    Py_DECREF(capsule);
    Py_INCREF(args);
    rwpy_release_name = release_name;
    rwpy_own_role = rwpy_open_channel() ? RWPY_WORKER : RWPY_CONTROLLER;
    rwpy_begin_message(&message);
    Py_RETURN_NONE;
}

static PyObject *begin_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (!rwpy_controls() || ending)
        Py_RETURN_NONE;
    bool collects = take_turn();
    hear_from_workers();
    /* The mutex no longer counts: Python may end a daemon thread that has just got it. */
    ending = keeps_turn = true;
    pthread_mutex_unlock(&turn);
    return end_turn(collects, Py_NewRef(Py_None));
}

static PyObject *keep_turn(PyObject *Py_UNUSED(module), PyObject *keep) {
    if (!rwpy_controls() || ending)
        Py_RETURN_NONE;
    if (keep == Py_True)
        await_turn();
    else if (keeps_turn)
        pthread_mutex_unlock(&turn);
    keeps_turn = keep == Py_True;
    Py_RETURN_NONE;
}

static PyObject *leave_replay(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    rwpy_own_role = RWPY_PEER;
    Py_RETURN_NONE;
}

static PyObject *controls(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyBool_FromLong(rwpy_controls());
}

static PyObject *refuse(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *what = NULL;
    if (!PyArg_ParseTuple(args, "s", &what))
        return NULL;
    return rwpy_controls() ? rwpy_refuse_on_controller(what) : Py_NewRef(Py_None);
}

static PyObject *after_next_call(PyObject *Py_UNUSED(module), PyObject *function) {
    return postpone(function, PyTuple_New(0)) ? NULL : Py_NewRef(Py_None);
}

static PyObject *outside_replay(PyObject *Py_UNUSED(module), PyObject *const *args,
                                Py_ssize_t nargs) {
    if (nargs < 1)
        return PyErr_Format(PyExc_TypeError, "outside_replay takes a function");
    if (rwpy_own_role == RWPY_PEER || rwpy_controls())
        return PyObject_Vectorcall(args[0], args + 1, (size_t)nargs - 1, NULL);
    if (rwpy_own_role == RWPY_CONTROLLER && postpone(args[0], rwpy_pack(args + 1, nargs - 1)))
        return NULL;
    Py_RETURN_NONE;
}

PyMethodDef rwpy_controller_functions[] = {
    {"start_replay", start_replay, METH_VARARGS, "Collective. Makes rank 0 the controller."},
    {"begin_exit", begin_exit, METH_NOARGS,
     "Shows the workers' last warnings. They serve this thread alone, until Python has ended."},
    {"keep_turn", keep_turn, METH_O, "keep_turn(bool): meanwhile, other threads' calls wait."},
    {"leave_replay", leave_replay, METH_NOARGS, "For a forked child, which has no workers."},
    {"controls", controls, METH_NOARGS, "Whether this code runs on the controller alone."},
    {"refuse_on_controller", refuse, METH_VARARGS, "Raises for the feature, if `controls()`."},
    {"after_next_call", after_next_call, METH_O, "Calls it once the next replayed call has ended."},
    {"outside_replay", RWPY_CFUNCTION(outside_replay), METH_FASTCALL,
     "outside_replay(function, *args): now, or at the end of the replayed call. No worker does."},
    {0},
};
