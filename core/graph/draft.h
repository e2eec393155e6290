/*
 * Cutting a kernel's box into *regions* in which every node comes from a single piece, and listing
 * the loads, steps and stores of each. A draft is a program whose memory is still to be chosen.
 */
#ifndef RW_CORE_GRAPH_DRAFT_H
#define RW_CORE_GRAPH_DRAFT_H

#include "core/exec/program.h"
#include "core/graph/assumptions.h"
#include "core/graph/schedule.h"

/* The bases of a plan's addresses: these two, then the selection's nodes, then its edges. */
enum { RW_BASE_ABSOLUTE, RW_BASE_ZEROS, RW_FIRST_NODE_BASE };

static inline int rw_node_base(const rw_node *node) { return RW_FIRST_NODE_BASE + node->number; }

/* NULL for a base that is no node's. */
static inline const rw_node *rw_node_at_base(const rw_selection *selection, int base) {
    int number = base - RW_FIRST_NODE_BASE;
    return number >= 0 && number < selection->count ? selection->nodes[number] : NULL;
}

static inline int rw_count_bases(const rw_selection *selection) {
    return RW_FIRST_NODE_BASE + selection->count + selection->nedges;
}

/* Elements in memory, one for each point of a region. */
typedef struct rw_walk {
    rw_address address;
    int64_t itemsize, strides[RW_BLOCK_DIMS];
} rw_walk;

typedef enum rw_item_kind { RW_ITEM_LOAD, RW_ITEM_COUNTER, RW_ITEM_STEP } rw_item_kind;

/* A value. It reads only earlier ones. */
typedef struct rw_item {
    rw_item_kind kind;
    /* For draft.c, or -1: */
    int earlier; /* the load before it from the same base, or the step before it of the same key */
    int reader;  /* the newest step whose *key* it is: the newest input that is no constant */
    union {
        rw_walk walk;
        struct {
            const rw_loop *loop;
            const rw_node *node; /* whose call it belongs to */
            int inputs[RW_MAX_ARGS];
        };
    };
} rw_item;

typedef struct rw_draft_store {
    const rw_node *node;
    int item; /* -1 once the memory is known to hold it already */
    rw_walk walk;
} rw_draft_store;

typedef struct rw_draft {
    struct rw_draft *next;
    rw_ranges region;
    int64_t shape[RW_BLOCK_DIMS];
    int nitems, nstores;
    rw_item *items;
    rw_draft_store *stores;
} rw_draft;

/*
 * Gives a list for each kernel, from `arena`. Regions that are cut along the first axis alone come
 * in order. A step that repeats an earlier one of its region is left out, which may add to
 * `assumptions`.
 */
rw_status rw_draft_kernels(const rw_schedule *schedule, rw_arena *arena,
                           rw_assumptions *assumptions, rw_draft **firsts);

static inline int rw_count_drafts(const rw_draft *draft) {
    int count = 0;
    for (; draft; draft = draft->next)
        count++;
    return count;
}

bool rw_walks_equal(const rw_walk *a, const rw_walk *b);

/* As rw_index_map_of. */
bool rw_index_map_of_walk(const rw_walk *walk, int ndim, const int64_t *shape,
                          const rw_block_form *form, rw_index_map *result);

#endif
