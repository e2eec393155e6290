/*
 * Keeping short calls on the calling thread while the machine is busy.
 *
 * An OpenMP region ends only when every thread has reached its end. A thread that has lost its core
 * to another process is milliseconds late, many times the length of a short call. After such a
 * stall, calls shorter than the stall run without threads for a while (the pause). The pause grows
 * if the next attempt with threads stalls too. All times are nanoseconds.
 */
#ifndef RW_CORE_EXEC_BACKOFF_H
#define RW_CORE_EXEC_BACKOFF_H

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
typedef struct rw_backoff {
    /*
     * While this counts down, regions measure their threads' CPU time. That tells a stall from
     * uneven shares, but takes system calls.
     */
    int regions_to_measure;
    int64_t stall, pause, until;
} rw_backoff;

typedef struct rw_region_times {
    int64_t start, end;
    int64_t serial; /* the shares' CPU time if measured, else a guess from the caller's share */
} rw_region_times;

/* `work` is in the units of rw_threads_for. */
bool rw_backs_off(const rw_backoff *backoff, int64_t now, int64_t work);

void rw_note_region(rw_backoff *backoff, rw_region_times times);

#endif
