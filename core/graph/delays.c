#include "core/graph/delays.h"

#include "core/base/numbers.h"

enum {
    SMALLEST_DELAYED_BYTES = 256 << 10,
    SLAB_BYTES = 128 << 10, /* which are still in the L2 cache when they are committed */
    FEWEST_SLAB_EDGES = 6,  /* so that holding rows, and the calls for a border, cost little */
    SCRATCHES_PER_SHARE = 7 /* at least, as far as the reach allows */
};

/* The axis of an output along which its kernel's rows run. */
static int describe(const rw_kernel *kernel, const rw_node *node, rw_delayed_output *result) {
    const rw_kernel_store *store = rw_store_of(kernel, node);
    int axis = 0;
    while (store->map.rules[axis].axis < 0)
        axis++;
    int64_t planes = rw_product(axis, node->form.shape), rows = node->form.shape[axis];
    *result = (rw_delayed_output){rw_node_base(node), rows, node->bytes / planes / rows,
                                  -store->map.rules[axis].start, .nplanes = planes};
    return axis;
}

/* How many rows away from its own a region loads, seen in the output's form. */
static int64_t reach_of_load(const rw_kernel *kernel, const rw_draft *draft, const rw_walk *load,
                             const rw_node *output) {
    rw_delayed_output own;
    int axis = describe(kernel, output, &own);
    const rw_range *rows = draft->region.along;
    rw_index_map map;
    if (!rw_index_map_of_walk(load, kernel->ndim, draft->shape, &output->form, &map))
        return INT64_MAX;
    const rw_index_rule *rule = &map.rules[axis];
    if (rule->axis > 0 || (rows->count > 1 && rule->step != rows->step))
        return INT64_MAX;
    int64_t distance = rw_abs(rule->start + own.first - rows->start);
    return rw_min(distance, kernel->shape[0] - distance);
}

