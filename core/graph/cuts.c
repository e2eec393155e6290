#include "core/graph/cuts.h"

#include "core/base/numbers.h"
#include "core/graph/index_map.h"
#include "core/graph/slices.h"

enum { THIN_BELOW = 32 }; /* what is less than one part in this many of a block does not count */

typedef rw_place_on_tape place;

typedef struct survey {
    place *places;
    int length, count;
    bool has_owner; /* of a loop, whose end could free any node */
} survey;

/* A stored node's `number` is left from some earlier walk, until it has its place. */
static place *place_of(survey *s, rw_node *node) {
    if (node->kind == RW_NODE_STORED && (node->number < s->length || node->number >= s->count ||
                                         s->places[node->number].node != node)) {
        node->number = s->count++;
        s->places[node->number] = (place){node, s->length, .first_stencil = -1};
    }
    return &s->places[node->number];
}

static void find_last_readers(survey *s, const rw_tape *tape) {
    int at = 0;
    for (rw_node *node = tape->oldest; node; node = node->newer, at++) {
        node->number = at;
        s->places[at] = (place){node, node->buffer ? s->length : at, .first_stencil = -1};
        s->has_owner |= node->loop.owner != NULL;
        for (int k = 0; k < node->nedges; k++) {
            place *source = node->edges[k].node ? place_of(s, node->edges[k].node) : NULL;
            if (source && !source->node->buffer)
                source->last_reader = at;
        }
    }
}

/* Gives the bytes at the start of the tape: those of old versions that only it holds. */
static int64_t count_bytes(const survey *s, int64_t largest) {
    int64_t at_start = 0;
    for (const place *own = s->places + s->length; own < s->places + s->count; own++)
        if (own->last_reader < s->length && own->node->bytes >= largest / THIN_BELOW &&
            !own->node->ticket) {
            at_start += own->node->bytes;
            s->places[own->last_reader].freed += own->node->bytes;
        }
    int64_t bytes = at_start;
    for (place *own = s->places; own < s->places + s->length; own++) {
        if (own->last_reader < s->length)
            s->places[own->last_reader].freed += own->node->bytes;
        own->bytes = bytes += own->node->bytes - own->freed;
    }
    return at_start;
}

/*
 * As a `roll` does: a piece goes to another place in a block of the same shape. That may be a slice
 * of a larger one, along its first or last axes.
 */
static bool moves(const rw_node *node, int k) {
    const rw_edge *edge = &node->edges[k];
    int ndim = node->form.ndim;
    if (node->kind != RW_NODE_PIECES || !ndim || !node->bytes || edge->node->bytes % node->bytes)
        return false;
    int64_t strides[RW_BLOCK_DIMS], origin = edge->offset;
    int64_t spread = rw_max(1, edge->strides[ndim - 1] / edge->dtype->itemsize);
    rw_packed_strides(&node->form, strides);
    for (int axis = 0; axis < ndim; axis++) {
        if (node->ranges[k].along[axis].count > 1 && edge->strides[axis] != spread * strides[axis])
            return false;
        origin -= node->ranges[k].along[axis].start * spread * strides[axis];
    }
    return origin < 0 || origin % (spread * node->bytes) >= spread * edge->dtype->itemsize;
}

/* Whether an edge reads most of what the one before did, a little further on. */
static bool is_stencil(const rw_node *node, int k, place *source) {
    const rw_edge *edge = &node->edges[k];
    if (node->kind == RW_NODE_FOLD || (!k && node->kind == RW_NODE_PIECES && node->written))
        return false;
    int64_t shape[RW_BLOCK_DIMS], span = 0, finest = 0;
    rw_shape_of_edge(node, k, shape);
    for (int axis = 0; axis < node->form.ndim; axis++) {
        int64_t stride = rw_abs(edge->strides[axis]);
        span = rw_max(span, stride * shape[axis]);
        finest = stride && (!finest || stride < finest) ? stride : finest;
    }
    if (!finest || rw_product(node->form.ndim, shape) * edge->dtype->itemsize <
                       source->node->bytes / THIN_BELOW)
        return false;
    int64_t shift = source->view ? rw_abs(edge->offset - source->view->offset) : 0;
    source->view = edge;
    return (shift && shift < span / 4 && shift % finest == 0) || moves(node, k);
}

static const rw_node *writer_of(const rw_node *node, int k) {
    int64_t shape[RW_BLOCK_DIMS];
    if (node->kind == RW_NODE_FOLD)
        return node->edges[k].node;
    rw_shape_of_edge(node, k, shape);
    return rw_last_write_to(&node->edges[k], node->form.ndim, shape);
}

/* Gives the place of the last cut, or -1. */
static int cut_between_stencils(const survey *s) {
    int latest_cut = -1, latest_chance = -1;
    for (int at = 0; at < s->length; at++) {
        place *own = &s->places[at];
        for (int k = 0; k < own->node->nedges; k++) {
            if (!own->node->edges[k].node)
                continue;
            place *source = &s->places[own->node->edges[k].node->number];
            int first = source->first_stencil;
            if (first > latest_cut)
                first = s->places[writer_of(own->node, k)->number].first_stencil;
            if (is_stencil(own->node, k, source)) {
                if (first > latest_cut && first <= latest_chance)
                    s->places[latest_cut = latest_chance].cut = true;
                first = first > latest_cut ? first : at;
            }
            if (first > latest_cut &&
                (own->first_stencil <= latest_cut || first < own->first_stencil))
                own->first_stencil = first;
        }
        latest_chance = own->may_cut ? at : latest_chance;
    }
    return latest_cut;
}

/* Cuts in the middle of a loop over slices would fall elsewhere in each time step. */
static bool is_amid_loop(const rw_node *node) {
    bool amid = false;
    for (int axis = 0; axis < node->form.ndim; axis++)
        amid |= rw_writes_inner_slice(node, axis);
    return amid;
}

/* The latest of the places with the fewest bytes in the newer half of the tape. */
static int end_of_window(const survey *s) {
    int last = s->length / 2;
    for (int at = last; at < s->length; at++) {
        const place *own = &s->places[at], *best = &s->places[last];
        if (own->bytes < best->bytes ||
            (own->bytes == best->bytes && is_amid_loop(own->node) <= is_amid_loop(best->node)))
            last = at;
    }
    return last;
}

rw_status rw_find_cuts(rw_context *ctx, bool window, place **places) {
    const rw_tape *tape = &ctx->tape;
    size_t most = (size_t)tape->length + 1;
    for (const rw_node *node = tape->oldest; node; node = node->newer)
        most += (size_t)node->nedges;
    rw_status status = rw_allocate_raw(most * sizeof **places, places);
    if (status)
        return status;
    survey s = {*places, tape->length, tape->length, false};
    find_last_readers(&s, tape);
    int64_t level = count_bytes(&s, tape->largest), fewest = INT64_MAX;
    int last = window ? end_of_window(&s) : 0;
    if (window && s.length)
        level = s.places[last].bytes;
    for (int at = s.length - 1; at >= 0; at--) {
        fewest = rw_min(fewest, s.places[at].bytes);
        s.places[at].may_cut = s.places[at].bytes == fewest && fewest <= level;
    }
    int latest_cut = s.has_owner ? -1 : cut_between_stencils(&s);
    if (window && s.length && latest_cut < s.length / 2)
        s.places[last].cut = true;
    return RW_OK;
}
