/*
 * A *mirror* is a copy that stands for a view, where NumPy gives one but the data had to move. A
 * *link* joins it to its source, and the links of a *family* of buffers form a tree. This is each
 * rank's own record of them; core/move/mirror.h keeps the data equal.
 *
 * A mirror is either a reshape, or *has a halo*: it has its source's shape, and each rank keeps a
 * range of rows, which overlaps its neighbours' ranges.
 *
 * The ranks may free handles at different times, yet must have the same links. So a rank frees the
 * memory of a leaf that it no longer holds, but cuts the link only by agreement, or once it holds
 * nothing of the family.
 */
#ifndef RW_CORE_ARRAY_LINK_H
#define RW_CORE_ARRAY_LINK_H

#include "core/array/buffer.h"
#include "core/array/layout.h"

typedef enum rw_side { RW_SOURCE, RW_MIRROR } rw_side;

typedef struct rw_link {
    struct rw_link *next; /* in the family; a buffer's own link comes before those of its mirrors */
    rw_buffer *buffers[2];
    rw_layout *layouts[2];
    rw_watched_bytes watched; /* of the source, if the user had a pointer into it */
    bool broken;              /* the mirror has missed a write; the ranks may differ in this */
    bool has_halo;
} rw_link;

/*
 * What a link adds to `links` on one side. A write to a mirror with a halo goes to the source and
 * comes back to the other ranks' halos, so that source passes writes on, as between two links.
 */
static inline int rw_link_weight(const rw_link *link, rw_side side) {
    return 1 + (side == RW_SOURCE && link->has_halo && !link->buffers[RW_MIRROR]->one_way);
}

/* Takes over a link from malloc, whose mirror is a new buffer. Keeps its buffers and layouts. */
void rw_link_add(rw_link *link);

/* Takes a link to a leaf out of its family, and frees it and whatever only it kept. */
void rw_link_cut(rw_link **place);

/* Notes that the two sides are equal again. */
void rw_link_mend(rw_link *link);

/* The oldest link of a buffer's family, or NULL. */
static inline rw_link *rw_first_link(const rw_buffer *buffer) {
    return buffer->origin ? buffer->origin->family : NULL;
}

/* Whether the user can still see this buffer on this rank. */
static inline bool rw_is_held(const rw_buffer *buffer) { return buffer->references > buffer->kept; }

/* Whether another buffer of its family is held. */
bool rw_has_held_relative(const rw_buffer *buffer);

/* Whether it is a mirror that has missed a write, or a mirror of one. */
bool rw_has_missed_write(rw_buffer *buffer);

/* rw_buffer_drop, for the reference of a handle, which may be the last on a family. */
void rw_drop_handle(rw_buffer *buffer);

#endif