static int64_t reach_of(const rw_kernel *kernel, const rw_draft *draft, const rw_node *output,
                        const rw_node *donor) {
    int64_t reach = 0;
    for (; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
            if (item->kind == RW_ITEM_LOAD && item->walk.address.base == rw_node_base(donor))
                reach = rw_max(reach, reach_of_load(kernel, draft, &item->walk, output));
    return reach;
}

/* The rows that wait for a halo read as far again. */
static int64_t edge_for(const rw_context *ctx, int64_t reach) {
    return rw_max(1, reach) * (ctx->size > 1 ? 2 : 1);
}

/* So that all threads' scratch takes at most half of the block. */
static bool is_near(const rw_context *ctx, const rw_kernel *kernel, int64_t reach) {
    return reach < kernel->shape[0] &&
           3 * edge_for(ctx, reach) * ctx->threads <= kernel->shape[0] / 2;
}

/*
 * Unfused, a write that overlaps its input goes through a temporary, and a value that is read
 * twice is in memory until its last reader.
 */
static int64_t unfused_bytes(const rw_selection *selection, rw_arena *work) {
    bool *seen = rw_arena_take(work, selection->count, sizeof *seen);
    int64_t bytes = 0, most = 0;
    for (int i = selection->count - 1; i >= 0 && seen; i--) {
        const rw_node *node = selection->nodes[i];
        bytes -= seen[i] ? node->bytes : 0;
        for (int k = 0; k < node->nedges; k++) {
            const rw_node *source = node->edges[k].node;
            if (rw_node_is_pending(source) && source->kind == RW_NODE_MAP && !source->written &&
                source->readers > 1 && !seen[source->number]) {
                seen[source->number] = true;
                bytes += source->bytes;
            }
        }
        most = rw_max(most, bytes + (node->kind == RW_NODE_MAP ? node->bytes : 0));
    }
    return most;
}

/* The one plane of an output that a store writes to, or -1 if it is another output's. */
static int64_t plane_of(const rw_delayed_output *own, const rw_draft_store *store) {
    const rw_address *address = &store->walk.address;
    return address->base == own->base ? address->offset / (own->rows * own->row_bytes) : -1;
}

static bool changes_plane(const rw_delayed_output *own, int64_t plane, const rw_draft *draft,
                          const rw_node *donor) {
    for (; draft; draft = draft->next)
        for (const rw_draft_store *store = draft->stores; store < draft->stores + draft->nstores;
             store++)
            if (plane_of(own, store) == plane &&
                !rw_stores_what_is_there(draft, store, rw_node_base(donor)))
                return true;
    return false;
}

static void keep_changed_planes(rw_delayed_output *own, const rw_draft *drafts,
                                const rw_node *donor, rw_arena *kept) {
    int64_t all = own->nplanes;
    own->nplanes = 0;
    own->planes = rw_arena_take(kept, all, sizeof *own->planes);
    for (int64_t plane = 0; plane < all && own->planes; plane++)
        if (changes_plane(own, plane, drafts, donor))
            own->planes[own->nplanes++] = plane;
}

/* Stores to a plane that does not change are dropped. */
static void redirect_stores(const rw_delayed_output *own, rw_draft *draft) {
    for (; draft; draft = draft->next)
        for (rw_draft_store *store = draft->stores; store < draft->stores + draft->nstores;
             store++) {
            int64_t plane = plane_of(own, store), k = 0;
            while (k < own->nplanes && own->planes[k] != plane)
                k++;
            if (k < own->nplanes)
                store->walk.address.offset +=
                    k * own->plane_step - plane * own->rows * own->row_bytes;
            else if (plane >= 0)
                store->item = -1;
        }
}

static void choose_slab(const rw_context *ctx, const rw_kernel *kernel, rw_delay *delay) {
    int64_t row_bytes = 0;
    for (int k = 0; k < delay->count; k++)
        row_bytes += delay->outputs[k].nplanes * delay->outputs[k].row_bytes;
    delay->edge = edge_for(ctx, delay->reach);
    int64_t wanted = rw_max(SLAB_BYTES / rw_max(1, row_bytes), FEWEST_SLAB_EDGES * delay->edge);
    int64_t room = kernel->shape[0] / ctx->threads / SCRATCHES_PER_SHARE - delay->edge;
    delay->slab = rw_max(delay->edge, rw_min(wanted, room));
}

/* Brings the candidate of the least reach to the front of those after `taken`. */
static int64_t find_nearest(const rw_selection *selection, const rw_kernel *kernel,
                            const rw_draft *drafts, const rw_node *output, rw_donation *donation,
                            int taken) {
    int64_t least = INT64_MAX;
    for (int k = taken; k < donation->ncandidates; k++) {
        int number = donation->candidates[k];
        const rw_node *donor = selection->nodes[number];
        int64_t reach =
            donor->bytes == output->bytes ? reach_of(kernel, drafts, output, donor) : INT64_MAX;
        if (reach < least) {
            least = reach;
            donation->candidates[k] = donation->candidates[taken];
            donation->candidates[taken] = number;
        }
    }
    return least;
}

const rw_delay *rw_delay_outputs(const rw_schedule *schedule, const rw_kernel *kernel,
                                 rw_draft *drafts, rw_donation *donation, rw_arena *work,
                                 rw_arena *kept) {
    const rw_selection *selection = schedule->selection;
    const rw_context *ctx = selection->nodes[0]->ctx;
    if (!donation->ncandidates || !kernel->ndim || kernel->band || rw_has_users_loop(drafts))
        return NULL;
    rw_delay found = {.nbases = rw_count_bases(selection)};
    rw_output **chosen = rw_arena_take(work, donation->noutputs, sizeof(rw_output *));
    int64_t bytes = 0;
    for (int k = 0; k < donation->noutputs && chosen; k++) {
        rw_output *output = &donation->outputs[k];
        const rw_node *node = selection->nodes[output->node];
        int64_t reach = output->donor < 0
                            ? find_nearest(selection, kernel, drafts, node, donation, found.count)
                            : INT64_MAX;
        if (is_near(ctx, kernel, reach)) {
            chosen[found.count++] = output;
            found.reach = rw_max(found.reach, reach);
            bytes += node->bytes;
        }
    }
    if (!found.count)
        return NULL;
    /* RW_FUSE=all is for tests, whose arrays are small. */
    if (ctx->fusion != RW_FUSE_ALL &&
        (bytes < SMALLEST_DELAYED_BYTES || bytes <= unfused_bytes(selection, work) * 9 / 8))
        return NULL;
    rw_delay *delay = rw_arena_take(kept, 1, sizeof *delay);
    if (!(found.outputs = rw_arena_take(kept, found.count, sizeof *found.outputs)))
        return NULL;
    *delay = found;
    for (int k = 0; k < delay->count; k++) {
        chosen[k]->donor = donation->candidates[k];
        describe(kernel, selection->nodes[chosen[k]->node], &delay->outputs[k]);
        keep_changed_planes(&delay->outputs[k], drafts, selection->nodes[chosen[k]->donor], kept);
    }
    choose_slab(ctx, kernel, delay);
    rw_delay_lay_out(delay);
    for (int k = 0; k < delay->count; k++)
        redirect_stores(&delay->outputs[k], drafts);
    return delay;
}
