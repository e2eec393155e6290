/* Telling every rank how many items each has selected from its own block. */
#ifndef RW_CORE_OPS_SELECT_COUNTS_H
#define RW_CORE_OPS_SELECT_COUNTS_H

#include "core/array/array.h"

/*
 * Gives a new layout, which has rows on this rank alone, those of all ranks, in the order of the
 * blocks of `source`. So results can be made and filled before anything is sent.
 *
 * Collective. It is one agreement, which carries the counts if they are small enough; otherwise an
 * all-gather follows. `layout` may be NULL after a failure.
 */
rw_status rw_share_counts(rw_status status, const char *operation, uint64_t fingerprint,
                          const rw_array *source, rw_layout *layout);

#endif
