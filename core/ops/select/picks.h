/* Which items of a block are selected, in order: a list of positions, or a mask. */
#ifndef RW_CORE_OPS_SELECT_PICKS_H
#define RW_CORE_OPS_SELECT_PICKS_H

#include "core/array/array.h"

/* A mask is turned into positions this many elements at a time, so no full list is ever made. */
enum { RW_PICK_TILE = 2048 };

typedef struct rw_picks {
    int64_t count;
    const int64_t *positions;
    int64_t origin; /* the position of the block's first item */
    bool unique;    /* no position comes twice */

    const char *mask; /* in place of `positions` */
    int64_t length;
    int64_t *before; /* the picks before each tile of the mask, and after the last; to be freed */
} rw_picks;

int64_t rw_count_true(const char *mask, int64_t length);

/* Counts the true elements of this rank's block of a packed bool array, which it borrows. Local. */
rw_status rw_picks_from_mask(const rw_array *mask, rw_picks *result);

/* Lists the positions in one tile of the mask. */
void rw_picks_list(const rw_picks *picks, int64_t tile, int64_t *positions);

enum { RW_SHORTEST_RUN = 16 };

/*
 * Lists the start and the end of each run of picks in a whole tile, and gives the number of runs.
 * It gives 0 if they are shorter than RW_SHORTEST_RUN on average, or much shorter in places.
 */
int rw_picks_runs(const rw_picks *picks, int64_t tile, int64_t *edges);

#endif
