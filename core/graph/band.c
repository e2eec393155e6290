#include "core/graph/band.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/graph/donors.h"
#include "core/graph/temporaries.h"

enum {
    MOST_STAGES = 128,         /* their programs share the cache with the slab */
    LONGEST_FED_ROW = 1 << 16, /* points, for which one thread may wait for another */
    LONGEST_ROW = 4096, /* points, beyond which a band's rows take in a further axis if they can */
    FEWEST_ACROSS = 8,  /* adjacent lines that are worth reducing side by side */
    /* Threads share out rows, and each holds one. A longer row has left the cache by its end. */
    ROWS_PER_THREAD = 4,
    LONGEST_ROW_BYTES = 1 << 20
};

/* A kernel's need of an earlier one. */
typedef struct need {
    struct need *next;
    int place;
    int depth; /* the most axes of its rows, of which it needs only its own indices */
} need;

typedef enum state { WAITING, FITS, JOINED, PLACED } state;

typedef struct entry {
    rw_kernel *kernel;
    rw_draft *drafts;
    need *needs;
    rw_rows rows; /* at the greatest depth that it allows */
    bool settled; /* whether it has planes, and where */
    state state;
} entry;

typedef struct former {
    rw_schedule *schedule;
    rw_arena *work, *kept;
    entry *entries;
    rw_draft **drafts;
    rw_rows *rows; /* like the drafts, for each place */
    int placed;
    rw_kernel **link;
} former;

bool rw_are_good_rows(const rw_context *ctx, int64_t count, int64_t bytes) {
    return count >= (int64_t)ROWS_PER_THREAD * ctx->threads && bytes <= LONGEST_ROW_BYTES;
}

static rw_rows rows_of(const entry *own, int depth) {
    rw_rows rows = own->rows;
    rows.depth = depth;
    return rows;
}

static bool has_planes(const entry *own) { return own->rows.at < own->kernel->ndim; }

/* The load for one of a reduction's edges. */
static rw_walk *input_of(const rw_draft *draft, int k) {
    return &draft->items[draft->items[draft->stores->item].inputs[k]].walk;
}

/* The line of a reduction becomes a last axis of its loads. */
static void add_line_axis(const rw_kernel *kernel, rw_draft *draft) {
    const rw_node *node = kernel->stores->node;
    draft->shape[kernel->ndim] = node->length;
    for (int k = 0; k < node->nedges && node->edges[k].node; k++)
        input_of(draft, k)->strides[kernel->ndim] = node->edges[k].strides[kernel->ndim];
}

/* The largest among a reduction's loads, since a factor may be broadcast. */
static int64_t input_stride(const rw_draft *draft, int axis) {
    int64_t stride = 0;
    for (int k = 0; k < draft->stores->node->nedges; k++)
        stride = rw_max(stride, rw_abs(input_of(draft, k)->strides[axis]));
    return stride;
}

/* Where the axes slower than its lines make poor rows, the rows take in the faster ones. */
static void settle_reduction(entry *own) {
    const rw_kernel *kernel = own->kernel;
    const rw_node *node = kernel->stores->node;
    int at = kernel->ndim;
    while (at && input_stride(own->drafts, at - 1) < input_stride(own->drafts, kernel->ndim))
        at--;
    int64_t points = rw_product(kernel->ndim - at, kernel->shape + at) * node->length;
    if (!rw_are_good_rows(node->ctx, rw_product(at, kernel->shape),
                          points * node->edges->dtype->itemsize))
        own->rows.at = at;
    own->settled = true;
}

/* Gives a kernel the rows of a neighbour, if it has those axes. */
static bool settle_like(entry *own, const entry *model) {
    const rw_kernel *kernel = own->kernel;
    if (own->settled || !model->settled || kernel->sink)
        return false;
    if (!has_planes(model))
        return own->settled = model->kernel->reduces;
    int count = model->kernel->ndim - model->rows.gap;
    rw_rows rows = {kernel, 0, model->rows.at, kernel->ndim - count};
    bool same = rows.gap >= 0;
    for (int k = 0; k < count && same; k++)
        same = rw_row_extent(&rows, k) == rw_row_extent(&model->rows, k);
    if (same)
        own->rows = rows;
    return own->settled = same;
}

