/*
 * A thread that moves halos along while the program computes, or waits outside the library. Without
 * it, halos that are held back (mailbox.h) would keep a neighbour waiting, and so would long ones,
 * which MPI may move only while both ranks are in some MPI call.
 *
 * There is none below MPI_THREAD_MULTIPLE. It starts at the first need, and ends in MPI_Finalize.
 *
 * It must be outside MPI when that call begins: MPICH gives up locking at once, and later aborts on
 * a lock that is still held. It is outside if it has no task, or after rw_prepare_to_finalize.
 */
#ifndef RW_CORE_COMM_PROGRESS_H
#define RW_CORE_COMM_PROGRESS_H

#include <stdbool.h>

/* Starts as zeros, but for `advance`. */
typedef struct rw_progress_task {
    /* Called under the lock, every few milliseconds that the program leaves the task alone. */
    bool (*advance)(struct rw_progress_task *task); /* false if it has nothing more to do */
    struct rw_progress_task *next;
    bool listed, touched;
} rw_progress_task;

/* Keeps the thread from all tasks. Any thread or forked child may call it. */
void rw_lock_progress(void);

/* Under the lock: whether there is a thread, which this starts if it can. */
bool rw_progress_is_running(void);

/* Ends the lock, and gives the thread the task if that has `more` to do, or else takes it away. */
void rw_unlock_progress(rw_progress_task *task, bool more);

#endif
