/*
 * Threads that end the job when this rank is held where Python cannot act: in one call after
 * Ctrl-C, in MPI_Init past RW_TIMEOUT, or on its way out past RW_EXIT_TIMEOUT. The launcher ends
 * the other ranks. A job of one rank is not ended: its long calls poll for Ctrl-C.
 */
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 20, GRACE_SECONDS = 2 };

static sem_t wakeup;
static struct sigaction python_action;
static atomic_int own_rank;
static atomic_uint interrupted_sequence;
static atomic_bool starting;
static atomic_bool launcher_interrupted; /* it has passed on a Ctrl-C */
static bool watching;
static double timeout, exit_timeout;

static void on_interrupt(int number, siginfo_t *info, void *Py_UNUSED(context)) {
    int saved = errno;
    /* The launcher is outside the rank's process group, even under a wrapper script. */
    if (info->si_pid > 0 && getpgid(info->si_pid) != getpgrp())
        launcher_interrupted = true;
    unsigned sequence = rwpy_lock_sequence();
    if (sequence % 2) {
        interrupted_sequence = sequence;
        sem_post(&wakeup);
    }
    errno = saved;
    python_action.sa_handler(number);
}

static bool is_interrupted(void) {
    return interrupted_sequence % 2 && interrupted_sequence == rwpy_lock_sequence();
}

static bool lasts(bool (*condition)(void), double seconds) {
    for (int64_t tick = 0; (double)tick < seconds * TICKS_PER_SECOND && condition(); tick++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000000 / TICKS_PER_SECOND}, NULL);
    return condition();
}

static bool is_only_starting(void) { return starting && !is_interrupted(); }

/* By a signal, since MPICH's launcher takes no notice of a rank that exits before MPI_Init ends. */
static void die_of(int number) {
    signal(number, SIG_DFL);
    kill(getpid(), number);
}

static bool always(void) { return true; }

bool rwpy_launcher_interrupted(void) { return launcher_interrupted; }

void rwpy_abort_if_interrupted(void) {
    if (!launcher_interrupted || starting)
        return;
    alarm(GRACE_SECONDS); /* another thread may hold MPI's lock */
    lasts(always, 0.3);   /* MPI_Abort can lose what was just written */
    rwpy_abort_job(128 + SIGINT);
}

static void *watch(void *Py_UNUSED(unused)) {
    for (;;) {
        sem_wait(&wakeup);
        if (timeout > 0 && lasts(is_only_starting, timeout)) {
            dprintf(STDERR_FILENO,
                    "rankwise: rank %d has waited for other ranks in MPI_Init for more than "
                    "RW_TIMEOUT=%g seconds, and ends the job\n",
                    own_rank, timeout);
            die_of(SIGTERM);
        } else if (lasts(is_interrupted, GRACE_SECONDS)) {
            dprintf(STDERR_FILENO,
                    "rankwise: rank %d is still in a call %d seconds after Ctrl-C (SIGINT), and "
                    "ends the job\n",
                    own_rank, GRACE_SECONDS);
            rwpy_abort_if_interrupted();
            die_of(SIGINT);
        }
    }
    return NULL;
}

/* Wraps Python's default handler of SIGINT. A handler of the program's own is left alone. */
static void follow_interrupts(void) {
    PyObject *raises = rwpy_call_hook(RWPY_HOOK_INTERRUPTS_RAISE, "()");
    PyErr_Clear();
    sigaction(SIGINT, NULL, &python_action);
    struct sigaction ours = python_action;
    ours.sa_sigaction = on_interrupt;
    ours.sa_flags |= SA_SIGINFO;
    if (raises == Py_True && !(python_action.sa_flags & SA_SIGINFO) &&
        python_action.sa_handler != SIG_DFL && python_action.sa_handler != SIG_IGN)
        sigaction(SIGINT, &ours, NULL);
    Py_XDECREF(raises);
}

static bool start_thread(void *(*body)(void *)) {
    /* The thread inherits this mask, and so leaves every signal to the others. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = !pthread_create(&thread, NULL, body, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

void rwpy_watch(int rank) {
    own_rank = rank;
    if (watching)
        return;
    const char *seconds = getenv("RW_TIMEOUT");
    timeout = seconds ? strtod(seconds, NULL) : 0;
    sem_init(&wakeup, 0, 0);
    watching = start_thread(watch);
    if (watching)
        follow_interrupts();
}

void rwpy_watch_start_up(bool under_way) {
    starting = under_way;
    if (under_way && watching)
        sem_post(&wakeup);
}

static void *watch_exit(void *Py_UNUSED(unused)) {
    lasts(always, exit_timeout);
    dprintf(STDERR_FILENO,
            "rankwise: the job is still running RW_EXIT_TIMEOUT=%g seconds after rank %d failed, "
            "and is cut short\n",
            exit_timeout, own_rank);
    if (starting)
        die_of(SIGTERM);
    rwpy_abort_if_interrupted();
    /* MPI_Abort would end the other ranks too, but can lose what was just written. */
    _exit(EXIT_FAILURE);
}

void rwpy_watch_exit(int rank, double seconds) {
    own_rank = rank;
    exit_timeout = seconds;
    if (!start_thread(watch_exit))
        alarm((unsigned)seconds + 1);
}

/* Through `_signal`, because any Python code would run the program's other handlers mid-call. */
static bool take_interrupt(void) {
    PyObject *module = PyImport_ImportModule("_signal");
    PyObject *usual = module ? PyObject_GetAttrString(module, "default_int_handler") : NULL;
    PyObject *handler = usual ? PyObject_CallMethod(module, "getsignal", "i", SIGINT) : NULL;
    bool taken = handler && handler == usual && PyOS_InterruptOccurred();
    PyErr_Clear();
    Py_XDECREF(handler);
    Py_XDECREF(usual);
    Py_XDECREF(module);
    return taken;
}

const char *rwpy_poll_interrupt(void) {
    static char reason[RWPY_MESSAGE_BYTES]; /* guarded by the library's lock */
    PyGILState_STATE gil = PyGILState_Ensure();
    bool taken = !PyErr_Occurred() && take_interrupt();
    if (taken) {
        PyErr_SetNone(PyExc_KeyboardInterrupt);
        rwpy_describe_exception(reason, sizeof reason);
    }
    PyGILState_Release(gil);
    return taken ? reason : NULL;
}
