/*
 * Keeping mirrors equal to their sources. A write is passed on at once and whole, so that reading
 * any of them, which one rank may do alone, never has to communicate.
 */
#include "core/move/mirror.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/link.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/graph/flush.h"
#include "core/move/block.h"
#include "core/move/redistribute_flat.h"
#include "rankwise/view.h"

/* What is so of a link on some rank. The first two go by rw_side. */
enum { HELD = 1, SOURCE_MAY_LAG = 4, FACT_BITS = 4, LINKS_PER_WORD = 64 / FACT_BITS };

typedef struct pair {
    rw_link link;
    rw_array views[2]; /* with the same elements in C order; the link holds their references */
    unsigned facts;
    bool done; /* the write that is being passed on has come this way */
} pair;

static pair *pair_of(rw_link *link) { return (pair *)link; }

static unsigned own_facts(const rw_link *link) {
    const rw_buffer *source = link->buffers[RW_SOURCE], *mirror = link->buffers[RW_MIRROR];
    return (rw_is_held(source) ? HELD << RW_SOURCE : 0) |
           (rw_is_held(mirror) ? HELD << RW_MIRROR : 0) |
           (source->vacant || mirror->exposed ? SOURCE_MAY_LAG : 0);
}

static rw_status share_facts(rw_status status, const char *operation, const rw_buffer *buffer) {
    for (rw_link *link = rw_first_link(buffer); link;) {
        uint64_t word = 0;
        int count = 0;
        for (rw_link *at = link; at && count < LINKS_PER_WORD; at = at->next)
            word |= (uint64_t)own_facts(at) << FACT_BITS * count++;
        if ((status = rw_agree_carrying(buffer->ctx, status, operation, (uint64_t)count, &word)))
            break;
        for (; link && count--; link = link->next, word >>= FACT_BITS)
            pair_of(link)->facts = word & ((1U << FACT_BITS) - 1);
    }
    return status;
}

static bool leads_nowhere(rw_link *link, rw_side side) {
    return link->buffers[side]->links == 1 && !(pair_of(link)->facts & HELD << side);
}

/* Cuts the links that no rank needs. Collective if there are any links. */
static rw_status prune(rw_status status, const char *operation, const rw_buffer *buffer) {
    status = share_facts(status, operation, buffer);
    for (bool again = !status && buffer->origin; again;) {
        again = false;
        for (rw_link **place = &buffer->origin->family; *place;)
            if (leads_nowhere(*place, RW_SOURCE) || leads_nowhere(*place, RW_MIRROR)) {
                rw_link_cut(place);
                again = true;
            } else {
                place = &(*place)->next;
            }
    }
    return status;
}

static const char passing_on[] = "write to a reshaped array";

/* A rank that has freed its block of the destination only sends. */
static rw_status pass_to(rw_status status, rw_link *link, rw_side side) {
    const rw_array *to = &pair_of(link)->views[side], *from = &pair_of(link)->views[!side];
    rw_buffer *buffer = to->buffer;
    rw_array *moved = NULL;
    if (!status && !buffer->vacant)
        status = rw_flush_for_write(buffer);
    if ((status = rw_redistribute_flat_as(status, passing_on, from, to, &moved)))
        return status;
    rw_buffer_note_write(buffer);
    if (!buffer->vacant && rw_local_shape(to, NULL))
        status = rw_copy_block(moved, to);
    buffer->torn |= status != RW_OK;
    rw_array_free(moved);
    rw_link_mend(link);
    pair_of(link)->done = true;
    return status;
}

/* Up to the root, and from there down the other branches. */
static rw_status pass_on(const rw_buffer *written) {
    RW_PROFILED(written->ctx, "reshape");
    rw_status status = RW_OK;
    for (rw_link *link = rw_first_link(written); link; link = link->next)
        pair_of(link)->done = false;
    for (rw_link *link = written->link; link; link = link->buffers[RW_SOURCE]->link)
        status = pass_to(status, link, RW_SOURCE);
    for (rw_link *link = rw_first_link(written); link; link = link->next)
        if (!pair_of(link)->done)
            status = pass_to(status, link, RW_MIRROR);
    return rw_defer_error(written->ctx, status);
}

static void break_links(const rw_buffer *written) {
    if (rw_has_held_relative(written))
        for (rw_link *link = rw_first_link(written); link; link = link->next)
            link->broken = true;
}

