#include "core/graph/stage.h"

#include "core/graph/index_map.h"

static rw_halo_stage stage_of(const rw_node *node) {
    return (rw_halo_stage){node->stage, node->latest_halo};
}

static void raise_to(rw_node *node, rw_halo_stage stage) {
    node->stage = (int)rw_max(node->stage, stage.number);
    node->latest_halo = stage.ticket > node->latest_halo ? stage.ticket : node->latest_halo;
}

static void find_stage(rw_node *node) {
    node->staged = true;
    node->stage = node->least_stage;
    for (int k = 0; k < node->nedges; k++) {
        const rw_edge *edge = &node->edges[k];
        if (!edge->node || !edge->node->stage ||
            (edge->node->stage <= node->stage && edge->node->latest_halo <= node->latest_halo))
            continue;
        int64_t shape[RW_BLOCK_DIMS];
        rw_shape_of_edge(node, k, shape);
        raise_to(node, stage_of(rw_last_write_to(edge, node->form.ndim, shape)));
    }
}

static void find_new_stages(const rw_tape *tape) {
    rw_node *node = tape->newest;
    while (node->older && !node->older->staged)
        node = node->older;
    for (; node; node = node->newer)
        find_stage(node);
}

rw_halo_stage rw_stage_of(const rw_array *array) {
    rw_edge view = {array->buffer->pending, array->dtype, .offset = array->offset};
    if (!view.node)
        return (rw_halo_stage){0};
    find_new_stages(&array->ctx->tape);
    int64_t shape[RW_BLOCK_DIMS];
    int ndim = 0;
    for (int axis = 0; axis < array->ndim; axis++) {
        int64_t extent = rw_local_extent(array, axis);
        if (extent == 1)
            continue;
        if (!extent || ndim == RW_BLOCK_DIMS)
            return stage_of(view.node);
        shape[ndim] = extent;
        view.strides[ndim++] = array->strides[axis];
    }
    return stage_of(rw_last_write_to(&view, ndim, shape));
}

void rw_raise_stage(const rw_buffer *buffer, rw_halo_stage stage) {
    rw_node *node = buffer->pending;
    if (node) {
        node->least_stage = (int)rw_max(node->least_stage, stage.number);
        raise_to(node, stage);
    }
}
