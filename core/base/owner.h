/* Counted references to something that work left pending must keep alive. For any thread. */
#ifndef RW_CORE_OWNER_H
#define RW_CORE_OWNER_H

#include <stdatomic.h>

typedef struct rw_owner {
    atomic_long references;
    void (*destroy)(struct rw_owner *owner);
} rw_owner;

/* NULL is allowed in both. */

static inline void rw_owner_keep(rw_owner *owner) {
    if (owner)
        atomic_fetch_add(&owner->references, 1);
}

static inline void rw_owner_drop(rw_owner *owner) {
    if (owner && atomic_fetch_sub(&owner->references, 1) == 1)
        owner->destroy(owner);
}

#endif
