/*
 * MPI may move a long message only while its sender is in some MPI call. A rank that leaves a halo
 * behind, and then waits for a file or a socket, would hold up the neighbour that is to write it.
 * So a thread calls MPI now and then for as long as sends are left. It touches no context.
 *
 * There is none below MPI_THREAD_MULTIPLE. It starts at the first need, and ends in MPI_Finalize.
 *
 * It must be outside MPI when that call begins: MPICH gives up locking at once, and later aborts on
 * a lock that is still held. It is outside if no sends are left, or after rw_prepare_to_finalize.
 */
#ifndef RW_CORE_COMM_PROGRESS_H
#define RW_CORE_COMM_PROGRESS_H

#include <stdbool.h>

/* A call returns with sends left. `*wanted` is false at first, and is one context's own. */
void rw_want_progress(bool *wanted);

/* None is left. Any thread or forked child may call it. */
void rw_release_progress(bool *wanted);

#endif
