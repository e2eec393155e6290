/*
 * Reading this rank's block piece by piece from several threads, packed and cast. A pending array
 * is computed as it is read, and never stored. Local.
 */
#ifndef RW_CORE_GRAPH_READER_H
#define RW_CORE_GRAPH_READER_H

#include "core/array/array.h"
#include "core/exec/loop.h"

typedef struct rw_reader {
    rw_context *ctx;
    const char *direct; /* the whole block, if it already lies in memory as it is wanted */
    int64_t itemsize;
    int64_t cost; /* work per element, in the units of rw_threads_for */
    int threads;
    bool alone, peeks;
    struct rw_reading *reading; /* NULL if it is direct or empty */
    int64_t lane_bytes;
    rw_memory buffers;
    unsigned *held; /* may be set once it is open: see rw_reader_close */
} rw_reader;

/*
 * Elements are numbered over the axes in `order`, slowest first; NULL is C order. The cast to
 * `dtype` is one that rw_cast_loop accepts. Until rw_reader_close, which is due after a failure
 * too, nothing else may read, write or free arrays of the context.
 */
rw_status rw_reader_open(const rw_array *array, const rw_dtype *dtype, const int *order,
                         rw_reader *reader);

/*
 * The same where no other reader is open, so that what the array needs can be stored as it is read.
 * Each element then goes through `loop`, from `dtype` to `dtype`, unless that is NULL.
 */
rw_status rw_reader_open_alone(const rw_array *array, const rw_dtype *dtype, const rw_loop *loop,
                               const int *order, rw_reader *reader);

/* rw_reader_open for a few samples, after which a pending array is no likelier to be stored. */
rw_status rw_reader_open_to_peek(const rw_array *array, const rw_dtype *dtype, rw_reader *reader);

/* Must come before reading: makes room for `threads` threads to read `most` elements at a time. */
rw_status rw_reader_prepare(rw_reader *reader, int threads, int64_t most);

const char *rw_reader_compute(const rw_reader *reader, int thread, int64_t first, int64_t count);

/* `count` elements from number `first`, valid until that thread reads again. */
static inline const char *rw_reader_read(const rw_reader *reader, int thread, int64_t first,
                                         int64_t count) {
    return reader->direct ? reader->direct + first * reader->itemsize
                          : rw_reader_compute(reader, thread, first, count);
}

/*
 * Tries rw_worker_fold on elements of a pending array. Once that has given false, overflowed or
 * raised a watched exception, this always gives false on that thread.
 */
bool rw_reader_fold(const rw_reader *reader, int thread, const rw_folds *folds, int64_t first,
                    int64_t count, char *total);

/*
 * Reports the floating-point exceptions of the reading. Reading also clears the flags that the
 * caller's own loops had raised: they are reported here, as `operation`'s, or added to `*held`.
 * A zeroed reader is allowed.
 */
void rw_reader_close(rw_reader *reader, const char *operation);

#endif
