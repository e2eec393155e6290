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

typedef struct rw_buffer {
    rw_context *ctx;
    int64_t references; /* one per array handle */
    int64_t exposed;    /* how many pointers the user has, through which it may change unseen */
    int64_t bytes;
    rw_block_form form;
    bool pinned;             /* a replicated array shares it, and those are never pending */
    char *data;              /* NULL until allocated, and while it is pending */
    struct rw_node *pending; /* its version, if that has not been computed */
    struct rw_node *stored;  /* its version, if that is in memory and pending nodes read it */
    uint64_t writes;         /* grows, on every rank, with each call that writes to it */
    uint64_t note;           /* the user's: see rw_array_note */
    uint64_t written_in;     /* the period (rw_periods) of the latest write, or 0 */
    bool torn;               /* a write ran out of memory, and may have been made in part */
    /*
     * A *reshape copy* is made where NumPy would give a view but the data had to move. This list
     * links the copies to their source, which is the oldest.
     */
    struct rw_buffer *older, *newer;
    bool outdated; /* a reshape copy whose source has been written since */
    /* If the user has a pointer into the source: the bytes that were copied, and their hash. */
    const char *watched, *watched_end;
    uint64_t watched_hash;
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

/* Marks a new buffer as a reshape copy of the bytes `first:end` of `source`. */
void rw_buffer_mark_reshape_copy(rw_buffer *copy, rw_buffer *source, const char *first,
                                 const char *end);

/*
 * Whether it is a reshape copy whose source has been written since. A write through the user's
 * pointer is found by hashing, and so only on the ranks whose blocks it changed.
 */
bool rw_buffer_is_outdated(rw_buffer *buffer);

/* Whether it is a reshape copy of something that the user still holds. */
bool rw_buffer_has_source(const rw_buffer *buffer);

/* Whether the user holds a reshape copy of it. */
bool rw_buffer_has_reshape_copy(const rw_buffer *buffer);

/* Whether it has `torn` set, or was written in a torn period. The ranks may differ in this. */
bool rw_buffer_is_torn(const rw_buffer *buffer);

/* Counts a write, and marks its reshape copies as outdated. Every rank must call it. */
void rw_buffer_note_write(rw_buffer *buffer);

#endif
