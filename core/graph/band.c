#include "core/graph/band.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/graph/donors.h"
#include "core/graph/temporaries.h"

enum {
    MOST_STAGES = 128,         /* their programs share the cache with the slab */
    LONGEST_FED_ROW = 1 << 16, /* points, for which one thread may wait for another */
    LONGEST_ROW = 4096, /* points, beyond which a band's rows take in a further axis if they can */
    FEWEST_ACROSS = 8   /* adjacent lines that are worth reducing side by side */
};

/* A kernel's need of an earlier one. */
typedef struct need {
    struct need *next;
    int place;
    int depth; /* the most leading axes, of which it needs only its own indices */
} need;

typedef enum state { WAITING, FITS, JOINED, PLACED } state;

typedef struct entry {
    rw_kernel *kernel;
    rw_draft *drafts;
    need *needs;
    int depth; /* the most leading axes that can number its rows */
    state state;
} entry;

typedef struct former {
    rw_schedule *schedule;
    rw_arena *work, *kept;
    entry *entries;
    rw_draft **drafts;
    int placed;
    rw_kernel **link;
} former;

/* The first `depth` axes of a kernel, as one. Regions are cut along the first of them alone. */
typedef struct row_axes {
    int depth;
    int64_t count;
} row_axes;

static row_axes rows_of(const rw_kernel *kernel, int depth) {
    return (row_axes){depth, rw_product(depth, kernel->shape)};
}

/* Whether each row of a region touches only its own part of a node's memory. */
static bool stays_in_rows(const rw_draft *draft, const rw_walk *walk, const rw_node *node,
                          row_axes rows) {
    if (node->borrowed || node->bytes % rows.count)
        return false;
    int64_t row_bytes = node->bytes / rows.count, stride = row_bytes;
    for (int axis = rows.depth - 1; axis > 0; stride *= draft->shape[axis--])
        if (walk->strides[axis] != stride)
            return false;
    const rw_range *range = draft->region.along;
    int64_t low = walk->address.offset - range->start * stride, high = low + walk->itemsize;
    for (int axis = rows.depth; axis < RW_BLOCK_DIMS; axis++)
        *(walk->strides[axis] < 0 ? &low : &high) += walk->strides[axis] * (draft->shape[axis] - 1);
    return (range->count == 1 || walk->strides[0] == range->step * stride) && low >= 0 &&
           high <= row_bytes;
}

static bool stores_in_rows(const rw_draft *draft, const rw_node *node, row_axes rows) {
    for (; draft; draft = draft->next)
        for (const rw_draft_store *own = draft->stores; own < draft->stores + draft->nstores; own++)
            if ((!node || own->node == node) && !stays_in_rows(draft, &own->walk, own->node, rows))
                return false;
    return true;
}

/* The line of a reduction becomes a last axis of its one load of values. */
static void add_line_axis(const rw_kernel *kernel, rw_draft *draft) {
    const rw_node *node = kernel->stores->node;
    draft->shape[kernel->ndim] = node->length;
    draft->items->walk.strides[kernel->ndim] = node->edges->strides[kernel->ndim];
}

static void add_need(const former *f, entry *own, const rw_draft *draft, const rw_walk *load) {
    const rw_node *node = rw_node_at_base(f->schedule->selection, load->address.base);
    const rw_kernel *maker = node ? f->schedule->nodes[node->number].kernel : NULL;
    if (!maker)
        return;
    need *found = own->needs;
    while (found && found->place != maker->place)
        found = found->next;
    if (!found && (found = rw_arena_take(f->work, 1, sizeof *found))) {
        *found = (need){own->needs, maker->place, own->depth};
        own->needs = found;
    }
    const entry *other = &f->entries[maker->place];
    int depth = 0;
    while (found && depth < rw_min(found->depth, other->depth) &&
           maker->shape[depth] == own->kernel->shape[depth] &&
           stays_in_rows(draft, load, node, rows_of(maker, depth + 1)) &&
           stores_in_rows(other->drafts, node, rows_of(maker, depth + 1)))
        depth++;
    if (found)
        found->depth = depth;
}

