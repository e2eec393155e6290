/* The array handle: a strided view of a buffer, and how its rows lie over the ranks. */
#ifndef RW_CORE_ARRAY_H
#define RW_CORE_ARRAY_H

#include "core/array/buffer.h"
#include "core/array/layout.h"
#include "core/base/dtype.h"
#include "core/base/numbers.h"
#include "rankwise/array.h"

/* The Python type that a weak scalar stands for. */
typedef enum rw_weak { RW_STRONG, RW_WEAK_INT, RW_WEAK_FLOAT, RW_WEAK_COMPLEX } rw_weak;

struct rw_array {
    rw_context *ctx;
    const rw_dtype *dtype;
    rw_buffer *buffer;
    int64_t offset;       /* bytes from the buffer's start to this rank's first element */
    int64_t whole_offset; /* the same on one rank, where a mirror would be a view of its source */
    rw_layout *layout;    /* NULL if replicated */
    uint64_t tag;         /* a hash of how the array was made; the same on every rank */
    int ndim;
    int split;    /* from 0, or RW_REPLICATED */
    rw_weak weak; /* a weak integer is stored as int64, else uint64, else float64 */
    bool readonly;
    int64_t shape[RW_MAX_DIMS];   /* global */
    int64_t strides[RW_MAX_DIMS]; /* of this rank's block */
    /* The strides that the array would have on one rank. Choices that ranks share use these. */
    int64_t whole_strides[RW_MAX_DIMS];
};

/* What a new array is to look like. */
typedef struct rw_array_spec {
    const rw_dtype *dtype;
    int ndim;
    const int64_t *shape;
    int split;         /* from 0, or RW_REPLICATED */
    rw_layout *layout; /* NULL for balanced blocks */
    const int *order;  /* the axes from slowest to fastest in memory; NULL for C order */
    uint64_t tag;
} rw_array_spec;

/* The spec, in C order, of an array with the shape, blocks and tag of `model`. */
static inline rw_array_spec rw_array_spec_like(const rw_array *model, const rw_dtype *dtype) {
    return (rw_array_spec){dtype,        model->ndim,   model->shape,
                           model->split, model->layout, .tag = model->tag};
}

/* A new, uninitialised array. Local: a collective caller agrees on the outcome. */
rw_status rw_array_create(rw_context *ctx, const rw_array_spec *spec, rw_array **result);

/* The same, but its buffer has no memory yet. */
rw_status rw_array_declare(rw_context *ctx, const rw_array_spec *spec, rw_array **result);

/* Fails unless the extents are from 0 and the bytes fit in 63 bits. */
rw_status rw_check_shape(const char *operation, int ndim, const int64_t *shape, int64_t itemsize);

/* A new replicated 0-d array with a copy of `value`. Local. */
rw_status rw_array_from_value(rw_context *ctx, const rw_dtype *dtype, const void *value,
                              rw_array **result);

/* Another handle on the same view. Local. */
rw_status rw_array_share(const rw_array *array, rw_array **result);

rw_status rw_check_same_context(const char *operation, const rw_array *a, const rw_array *b);

/* Fails for a mirror that has missed a write, and for a torn array. */
rw_status rw_check_current(const rw_array *array);

/* Whether two of its elements may share memory on one rank: false if each axis steps past the next.
 */
bool rw_may_repeat(const rw_array *array);

/*
 * rw_check_current, and also fails if the array is read-only or has repeats, of which the last
 * write would have to win. All ranks get the same answer.
 */
rw_status rw_check_writable(const char *operation, const rw_array *array);

/* Runs pending work and gives this rank's first element, to read before the next call. Local. */
rw_status rw_array_read(const rw_array *array, const char **data);

/* The same for writing. Fails as rw_check_writable does; runs pending work that reads it. */
rw_status rw_array_prepare_write(const rw_array *array, char **data);

/*
 * rw_array_prepare_write and then rw_buffer_note_write. Ranks with empty blocks must call it too. A
 * call that can still fail on one rank alone takes the two steps itself, with its agreement between
 * them.
 */
rw_status rw_array_write(const rw_array *array, char **data);

/*
 * Ends a call that writes to `target`, which may be NULL, given its buffer's `writes` at the start.
 * If memory ran out, and some rank may have written all the same, rw_check_current fails from now.
 */
void rw_note_failed_write(const rw_array *target, uint64_t writes_before, rw_status status);

/* Mixes in the dtype, shape, blocks and tag of an array, which may be NULL, but not its values. */
uint64_t rw_array_fingerprint(uint64_t hash, const rw_array *array);

static inline bool rw_is_split(const rw_array *array) { return array->layout != NULL; }

/* The global index of this rank's first element along an axis, and how many it has. */
static inline int64_t rw_local_start(const rw_array *array, int axis) {
    return axis == array->split ? array->layout->starts[array->ctx->rank] : 0;
}
static inline int64_t rw_local_extent(const rw_array *array, int axis) {
    return axis == array->split ? array->layout->counts[array->ctx->rank] : array->shape[axis];
}

/* The product of the extents after the split axis. */
static inline int64_t rw_row_size(const rw_array *array) {
    return rw_product(array->ndim - array->split - 1, array->shape + array->split + 1);
}

/* Fills in the shape of this rank's block, if asked, and returns its size. */
int64_t rw_local_shape(const rw_array *array, int64_t *shape);

/* This rank's block as an array that is not split: a description, which holds no reference. */
rw_array rw_own_block(const rw_array *array);

/* The bytes of its buffer from this rank's lowest element to the end of its highest. */
void rw_block_span(const rw_array *array, int64_t *first, int64_t *end);

/* The span of this rank's block if the user has a pointer into its buffer; otherwise empty. */
rw_watched_bytes rw_exposed_bytes(const rw_array *array);

/* Whether this rank's block is packed with its axes in `order`, slowest first; NULL is C order. */
bool rw_is_packed(const rw_array *array, const int *order);
static inline bool rw_is_contiguous(const rw_array *array) { return rw_is_packed(array, NULL); }

/* Whether the first element of a block that has memory is aligned. A record's field may not be. */
static inline bool rw_starts_aligned(const rw_array *array) {
    return !((uintptr_t)(array->buffer->data + array->offset) &
             (uintptr_t)(array->dtype->alignment - 1));
}

/* Frees `*array` and sets it to NULL if `status` is a failure. Returns `status`. */
rw_status rw_array_keep_if(rw_status status, rw_array **array);

#endif
