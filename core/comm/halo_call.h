/* What one call sends to its neighbours, and expects of them. See halo.h. */
#ifndef RW_CORE_COMM_HALO_CALL_H
#define RW_CORE_COMM_HALO_CALL_H

#include "core/comm/comm.h"

enum { RW_MOST_NEIGHBOURS = 8 };

/* Of less than 1 GiB. An outgoing one is copied in its call. */
typedef struct rw_halo {
    rw_message message;
    /* For an incoming one: called once, when its data is filled in or has been `lost`. */
    void (*release)(void *owner, bool lost);
    void *owner;
} rw_halo;

typedef struct rw_halo_call {
    const char *operation;
    uint64_t fingerprint;
    const void *source; /* stands for the array, whose other halos may have the same rows */
    /* The same on all ranks: the most that any sends or receives, and a usual block's size. */
    int64_t most_bytes, block_bytes;
    int count; /* at most one each way for each of RW_MOST_NEIGHBOURS */
    rw_halo halos[2 * RW_MOST_NEIGHBOURS];
} rw_halo_call;

#endif
