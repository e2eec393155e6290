/* The one place that notices forks. A child lacks its parent's threads, and shares its sockets. */
#include <mpi.h>
#include <pthread.h>

#include "rankwise/process.h"

static int depth;
static bool from_mpi;

static void note_fork(void) {
    int started = 0;
    MPI_Initialized(&started);
    from_mpi = started;
    depth++;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, note_fork);
}

int rw_fork_depth(void) { return depth; }

bool rw_forked_from_mpi(void) { return from_mpi; }
