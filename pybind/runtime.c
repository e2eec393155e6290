/* Starting and stopping MPI, and opening and closing contexts. */
#include "pybind/runtime.h"

#include <mpi.h>
#include <signal.h>
#include <unistd.h>

static int import_depth, start_depth = -1; /* rw_fork_depth() at import, and at first use */
static bool owns_mpi, ended_badly, stopped;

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

/* Needs the lock. A rank that is still in some other call gets a CollectiveError from this. */
static void close_contexts(void) {
    stopped = true;
    PyThreadState *thread = PyEval_SaveThread();
    rw_status status = rw_context_free_all();
    PyEval_RestoreThread(thread);
    if (status) {
        fprintf(stderr, "rankwise.CollectiveError: %s\n", rw_last_error());
        ended_badly = true;
    }
}

static PyObject *stop(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (rw_fork_depth() != start_depth)
        Py_RETURN_NONE;
    if (rwpy_lock())
        return NULL;
    close_contexts();
    rwpy_unlock();
    Py_RETURN_NONE;
}

/* MPI_Finalize deletes MPI_COMM_SELF's attributes first, whoever calls it. */
static int stop_before_finalize(MPI_Comm Py_UNUSED(comm), int Py_UNUSED(key),
                                void *Py_UNUSED(value), void *Py_UNUSED(state)) {
    if (stopped || !Py_IsInitialized())
        return MPI_SUCCESS;
    PyGILState_STATE gil = PyGILState_Ensure();
    Py_XDECREF(stop(NULL, NULL));
    PyGILState_Release(gil);
    return MPI_SUCCESS;
}

/* Runs after the interpreter has gone, so that any exit handler may still use MPI. */
static void finish(void) {
    if (rw_fork_depth() != start_depth)
        return;
    /* Finalising first lets the other ranks print their tracebacks before the launcher acts. */
    if ((owns_mpi || ended_badly) && !mpi_finished())
        MPI_Finalize();
    if (ended_badly) {
        fflush(NULL);
        _exit(EXIT_FAILURE);
    }
}

/* It would take its parent's place in the job, or die in MPI_Init. */
static int refuse_child(void) {
    bool forked =
        rw_fork_depth() != import_depth && (rwpy_mpi_started() || rw_launcher().ranks > 1);
    if (!forked && (rwpy_mpi_started() || !rw_launcher().disconnected))
        return 0;
    PyErr_SetString(PyExc_RuntimeError,
                    forked ? "this process is a forked child of a rank, and cannot make a context; "
                             "use rankwise before the fork, and only calls that send nothing after"
                           : "this process is a child of a rank, and cannot join its job; remove "
                             "the PMI_* variables from its environment to run it on its own");
    return -1;
}

static int start_mpi(void) {
    if (!rwpy_mpi_started()) {
        int provided = 0;
        if (rw_launcher().ranks > 1)
            rwpy_watch(rw_launcher().rank);
        rwpy_watch_start_up(rw_launcher().ranks > 1);
        PyThreadState *thread = PyEval_SaveThread();
        /* Our own calls take turns, but the program's threads may use mpi4py meanwhile. */
        int code = MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &provided);
        PyEval_RestoreThread(thread);
        rwpy_watch_start_up(false);
        if (code != MPI_SUCCESS) {
            PyErr_Format(PyExc_RuntimeError, "MPI_Init_thread failed with code %d", code);
            return -1;
        }
        owns_mpi = true;
    }
    import_depth = start_depth = rw_fork_depth();
    if (world_size() > 1)
        rwpy_watch(world_rank());
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop_before_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_free_keyval(&key);
    Py_AtExit(finish);
    return 0;
}

/* Needs the lock. */
static int prepare_mpi(void) {
    if (stopped || mpi_finished()) {
        PyErr_SetString(PyExc_RuntimeError, "MPI has been finalised, so no context can be made");
        return -1;
    }
    return refuse_child() || rwpy_refuse_second_library() || (start_depth < 0 && start_mpi()) ? -1
                                                                                              : 0;
}

/* Needs the lock. */
static int create(rwpy_context *ctx, MPI_Comm comm, int threads) {
    rw_context *handle = NULL;
    PyThreadState *thread = PyEval_SaveThread();
    rw_status status =
        rw_context_create(comm, RW_OPTIONS(rw_context_options, .threads = threads), &handle);
    if (!status && (status = rw_scalar_int(handle, 0, &ctx->anchor)))
        rw_context_abandon(handle);
    PyEval_RestoreThread(thread);
    if (status)
        return rwpy_raise(status);
    ctx->handle = handle;
    return 0;
}

/* The communicator is `*fortran` if that is given. It can be converted only once MPI runs. */
static int open_context(rwpy_context *ctx, MPI_Comm comm, const MPI_Fint *fortran, int threads) {
    if (rwpy_lock())
        return -1;
    /* Another thread may have opened it while this one waited. */
    int outcome = ctx->handle ? 0 : prepare_mpi();
    if (!outcome && !ctx->handle)
        outcome = create(ctx, fortran ? MPI_Comm_f2c(*fortran) : comm, threads);
    rwpy_unlock();
    return outcome;
}

int rwpy_open_alone(rwpy_context *ctx) { return open_context(ctx, MPI_COMM_SELF, NULL, 0); }

int rwpy_open(rwpy_context *ctx, PyObject *comm, int threads) {
    if (comm == Py_None)
        return open_context(ctx, MPI_COMM_WORLD, NULL, threads);
    if (!PyObject_HasAttrString(comm, "py2f") || !PyObject_HasAttrString(comm, "Get_rank")) {
        PyErr_Format(PyExc_TypeError, "comm must be an mpi4py communicator or None, not %s",
                     Py_TYPE(comm)->tp_name);
        return -1;
    }
    PyObject *number = PyObject_CallMethod(comm, "py2f", NULL);
    MPI_Fint fortran = number ? (MPI_Fint)PyLong_AsLong(number) : 0;
    Py_XDECREF(number);
    return PyErr_Occurred() ? -1 : open_context(ctx, MPI_COMM_NULL, &fortran, threads);
}

static PyObject *rank_among_peers(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    bool running = rw_fork_depth() == import_depth && rwpy_mpi_started() && !mpi_finished();
    return running && world_size() > 1 ? PyLong_FromLong(world_rank()) : Py_NewRef(Py_None);
}

/*
 * MPICH's launcher takes no notice of a rank that exits before MPI_Init, and leaves the others
 * waiting there. It does end the job for a rank that a signal kills.
 */
static void signal_early_failure(int code, void *Py_UNUSED(state)) {
    if (code == 0 || rw_fork_depth() != import_depth || rwpy_mpi_started() ||
        rw_launcher().ranks == 1 || !rw_launcher().connected)
        return;
    fprintf(stderr,
            "rankwise: rank %d exits with code %d before its first call, and ends the job\n",
            rw_launcher().rank, code);
    fflush(NULL);
    signal(SIGTERM, SIG_DFL);
    raise(SIGTERM);
}

void rwpy_init_runtime(void) {
    import_depth = rw_fork_depth();
#ifdef __GLIBC__ /* elsewhere an exit handler cannot learn the exit code */
    on_exit(signal_early_failure, NULL);
#endif
}

PyMethodDef rwpy_runtime_functions[] = {
    {"stop", stop, METH_NOARGS, "Closes every context. Collective."},
    {"rank_among_peers", rank_among_peers, METH_NOARGS,
     "This rank's number if other ranks may be waiting for it, or else None."},
    {0},
};
