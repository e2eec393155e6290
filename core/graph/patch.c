#include "core/graph/patch.h"

#include "core/base/numbers.h"
#include "core/graph/flush.h"
#include "core/graph/slices.h"

enum {
    LONGEST_PATCH_STEP = 4,
    THIN_BELOW = 32, /* a thin patch takes less than one part in this many */
    PATCH_WEIGHT = 4,
    THIN_PATCH_WEIGHT = 20,            /* since only a column can be unrolled */
    MOST_PATCHES = 4 * RW_MOST_COLUMNS /* by weight, in a row */
};

bool rw_covers_block(const rw_patch *patch) {
    int64_t stride = patch->view.dtype->itemsize;
    for (int own = patch->part->ndim - 1; own >= 0; stride *= patch->part->shape[own--])
        if (patch->view.strides[own] != stride)
            return false;
    return stride == patch->buffer->bytes;
}

/* The axes that a view implies, for one that was reshaped. */
static bool form_of_view(const rw_edge *view, int ndim, int64_t bytes, rw_block_form *form) {
    *form = (rw_block_form){view->dtype, 0, {0}};
    for (int own = 0; own <= ndim; own++) {
        int64_t stride = own < ndim ? view->strides[own] : view->dtype->itemsize;
        if (!stride || bytes % stride || form->ndim == RW_BLOCK_DIMS)
            return false;
        if (bytes > stride)
            form->shape[form->ndim++] = bytes / stride;
        bytes = stride;
    }
    return true;
}

static bool locate_patch(rw_patch *p) {
    int ndim = p->part->ndim;
    p->form = p->buffer->form;
    if (!rw_index_map_of(&p->view, ndim, p->part->shape, &p->form, &p->map) &&
        !(form_of_view(&p->view, ndim, p->buffer->bytes, &p->form) &&
          rw_index_map_of(&p->view, ndim, p->part->shape, &p->form, &p->map)))
        return false;
    for (int own = 0; own < p->form.ndim; own++)
        if (p->map.rules[own].step > LONGEST_PATCH_STEP)
            return false;
    return true;
}

static bool has_large_reader(const rw_buffer *buffer) {
    for (const rw_node *node = buffer->ctx->tape.newest; node && buffer->stored; node = node->older)
        for (int k = 0; k < node->nedges; k++)
            if (node->edges[k].node == buffer->stored && node->bytes >= buffer->bytes / 4)
                return true;
    return false;
}

bool rw_has_too_many_patches(const rw_buffer *buffer) {
    return buffer->pending && buffer->pending->patches + THIN_PATCH_WEIGHT > MOST_PATCHES;
}

static void forget_stored_patches(const rw_buffer *buffer) {
    rw_node *base = buffer->pending;
    while (rw_node_is_pending(base) && base->patches)
        base = base->edges[0].node;
    for (rw_node *node = buffer->pending; node != base; node = node->edges[0].node)
        node->patches -= base->patches;
    if (base)
        base->patches = 0;
}

/* The count would otherwise run over in the middle of some time step, and flush there. */
rw_status rw_recount_patches(const rw_buffer *buffer) {
    rw_status status = RW_OK;
    for (int window = 0; window < 2 && !status && rw_has_too_many_patches(buffer); window++) {
        status = (window ? rw_flush_window : rw_flush_earlier_steps)(buffer->ctx);
        forget_stored_patches(buffer);
    }
    return status;
}

/* How many columns the block has, if the patch is one of them and they are few. Otherwise 0. */
static int64_t columns_around(const rw_patch *p, int64_t rows) {
    int64_t step = p->part->ndim ? p->view.strides[p->part->ndim - 1] : 0;
    int64_t count = step / p->view.dtype->itemsize;
    return rows * step == p->buffer->bytes && rw_are_few_columns(count, rows) ? count : 0;
}

/* A stored block takes a small write at once, unless that would force much other work. */
static bool is_worth_patching(rw_patch *p) {
    const rw_buffer *buffer = p->buffer;
    int64_t size = rw_product(p->part->ndim, p->part->shape),
            bytes = size * p->view.dtype->itemsize;
    bool thin = bytes < buffer->bytes / THIN_BELOW;
    /* A fold in each turn of a loop would go through all the earlier patches. */
    int64_t columns = thin && !p->reads_fold ? columns_around(p, size) : 0;
    p->weight = columns ? (int)(RW_MOST_COLUMNS / columns)
                : thin  ? THIN_PATCH_WEIGHT
                        : PATCH_WEIGHT;
    p->weight += buffer->pending ? buffer->pending->patches : 0;
    if (buffer->pending)
        return p->weight <= MOST_PATCHES;
    if (thin)
        return p->reads_pending ? columns != 0 : has_large_reader(buffer);
    return buffer->stored || p->shares_halo || p->reads_pending || bytes >= buffer->bytes / 2;
}

bool rw_plan_patch(rw_patch *patch) { return is_worth_patching(patch) && locate_patch(patch); }

static void add_edges(rw_node *node, const rw_patch *p, rw_node *old, const rw_edge *value) {
    rw_edge *under = &node->edges[0], *over = &node->edges[1];
    under->node = old;
    under->dtype = p->form.dtype;
    under->offset = 0;
    rw_packed_strides(&p->form, under->strides);
    *over = *value;
    for (int own = 0; own < p->form.ndim; own++) {
        const rw_index_rule *rule = &p->map.rules[own];
        node->ranges[0].along[own] = (rw_range){0, 1, p->form.shape[own]};
        node->ranges[1].along[own] = (rw_range){rule->start, rw_max(1, rule->step),
                                                rule->axis < 0 ? 1 : p->part->shape[rule->axis]};
        if (value->node)
            over->strides[own] = rule->axis < 0 ? 0 : value->strides[rule->axis];
    }
    rw_node_count_edge(node);
    rw_node_count_edge(node);
}

rw_status rw_record_patch(const rw_patch *patch, const rw_edge *value) {
    rw_buffer *buffer = patch->buffer;
    rw_node *node = NULL, *old = NULL;
    rw_status status = rw_node_create(buffer->ctx, RW_NODE_PIECES, &patch->form, 2, &node);
    if (status || (status = rw_node_of(buffer, &old))) {
        rw_node_drop(value->node);
        rw_node_drop(node);
        return status;
    }
    add_edges(node, patch, old, value);
    node->written = true;
    node->patches = patch->weight;
    rw_node_append(node);
    rw_node_attach(node, buffer);
    rw_node_drop(node);
    return RW_OK;
}
