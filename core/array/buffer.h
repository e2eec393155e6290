/* The reference-counted memory that an array and its views share on one rank. */
#ifndef RW_CORE_BUFFER_H
#define RW_CORE_BUFFER_H

#include "core/base/context.h"
#include "core/base/dtype.h"

enum { RW_BLOCK_DIMS = 6 };

/* A packed block: its axes that are longer than 1, slowest first. `ndim` is -1 for too many. */
typedef struct rw_block_form {
    const rw_dtype *dtype;
    int ndim;
    int64_t shape[RW_BLOCK_DIMS];
} rw_block_form;

/* Of integers, as int64. Both are included. */
typedef struct rw_bounds {
    int64_t low, high;
} rw_bounds;

/* Bytes that the user may change through a pointer, and their hash when they were copied. */
typedef struct rw_watched_bytes {
    const char *first, *end;
    uint64_t hash;
} rw_watched_bytes;

typedef struct rw_buffer {
    rw_context *ctx;
    int64_t references; /* one per array handle, and those that are `kept` */
    int64_t exposed;    /* how many pointers the user has, through which it may change unseen */
    int64_t bytes;
    rw_block_form form;
    /* For shared bounds: see interval.h. */
    const rw_dtype *bounded_as; /* NULL, or the dtype for which they hold */
    rw_bounds bounds;
    int64_t whole_bytes; /* on all ranks together, if it was made with bounds; else 0 */

    bool pinned;             /* a replicated array shares it, and those are never pending */
    char *data;              /* NULL until allocated, and while it is pending */
    struct rw_node *pending; /* its version, if that has not been computed */
    struct rw_node *stored;  /* its version, if that is in memory and pending nodes read it */
    uint64_t writes;         /* grows, on every rank, with each call that writes to it */
    uint64_t note;           /* the user's: see rw_array_note */
    uint64_t written_in;     /* the period (rw_periods) of the latest write, or 0 */
    bool torn;               /* a write ran out of memory, and may have been made in part */
    int writing;             /* how many calls that write to it are under way */
    bool has_repeats;        /* some view of it reaches an element twice, as windows do */
    struct rw_watched_buffer *watched; /* see watch.h; NULL if it has no watches */
    /* For mirrors: see link.h. */
    bool outdated; /* it missed a write to its source before its link was cut */
    bool one_way;  /* it takes no write, which could not reach its source or its own repeats */
    bool vacant;   /* its memory is gone, and only its family keeps it */
    int links;     /* to its source and to its mirrors, by weight */
    int64_t kept;  /* the references of links, and of buffers whose origin it is */
    struct rw_buffer *origin; /* the first buffer of its family, or NULL */
    struct rw_link *family;   /* in an origin: all the links */
    struct rw_link *link;     /* to its source */
    rw_memory memory;
    void (*release)(void *owner);
    void *owner;
} rw_buffer;

/* A buffer that has a size but no memory yet. */
rw_status rw_buffer_create(rw_context *ctx, int64_t bytes, rw_buffer **result);

/* Gives it memory, if it has none. */
rw_status rw_buffer_allocate(rw_buffer *buffer);

/* Whether the user may change or free its memory unseen. */
static inline bool rw_buffer_is_reachable(const rw_buffer *buffer) {
    return buffer->exposed || buffer->data != buffer->memory.data;
}

void rw_buffer_drop(rw_buffer *buffer);

/* Gives up its memory, as the last rw_buffer_drop does. */
void rw_buffer_vacate(rw_buffer *buffer);

uint64_t rw_hash_watched(const rw_watched_bytes *watched);

/* Whether it has `torn` set, or was written in a torn period. The ranks may differ in this. */
bool rw_buffer_is_torn(const rw_buffer *buffer);

/* Counts a write. Every rank must call it. */
void rw_buffer_note_write(rw_buffer *buffer);

#endif
