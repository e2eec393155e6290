#include "core/graph/temporaries.h"

#include <string.h>

#include "core/base/numbers.h"

enum {
    SLAB_BYTES = 16 << 10,  /* of the widest stage, so that the next finds them in the L1 cache */
    FEWEST_POINTS = 256,    /* of that stage's kernel, so that its loops are long */
    FEWEST_LINES = 16,      /* for a loop that folds across them */
    PLANE_BYTES = 16 << 10, /* of a slab in each plane: memory is slow to start on a stream */
    WIDEST_SLAB_BYTES = 1 << 20
};

static void note_loads(const rw_schedule *schedule, const rw_kernel *kernel,
                       const rw_draft *draft) {
    for (; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++) {
            const rw_node *node =
                item->kind == RW_ITEM_LOAD
                    ? rw_node_at_base(schedule->selection, item->walk.address.base)
                    : NULL;
            rw_placement *own = node ? &schedule->nodes[node->number] : NULL;
            if (own && own->kernel && kernel->band && own->kernel->band == kernel->band)
                own->read_in_band = true;
            else if (own)
                own->read_later = true;
        }
}

/* A temporary stays pending if something still holds it, so no reduction may be needed again. */
void rw_choose_temporaries(const rw_schedule *schedule, rw_draft *const *drafts, rw_arena *work) {
    const rw_selection *selection = schedule->selection;
    bool *held = rw_arena_take(work, selection->count, sizeof *held);
    for (const rw_kernel *kernel = schedule->first; kernel; kernel = kernel->next)
        note_loads(schedule, kernel, drafts[kernel->place]);
    for (int i = selection->count - 1; i >= 0 && held; i--) {
        const rw_node *node = selection->nodes[i];
        rw_placement *own = &schedule->nodes[i];
        held[i] |= rw_is_kept(node);
        own->temporary = own->read_in_band && !own->read_later && !rw_is_output(node) &&
                         !(held[i] && node->kind == RW_NODE_FOLD);
        bool stays = held[i] && (!own->kernel || own->kernel->sink || own->temporary);
        for (int k = 0; k < node->nedges && stays; k++)
            if (node->edges[k].node)
                held[node->edges[k].node->number] = true;
    }
}

/* What a reduction needs to run at speed, though the slab then outgrows the L1 cache. */
static int64_t least_slab(const rw_rows *rows) {
    const rw_kernel *kernel = rows->kernel;
    const rw_node *node = kernel->stores->node;
    int64_t lines = rw_product(kernel->ndim - rows->depth, kernel->shape + rows->depth);
    int64_t size = node->edges->dtype->itemsize, wanted = 1;
    if (rows->at < rows->depth)
        wanted = PLANE_BYTES / size;
    else if (node->loop.flags & RW_LOOP_FOLDS_ACROSS)
        wanted = FEWEST_LINES;
    return rw_divide_up(rw_min(wanted, WIDEST_SLAB_BYTES / (node->length * size)), lines);
}

static int64_t choose_slab(const rw_rows *stages, int count, int64_t rows) {
    int64_t widest = 1, most_points = 1, least = 1;
    for (const rw_rows *stage = stages; stage < stages + count; stage++) {
        const rw_kernel *kernel = stage->kernel;
        if (kernel->reduces)
            least = rw_max(least, least_slab(stage));
        int64_t points = rw_product(kernel->ndim, kernel->shape) / rows, bytes = 0;
        for (const rw_kernel_store *store = kernel->stores; store; store = store->next) {
            const rw_node *node = store->node;
            int64_t size = (kernel->reduces ? node->edges->dtype : node->form.dtype)->itemsize;
            bytes += points * size * (kernel->reduces ? node->length : 1);
            if (kernel->reduces && node->edges->strides[kernel->ndim] == size)
                points *= node->length;
        }
        if (bytes > widest) {
            widest = bytes;
            most_points = points;
        }
    }
    int64_t slab = rw_max(SLAB_BYTES / widest, rw_divide_up(FEWEST_POINTS, most_points));
    slab = rw_max(slab, least);
    return rw_min(rows,
                  slab < RW_WHOLE_VECTORS ? slab : slab / RW_WHOLE_VECTORS * RW_WHOLE_VECTORS);
}

/* A temporary, and the strides that it is to have. */
typedef struct layout {
    const rw_node *node;
    unsigned planes; /* the axes that come before the rows */
    int64_t strides[RW_BLOCK_DIMS];
    bool fits, rewrites;
    /* For a node whose own memory has planes: */
    rw_ownership block;
    int64_t plane_step;
    int last_stage;
} layout;

/* An offset or a stride, once runs follow each other within each plane. */
static int64_t in_scratch(const layout *l, int64_t bytes) {
    int64_t planes = bytes / l->block.plane_bytes;
    return bytes % l->block.plane_bytes + planes / l->block.planes * l->block.plane_bytes +
           planes % l->block.planes * l->plane_step;
}

static void move_planes(const layout *l, rw_walk *walk) {
    walk->address.offset = in_scratch(l, walk->address.offset);
    for (int axis = 0; axis < RW_BLOCK_DIMS; axis++)
        walk->strides[axis] = in_scratch(l, walk->strides[axis]);
}

