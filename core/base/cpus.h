/* The CPUs that this process may use, and OpenMP's pinning of threads to them. */
#ifndef RW_CORE_CPUS_H
#define RW_CORE_CPUS_H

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

/* Applies that, if it was asked for, to a thread that OpenMP has pinned. Cheap after the first
 * time. */
void rw_unpin_thread(void);

#endif
