/* Starting and stopping MPI, and opening and closing contexts. */
#include "pybind/src/runtime/runtime.h"
#include "pybind/src/runtime/internal.h"

#include <mpi.h>
#include <stdatomic.h>
#include <unistd.h>

static int import_depth, start_depth = -1; /* rw_fork_depth() at import, and at first use */
static double exit_timeout;                /* RW_EXIT_TIMEOUT */
static bool owns_mpi, stopped, closed;
static bool failed;      /* by an uncaught exception, and the watchdog is counting */
static bool exit_fails;  /* the program is ending with a code other than 0 */
static bool ended_badly; /* other ranks were in a call when the contexts closed */

/* What the holder of the lock has just done in MPI, while it waits to have the GIL back. */
typedef enum finished_step { NO_STEP, STARTED_MPI, USED_CONTEXT } finished_step;
static _Atomic finished_step awaiting_gil;

/* A daemon thread never returns from this once the interpreter has gone. */
static void restore_thread(PyThreadState *thread, finished_step step) {
    awaiting_gil = step;
    PyEval_RestoreThread(thread);
    awaiting_gil = NO_STEP;
}

bool rwpy_stopped(void) { return stopped; }

bool rwpy_mpi_started(void) {
    int started = 0;
    MPI_Initialized(&started);
    return started;
}

static bool mpi_finished(void) {
    int finished = 0;
    MPI_Finalized(&finished);
    return finished;
}

