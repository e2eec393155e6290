#include "core/graph/select.h"

#include "core/base/arena.h"

enum {
    OUTPUT = 1,
    NEEDED = 2,  /* an output or the sink, or read by one */
    SHARES = 4,  /* it reads a needed node */
    RETAINS = 8, /* left pending, it would keep a block in memory that no array holds */
    NUMBERED = 16
};

static unsigned *marks_of(rw_node *node) {
    if (node->walk != node->ctx->tape.walk) {
        node->walk = node->ctx->tape.walk;
        node->marks = 0;
        node->readers = 0;
    }
    return &node->marks;
}

bool rw_is_output(const rw_node *node) { return node->marks & OUTPUT; }

void rw_select_start(rw_context *ctx) { ctx->tape.walk++; }

void rw_select_output(rw_node *node) { *marks_of(node) |= OUTPUT | NEEDED; }

void rw_select_readers(rw_buffer *buffer) {
    const rw_node *version = buffer->pending ? buffer->pending : buffer->stored;
    for (rw_node *node = buffer->ctx->tape.oldest; node; node = node->newer) {
        bool reads = false;
        for (int k = 0; k < node->nedges; k++) {
            rw_node *source = node->edges[k].node;
            reads |= source == version || (source && *marks_of(source) & SHARES);
        }
        if (reads && node->buffer)
            rw_select_output(node);
        else if (reads)
            *marks_of(node) |= SHARES;
    }
}

void rw_select_all(rw_context *ctx, bool foreign) {
    for (rw_node *node = ctx->tape.oldest; node; node = node->newer)
        if (node->buffer && (foreign || !node->foreign))
            rw_select_output(node);
}

static void mark_needed(rw_node *newest, rw_node *sink) {
    if (sink)
        *marks_of(sink) |= NEEDED;
    for (rw_node *node = newest; node; node = node->older)
        if (*marks_of(node) & NEEDED)
            for (int k = 0; k < node->nedges; k++)
                if (node->edges[k].node)
                    *marks_of(node->edges[k].node) |= NEEDED;
}

static void inherit_marks(rw_node *node) {
    for (int k = 0; k < node->nedges; k++) {
        rw_node *source = node->edges[k].node;
        if (!source)
            continue;
        unsigned marks = *marks_of(source);
        if (marks & (NEEDED | SHARES))
            node->marks |= SHARES;
        if (!source->buffer && (marks & RETAINS || source->memory.capacity >= node->bytes / 4 + 1))
            node->marks |= RETAINS;
    }
}

static bool is_read_by(const rw_node *node, const rw_node *sink) {
    for (int k = 0; sink && k < sink->nedges; k++)
        if (sink->edges[k].node == node || (sink->edges[k].node && sink->edges[k].node->immediate &&
                                            is_read_by(node, sink->edges[k].node)))
            return true;
    return false;
}

/*
 * A new result that is only on the way to the wanted value is most often a temporary, which is not
 * stored unless waiting would cost memory. A sink stores nothing else in its own pass.
 */
static bool is_companion(const rw_node *node, const rw_node *sink, unsigned needed) {
    if (!node->buffer || node->marks & OUTPUT ||
        (!needed && (node->foreign || !(node->marks & SHARES))))
        return false;
    return node->written || (node->marks & RETAINS && !is_read_by(node, sink)) ||
           (!needed && !sink);
}

void rw_select_companions(rw_context *ctx, rw_node *sink) {
    for (bool grown = true; grown;) {
        grown = false;
        mark_needed(ctx->tape.newest, sink);
        for (rw_node *node = ctx->tape.oldest; node; node = node->newer) {
            unsigned needed = node->marks & NEEDED;
            inherit_marks(node);
            if (is_companion(node, sink, needed)) {
                rw_select_output(node);
                grown |= !needed;
            }
        }
    }
}

static rw_status add_node(rw_tape *tape, rw_node *node, rw_selection *selection) {
    rw_status status =
        rw_growable_reserve(&tape->selected, (selection->count + 1) * sizeof(rw_node *));
    if (status)
        return status;
    selection->nodes = tape->selected.data;
    node->marks |= NUMBERED;
    node->number = selection->count;
    selection->nodes[selection->count++] = node;
    selection->nedges += node->nedges;
    return RW_OK;
}

rw_status rw_select_finish(rw_context *ctx, rw_node *sink, bool counts, rw_selection *result) {
    rw_tape *tape = &ctx->tape;
    rw_status status = RW_OK;
    const rw_node *end = result->newest ? result->newest->newer : NULL;
    mark_needed(result->newest ? result->newest : tape->newest, sink);
    if (result->sink == RW_SINK_MEMORY) {
        marks_of(result->target.node);
        status = add_node(tape, result->target.node, result);
    }
    for (rw_node *node = tape->oldest; node != end && !status; node = node->newer) {
        if (!(node->marks & NEEDED))
            continue;
        for (int k = 0; k < node->nedges && !status; k++) {
            rw_node *source = node->edges[k].node;
            if (!source)
                continue;
            source->readers++;
            if (!(source->marks & NUMBERED))
                status = add_node(tape, source, result);
        }
        if (!status)
            status = add_node(tape, node, result);
    }
    for (int i = 0; i < result->count && counts && !status; i++) {
        rw_node *node = result->nodes[i];
        /* Counting or filling again costs less than loading. */
        if (!rw_node_is_pending(node) || node == sink ||
            (node->nedges <= 1 && (!node->nedges || !node->edges->node)))
            continue;
        if (node->computed)
            rw_select_output(node);
        node->computed |= rw_is_kept(node);
    }
    return status;
}
