/* The mpiexec of this build, and the command's last steps, which come after MPI_Finalize. */
#include "pybind/src/launch/launch.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t asking_process, supervisor;
static int supervisor_link;
static bool interrupted;

/* A destructor runs after every exit handler, whenever that was registered. */
__attribute__((destructor)) static void take_last_steps(void) {
    if (getpid() != asking_process)
        return;
    fflush(NULL);
    if (supervisor && send(supervisor_link, "\n", 1, MSG_NOSIGNAL) == 1)
        while (waitpid(supervisor, NULL, 0) < 0 && errno == EINTR)
            continue;
    if (interrupted) {
        signal(SIGINT, SIG_DFL);
        raise(SIGINT);
    }
}

static PyObject *release_at_exit(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *socket = NULL;
    int pid = 0;
    if (!PyArg_ParseTuple(args, "Oi", &socket, &pid) ||
        (supervisor_link = PyObject_AsFileDescriptor(socket)) < 0)
        return NULL;
    Py_INCREF(socket); /* it stays open when the interpreter has gone */
    asking_process = getpid();
    supervisor = pid;
    Py_RETURN_NONE;
}

static PyObject *interrupt_at_exit(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    if (asking_process != getpid())
        supervisor = 0;
    asking_process = getpid();
    interrupted = true;
    Py_RETURN_NONE;
}

static PyObject *mpiexec(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused)) {
    return PyUnicode_DecodeFSDefault(RWPY_MPIEXEC);
}

PyMethodDef rwpy_process_functions[] = {
    {"release_at_exit", release_at_exit, METH_VARARGS,
     "release_at_exit(socket, pid): at the very end, sends a byte and waits for that child."},
    {"interrupt_at_exit", interrupt_at_exit, METH_NOARGS,
     "At the very end, dies of SIGINT, by which a shell knows to stop its own script."},
    {"mpiexec", mpiexec, METH_NOARGS, "The launcher of the MPI that this was built with."},
    {0},
};
