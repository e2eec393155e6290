/*
 * Keeping mirrors equal to their sources. A write is passed on at once, so that reading any of
 * them, which one rank may do alone, never has to communicate. A small write is sent run by run
 * (written.h), and a large one by copying the whole mirror.
 *
 * Windows and reshapes that need only a halo are made without an agreement, as long as their source
 * has few links.
 */
#include "core/move/mirror.h"

#include <stdlib.h>
#include <string.h>

#include "core/array/link.h"
#include "core/comm/halo.h"
#include "core/comm/profile.h"
#include "core/graph/evaluate.h"
#include "core/graph/flush.h"
#include "core/graph/record.h"
#include "core/move/block.h"
#include "core/move/exchange.h"
#include "core/move/halo.h"
#include "core/move/redistribute_flat.h"
#include "core/move/written.h"
#include "rankwise/view.h"

/* What is so of a link on some rank. The first two go by rw_side. */
enum {
    HELD = 1,
    SOURCE_MAY_LAG = 4,
    MIRROR_MAY_LAG = 8,
    FACT_BITS = 4,
    LINKS_PER_WORD = 64 / FACT_BITS
};

enum { MOST_UNPRUNED_LINKS = 64 }; /* by weight */

typedef struct pair {
    rw_link link;
    rw_array views[2]; /* with the same elements in C order; the link holds their references */
    unsigned facts;
    uint64_t period; /* in which it was made, if that took no agreement; otherwise 0 */
} pair;

static pair *pair_of(rw_link *link) { return (pair *)link; }