static int world_size(void) {
    int size = 1;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

static int world_rank(void) {
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

void rwpy_abort_job(int code) {
    if (rwpy_mpi_started() && !mpi_finished())
        MPI_Abort(MPI_COMM_WORLD, code);
}

/* Lets the other ranks clean up first. The watchdog ends this wait. */
static void report_interrupt(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (MPI_Ibarrier(MPI_COMM_WORLD, &request) != MPI_SUCCESS)
        return;
    fflush(NULL);
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    rwpy_abort_if_interrupted();
}

/* No other thread may be in a call. A rank that is still in one gets a CollectiveError. */
static void close_contexts(void) {
    if (closed)
        return;
    stopped = closed = true;
    /* The other ranks may be in MPI calls of the program's own, and never hear of this. */
    bool fails = (failed || exit_fails) && world_size() > 1;
    if (fails && !failed) {
        fflush(NULL);
        rwpy_watch_exit(world_rank(), exit_timeout);
    }
    if (rw_context_free_all() && !failed) {
        if (!rw_closing_failure_is_repeated())
            fprintf(stderr, "rankwise.CollectiveError: %s\n", rw_last_error());
        ended_badly = true;
    }
    if (fails && rwpy_launcher_interrupted())
        report_interrupt();
}

/*
 * Waiting for the other ranks is left until the interpreter has gone. By then every exit handler
 * has run and every file is closed, and `python -m mpi4py` has had its turn to abort.
 */
static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (rw_fork_depth() != start_depth && !failed)
        Py_RETURN_NONE;
    rwpy_refuse_other_threads();
    rw_prepare_to_finalize(); /* mpi4py's comes without notice */
    /* A daemon thread may be in a call, which after a failure might never end. */
    if (!failed) {
        if (rwpy_lock())
            return NULL;
        rwpy_unlock();
    }
    stopped = true;
    Py_RETURN_NONE;
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes first, whoever calls it. */
static int close_before_finalize(MPI_Comm Py_UNUSED(comm), int Py_UNUSED(key),
                                 void *Py_UNUSED(value), void *Py_UNUSED(state)) {
    if (!Py_IsInitialized()) {
        close_contexts();
        return MPI_SUCCESS;
    }
    PyGILState_STATE gil = PyGILState_Ensure();
    if (rwpy_lock()) {
        PyErr_WriteUnraisable(NULL);
    } else {
        stopped = true;
        PyThreadState *thread = PyEval_SaveThread();
        close_contexts();
        PyEval_RestoreThread(thread);
        rwpy_unlock();
    }
    PyGILState_Release(gil);
    return MPI_SUCCESS;
}

/* Runs as the process exits, and so after mpi4py has finalised an MPI that it started. */
static void finish(void) {
    if (rw_fork_depth() != start_depth)
        return;
    if (!mpi_finished())
        close_contexts();
    /* Finalising first lets the other ranks print their tracebacks before the launcher acts. */
    if ((owns_mpi || ended_badly) && !mpi_finished())
        MPI_Finalize();
    if (ended_badly) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

/* The other ranks open `world` after MPI_Init, and hear of the failure through it. */
static void join_and_leave(bool has_reported) {
    rwpy_watch_start_up(false);
    rw_context *world = NULL;
    if (!rw_context_create(MPI_COMM_WORLD, NULL, &world)) {
        if (has_reported) /* so that they add no traceback */
            rw_context_should_report(world, "", false, 0);
        close_contexts();
    }
    MPI_Finalize();
}

/* The launcher ends the job when one rank has gone, so wait until the others have cleaned up. */
static void finish_after_failure(void) {
    if (rw_fork_depth() != import_depth)
        return;
    fflush(NULL);
    /* A thread that is left in a call may be using MPI. The watchdog ends this wait. */
    while (rwpy_lock_sequence() % 2 && awaiting_gil == NO_STEP)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    if (awaiting_gil == STARTED_MPI) {
        join_and_leave(true);
    } else if (rwpy_mpi_started() && !mpi_finished()) {
        close_contexts();
        MPI_Finalize();
    }
}

/*
 * MPI_Init would abort in a child that has the launcher's variables but not its connection. If the
 * parent imported rankwise, _launcher/children.py has removed those variables.
 */
static int refuse_lost_launcher(void) {
    if (rwpy_mpi_started() || !rw_launcher().disconnected)
        return 0;
    PyErr_SetString(PyExc_RuntimeError,
                    "this process is a child of a rank, and cannot join its job; to run it on its "
                    "own, import rankwise in the parent first, or remove the PMI_* variables");
    return -1;
}

#ifdef __GLIBC__
static void note_exit_code(int code, void *Py_UNUSED(state)) { exit_fails |= code != 0; }
#endif

static int start_mpi(void) {
    if (!rwpy_mpi_started()) {
        int provided = 0;
        if (rw_launcher().ranks > 1)
            rwpy_watch(rw_launcher().rank);
        rwpy_watch_start_up(rw_launcher().ranks > 1);
        PyThreadState *thread = PyEval_SaveThread();
        /* Our own calls take turns, but the program's threads may use mpi4py meanwhile. */
        int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        restore_thread(thread, code == MPI_SUCCESS ? STARTED_MPI : NO_STEP);
        rwpy_watch_start_up(false);
        if (code != MPI_SUCCESS) {
            PyErr_Format(PyExc_RuntimeError, "MPI_Init_thread failed with code %d", code);
            return -1;
        }
        owns_mpi = true;
    }
    start_depth = rw_fork_depth();
    if (world_size() > 1)
        rwpy_watch(world_rank());
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, close_before_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    atexit(finish);
#ifdef __GLIBC__
    on_exit(note_exit_code, NULL); /* runs before `finish` */
#endif
    return 0;
}

/* Needs the lock. */
static int prepare_mpi(void) {
    if (closed || mpi_finished()) {
        PyErr_SetString(PyExc_RuntimeError, "MPI has been finalised, so no context can be made");
        return -1;
    }
    if (rw_forked_from_mpi())
        return 0;
    bool refused = refuse_lost_launcher() || rwpy_refuse_second_library();
    return refused || (start_depth < 0 && start_mpi()) ? -1 : 0;
}

/* Needs the lock. */
static int create(rwpy_context *ctx, MPI_Comm comm, int threads) {
    rw_context *handle = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    rw_status status =
        rw_context_create(comm, RW_OPTIONS(rw_context_options, .threads = threads), &handle);
    if (!status && (status = rw_scalar_int(handle, 0, &ctx->keepalive)))
        rw_context_abandon(handle);
    restore_thread(thread, USED_CONTEXT);
    if (status)
        return rwpy_raise(status);
    rw_context_poll(handle, rwpy_poll_interrupt);
    ctx->handle = handle;
    return 0;
}

static int open_context(rwpy_context *ctx, MPI_Comm comm, int threads) {
    if (rwpy_lock())
        return -1;
    /* Another thread may have opened it while this one waited. */
    int outcome = ctx->handle ? 0 : prepare_mpi();
    if (!outcome && !ctx->handle)
        outcome = create(ctx, comm, threads);
    rwpy_unlock();
    return outcome;
}

int rwpy_open_alone(rwpy_context *ctx) { return open_context(ctx, MPI_COMM_SELF, 0); }

int rwpy_open(rwpy_context *ctx, PyObject *comm, int threads) {
    if (comm == Py_None)
        return open_context(ctx, rw_forked_from_mpi() ? MPI_COMM_SELF : MPI_COMM_WORLD, threads);
    if (!PyObject_HasAttrString(comm, "handle") || !PyObject_HasAttrString(comm, "Get_rank")) {
        PyErr_Format(PyExc_TypeError,
                     "comm must be an mpi4py communicator (version 4 or later) or None, not %s",
                     Py_TYPE(comm)->tp_name);
        return -1;
    }
    PyObject *number = PyObject_GetAttrString(comm, "handle");
    uintptr_t handle = number ? (uintptr_t)PyLong_AsVoidPtr(number) : 0;
    Py_XDECREF(number);
    return PyErr_Occurred() ? -1 : open_context(ctx, (MPI_Comm)handle, threads);
}

/* -1 unless other ranks may be waiting for this one. */
static int own_rank(void) {
    if (rw_fork_depth() != import_depth || mpi_finished())
        return -1;
    if (rwpy_mpi_started())
        return world_size() > 1 ? world_rank() : -1;
    rw_launch launch = rw_launcher();
    return launch.ranks > 1 && !launch.disconnected ? launch.rank : -1;
}

/* If another thread is in a call, the child cannot use the library anyway. */
static PyObject *prepare_to_fork(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (stopped || own_rank() < 0 || !rwpy_is_idle())
        Py_RETURN_NONE;
    if (rwpy_lock())
        return NULL;
    return rwpy_unlock_with(rw_prepare_to_fork()) ? NULL : Py_NewRef(Py_None);
}

static PyObject *prepare_to_finalize(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    rw_prepare_to_finalize();
    Py_RETURN_NONE;
}

static PyObject *rank_among_peers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    int rank = own_rank();
    return rank < 0 ? Py_NewRef(Py_None) : PyLong_FromLong(rank);
}

static PyObject *should_report(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *error = NULL;
    int secondary = 0;
    double seconds = 0;
    if (!PyArg_ParseTuple(args, "ypd", &error, &secondary, &seconds))
        return NULL;
    rwpy_context *ctx = rwpy_local_context();
    if (!ctx || rwpy_lock())
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    bool report = rw_context_should_report(ctx->handle, error, secondary, seconds);
    restore_thread(thread, USED_CONTEXT);
    rwpy_unlock();
    return PyBool_FromLong(report);
}

/* Neither opens `world` nor takes the lock, since either could wait for other ranks. */
static PyObject *world_period(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    const rw_context *world = rwpy_world->handle;
    if (!world || stopped || rw_context_size(world) == 1)
        Py_RETURN_NONE;
    return Py_BuildValue("KL", (unsigned long long)rw_context_id(world),
                         (long long)rw_context_counter(world, RW_COUNT_AGREEMENTS));
}

static PyObject *set_exit_timeout(PyObject *Py_UNUSED(module), PyObject *args) {
    return PyArg_ParseTuple(args, "d", &exit_timeout) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *begin_failure(PyObject *Py_UNUSED(module), PyObject *args) {
    int rank = 0;
    if (!PyArg_ParseTuple(args, "i", &rank))
        return NULL;
    if (!failed) {
        failed = true;
        rwpy_watch_exit(rank, exit_timeout);
        /* The last to be registered runs first: before mpi4py aborts, or Python dies of SIGINT. */
        Py_AtExit(finish_after_failure);
    }
    Py_RETURN_NONE;
}

static PyObject *note_failing_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    exit_fails = true;
    Py_RETURN_NONE;
}

static PyObject *renew_world(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return rwpy_renew_world();
}

static PyObject *launch_identity(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    rw_launch launch = rw_launcher();
    return Py_BuildValue("KKO", (unsigned long long)launch.id,
                         (unsigned long long)launch.connection,
                         launch.disconnected ? Py_True : Py_False);
}

static PyObject *check_compiler(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    const char *compiler = NULL;
    rw_status status = rw_compiler_check(&compiler);
    return Py_BuildValue("ON", status ? Py_False : Py_True,
                         PyUnicode_DecodeFSDefault(status ? rw_last_error() : compiler));
}

static PyObject *is_launcher_variable(PyObject *Py_UNUSED(module), PyObject *name) {
    PyObject *bytes = PyUnicode_EncodeFSDefault(name);
    PyObject *answer =
        bytes ? PyBool_FromLong(rw_is_launcher_variable(PyBytes_AS_STRING(bytes))) : NULL;
    Py_XDECREF(bytes);
    return answer;
}

/*
 * A rank that fails before MPI_Init joins the job, only to leave it in good order. Otherwise one
 * launcher would cut the other ranks' cleanup short, and another leave them waiting in MPI_Init.
 */
static void join_to_fail(int code, void *Py_UNUSED(state)) {
    int rank = code && !failed && !rwpy_mpi_started() ? own_rank() : -1, provided = 0;
    if (rank < 0)
        return;
    fflush(NULL);
    failed = true;
    rwpy_watch_exit(rank, exit_timeout);
    rwpy_watch_start_up(true);
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided) == MPI_SUCCESS)
        join_and_leave(false);
}

