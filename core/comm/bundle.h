/*
 * A *bundle* is one message to a neighbour, with the rows of one or more halos. Rows that an
 * earlier halo has too are there once, so the shifts of a wide stencil cost no more than the
 * widest.
 */
#ifndef RW_CORE_COMM_BUNDLE_H
#define RW_CORE_COMM_BUNDLE_H

#include <mpi.h>

#include "core/base/error.h"
#include "core/base/memory.h"

enum { RW_MOST_BUNDLED = 128 };

typedef struct rw_bundle_entry {
    uint64_t stamp; /* the sender's running hash (sequence.h) at the halo's call */
    int32_t offset, bytes;
} rw_bundle_entry;

typedef struct rw_bundle {
    struct rw_bundle *next;
    MPI_Request request;
    uint64_t ticket; /* of its first halo, on the sender */
    uint32_t flags;  /* for the receiver: see mailbox.c */
    int count, taken;
    int bytes; /* of the rows, and once it is sealed of the whole message */
    rw_growable memory;
    /* The rest is not cleared. An entry has no source if it lies within another. */
    rw_bundle_entry entries[RW_MOST_BUNDLED];
    const void *sources[RW_MOST_BUNDLED];
} rw_bundle;

/*
 * Makes room for one more halo, or for a message, of `bytes`. If there is no bundle it starts one,
 * from the list of `spare` ones if it can.
 */
rw_status rw_bundle_reserve(rw_bundle **bundle, int64_t bytes, rw_bundle **spare);

/* Adds a list to the spare ones, as far as there is room. New pages would cost more than copying.
 */
void rw_bundle_recycle(rw_bundle *bundle, rw_bundle **spare);

/* Frees it and those after it. NULL is allowed. */
void rw_bundle_free(rw_bundle *bundle);

/*
 * Copies in a halo that has room, and gives the bytes that this adds. It is compared only with
 * halos of the same `source`, which is never read.
 */
int rw_bundle_add(rw_bundle *bundle, const void *source, const char *rows, int bytes,
                  uint64_t stamp);

/* Makes its memory the message, and the reverse. */
void rw_bundle_seal(rw_bundle *bundle);
void rw_bundle_open(rw_bundle *bundle);

/* Copies out the next halo, unless that has another size or stamp. */
bool rw_bundle_take(rw_bundle *bundle, void *rows, int64_t bytes, uint64_t stamp);

#endif