static void spread_rows(const former *f, bool with_planes, bool to_readers) {
    for (bool changed = true; changed;) {
        changed = false;
        for (entry *own = f->entries; own < f->entries + f->schedule->nkernels; own++)
            for (const need *n = own->needs; n; n = n->next) {
                entry *maker = &f->entries[n->place];
                changed |= has_planes(own) == with_planes && settle_like(maker, own);
                changed |=
                    to_readers && has_planes(maker) == with_planes && settle_like(own, maker);
            }
    }
}

/* What feeds a reduction comes first, since apart from it that would be stored whole. */
static void settle_rows(const former *f) {
    spread_rows(f, false, false);
    spread_rows(f, true, false);
    spread_rows(f, false, true);
    spread_rows(f, true, true);
}

/* NULL if the item needs no kernel, or for a lack of memory. */
static need *need_for(const former *f, entry *own, const rw_item *item, const rw_node **node) {
    *node = item->kind == RW_ITEM_LOAD
                ? rw_node_at_base(f->schedule->selection, item->walk.address.base)
                : NULL;
    const rw_kernel *maker = *node ? f->schedule->nodes[(*node)->number].kernel : NULL;
    if (!maker)
        return NULL;
    need *found = own->needs;
    while (found && found->place != maker->place)
        found = found->next;
    if (!found && (found = rw_arena_take(f->work, 1, sizeof *found))) {
        *found = (need){own->needs, maker->place, RW_BLOCK_DIMS};
        own->needs = found;
    }
    return found;
}

