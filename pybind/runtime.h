/* What runtime.c, context.c, call.c, lock.c and watchdog.c share. */
#ifndef RW_PYBIND_RUNTIME_H
#define RW_PYBIND_RUNTIME_H

#include "pybind/binding.h"

/* runtime.c */

/* The program has ended, and every context's handle has been given up. */
bool rwpy_stopped(void);

/* context.c */

/* Closes a context without waiting. No other thread may be in a call on it. */
void rwpy_abandon_context(rwpy_context *ctx);

/* lock.c */

/* Says which context this thread is about to lock the library for; NULL for none. */
void rwpy_ask_for(rwpy_context *ctx);
/* Under the lock: says that the call is now under way in that context. */
void rwpy_take_turn(void);
/* Odd while the lock is held, and new for each holder. For any thread, and for signal handlers. */
unsigned rwpy_turn(void);
void rwpy_init_lock(void);

/* watchdog.c */

/* Starts the watch over a job of several ranks, or renames this rank. */
void rwpy_watch(int rank);
/* Brackets MPI_Init, for RW_TIMEOUT. */
void rwpy_watch_start_up(bool under_way);

#endif
