/*
 * The header of a .npy file, as bytes in memory. A failure's message is about "it", the file, and
 * the caller puts the path before it.
 */
#ifndef RW_CORE_IO_HEADER_H
#define RW_CORE_IO_HEADER_H

#include "core/io/descr.h"
#include "rankwise/array.h"

enum {
    RW_HEADER_PREFIX_BYTES = 12, /* enough to learn the length */
    RW_HEADER_LIMIT = 1 << 20    /* the longest that is read or written */
};

typedef struct rw_header {
    rw_descr descr;
    bool fortran_order;
    int ndim;
    int64_t shape[RW_MAX_DIMS];
    int64_t length; /* where the data starts */
} rw_header;

/*
 * The header's length, which is within the limit and the file. `prefix` has the file's first
 * RW_HEADER_PREFIX_BYTES, or all of it if it is shorter.
 */
rw_status rw_header_length(const char *prefix, int64_t file_bytes, int64_t *length);

/* Parses `bytes`, which has that length, and checks that the file holds all of the data. */
rw_status rw_header_parse(const char *bytes, int64_t file_bytes, rw_header *result);

/* Gives the bytes that `numpy.save` would write, for free(), and sets `header->length`. */
rw_status rw_header_format(rw_header *header, char **bytes);

#endif
