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
 * collective, but send nothing unless a parameter is split. If the ranks' streams differ, the next
 * global call fails with RW_ERR_MISMATCH. They are local if no array is split.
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

/** Each has the parameters of NumPy's method of that name, in their order. */
typedef enum rw_distribution {
    RW_EXPONENTIAL, /**< scale */
    RW_GAMMA,       /**< shape, scale */
    RW_BETA,        /**< a, b */
    RW_LOGNORMAL,   /**< mean, sigma */
    RW_POISSON,     /**< lam; `out` is int64 */
    RW_BINOMIAL     /**< n, an integer, and p; `out` is int64 */
} rw_distribution;

/**
 * Samples of a distribution, by default as float64 or float32. The parameters are real arrays that
 * broadcast to `out`, and `second` is NULL if there is just one. Fails with RW_ERR_VALUE for a
 * parameter that NumPy refuses.
 */
RW_API rw_status rw_random_sample(rw_random *stream, rw_distribution distribution,
                                  const rw_array *first, const rw_array *second, rw_array *out);

/**
 * The start of a random permutation of 0 to `count - 1`: distinct integers, in C order. `out` is
 * int64, and has at most `count` elements. Time and memory follow its size, and no data is sent.
 */
RW_API rw_status rw_random_permutation(rw_random *stream, int64_t count, rw_array *out);

#endif