void rwpy_init_runtime(void) {
    import_depth = rw_fork_depth();
#ifdef __GLIBC__ /* elsewhere an exit handler cannot learn the exit code */
    on_exit(join_to_fail, NULL);
#endif
}

PyMethodDef rwpy_runtime_functions[] = {
    {"stop", stop, METH_NOARGS, "Keeps every context open until the process exits."},
    {"should_report", should_report, METH_VARARGS, "should_report(error, secondary, seconds)"},
    {"world_period", world_period, METH_NOARGS,
     "The id of `world` and its count of agreements, or None unless it is open on several ranks."},
    {"set_exit_timeout", set_exit_timeout, METH_VARARGS, "set_exit_timeout(seconds)"},
    {"begin_failure", begin_failure, METH_VARARGS, "begin_failure(rank)"},
    {"note_failing_exit", note_failing_exit, METH_NOARGS, "The exit code will not be 0."},
    {"renew_world", renew_world, METH_NOARGS, "The `world` of a forked child."},
    {"launch_identity", launch_identity, METH_NOARGS, "(id, connection, disconnected)"},
    {"check_compiler", check_compiler, METH_NOARGS, "(True, its path) or (False, the reason)"},
    {"is_launcher_variable", is_launcher_variable, METH_O, "is_launcher_variable(name)"},
    {"prepare_to_fork", prepare_to_fork, METH_NOARGS, "Waits for the halos on their way."},
    {"prepare_to_finalize", prepare_to_finalize, METH_NOARGS, "Stops the progress thread."},
    {"rank_among_peers", rank_among_peers, METH_NOARGS,
     "This rank's number if other ranks may be waiting for it, or else None."},
    {0},
};
