/*
 * Distributions that take a varying number of words. Local.
 *
 * Place `p` has the block with counter `p + 1` in the series 2^32, and as it needs more, in the
 * series after that. The second gamma number of a beta starts from the series 2^33.
 */
#ifndef RW_CORE_OPS_RANDOM_REJECTION_H
#define RW_CORE_OPS_RANDOM_REJECTION_H

#include "core/ops/random/parameters.h"

static inline bool rw_needs_rejection(rw_distribution distribution) {
    return distribution != RW_EXPONENTIAL && distribution != RW_LOGNORMAL;
}

/* Samples for `count` places from `place` on. The parameters have been checked. */
void rw_sample_by_rejection(rw_distribution distribution, const uint64_t *key, uint64_t place,
                            int64_t count, rw_parameter first, rw_parameter second, rw_drawn *out);

#endif
