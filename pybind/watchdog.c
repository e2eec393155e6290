/*
 * A thread that ends the job when this rank is held where Python cannot act: in one call after
 * Ctrl-C, or in MPI_Init past RW_TIMEOUT. The launcher ends the other ranks.
 */
#include "pybind/runtime.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { TICKS_PER_SECOND = 20, GRACE_SECONDS = 2 };

static sem_t alarm_bell;
static struct sigaction pythons;
static atomic_int own_rank;
static atomic_uint interrupted_turn;
static atomic_bool starting;
static double timeout;

static void on_interrupt(int number) {
    int saved = errno;
    unsigned turn = rwpy_turn();
    if (turn % 2) {
        interrupted_turn = turn;
        sem_post(&alarm_bell);
    }
    errno = saved;
    pythons.sa_handler(number);
}

static bool is_interrupted(void) { return interrupted_turn % 2 && interrupted_turn == rwpy_turn(); }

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

static void *watch(void *Py_UNUSED(unused)) {
    for (;;) {
        sem_wait(&alarm_bell);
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
            die_of(SIGINT);
        }
    }
    return NULL;
}

/* A program with a handler of its own has its own plans for the signal. */
static void follow_interrupts(void) {
    PyObject *raises = rwpy_python("rankwise._job", "interrupts_raise", "()");
    PyErr_Clear();
    sigaction(SIGINT, NULL, &pythons);
    struct sigaction ours = pythons;
    ours.sa_handler = on_interrupt;
    if (raises == Py_True && !(pythons.sa_flags & SA_SIGINFO) && pythons.sa_handler != SIG_DFL &&
        pythons.sa_handler != SIG_IGN)
        sigaction(SIGINT, &ours, NULL);
    Py_XDECREF(raises);
}

void rwpy_watch(int rank) {
    static bool watching;
    own_rank = rank;
    if (watching)
        return;
    const char *seconds = getenv("RW_TIMEOUT");
    timeout = seconds ? strtod(seconds, NULL) : 0;
    sem_init(&alarm_bell, 0, 0);
    /* The thread inherits this mask, and so leaves every signal to the others. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    watching = !pthread_create(&thread, NULL, watch, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (watching) {
        pthread_detach(thread);
        follow_interrupts();
    }
}

void rwpy_watch_start_up(bool under_way) {
    starting = under_way;
    if (under_way)
        sem_post(&alarm_bell);
}
