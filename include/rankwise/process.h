/* This process's place in a job: how it was launched, and whether it is a fork. All local. */
#ifndef RANKWISE_PROCESS_H
#define RANKWISE_PROCESS_H

#include "rankwise/base.h"

/** The forks between the process that loaded the library and this one: 0 except in a child. */
RW_API int rw_fork_depth(void);

/** Whether MPI had been started before the last of those forks. It cannot be used here then. */
RW_API bool rw_forked_from_mpi(void);

/**
 * Waits for the rows that are on their way from other ranks, in all contexts. Call it before a fork
 * whose child will read arrays, since the child cannot receive them. No other thread may be in a
 * call.
 */
RW_API rw_status rw_prepare_to_fork(void);

/**
 * Stops, for good, the thread that moves halos along under MPI_THREAD_MULTIPLE. Call it before an
 * MPI_Finalize that may find contexts open, to close them in a callback of MPI_COMM_SELF.
 */
RW_API void rw_prepare_to_finalize(void);

/** What the launcher's variables say. Without a launcher: rank 0 of 1, and 0 for the rest. */
typedef struct rw_launch {
    int rank, ranks;
    int ranks_on_node; /**< of the whole job; 0 if the launcher does not say */
    /* A rank's child has the rank's `id`, and its `connection` unless it is `disconnected`. A job
     * that a rank launches differs in one of the two. */
    uint64_t id;
    uint64_t connection; /**< the inode of this process's socket to MPICH's launcher, or 0 */
    bool disconnected;   /**< the variables name such a socket, but it has been closed */
} rw_launch;

/** Reads the variables of MPICH's launcher, Open MPI's or Slurm's. Needs no MPI. */
RW_API rw_launch rw_launcher(void);

/** Fails if the launcher started several ranks and MPI sees only `world_size` = 1. */
RW_API rw_status rw_launcher_check(int world_size);

/**
 * Whether MPI_Init may take the environment variable `name` for a place in a job. A rank's child
 * that removes all such variables starts a job of its own.
 */
RW_API bool rw_is_launcher_variable(const char *name);

#endif