/* Whether an axis after the first can be counted among those of the rows. */
static bool continues_rows(const entry *own, int axis) {
    const rw_kernel *kernel = own->kernel;
    for (const rw_draft *draft = own->drafts; draft; draft = draft->next) {
        const int64_t *strides = draft->items->walk.strides;
        if (draft->region.along->step > 1 || draft->shape[axis] < kernel->shape[axis] ||
            (kernel->reduces && strides[axis - 1] != strides[axis] * kernel->shape[axis]))
            return false;
    }
    return true;
}

static void find_needs(const former *f, entry *own) {
    while (own->depth < own->kernel->ndim && (!own->depth || continues_rows(own, own->depth)))
        own->depth++;
    for (const rw_draft *draft = own->drafts; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
            if (item->kind == RW_ITEM_LOAD)
                add_need(f, own, draft, &item->walk);
}

static bool fits(const former *f, const entry *own, const rw_kernel *first, int depth) {
    bool fitting = own->state == WAITING && !own->kernel->sink && own->depth >= depth &&
                   !memcmp(own->kernel->shape, first->shape, (size_t)depth * sizeof *first->shape);
    for (const need *n = own->needs; n && fitting; n = n->next)
        fitting = f->entries[n->place].state == PLACED ||
                  (f->entries[n->place].state == FITS && n->depth >= depth);
    return fitting;
}

/* In a short batch of large matrices, a reduction's rows are those of the matrices. */
static int best_depth(const entry *fold) {
    int depth = 1, most = fold->depth;
    if (fold->needs)
        most = (int)rw_min(most, fold->needs->depth);
    while (depth < most &&
           rw_product(fold->kernel->ndim + 1 - depth, fold->drafts->shape + depth) > LONGEST_ROW)
        depth++;
    return depth;
}

/* Gives whether that has changed anything. */
static bool join_neighbours(const former *f, entry *own) {
    bool changed = false;
    for (const need *n = own->needs; n && (own->state == FITS || own->state == JOINED);
         n = n->next) {
        entry *other = &f->entries[n->place];
        if (other->state != PLACED && other->state != own->state) {
            other->state = own->state = JOINED;
            changed = true;
        }
    }
    return changed;
}

/*
 * Of the kernels that could run beside the first, joins those that lead to or from a reduction.
 * Gives whether the first is among them.
 */
static bool choose_members(const former *f, int first, int depth) {
    int count = f->schedule->nkernels, stages = 0;
    for (entry *own = f->entries + first; own < f->entries + count; own++) {
        own->state = own->state == PLACED ? PLACED : WAITING;
        if ((own->kernel->reduces || stages < MOST_STAGES) &&
            fits(f, own, f->entries[first].kernel, depth)) {
            own->state = FITS;
            stages++;
        }
    }
    for (entry *own = f->entries + first; own < f->entries + count; own++)
        if (own->state == FITS && own->kernel->reduces &&
            (own == f->entries + first || best_depth(own) == depth))
            own->state = JOINED;
    for (bool changed = true; changed;) {
        changed = false;
        for (int k = count - 1; k >= first; k--)
            changed |= join_neighbours(f, &f->entries[k]);
    }
    return f->entries[first].state == JOINED;
}

static void place(former *f, entry *own) {
    own->state = PLACED;
    f->drafts[f->placed++] = own->drafts;
    *f->link = own->kernel;
    f->link = &own->kernel->next;
}

static void place_next(former *f, int first) {
    entry *leader = &f->entries[first];
    int depth = leader->kernel->reduces ? best_depth(leader) : 1;
    while (depth <= leader->depth && !choose_members(f, first, depth))
        depth++;
    rw_band_draft *band = depth <= leader->depth ? rw_arena_take(f->work, 1, sizeof *band) : NULL;
    if (!band) {
        place(f, leader);
        return;
    }
    *band = (rw_band_draft){f->placed, 0, depth, f->drafts + f->placed, NULL};
    for (entry *own = leader; own < f->entries + f->schedule->nkernels; own++)
        if (own->state == JOINED) {
            place(f, own);
            own->kernel->band = band;
            band->count++;
        }
}

static int choose_along(const rw_reduction *r, int64_t itemsize, int64_t slab) {
    int longest = 0;
    for (int axis = 0; axis < r->ndim; axis++) {
        int64_t extent = axis ? r->shape[axis] : slab;
        if (r->line_step != itemsize && r->value_strides[axis] == itemsize &&
            extent >= FEWEST_ACROSS)
            return axis;
        if (extent > (longest ? r->shape[longest] : slab))
            longest = axis;
    }
    return longest;
}

static rw_reduction *make_reduction(const former *f, const rw_kernel *kernel, const rw_draft *draft,
                                    int64_t slab) {
    rw_reduction *r = rw_arena_take(f->kept, 1, sizeof *r);
    if (!r)
        return NULL;
    int merged = kernel->band->depth - 1;
    const rw_node *node = kernel->stores->node;
    const rw_walk *values = &draft->items->walk, *totals = &draft->stores->walk;
    *r = (rw_reduction){.step = {.function = node->loop.function,
                                 .data = node->loop.data,
                                 .name = node->loop.name,
                                 .flags = node->loop.flags,
                                 .watched = node->watched},
                        .ndim = kernel->ndim - merged,
                        .length = node->length,
                        .line_step = values->strides[kernel->ndim],
                        .values = values->address,
                        .totals = totals->address,
                        .has_start = node->nedges > 1};
    if (r->has_start)
        r->start = draft->items[1].walk.address;
    for (int axis = 0; axis < r->ndim; axis++) {
        r->shape[axis] = axis ? kernel->shape[merged + axis] : kernel->band->band->rows;
        r->value_strides[axis] = values->strides[merged + axis];
        r->total_strides[axis] = totals->strides[merged + axis];
    }
    r->along = choose_along(r, values->itemsize, slab);
    return r;
}

static void make_band(const former *f, const rw_kernel *first) {
    rw_band_draft *draft = first->band;
    rw_band *band = draft->band = rw_arena_take(f->kept, 1, sizeof *band);
    rw_band_stage *stages = rw_arena_take(f->kept, draft->count, sizeof *stages);
    if (f->kept->status)
        return;
    *band = (rw_band){.nstages = draft->count,
                      .nbases = rw_count_bases(f->schedule->selection),
                      .rows = rw_product(draft->depth, first->shape),
                      .stages = stages};
    rw_lay_out_temporaries(f->schedule, first, draft->drafts, band, f->work, f->kept);
    const rw_kernel *kernel = first;
    for (int k = 0; k < draft->count; k++, kernel = kernel->next)
        if (kernel->reduces)
            stages[k].reduction = make_reduction(f, kernel, draft->drafts[k], band->slab);
}

/* Row by row, such a load would miss the cache at every element. */
static bool is_transposed(const rw_kernel *kernel, const rw_item *item) {
    const int64_t *strides = item->walk.strides;
    int last = kernel->ndim - 1;
    for (int axis = 0; item->kind == RW_ITEM_LOAD && axis < last; axis++)
        if (strides[axis] && rw_abs(strides[axis]) < rw_abs(strides[last]))
            return true;
    return false;
}

static bool feeds_reader(const former *f, const entry *own, const entry *reader) {
    const rw_kernel *kernel = own->kernel;
    if (kernel->band || !kernel->ndim ||
        rw_product(kernel->ndim - 1, kernel->shape + 1) > LONGEST_FED_ROW ||
        rw_has_users_loop(own->drafts))
        return false;
    for (const rw_draft *draft = own->drafts; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
            if (is_transposed(kernel, item))
                return false;
    const need *n = reader->needs;
    while (n && &f->entries[n->place] != own)
        n = n->next;
    return n && n->depth;
}

static void number_kernels(const rw_schedule *schedule) {
    int place = 0;
    for (rw_kernel *kernel = schedule->first; kernel; kernel = kernel->next)
        kernel->place = place++;
}

rw_status rw_form_bands(rw_schedule *schedule, rw_draft **drafts, rw_arena *work, rw_arena *kept) {
    number_kernels(schedule);
    bool has_reader = schedule->selection->sink == RW_SINK_READER && schedule->nkernels > 1;
    bool any = has_reader;
    for (const rw_kernel *kernel = schedule->first; kernel; kernel = kernel->next)
        any |= kernel->reduces;
    former f = {schedule, work, kept, .drafts = drafts, .link = &schedule->first};
    if (!any || !(f.entries = rw_arena_take(work, schedule->nkernels, sizeof *f.entries)))
        return work->status;
    for (rw_kernel *kernel = schedule->first; kernel; kernel = kernel->next) {
        entry *own = &f.entries[kernel->place];
        *own = (entry){kernel, drafts[kernel->place], NULL, 0, WAITING};
        if (kernel->reduces)
            add_line_axis(kernel, own->drafts);
        find_needs(&f, own);
    }
    for (int first = 0; first < schedule->nkernels && !work->status; first++)
        if (f.entries[first].state != PLACED)
            place_next(&f, first);
    if (work->status)
        return work->status;
    *f.link = NULL;
    const entry *last = &f.entries[schedule->nkernels - 1];
    for (const entry *own = f.entries; own < last && has_reader; own++)
        own->kernel->feeds_reader =
            own->kernel->next == last->kernel && feeds_reader(&f, own, last);
    number_kernels(schedule);
    rw_choose_temporaries(schedule, drafts, work);
    for (const rw_kernel *kernel = schedule->first; kernel && !work->status; kernel = kernel->next)
        if (kernel->band && kernel->band->first == kernel->place)
            make_band(&f, kernel);
    return work->status ? work->status : kept->status;
}

/* Other threads are at other rows and stages. */
bool rw_band_allows_donor(const rw_band_draft *band, int place, const rw_node *donor) {
    int own = place - band->first;
    row_axes rows = {band->depth, band->band->rows};
    if (band->band->stages[own].reduction || !stores_in_rows(band->drafts[own], NULL, rows))
        return false;
    for (int k = 0; k < band->count; k++) {
        if (rw_has_users_loop(band->drafts[k]))
            return false;
        for (const rw_draft *draft = band->drafts[k]; draft && k != own; draft = draft->next)
            for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
                if (item->kind == RW_ITEM_LOAD && item->walk.address.base == rw_node_base(donor) &&
                    (k > own || !stays_in_rows(draft, &item->walk, donor, rows)))
                    return false;
    }
    return true;
}

void rw_count_band_rows(const rw_kernel *kernel, rw_pass *pass) {
    int64_t each = kernel->band->band->rows / pass->rows;
    pass->rows *= each;
    for (int k = 0; k < pass->count; k++) {
        pass->regions[k].first *= each;
        pass->regions[k].rows *= each;
    }
}

static const rw_placement *placement_at(const rw_schedule *schedule, rw_address address) {
    const rw_node *node = rw_node_at_base(schedule->selection, address.base);
    return node ? &schedule->nodes[node->number] : NULL;
}

void rw_mark_cached(const rw_schedule *schedule, const rw_kernel *kernel, rw_program *program) {
    for (int k = 0; k < program->nloads; k++) {
        const rw_placement *own = placement_at(schedule, program->loads[k].address);
        program->loads[k].cached =
            own && own->kernel && own->kernel->band && own->kernel->band == kernel->band;
    }
    for (int k = 0; k < program->nstores; k++) {
        const rw_placement *own = placement_at(schedule, program->stores[k].address);
        program->stores[k].cached = own && (own->kernel != kernel || own->read_in_band ||
                                            (kernel->feeds_reader && own->read_later));
    }
}
