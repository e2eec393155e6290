/* The array handle: a strided view of a buffer, and how its rows lie over the ranks. */
#ifndef RW_CORE_ARRAY_H
#define RW_CORE_ARRAY_H

#include "core/base/dtype.h"
#include "rankwise/array.h"

typedef struct rw_layout rw_layout;
typedef struct rw_buffer rw_buffer;

/* The Python type that a weak scalar stands for. */
typedef enum rw_weak { RW_STRONG, RW_WEAK_INT, RW_WEAK_FLOAT, RW_WEAK_COMPLEX } rw_weak;

struct rw_array {
    rw_context *ctx;
    const rw_dtype *dtype;
    rw_buffer *buffer;
    int64_t offset;    /* bytes from the buffer's start to this rank's first element */
    rw_layout *layout; /* NULL if replicated */
    uint64_t tag;      /* a hash of how the array was made; the same on every rank */
    int ndim;
    int split;    /* from 0, or RW_REPLICATED */
    rw_weak weak; /* a weak integer is stored as int64, else uint64, else float64 */
    bool readonly;
    int64_t shape[RW_MAX_DIMS];   /* global */
    int64_t strides[RW_MAX_DIMS]; /* of this rank's block */
    /* The strides that the array would have on one rank. Choices that ranks share use these. */
    int64_t whole_strides[RW_MAX_DIMS];
};

/* A new replicated 0-d array with a copy of `value`. Local. */
rw_status rw_array_from_value(rw_context *ctx, const rw_dtype *dtype, const void *value,
                              rw_array **result);

/* Another handle on the same view. Local. */
rw_status rw_array_share(const rw_array *array, rw_array **result);

/* Runs pending work and gives this rank's first element, to read before the next call. Local. */
rw_status rw_array_read(const rw_array *array, const char **data);

/* The same for writing. Fails if the array is read-only; runs pending work that reads it. */
rw_status rw_array_write(const rw_array *array, char **data);

#endif