static void visit_walk(layout *l, const rw_kernel *kernel, const rw_draft *draft, rw_walk *walk) {
    if (l->plane_step) {
        move_planes(l, walk);
        return;
    }
    const rw_block_form *form = &l->node->form;
    rw_edge view = {.dtype = form->dtype, .offset = walk->address.offset};
    memcpy(view.strides, walk->strides, sizeof view.strides);
    rw_index_map map;
    l->fits &= l->planes && walk->itemsize == form->dtype->itemsize &&
               rw_index_map_of(&view, RW_BLOCK_DIMS, draft->shape, form, &map);
    for (int own = 0; own < form->ndim && l->fits && !kernel->reduces; own++)
        l->fits = !(l->planes >> own & 1) || map.rules[own].axis < 0;
    if (!l->rewrites || !l->fits)
        return;
    *walk = (rw_walk){{walk->address.base, 0}, walk->itemsize, {0}};
    for (int own = 0; own < form->ndim; own++) {
        const rw_index_rule *rule = &map.rules[own];
        walk->address.offset += rule->start * l->strides[own];
        if (rule->axis >= 0)
            walk->strides[rule->axis] = rule->step * l->strides[own];
    }
}

static void visit_walks(layout *l, const rw_rows *rows, rw_draft *const *drafts, int count) {
    int base = rw_node_base(l->node);
    for (int stage = 0; stage < count; stage++)
        for (rw_draft *draft = drafts[stage]; draft; draft = draft->next) {
            for (rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
                if (item->kind == RW_ITEM_LOAD && item->walk.address.base == base) {
                    visit_walk(l, rows[stage].kernel, draft, &item->walk);
                    l->last_stage = stage;
                }
            for (int k = 0; k < draft->nstores; k++)
                if (draft->stores[k].node == l->node)
                    visit_walk(l, rows[stage].kernel, draft, &draft->stores[k].walk);
        }
}

/* An odd number of cache lines apart, blocks of a slab do not compete for the same sets. */
static int64_t padded(int64_t bytes) { return rw_round_up(bytes, RW_CACHE_LINE) | RW_CACHE_LINE; }

/* Gives the bytes of a slab. */
static int64_t set_strides(layout *l, int64_t slab) {
    const rw_block_form *form = &l->node->form;
    int64_t bytes = form->dtype->itemsize;
    for (int own = RW_BLOCK_DIMS - 1; own >= 0; own--)
        if (own < form->ndim && !(l->planes >> own & 1)) {
            l->strides[own] = bytes;
            bytes *= own ? form->shape[own] : slab;
        }
    bytes = padded(bytes);
    for (int own = RW_BLOCK_DIMS - 1; own > 0; own--)
        if (l->planes >> own & 1) {
            l->strides[own] = bytes;
            bytes *= form->shape[own];
        }
    return bytes;
}

typedef struct slot {
    int64_t offset, bytes;
    int last_stage; /* that reads what it holds */
} slot;

static int64_t take_slot(rw_band *band, slot *slots, int64_t bytes, int stage, int last_stage) {
    while (slots->bytes && (slots->bytes != bytes || slots->last_stage >= stage))
        slots++;
    if (!slots->bytes) {
        *slots = (slot){band->scratch_bytes, bytes, 0};
        band->scratch_bytes += bytes;
    }
    slots->last_stage = last_stage;
    return slots->offset;
}

/* Slices that a kernel computes side by side get a plane each, so that it stores whole vectors. */
static void add_temporary(const rw_kernel_store *store, const rw_rows *rows,
                          rw_draft *const *drafts, int stage, rw_band *band, slot *slots) {
    const rw_node *node = store->node;
    layout l = {.node = node, .fits = store->map.rules->axis == 0};
    rw_find_ownership(&rows[stage], node, &l.block);
    int64_t row_step = l.block.row_bytes, bytes = padded(band->slab * row_step);
    if (l.block.planes > 1) {
        l.plane_step = bytes;
        bytes *= l.block.planes;
    }
    l.fits &= node->form.shape[0] == band->rows && !l.plane_step;
    for (int own = 0; own < node->form.ndim; own++)
        l.planes |= (unsigned)(store->map.rules[own].axis < 0) << own;
    visit_walks(&l, rows, drafts, band->nstages);
    if ((l.rewrites = l.fits)) {
        bytes = set_strides(&l, band->slab);
        row_step = l.strides[0];
        visit_walks(&l, rows, drafts, band->nstages);
    }
    band->temporaries[band->ntemporaries++] = (rw_temporary){
        rw_node_base(node), take_slot(band, slots, bytes, stage, l.last_stage), row_step};
}

void rw_lay_out_temporaries(const rw_schedule *schedule, const rw_rows *rows,
                            rw_draft *const *drafts, rw_band *band, rw_arena *work,
                            rw_arena *kept) {
    int most = 0;
    for (int stage = 0; stage < band->nstages; stage++)
        most += rows[stage].kernel->nodes;
    slot *slots = rw_arena_take(work, most, sizeof *slots);
    band->temporaries = rw_arena_take(kept, most, sizeof *band->temporaries);
    band->slab = choose_slab(rows, band->nstages, band->rows);
    for (int stage = 0; stage < band->nstages && slots && band->temporaries; stage++)
        for (const rw_kernel_store *store = rows[stage].kernel->stores; store; store = store->next)
            if ((!store->next || store->next->node != store->node) &&
                schedule->nodes[store->node->number].temporary)
                add_temporary(store, rows, drafts, stage, band, slots);
}