static void list_needs(const former *f, entry *own) {
    const rw_node *node = NULL;
    for (const rw_draft *draft = own->drafts; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
            need_for(f, own, item, &node);
}

static bool reads_own_rows(const entry *own, const entry *maker, const rw_node *node,
                           const rw_draft *draft, const rw_walk *load, int depth) {
    rw_rows ours = rows_of(own, depth), theirs = rows_of(maker, depth);
    rw_ownership block;
    return depth <= rw_min(own->rows.depth, maker->rows.depth) &&
           rw_row_extent(&ours, depth - 1) == rw_row_extent(&theirs, depth - 1) &&
           rw_find_ownership(&theirs, node, &block) &&
           rw_stays_in_rows(&ours, draft, load, &block) &&
           rw_stores_in_rows(&theirs, maker->drafts, node);
}

/* Whether a walk can take an axis and the one before it as one. */
static bool continues(const rw_kernel *kernel, const rw_walk *walk, int axis) {
    return walk->strides[axis - 1] == walk->strides[axis] * kernel->shape[axis];
}

static bool inputs_continue(const rw_kernel *kernel, const rw_draft *draft, int axis) {
    for (int k = 0; k < draft->stores->node->nedges; k++)
        if (!continues(kernel, input_of(draft, k), axis))
            return false;
    return true;
}

/* Whether the rows can take in one more axis, after the first. */
static bool continues_rows(const entry *own) {
    const rw_kernel *kernel = own->kernel;
    int axis = rw_row_axis(&own->rows, own->rows.depth);
    for (const rw_draft *draft = own->drafts; draft; draft = draft->next) {
        if (draft->region.along[rw_row_axis(&own->rows, 0)].step > 1 ||
            draft->shape[axis] < kernel->shape[axis] ||
            (kernel->reduces && axis != own->rows.at && !inputs_continue(kernel, draft, axis)))
            return false;
    }
    return true;
}

static void measure_needs(const former *f, entry *own) {
    rw_rows *rows = &own->rows;
    while (rows->depth < own->kernel->ndim - rows->gap && (!rows->depth || continues_rows(own)))
        rows->depth++;
    for (const rw_draft *draft = own->drafts; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++) {
            const rw_node *node = NULL;
            need *n = need_for(f, own, item, &node);
            int depth = 0;
            while (n && depth < n->depth &&
                   reads_own_rows(own, &f->entries[n->place], node, draft, &item->walk, depth + 1))
                depth++;
            if (n)
                n->depth = depth;
        }
}

static bool fits(const former *f, const entry *own, const entry *first, int depth) {
    bool fitting = own->state == WAITING && !own->kernel->sink && own->rows.depth >= depth;
    for (int k = 0; k < depth && fitting; k++)
        fitting = rw_row_extent(&own->rows, k) == rw_row_extent(&first->rows, k);
    for (const need *n = own->needs; n && fitting; n = n->next)
        fitting = f->entries[n->place].state == PLACED ||
                  (f->entries[n->place].state == FITS && n->depth >= depth);
    return fitting;
}

/* In a short batch of large matrices, a reduction's rows are those of the matrices. */
static int best_depth(const entry *fold) {
    int most = fold->rows.depth;
    int depth = has_planes(fold) ? (int)rw_min(most, fold->rows.at + 1) : 1;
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
            fits(f, own, &f->entries[first], depth)) {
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
    while (depth <= leader->rows.depth && !choose_members(f, first, depth))
        depth++;
    rw_band_draft *band =
        depth <= leader->rows.depth ? rw_arena_take(f->work, 1, sizeof *band) : NULL;
    if (!band) {
        place(f, leader);
        return;
    }
    *band = (rw_band_draft){f->placed, 0, f->drafts + f->placed, f->rows + f->placed, NULL};
    for (entry *own = leader; own < f->entries + f->schedule->nkernels; own++)
        if (own->state == JOINED) {
            f->rows[f->placed] = rows_of(own, depth);
            place(f, own);
            own->kernel->band = band;
            band->count++;
        }
}

/* The reduction's first axis is number `merged` of the draft's. */
static int choose_along(const rw_reduction *r, const rw_draft *draft, int merged, int64_t slab) {
    int64_t size = input_of(draft, 0)->itemsize;
    bool strided = input_stride(draft, merged + r->ndim) != size;
    int longest = 0;
    for (int axis = 0; axis < r->ndim; axis++) {
        int64_t extent = axis ? r->shape[axis] : slab;
        if (strided && input_stride(draft, merged + axis) == size && extent >= FEWEST_ACROSS)
            return axis;
        if (extent > (longest ? r->shape[longest] : slab))
            longest = axis;
    }
    return longest;
}

static bool has_runs(const rw_rows *rows) { return rows->at && rows->at < rows->depth; }

static void make_operand(const rw_rows *rows, const rw_walk *walk, int merged,
                         rw_line_operand *result) {
    int ndim = rows->kernel->ndim;
    result->address = walk->address;
    result->line_step = walk->strides[ndim];
    memcpy(result->strides, walk->strides + merged, (size_t)(ndim - merged) * sizeof(int64_t));
    if (has_runs(rows))
        result->jump = walk->strides[rows->at - 1] -
                       rw_count_rows(rows, rows->at) * walk->strides[rows->depth - 1];
}

static rw_reduction *make_reduction(const former *f, const rw_rows *rows, const rw_draft *draft,
                                    int64_t slab) {
    rw_reduction *r = rw_arena_take(f->kept, 1, sizeof *r);
    if (!r)
        return NULL;
    const rw_kernel *kernel = rows->kernel;
    const rw_node *node = kernel->stores->node;
    int merged = rows->depth - 1;
    while (merged + 1 < kernel->ndim && inputs_continue(kernel, draft, merged + 1) &&
           continues(kernel, &draft->stores->walk, merged + 1))
        merged++;
    *r = (rw_reduction){.step = {.function = node->loop.function,
                                 .data = node->loop.data,
                                 .name = node->loop.name,
                                 .flags = node->loop.flags,
                                 .watched = node->watched},
                        .ndim = kernel->ndim - merged,
                        .noperands = node->nedges + 1,
                        .length = node->length,
                        .per_row =
                            rw_product(merged + 1 - rows->depth, kernel->shape + rows->depth)};
    memcpy(r->shape, kernel->shape + merged, (size_t)r->ndim * sizeof *r->shape);
    r->shape[0] = kernel->band->band->rows * r->per_row;
    make_operand(rows, &draft->stores->walk, merged, &r->operands[RW_TOTALS]);
    for (int k = 0; k < node->nedges; k++)
        make_operand(rows, input_of(draft, k), merged,
                     &r->operands[k ? RW_SECOND_INPUT : RW_VALUES]);
    r->along = choose_along(r, draft, merged, slab * r->per_row);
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
                      .rows = rw_count_rows(draft->rows, 0),
                      .stages = stages};
    rw_lay_out_temporaries(f->schedule, draft->rows, draft->drafts, band, f->work, f->kept);
    for (int k = 0; k < draft->count; k++) {
        const rw_rows *rows = &draft->rows[k];
        if (has_runs(rows))
            stages[k].run = rw_count_rows(rows, rows->at);
        if (rows->kernel->reduces)
            stages[k].reduction = make_reduction(f, rows, draft->drafts[k], band->slab);
        else if (rows->gap && rows->at < rows->depth)
            stages[k].planes =
                rw_arena_take(f->kept, rw_count_drafts(draft->drafts[k]), sizeof(int64_t));
    }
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
    if (kernel->band || !kernel->ndim || own->rows.gap ||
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
    if (!any || !(f.entries = rw_arena_take(work, schedule->nkernels, sizeof *f.entries)) ||
        !(f.rows = rw_arena_take(work, schedule->nkernels, sizeof *f.rows)))
        return work->status;
    for (rw_kernel *kernel = schedule->first; kernel; kernel = kernel->next) {
        entry *own = &f.entries[kernel->place];
        *own = (entry){kernel, drafts[kernel->place], .rows = {kernel, .at = kernel->ndim}};
        if (kernel->reduces) {
            add_line_axis(kernel, own->drafts);
            settle_reduction(own);
        }
        list_needs(&f, own);
    }
    settle_rows(&f);
    for (int k = 0; k < schedule->nkernels; k++)
        measure_needs(&f, &f.entries[k]);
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

/* Whether the stages other than `own` are done with each row's part of a block when it runs. */
static bool others_keep_to_rows(const rw_band_draft *band, int own, const rw_node *node,
                                const rw_ownership *block) {
    for (int k = 0; k < band->count; k++)
        for (const rw_draft *draft = band->drafts[k]; draft && k != own; draft = draft->next)
            for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
                if (item->kind == RW_ITEM_LOAD && item->walk.address.base == rw_node_base(node) &&
                    (k > own || !rw_stays_in_rows(&band->rows[k], draft, &item->walk, block)))
                    return false;
    return true;
}

/* Other threads are at other rows and stages. */
bool rw_band_allows_donor(const rw_band_draft *band, int place, const rw_node *donor) {
    int own = place - band->first;
    const rw_rows *rows = &band->rows[own];
    if (rows->kernel->reduces || !rw_stores_in_rows(rows, band->drafts[own], NULL))
        return false;
    for (int k = 0; k < band->count; k++)
        if (rw_has_users_loop(band->drafts[k]))
            return false;
    rw_ownership block;
    for (const rw_kernel_store *store = rows->kernel->stores; store; store = store->next)
        if (store->node->bytes == donor->bytes && !(rw_find_ownership(rows, store->node, &block) &&
                                                    others_keep_to_rows(band, own, donor, &block)))
            return false;
    return true;
}

/* The other drafts have no program. */
static bool stores_anything(const rw_draft *draft) {
    for (int k = 0; k < draft->nstores; k++)
        if (draft->stores[k].item >= 0)
            return true;
    return false;
}

void rw_count_band_rows(const rw_kernel *kernel, rw_pass *pass) {
    int own = kernel->place - kernel->band->first, k = 0;
    const rw_rows *rows = &kernel->band->rows[own];
    int64_t each = rw_count_rows(rows, 1), *planes = kernel->band->band->stages[own].planes;
    pass->rows = kernel->band->band->rows;
    for (const rw_draft *draft = kernel->band->drafts[own]; k < pass->count; draft = draft->next) {
        if (!stores_anything(draft))
            continue;
        const rw_range *range = &draft->region.along[rw_row_axis(rows, 0)];
        rw_region *region = &pass->regions[k];
        region->first = range->start * each;
        region->step = range->step;
        region->rows = range->count * each;
        if (planes)
            planes[k] = rw_product(rows->gap, draft->shape + rows->at);
        k++;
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
