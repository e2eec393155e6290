/*
 * Dividing a selection into *kernels*: passes over a box that store one or more nodes. Every other
 * node is computed inside each kernel that reads it, once for each shift at which it is read.
 */
#ifndef RW_CORE_GRAPH_SCHEDULE_H
#define RW_CORE_GRAPH_SCHEDULE_H

#include "core/base/arena.h"
#include "core/graph/index_map.h"
#include "core/graph/select.h"

/* A node, or one slice of it along short axes. The map may reach past the node's ends. */
typedef struct rw_kernel_store {
    struct rw_kernel_store *next;
    const rw_node *node;
    rw_index_map map;
} rw_kernel_store;

typedef struct rw_kernel {
    struct rw_kernel *next; /* the one that runs after it */
    int level;              /* it reads only from kernels of higher levels */
    int family;             /* that of its nodes: see schedule.c */
    rw_sink sink;
    int ndim;
    int64_t shape[RW_BLOCK_DIMS];
    rw_kernel_store *stores; /* oldest node first */
    int nstores;
    bool reduces; /* its one store is a fold */
    /* Set by rw_form_bands: */
    int place;
    struct rw_band_draft *band;
    bool feeds_reader; /* it comes last but for a reader, which needs only whole rows of it */
    /* While it is being scheduled: */
    int nodes, effort;
    int64_t fed_bytes; /* of the values that are stored only for it to read */
    int oldest_fed;    /* the number of the oldest of those */
    bool full;         /* whatever else it reads is stored, as it would be at that time unfused */
    struct rw_seams *seams;
} rw_kernel;

/* The first store of a node that the kernel stores. */
static inline const rw_kernel_store *rw_store_of(const rw_kernel *kernel, const rw_node *node) {
    const rw_kernel_store *store = kernel->stores;
    while (store->node != node)
        store = store->next;
    return store;
}

/* How an edge's node can be computed in place of being loaded. */
typedef struct rw_inlet {
    bool usable;
    rw_index_map map; /* from the reader's indices; for a piece, from those within its ranges */
} rw_inlet;

typedef struct rw_placement {
    rw_kernel *kernel; /* that stores it, if any */
    rw_inlet *inlets;  /* for each edge */
    int first_edge;    /* among those of the whole selection */
    /* Set by rw_form_bands: */
    bool read_in_band, read_later;
    bool temporary; /* its kernel stores it in scratch, and it stays pending */
} rw_placement;

typedef struct rw_schedule {
    const rw_selection *selection;
    rw_placement *nodes;
    rw_kernel *first;
    int nkernels;
} rw_schedule;

/* Everything is taken from `arena`. */
rw_status rw_schedule_kernels(const rw_selection *selection, rw_arena *arena, rw_schedule *result);

#endif
