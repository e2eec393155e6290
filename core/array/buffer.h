/* The reference-counted memory that an array and its views share on one rank. */
#ifndef RW_CORE_BUFFER_H
#define RW_CORE_BUFFER_H

#include "core/base/context.h"

typedef struct rw_buffer {
    rw_context *ctx;
    int64_t references; /* one per array handle */
    int64_t held;       /* how many of those belong to pending chains */
    int64_t exposed;    /* how many pointers the user has, through which it may change unseen */
    int64_t bytes;
    char *data;               /* NULL until allocated */
    struct rw_chain *pending; /* the work that will fill it, if that has not run */
    uint64_t walk;            /* the latest walk over chains that came here */
    uint64_t writes;          /* grows, on every rank, with each call that writes to it */
    /* Buffers that would be one in NumPy, where a reshape had to copy; the oldest is the source. */
    struct rw_buffer *older, *newer;
    bool outdated; /* it was such a copy, and its source has been written since */
    /* Of a source that the user can write unseen: the bytes that were copied, and their hash. */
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

void rw_buffer_drop(rw_buffer *buffer);

/* Marks a new buffer as a copy that stands in for a view of the bytes `first:end` of `source`. */
void rw_buffer_stand_in(rw_buffer *copy, rw_buffer *source, const char *first, const char *end);

/*
 * Whether it is such a copy, and its source has been written since. A write through the user's
 * pointer is found by hashing, and so only on the ranks whose blocks it changed.
 */
bool rw_buffer_is_outdated(rw_buffer *buffer);

/* Whether it stands in for a view of something that the user still holds. */
bool rw_buffer_has_source(const rw_buffer *buffer);

/* Whether the user holds a copy that stands in for a view of it. */
bool rw_buffer_has_stand_in(const rw_buffer *buffer);

/* Counts a write, and outdates the copies that stand in for its views. Every rank must call it. */
void rw_buffer_note_write(rw_buffer *buffer);

#endif
