/* Hashes of a call's arrays, by which the ranks check that they pass the same. */
#ifndef RW_CORE_FINGERPRINT_H
#define RW_CORE_FINGERPRINT_H

#include "core/array/array.h"

/*
 * Mixes in rw_array_fingerprint of `count` arrays, any of them NULL. If one is split, it also mixes
 * in the values of the replicated ones among the first `nin`, and has the next agreement compare
 * them in the name of `operation`.
 */
uint64_t rw_call_fingerprint(uint64_t hash, const char *operation, int nin, int count,
                             const rw_array *const *arrays);

/* The same for one input of a call that all ranks make, whether or not it is split. */
uint64_t rw_input_fingerprint(uint64_t hash, const char *operation, const rw_array *input);

/* Of one value, without its padding. */
uint64_t rw_element_fingerprint(const rw_dtype *dtype, const void *value);

#endif
