/* Reading and writing items that other ranks hold. */
#ifndef RW_CORE_OPS_SELECT_ROUTE_H
#define RW_CORE_OPS_SELECT_ROUTE_H

#include "core/ops/select/items.h"

typedef struct rw_route_request {
    const char *operation;
    const rw_array *array;     /* split on axis `first` */
    int first, count;          /* the axes that number its items */
    const rw_array *positions; /* packed int64, in range, and split */
    const rw_items *series;    /* an item for each position */
    bool uniform;              /* the series repeats one item, which every rank has */
    bool write;
} rw_route_request;

/*
 * As rw_items_move, over all ranks. Writes land in the order of the blocks of `positions`.
 *
 * Collective. The ranks have agreed that all is well so far. Nothing is written if it fails.
 */
rw_status rw_route_items(const rw_route_request *request);

#endif
