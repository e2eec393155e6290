/* The mpiexec of this build, and the command's last steps, which come after MPI_Finalize. */
#include "pybind/src/launch/launch.h"

#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

static pid_t asking_process;
static int supervisor_link = -1;
static struct stat link_status;
static bool interrupted;

/* MPI's own descriptors have then gone too, and a call would wait for ever. */
static void end_if_link_is_closed(void) {
    struct stat now;
    if (!fstat(supervisor_link, &now) && now.st_ino == link_status.st_ino &&
        now.st_dev == link_status.st_dev)
        return;
    dprintf(STDERR_FILENO, "rankwise: the script has closed file descriptors that lead to the "
                           "other ranks, which ends the job; run such a script without -n\n");
    _exit(EXIT_FAILURE);
}

static void *watch_link(void *Py_UNUSED(unused)) {
    for (;;) {
        sleep(1);
        end_if_link_is_closed();
    }
    return NULL;
}

/* A destructor runs after every exit handler, whenever that was registered. */
__attribute__((destructor)) static void take_last_steps(void) {
    if (getpid() != asking_process)
        return;
    fflush(NULL);
    if (supervisor_link >= 0) {
        end_if_link_is_closed();
        /* The supervisor writes nothing more, and closes its end when the job has ended. */
        if (send(supervisor_link, "\n", 1, MSG_NOSIGNAL) == 1)
            while (recv(supervisor_link, &(char){0}, 1, 0) < 0 && errno == EINTR)
                continue;
    }
    if (interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

static PyObject *release_at_exit(PyObject *Py_UNUSED(module), PyObject *socket) {
    if ((supervisor_link = PyObject_AsFileDescriptor(socket)) < 0)
        return NULL;
    if (fstat(supervisor_link, &link_status))
        return PyErr_SetFromErrno(PyExc_OSError);
    Py_INCREF(socket); /* it stays open when the interpreter has gone */
    asking_process = getpid();
    /* The thread inherits this mask, and so leaves every signal to the others. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int error = pthread_create(&thread, NULL, watch_link, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = error;
    return error ? PyErr_SetFromErrno(PyExc_OSError) : Py_NewRef(Py_None);
}

static PyObject *interrupt_at_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (asking_process != getpid())
        supervisor_link = -1;
    asking_process = getpid();
    interrupted = true;
    Py_RETURN_NONE;
}

static PyObject *mpiexec(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyUnicode_DecodeFSDefault(RWPY_MPIEXEC);
}

PyMethodDef rwpy_process_functions[] = {
    {"release_at_exit", release_at_exit, METH_O,
     "release_at_exit(socket): at the very end, sends a byte and waits for the other end to "
     "close."},
    {"interrupt_at_exit", interrupt_at_exit, METH_NOARGS,
     "At the very end, dies of SIGINT, by which a shell knows to stop its own script."},
    {"mpiexec", mpiexec, METH_NOARGS, "The launcher of the MPI that this was built with."},
    {0},
};
