/* The state behind a context handle. Each part is changed only by the file named beside it. */
#ifndef RW_CORE_CONTEXT_H
#define RW_CORE_CONTEXT_H

#include <stdatomic.h>

#include "core/base/error.h"
#include "core/base/memory.h"

enum { RW_COUNTERS = 10, RW_FP_RECORDS = 16, RW_NAME_BYTES = 64 };

/* Which elementwise calls are left pending: `RW_FUSE` is 0, 1 or "all". */
typedef enum rw_fusion { RW_FUSE_NONE, RW_FUSE_LARGE, RW_FUSE_ALL } rw_fusion;

typedef struct rw_fp_record {
    unsigned flags;
    char operation[RW_NAME_BYTES];
} rw_fp_record;

typedef struct rw_fp_state {
    unsigned noted, shared;
    rw_fp_record unshared; /* exceptions of `shared` that the other ranks have not yet heard of */
    rw_fp_record taken;
    int count;
    rw_fp_record records[RW_FP_RECORDS];
} rw_fp_state;

typedef struct rw_interrupt_state {
    const char *(*poll)(void);
    int64_t next_poll; /* by rw_now */
    atomic_bool stopping;
} rw_interrupt_state;

enum { RW_TORN_RANGES = 16 };

/*
 * A period lasts from one agreement to the next. It is torn if a rank ran out of memory in it, and
 * so left out writes that others made. The last range grows once there is no room for another.
 */
typedef struct rw_periods {
    uint64_t ended;
    int torn_count;
    struct {
        uint64_t first, last; /* counted from 1 */
    } torn[RW_TORN_RANGES];
} rw_periods;

/* Pending work: see core/graph/node.h. */
typedef struct rw_tape {
    struct rw_node *oldest, *newest;
    int length;
    int64_t largest;  /* bytes of a node, since the tape was last empty */
    int64_t promised; /* bytes that the live pending nodes will take */
    int64_t retained; /* bytes of stored nodes that are not live */
    uint64_t stores;  /* how many nodes have been stored */
    uint64_t walk;    /* numbers the selections */
    rw_growable selected;
    struct rw_plan_cache *plans;
    void (*forget)(rw_context *ctx); /* frees those two, if it is set */
} rw_tape;

struct rw_context {
    int rank, size, threads;
    rw_fusion fusion;
    bool debug;
    int64_t references; /* the handle and every buffer */
    int64_t counters[RW_COUNTERS];

    struct rw_comm *comm;         /* core/comm; NULL once closed */
    struct rw_profile *profile;   /* core/comm/profile.c; NULL unless asked for */
    rw_periods periods;           /* core/comm/agree.c */
    rw_pool pool;                 /* core/base/pool.c */
    rw_fp_state fp;               /* core/exec/fp.c */
    rw_interrupt_state interrupt; /* core/exec/interrupt.c */
    rw_tape tape;                 /* core/graph */
};

#endif
