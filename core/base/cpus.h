/* The CPUs that this process may use, and where OpenMP's settings put its threads. */
#ifndef RW_CORE_CPUS_H
#define RW_CORE_CPUS_H

#include <pthread.h>
#include <sched.h>

/* One cpu_set_t ends at 1,024 CPUs, and Linux can be built for 8,192. */
enum { RW_CPU_SETS = 32 };

typedef struct rw_cpus {
    cpu_set_t sets[RW_CPU_SETS];
} rw_cpus;

static inline int rw_count_cpus(const rw_cpus *cpus) {
    return CPU_COUNT_S(sizeof *cpus, cpus->sets);
}

/* Those of this thread and of all OpenMP's places, since OpenMP pins it to the first as it loads.
 */
void rw_own_cpus(rw_cpus *cpus);

/*
 * For a rank whose CPUs are also other ranks'. OMP_PROC_BIND would pin them all to the same first
 * places, so from here on this rank's threads may run on any.
 */
void rw_stop_pinning(void);

enum { RW_UNBOUND = -2, RW_ANY_PLACE = -1 };

/* Where OMP_PROC_BIND puts one of `threads` threads: a place's number, or one of the above. */
int rw_place_of(int thread, int threads);

/* Does nothing if the system refuses: a thread works anywhere. */
void rw_bind_thread(pthread_t thread, int place);

#endif
