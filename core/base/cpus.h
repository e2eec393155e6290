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

/*
 * The CPUs of this thread and of all OpenMP's places. The thread's own would not do, since OpenMP
 * pins it to the first place as it loads.
 */
void rw_own_cpus(rw_cpus *cpus);

/*
 * Lets this rank's threads run on any of its CPUs. For ranks that share CPUs, which OMP_PROC_BIND
 * would all pin to the same first places.
 */
void rw_stop_pinning(void);

/* Unpins the calling thread if rw_stop_pinning was called. Cheap after the first time. */
void rw_unpin_thread(void);

#endif
