/*
 * Joining the ranks' partials, in a number of steps that grows as the logarithm of the ranks.
 *
 * These are point-to-point messages rather than an MPI reduction with our own operator, whose
 * operands would all need the size of the deepest partial, and whose order is that of the ranks
 * even where the rows descend. Both sides know a message's size from the range of positions.
 *
 * All take the `status` so far. After a failure they call no loop, but still communicate.
 */
#ifndef RW_CORE_OPS_FOLD_RANKS_H
#define RW_CORE_OPS_FOLD_RANKS_H

#include "core/ops/fold/lines.h"

/* rw_partial_append, with the loop's failure and exceptions reported. Local. */
rw_status rw_join(const rw_lines *lines, rw_status status, rw_partial *partial,
                  const rw_partial *next);

/* Turns this rank's partial into that of all positions, on the rank that is first in row order. */
rw_status rw_join_ranks(const rw_lines *lines, rw_status status, rw_partial *partial,
                        rw_partial *spare);

/*
 * The same on both of two ranks, if the totals are few: one exchange then takes the place of a
 * message and a broadcast. The two partials may swap their memory.
 */
bool rw_joins_on_both(const rw_lines *lines);
rw_status rw_join_on_both(const rw_lines *lines, rw_status status, rw_partial *partial,
                          rw_partial *spare);

/*
 * Turns it into that of all earlier positions. Ranks after the last one that has rows take no
 * part, and that one's own partial is not read. The two partials may swap their memory.
 */
rw_status rw_prefix_over_ranks(const rw_lines *lines, rw_status status, rw_partial *partial,
                               rw_partial *spare);

#endif
