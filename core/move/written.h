/* Which bytes of a block a call has written, and sending just those to another array. */
#ifndef RW_CORE_MOVE_WRITTEN_H
#define RW_CORE_MOVE_WRITTEN_H

#include "core/array/array.h"

/* Bytes of this rank's buffer. */
typedef struct rw_run {
    int64_t offset, bytes;
} rw_run;

/* It may cover elements that kept their values. Start with rw_written_in. */
typedef struct rw_written {
    double cost;          /* of sending it run by run, in bytes at most; the same on all ranks */
    const rw_array *view; /* NULL once the runs have been listed */
    int indexed;
    const rw_array *const *indices;
    rw_run *runs; /* from malloc */
    int64_t count, capacity;
} rw_written;

/*
 * The elements of `view`, or those that integer arrays pick on its first `indexed` axes, where NULL
 * takes an axis whole. It borrows them all. Local.
 */
rw_written rw_written_in(const rw_array *view, int indexed, const rw_array *const *indices);

/*
 * Copies what `written` covers of `from` to the same places, in C order, of `to`, and lists those
 * in `arrived`. No two elements of either share memory, but several ranks may have a row of `to` if
 * it `has_halo`. A rank that has freed its block of `to` only sends.
 *
 * Collective. It starts with an agreement, to which it brings the caller's `status`.
 */
rw_status rw_send_written(rw_status status, const char *operation, rw_written *written,
                          const rw_array *from, const rw_array *to, bool has_halo,
                          rw_written *arrived);

#endif