static unsigned own_facts(const rw_link *link) {
    const rw_buffer *source = link->buffers[RW_SOURCE], *mirror = link->buffers[RW_MIRROR];
    return (rw_is_held(source) ? HELD << RW_SOURCE : 0) |
           (rw_is_held(mirror) ? HELD << RW_MIRROR : 0) |
           (source->vacant || mirror->exposed ? SOURCE_MAY_LAG : 0) |
           (link->broken || link->watched.first ? MIRROR_MAY_LAG : 0);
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

/* A rank that ran out of memory may never have made these, and the ranks must have the same. */
static void cut_doubtful_links(const rw_buffer *buffer) {
    for (rw_link **place = buffer->origin ? &buffer->origin->family : NULL; place && *place;)
        if (rw_buffer_is_torn(&(rw_buffer){buffer->ctx, .written_in = pair_of(*place)->period}))
            rw_link_cut(place);
        else
            place = &(*place)->next;
}

/* Cuts the links that no rank needs. Collective if there are any links. */
static rw_status prune(rw_status status, const char *operation, const rw_buffer *buffer) {
    cut_doubtful_links(buffer);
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

static const char passing_on[] = "write to a mirrored array";

/* Here and below, a rank that has freed its block of the destination only sends. */
static rw_status copy_reshaped(rw_status status, const rw_array *from, const rw_array *to) {
    rw_buffer *buffer = to->buffer;
    rw_array *moved = NULL;
    if (!status && !buffer->vacant)
        status = rw_flush_for_write(buffer);
    if ((status = rw_redistribute_flat_as(status, passing_on, from, to, &moved)))
        return status;
    if (!buffer->vacant && rw_local_shape(to, NULL))
        status = rw_copy_block(moved, to);
    buffer->torn |= status != RW_OK;
    rw_array_free(moved);
    return status;
}

/* It stays pending if it can, so that short windows read the source's block where it lies. */
static rw_status store_rows(const rw_operand *rows, rw_halo_stage stage, const rw_array *to) {
    rw_buffer *buffer = to->buffer;
    if (!rw_local_shape(to, NULL)) {
        rw_send_halos(to->ctx, stage.ticket);
        return rw_buffer_allocate(buffer);
    }
    rw_box box = rw_box_of(to);
    rw_operand output = rw_operand_of(to, &box);
    rw_job job = {.inputs = rows, .outputs = output.pieces, .stage = stage};
    bool recorded = false;
    rw_status status = rw_record(&box, &job, &recorded);
    if (status || recorded || (status = rw_await_halos(to->ctx, stage.ticket)) ||
        (status = rw_flush_for_write(buffer)) || (status = rw_buffer_allocate(buffer)))
        return status;
    return rw_evaluate(&box, &job);
}

static rw_status copy_with_halo(rw_status status, const char *operation, const rw_array *from,
                                const rw_array *to) {
    rw_operand rows = {0};
    status = rw_fetch(status, operation, from, to, &rows);
    if (!status && !to->buffer->vacant) {
        status = store_rows(&rows, (rw_halo_stage){0}, to);
        to->buffer->torn |= status != RW_OK;
    }
    rw_operand_free(&rows);
    return status;
}

/* Of the rows that several ranks keep, only those just written are current. */
static bool sends_runs(const pair *across, rw_side to, const rw_written *written) {
    const rw_array *source = &across->views[RW_SOURCE];
    if (across->link.has_halo && to == RW_SOURCE)
        return true;
    return !(across->facts & MIRROR_MAY_LAG) && !rw_may_repeat(source) &&
           written->cost < (double)rw_array_size(source) * (double)source->dtype->itemsize;
}

static rw_status pass_on(rw_status status, const rw_buffer *buffer, rw_written *written,
                         const rw_link *came_by);

static rw_status pass_to(rw_status status, rw_link *link, rw_side side, rw_written *written) {
    const rw_array *to = &pair_of(link)->views[side], *from = &pair_of(link)->views[!side];
    bool to_halo = link->has_halo && side == RW_MIRROR;
    bool in_part = sends_runs(pair_of(link), side, written);
    rw_written arrived = rw_written_in(to, 0, NULL);
    if (in_part)
        status = rw_send_written(status, passing_on, written, from, to, to_halo, &arrived);
    else if (to_halo)
        status = copy_with_halo(status, passing_on, from, to);
    else
        status = copy_reshaped(status, from, to);
    rw_buffer_note_write(to->buffer);
    if (!status && (to_halo || !link->has_halo))
        rw_link_mend(link);
    /* The other ranks' halos hear of a write to one of them from the source. */
    status = pass_on(status, to->buffer, &arrived, link->has_halo && !to_halo ? NULL : link);
    free(arrived.runs);
    return status;
}

static rw_status pass_on(rw_status status, const rw_buffer *buffer, rw_written *written,
                         const rw_link *came_by) {
    for (rw_link *link = rw_first_link(buffer); link; link = link->next)
        for (rw_side side = RW_SOURCE; side <= RW_MIRROR; side++)
            if (link != came_by && link->buffers[!side] == buffer)
                status = pass_to(status, link, side, written);
    return status;
}

static void break_links(const rw_buffer *written) {
    if (rw_has_held_relative(written))
        for (rw_link *link = rw_first_link(written); link; link = link->next)
            link->broken = true;
}

/* Gives true if mirrors are left, to which the caller passes the write before `finish`. */
static bool has_mirrors(const rw_array *target, uint64_t begun, rw_status *status) {
    rw_note_failed_write(target, begun, *status);
    const rw_buffer *buffer = target->buffer;
    /* A handle that is not split, such as the block given to rw_from_local, is one rank's own. */
    return buffer->writing == 1 && buffer->links && rw_is_split(target) &&
           !(*status = prune(*status, passing_on, buffer)) && buffer->links;
}

static rw_status pass_on_all(const rw_buffer *buffer, rw_written written) {
    RW_PROFILED(buffer->ctx, "reshape");
    rw_status status = pass_on(RW_OK, buffer, &written, NULL);
    if (written.capacity)
        free(written.runs);
    return rw_defer_error(buffer->ctx, status);
}

static rw_status finish(const rw_array *target, uint64_t begun, rw_status status) {
    rw_buffer *buffer = target->buffer;
    if (--buffer->writing || !(buffer->watched || buffer->links))
        return status;
    if (buffer->links && (status || !rw_is_split(target)) &&
        (buffer->writes != begun || buffer->torn))
        break_links(buffer);
    rw_renew_watches(buffer);
    return status;
}

rw_status rw_end_indexed_write(const rw_array *target, int count, const rw_array *const *indices,
                               uint64_t begun, rw_status status) {
    if (has_mirrors(target, begun, &status))
        status = pass_on_all(target->buffer, rw_written_in(target, count, indices));
    return finish(target, begun, status);
}

rw_status rw_end_write(const rw_array *target, uint64_t begun, rw_status status) {
    return target ? rw_end_indexed_write(target, 0, NULL, begun, status) : status;
}

rw_status rw_end_writes(int count, const rw_array *const *targets, const uint64_t *begun,
                        rw_status status) {
    for (int k = 0; k < count; k++) {
        if (!targets[k])
            continue;
        /* Brackets on one buffer stand side by side here, so each passes on its own part. */
        int later = 0;
        for (int i = k + 1; i < count; i++)
            later += targets[i] && targets[i]->buffer == targets[k]->buffer;
        targets[k]->buffer->writing -= later;
        status = rw_end_write(targets[k], begun[k], status);
        targets[k]->buffer->writing += later;
    }
    return status;
}

rw_status rw_end_element_write(const rw_array *element, bool mine, uint64_t begun,
                               rw_status status) {
    if (has_mirrors(element, begun, &status)) {
        rw_run run = {element->offset, element->dtype->itemsize};
        double cost = rw_written_in(element, 0, NULL).cost;
        status = pass_on_all(element->buffer, (rw_written){cost, .runs = &run, .count = mine});
    }
    return finish(element, begun, status);
}

/* Then what is written to it comes back from its source, over whatever has not gone there yet. */
static bool is_behind_halo(const rw_buffer *buffer) {
    while (buffer->link && !buffer->link->has_halo)
        buffer = buffer->link->buffers[RW_SOURCE];
    return buffer->link != NULL;
}

rw_status rw_check_outputs_apart(const char *operation, int count, const rw_array *const *outputs) {
    for (int i = 0; i < count; i++)
        for (int k = 0; k < i; k++)
            if (outputs[i] && outputs[k] &&
                rw_array_note(outputs[i]) == rw_array_note(outputs[k]) &&
                (outputs[i]->buffer != outputs[k]->buffer || is_behind_halo(outputs[i]->buffer)))
                return rw_fail(RW_ERR_VALUE,
                               "%s: two outputs are views of one array, through a reshape or "
                               "windows that moved data between ranks; assign one afterwards",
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
    if (!own || own->link.has_halo || own->facts & SOURCE_MAY_LAG ||
        source->dtype != own->views[RW_MIRROR].dtype)
        return source;
    int64_t ours[RW_MAX_DIMS][2], whole[RW_MAX_DIMS][2];
    int count = stretches(source, ours);
    bool same = count == stretches(&own->views[RW_MIRROR], whole) &&
                !memcmp(ours, whole, (size_t)count * sizeof *ours);
    return same ? &own->views[RW_SOURCE] : source;
}

/* Takes `new`. */
static void add_link(pair *new, rw_array *copy, const rw_array *source, bool has_halo) {
    copy->readonly = source->readonly;
    copy->buffer->one_way |= source->buffer->one_way || rw_may_repeat(source);
    if (!rw_array_size(source)) {
        free(new);
        return;
    }
    source = has_halo ? source : nearest_to_root(source);
    new->views[RW_SOURCE] = *source;
    new->views[RW_MIRROR] = *copy;
    new->link = (rw_link){.buffers = {source->buffer, copy->buffer},
                          .layouts = {source->layout, copy->layout},
                          .watched = rw_exposed_bytes(source),
                          .has_halo = has_halo};
    rw_link_add(&new->link);
}

static rw_status link_views(rw_status status, const char *operation, rw_array *copy,
                            const rw_array *source, bool has_halo) {
    pair *new = NULL;
    if (!status)
        status = rw_allocate(1, sizeof *new, &new);
    if ((status = rw_agree(source->ctx, status, operation, 0)) ||
        (status = prune(RW_OK, operation, source->buffer))) {
        free(new);
        return status;
    }
    add_link(new, copy, source, has_halo);
    return RW_OK;
}

static bool can_link_locally(const rw_array *source) {
    cut_doubtful_links(source->buffer);
    return !source->buffer->link && source->buffer->links < MOST_UNPRUNED_LINKS;
}

/* It counts as a write, so the period is torn (rw_periods) if some rank has not come this far. */
static rw_status link_locally(rw_array *copy, const rw_array *source, bool has_halo) {
    pair *new = NULL;
    rw_status status = rw_allocate(1, sizeof *new, &new);
    if (status)
        return status;
    rw_note_silent_write(source->ctx, source->tag, copy->layout->hash);
    rw_buffer_note_write(copy->buffer);
    new->period = copy->buffer->written_in;
    add_link(new, copy, source, has_halo);
    return RW_OK;
}

static rw_status link_by_halo(const char *operation, rw_array *copy, const rw_array *source) {
    rw_halo_reader reader = {.operation = operation, .fingerprint = copy->buffer->one_way};
    rw_operand rows = {0};
    rw_status status = rw_fetch_halo(&reader, source, copy, &rows);
    if (!status)
        status = store_rows(&rows, reader.stage, copy);
    rw_operand_free(&rows);
    return status ? status : link_locally(copy, source, true);
}

rw_status rw_make_mirror(rw_status status, const char *operation, rw_array *copy,
                         const rw_array *source) {
    return link_views(status, operation, copy, source, false);
}

rw_status rw_make_mirror_locally(rw_status status, const char *operation, rw_array *copy,
                                 const rw_array *source) {
    if (!can_link_locally(source))
        return link_views(status, operation, copy, source, false);
    return rw_defer_error(source->ctx, status ? status : link_locally(copy, source, false));
}

rw_status rw_make_halo_mirror(rw_status status, const char *operation, rw_array *copy,
                              const rw_array *source, bool writable) {
    if (status)
        return rw_agree(source->ctx, status, operation, 0);
    copy->buffer->one_way = !writable;
    if (can_link_locally(source) && rw_fetches_halo(source, copy))
        return link_by_halo(operation, copy, source);
    return link_views(copy_with_halo(RW_OK, operation, source, copy), operation, copy, source,
                      true);
}

rw_status rw_mirror(rw_array *copy, const rw_array *source) {
    static const char operation[] = "mirror";
    if (!copy || !source || !copy->layout || !source->layout)
        return rw_fail(RW_ERR_VALUE, "mirror: needs two split arrays");
    if (copy->buffer == source->buffer || copy->buffer->origin)
        return rw_fail(RW_ERR_VALUE, "mirror: the copy must be a new array");
    if (copy->dtype != source->dtype || rw_array_size(copy) != rw_array_size(source))
        return rw_fail(RW_ERR_VALUE, "mirror: the copy must have its source's dtype and size");
    rw_status status = rw_check_same_context(operation, copy, source);
    if (status || (status = rw_check_current(source)))
        return status;
    RW_PROFILED(source->ctx, operation);
    if ((status = rw_make_mirror(RW_OK, operation, copy, source)))
        return status;
    size_t bytes = (size_t)copy->ndim * sizeof *copy->shape;
    if (copy->ndim == source->ndim && !memcmp(copy->shape, source->shape, bytes))
        memcpy(copy->whole_strides, source->whole_strides, bytes);
    copy->whole_offset = source->whole_offset;
    return RW_OK;
}