rw_status rw_end_write(const rw_array *target, uint64_t begun, rw_status status) {
    if (!target)
        return status;
    rw_buffer *buffer = target->buffer;
    rw_note_failed_write(target, begun, status);
    if (--buffer->writing || !buffer->links)
        return status;
    /* A handle that is not split, such as the block given to rw_from_local, is one rank's own. */
    if (rw_is_split(target) && !(status = prune(status, passing_on, buffer)) && buffer->links)
        status = pass_on(buffer);
    if ((status || !rw_is_split(target)) && (buffer->writes != begun || buffer->torn))
        break_links(buffer);
    return status;
}

rw_status rw_check_outputs_apart(const char *operation, int count, const rw_array *const *outputs) {
    for (int i = 0; i < count; i++)
        for (int k = 0; k < i; k++)
            if (outputs[i] && outputs[k] && outputs[i]->buffer != outputs[k]->buffer &&
                rw_array_note(outputs[i]) == rw_array_note(outputs[k]))
                return rw_fail(RW_ERR_VALUE,
                               "%s: two outputs are views of one array, through a reshape that "
                               "moved data between ranks; assign one of them afterwards",
                               operation);
    return RW_OK;
}

/* The extent and stride of each evenly spaced stretch of axes, fastest first. Gives their count. */
static int stretches(const rw_array *array, int64_t found[][2]) {
    int count = 0;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        int64_t extent = array->shape[axis], stride = array->whole_strides[axis];
        if (count && stride == found[count - 1][0] * found[count - 1][1]) {
            found[count - 1][0] *= extent;
        } else if (extent > 1) {
            found[count][0] = extent;
            found[count++][1] = stride;
        }
    }
    return count;
}

/* A reshape of a whole mirror is linked to that one's source, or a loop would build a chain. */
static const rw_array *nearest_to_root(const rw_array *source) {
    const pair *own = pair_of(source->buffer->link);
    if (!own || own->facts & SOURCE_MAY_LAG || source->dtype != own->views[RW_MIRROR].dtype)
        return source;
    int64_t ours[RW_MAX_DIMS][2], whole[RW_MAX_DIMS][2];
    int count = stretches(source, ours);
    bool same = count == stretches(&own->views[RW_MIRROR], whole) &&
                !memcmp(ours, whole, (size_t)count * sizeof *ours);
    return same ? &own->views[RW_SOURCE] : source;
}

static void link_views(pair *new, const rw_array *source, const rw_array *copy) {
    new->views[RW_SOURCE] = *source;
    new->views[RW_MIRROR] = *copy;
    new->link = (rw_link){.buffers = {source->buffer, copy->buffer},
                          .layouts = {source->layout, copy->layout},
                          .watched = rw_exposed_bytes(source)};
    rw_link_add(&new->link);
}

rw_status rw_make_mirror(rw_status status, const char *operation, rw_array *copy,
                         const rw_array *source) {
    pair *new = NULL;
    if (!status)
        status = rw_allocate(1, sizeof *new, &new);
    /* A watched copy takes no write, and nor may what stands for a view of it. */
    unsigned watched = rw_buffer_has_source(source->buffer);
    rw_status agreed = rw_agree_flags(source->ctx, status, operation, 0, &watched);
    if (!(status = agreed ? agreed : status) && !(status = prune(RW_OK, operation, source->buffer)))
        copy->readonly = source->readonly;
    if (!status && !watched && rw_array_size(source)) {
        link_views(new, nearest_to_root(source), copy);
        return RW_OK;
    }
    if (!status && watched)
        rw_buffer_watch(copy->buffer, source->buffer, rw_exposed_bytes(source));
    free(new);
    return status;
}

static rw_status check_copy(const char *operation, const rw_array *copy, const rw_array *source) {
    if (!copy || !source || !copy->layout || !source->layout)
        return rw_fail(RW_ERR_VALUE, "%s: needs two split arrays", operation);
    const rw_buffer *own = copy->buffer;
    if (own == source->buffer || own->older || own->newer || own->origin)
        return rw_fail(RW_ERR_VALUE, "%s: the copy must be a new array", operation);
    rw_status status = rw_check_same_context(operation, copy, source);
    return status ? status : rw_check_current(source);
}

rw_status rw_mirror(rw_array *copy, const rw_array *source) {
    rw_status status = check_copy("mirror", copy, source);
    if (status)
        return status;
    if (copy->dtype != source->dtype || rw_array_size(copy) != rw_array_size(source))
        return rw_fail(RW_ERR_VALUE, "mirror: the copy must have its source's dtype and size");
    RW_PROFILED(source->ctx, "mirror");
    return rw_make_mirror(RW_OK, "mirror", copy, source);
}

rw_status rw_watch(rw_array *copy, const rw_array *source) {
    rw_status status = check_copy("watch", copy, source);
    if (!status)
        rw_buffer_watch(copy->buffer, source->buffer, rw_exposed_bytes(source));
    return status;
}
