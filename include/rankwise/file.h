/* NumPy's .npy files. In a collective call, the path must name the same file on every rank. */
#ifndef RANKWISE_FILE_H
#define RANKWISE_FILE_H

#include "rankwise/base.h"

/**
 * Reads a file into an array split on `split`, in native byte order.
 *
 * Collective. Each rank reads only its own block. The caller owns the result. Fails with RW_ERR_IO
 * or RW_ERR_FORMAT.
 */
RW_API rw_status rw_load(rw_context *ctx, const char *path, int split, rw_array **result);

/** The same, but data in the other byte order stays so, as an opaque dtype such as ">f8". */
RW_API rw_status rw_load_stored(rw_context *ctx, const char *path, int split, rw_array **result);

/**
 * Writes an array to `path`. After a failure, a file that was there is unchanged.
 *
 * Collective for a split array. For any other it is local: whoever calls writes the file. An opaque
 * dtype, also as a record's field, needs a name in NumPy's notation.
 */
RW_API rw_status rw_save(const char *path, const rw_array *array);

#endif
