/* What the files of this folder share, and no other folder needs. */
#ifndef RW_PYBIND_RUNTIME_INTERNAL_H
#define RW_PYBIND_RUNTIME_INTERNAL_H

#include "pybind/src/runtime/objects.h"

/* runtime.c */

/* Starts MPI if need be, and makes `ctx` on an mpi4py communicator, or on None for all ranks. */
int rwpy_open(rwpy_context *ctx, PyObject *comm, int threads);
/* The same on this rank alone. */
int rwpy_open_alone(rwpy_context *ctx);
bool rwpy_mpi_started(void);
/* Returns only if MPI is not running. For any thread. */
void rwpy_abort_job(int code);
/* The program is ending, and the contexts that are open will be closed together. */
bool rwpy_stopped(void);

/* libraries.c */

/* Fails if two MPI libraries are loaded. */
int rwpy_refuse_second_library(void);

/* arrays.c */

/* Under the lock: runs whatever work is pending on the Arrays of a context. */
void rwpy_run_pending(const rwpy_context *ctx);

/* errstate.c */

/* rwpy_lock, with `ctx` watching for what this thread's np.errstate asks. */
int rwpy_lock_with_errstate(rwpy_context *ctx);
/* Under the lock: sets `*records` to a list of the context's records, or NULL for none. */
int rwpy_take_fp(rwpy_context *ctx, PyObject **records);
/* `watched` are the flags that the errstate now in force does not ignore. */
int rwpy_report_fp(PyObject *records, unsigned watched);

/* context.c */

/* Closes a context without waiting. No other thread may be in a call on it. */
void rwpy_abandon_context(rwpy_context *ctx);

/* In a forked child, replaces a `world` of several ranks. Gives the current `world`. */
PyObject *rwpy_renew_world(void);

/* lock.c */

/* From now on, rwpy_lock fails in every other thread. */
void rwpy_refuse_other_threads(void);
/* Says which context this thread is about to lock the library for; NULL for none. */
void rwpy_request_context(rwpy_context *ctx);
/* Under the lock: makes the requested context the holder's. */
void rwpy_hold_requested_context(void);
/* Odd while the lock is held, and new for each holder. For any thread, and for signal handlers. */
unsigned rwpy_lock_sequence(void);

/* watchdog.c */

/* Starts the watchdog for a job of several ranks. A later call only updates `rank`. */
void rwpy_watch(int rank);
/* Brackets MPI_Init, for RW_TIMEOUT. */
void rwpy_watch_start_up(bool under_way);
/* Ends the job if this process is still there after that long. */
void rwpy_watch_exit(int rank, double seconds);
/* Whether the launcher has passed on a Ctrl-C. */
bool rwpy_launcher_interrupted(void);
/* From then on MPICH's launcher reports success for anything but MPI_Abort, so this aborts. */
void rwpy_abort_if_interrupted(void);
/* For rw_context_poll: takes a Ctrl-C that would raise KeyboardInterrupt. Needs no GIL. */
const char *rwpy_poll_interrupt(void);

#endif
