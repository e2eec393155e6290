#include "core/array/link.h"

#include <stdlib.h>

static void keep(rw_buffer *buffer) {
    buffer->references++;
    buffer->kept++;
}

static void let_go(rw_buffer *buffer) {
    buffer->kept--;
    rw_buffer_drop(buffer);
}

void rw_link_add(rw_link *link) {
    rw_buffer *source = link->buffers[RW_SOURCE], *mirror = link->buffers[RW_MIRROR];
    if (!source->origin)
        source->origin = source;
    keep(mirror->origin = source->origin);
    mirror->link = link;
    for (rw_side side = RW_SOURCE; side <= RW_MIRROR; side++) {
        keep(link->buffers[side]);
        link->buffers[side]->links += rw_link_weight(link, side);
        rw_layout_keep(link->layouts[side]);
    }
    rw_link **end = &source->origin->family;
    while (*end)
        end = &(*end)->next;
    *end = link;
    rw_link_mend(link);
}

void rw_link_mend(rw_link *link) {
    link->broken = false;
    if (!link->buffers[RW_SOURCE]->exposed)
        link->watched = (rw_watched_bytes){0};
    link->watched.hash = rw_hash_watched(&link->watched);
}

/* New pointers to a source are read-only, so hashing can stop once the last old one is gone. */
static bool is_broken(rw_link *link) {
    if (link->watched.first && !link->broken)
        link->broken = rw_hash_watched(&link->watched) != link->watched.hash;
    if (!link->buffers[RW_SOURCE]->exposed)
        link->watched = (rw_watched_bytes){0};
    return link->broken;
}

bool rw_has_missed_write(rw_buffer *buffer) {
    for (; buffer->link; buffer = buffer->link->buffers[RW_SOURCE])
        if (is_broken(buffer->link))
            return true;
    return buffer->outdated;
}

/* A buffer with two links or more still passes writes on. */
static void vacate_if_unused(rw_buffer *buffer) {
    if (buffer->references > buffer->kept || buffer->links > 1)
        return;
    for (rw_link *link = rw_first_link(buffer); link; link = link->next)
        if (link->buffers[RW_SOURCE] == buffer) {
            is_broken(link);
            link->watched = (rw_watched_bytes){0};
        }
    rw_buffer_vacate(buffer);
}

void rw_link_cut(rw_link **place) {
    rw_link *link = *place;
    rw_buffer *mirror = link->buffers[RW_MIRROR];
    if (rw_is_held(mirror) || mirror->links > 1)
        mirror->outdated |= rw_has_missed_write(mirror);
    mirror->link = NULL;
    *place = link->next;
    const int weights[] = {rw_link_weight(link, RW_SOURCE), rw_link_weight(link, RW_MIRROR)};
    for (rw_side side = RW_SOURCE; side <= RW_MIRROR; side++) {
        rw_layout_drop(link->layouts[side]);
        link->buffers[side]->links -= weights[side];
        vacate_if_unused(link->buffers[side]);
        let_go(link->buffers[side]);
    }
    free(link);
}

bool rw_has_held_relative(const rw_buffer *buffer) {
    for (const rw_link *link = rw_first_link(buffer); link; link = link->next)
        for (rw_side side = RW_SOURCE; side <= RW_MIRROR; side++)
            if (link->buffers[side] != buffer && rw_is_held(link->buffers[side]))
                return true;
    return false;
}

static bool family_has_handle(const rw_buffer *buffer) {
    for (const rw_link *link = rw_first_link(buffer); link; link = link->next)
        for (rw_side side = RW_SOURCE; side <= RW_MIRROR; side++)
            if (link->buffers[side]->references > link->buffers[side]->kept)
                return true;
    return false;
}

/* The reference counts as kept meanwhile, so that the buffer outlasts its links. */
static void drop_relative(rw_buffer *buffer) {
    if (++buffer->kept == buffer->references) {
        if (!family_has_handle(buffer))
            while (buffer->origin->family)
                rw_link_cut(&buffer->origin->family);
        vacate_if_unused(buffer);
    }
    let_go(buffer);
}

void rw_drop_handle(rw_buffer *buffer) {
    if (buffer && buffer->origin)
        drop_relative(buffer);
    else
        rw_buffer_drop(buffer);
}
