/*
 * Random numbers. Each element's number follows from the key, the stream's position and the
 * element's index in C order, so it is the same however the array is split.
 */
#ifndef RANKWISE_RANDOM_H
#define RANKWISE_RANDOM_H

#include "rankwise/base.h"

/** A place in a Philox4x64-10 stream. It is plain data: copy or save it to draw the same again. */
typedef struct rw_random {
    uint64_t key[2];
    uint64_t position; /**< how many numbers have been drawn */
} rw_random;

/**
 * Starts a stream from a `key` of two words, or from the system's entropy if that is NULL.
 *
 * Collective. All ranks get the same stream; different keys fail with RW_ERR_MISMATCH.
 */
RW_API rw_status rw_random_start(rw_context *ctx, const uint64_t *key, rw_random *result);

/*
 * These fill `out` and advance the stream by its size. A refusal changes neither. They are
 * collective, and fail with RW_ERR_MISMATCH if the ranks' streams differ; local if no array is
 * split.
 */

/** `low + (high - low) * u`, with `u` uniform in [0, 1). `out` is float64 or float32. */
RW_API rw_status rw_random_uniform(rw_random *stream, double low, double high, rw_array *out);

/** `mean + deviation * z`, with `z` standard normal. `out` is float64 or float32. */
RW_API rw_status rw_random_normal(rw_random *stream, double mean, double deviation, rw_array *out);

/**
 * Integers from `low` to `high`, both included, without bias. `out` has an integer or bool dtype.
 * The bounds are weak integers that fit it, or arrays that broadcast and cast safely to it.
 */
RW_API rw_status rw_random_integers(rw_random *stream, const rw_array *low, const rw_array *high,
                                    rw_array *out);

#endif
