/* A region is drafted until a node turns out to have a seam in it. Then its parts are drafted. */
#include "core/graph/draft.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"

enum { UNDEFINED = -1, STOPPED = -2 }; /* in place of an item */

enum { MOST_COMPARED = 64 }; /* earlier steps, in the search for one that a new step repeats */

/* An edge that has been loaded as a constant. */
typedef struct constant {
    rw_constant_edge edge;
    const struct constant *twin; /* the latest that it has been assumed to equal */
} constant;

/* A node's value at one map. */
typedef struct memo {
    int earlier, item;
    rw_index_map map;
} memo;

/* The newest load from a base, or the newest memo of a node. */
typedef struct head {
    int attempt, load, memo;
} head;

typedef struct drafter {
    const rw_schedule *schedule;
    const rw_kernel *kernel;
    rw_arena *arena;
    rw_draft **last;
    head *heads;         /* for each base */
    constant *constants; /* for each edge */
    rw_assumptions *assumptions;
    rw_draft_store *stores;
    rw_growable items, memos;
    /* Of the region being tried: */
    int attempt, nitems, nmemos;
    int64_t shape[RW_BLOCK_DIMS];
    int64_t cut_axis;
    rw_overlap cut; /* the seam that stopped it */
} drafter;

bool rw_walks_equal(const rw_walk *a, const rw_walk *b) {
    return a->address.offset == b->address.offset && a->itemsize == b->itemsize &&
           !memcmp(a->strides, b->strides, sizeof a->strides);
}

bool rw_index_map_of_walk(const rw_walk *walk, int ndim, const int64_t *shape,
                          const rw_block_form *form, rw_index_map *result) {
    rw_edge edge = {.dtype = form->dtype, .offset = walk->address.offset};
    memcpy(edge.strides, walk->strides, sizeof edge.strides);
    return walk->itemsize == edge.dtype->itemsize &&
           rw_index_map_of(&edge, ndim, shape, form, result);
}

static head *head_of(const drafter *d, int base) {
    head *found = &d->heads[base];
    if (found->attempt != d->attempt)
        *found = (head){d->attempt, -1, -1};
    return found;
}

static bool make_room(const drafter *d, rw_growable *scratch, int count, size_t size) {
    if (!d->arena->status)
        d->arena->status = rw_growable_reserve(scratch, (size_t)(count + 1) * size);
    return !d->arena->status && scratch->data;
}

static int add_item(drafter *d, const rw_item *item) {
    if (!make_room(d, &d->items, d->nitems, sizeof *item))
        return STOPPED;
    ((rw_item *)d->items.data)[d->nitems] = *item;
    ((rw_item *)d->items.data)[d->nitems].reader = -1;
    return d->nitems++;
}

static int load(drafter *d, rw_walk walk) {
    head *known = head_of(d, walk.address.base);
    const rw_item *items = d->items.data;
    for (int item = known->load; items && item >= 0; item = items[item].earlier)
        if (rw_walks_equal(&items[item].walk, &walk))
            return item;
    int item = add_item(d, &(rw_item){RW_ITEM_LOAD, known->load, .walk = walk});
    return item < 0 ? item : (known->load = item);
}

static int first_constant_base(const drafter *d) {
    return RW_FIRST_NODE_BASE + d->schedule->selection->count;
}

/* NULL if the item is none. */
static constant *constant_of(const drafter *d, int item) {
    const rw_item *own = (const rw_item *)d->items.data + item;
    int edge = own->kind == RW_ITEM_LOAD ? own->walk.address.base - first_constant_base(d) : -1;
    return edge < 0 ? NULL : &d->constants[edge];
}

static bool may_be_same(const drafter *d, int item, int other) {
    const constant *a = constant_of(d, item), *b = constant_of(d, other);
    return item == other || (a && b && d->assumptions->arena &&
                             rw_constants_equal(d->schedule->selection, a->edge, b->edge));
}

/* With the same warnings too. */
static bool repeats(const drafter *d, const rw_item *step, const rw_item *earlier) {
    const rw_loop *loop = step->loop, *other = earlier->loop;
    bool same = loop->function == other->function && loop->data == other->data &&
                loop->name == other->name && loop->flags == other->flags &&
                loop->nin == other->nin && loop->dtypes[loop->nin] == other->dtypes[loop->nin] &&
                step->node->watched == earlier->node->watched &&
                step->node->immediate == earlier->node->immediate;
    for (int k = 0; same && k < loop->nin; k++)
        same = loop->dtypes[k] == other->dtypes[k] &&
               may_be_same(d, step->inputs[k], earlier->inputs[k]);
    return same;
}

static void assume_same_inputs(const drafter *d, const rw_item *step, const rw_item *earlier) {
    for (int k = 0; k < step->loop->nin; k++) {
        constant *own = constant_of(d, step->inputs[k]);
        const constant *twin = constant_of(d, earlier->inputs[k]);
        if (own != twin && own->twin != twin) {
            own->twin = twin;
            rw_assume_equal(d->assumptions, own->edge, twin->edge);
        }
    }
}

/* A user's loop may count its calls, or draw random numbers, so it is never left out. */
static int add_step(drafter *d, rw_item step) {
    int key = -1;
    for (int k = 0; k < step.loop->nin && step.loop->flags & RW_LOOP_BUILTIN; k++)
        if (step.inputs[k] > key && !constant_of(d, step.inputs[k]))
            key = step.inputs[k];
    const rw_item *items = d->items.data;
    step.earlier = key < 0 ? -1 : items[key].reader;
    for (int at = step.earlier, left = MOST_COMPARED; at >= 0 && left--; at = items[at].earlier)
        if (repeats(d, &step, &items[at])) {
            assume_same_inputs(d, &step, &items[at]);
            return at;
        }
    int item = add_item(d, &step);
    if (key >= 0 && item >= 0)
        ((rw_item *)d->items.data)[key].reader = item;
    return item;
}

/* A view with `ndim` axes, at the indices that `map` gives. A counter's numbers may wrap. */
static rw_walk walk_of(int base, const rw_edge *view, int ndim, const rw_index_map *map) {
    rw_walk walk = {{base, view->offset}, view->dtype->itemsize, {0}};
    for (int own = 0; own < ndim; own++) {
        const rw_index_rule *rule = &map->rules[own];
        uint64_t stride = (uint64_t)view->strides[own];
        walk.address.offset =
            (int64_t)((uint64_t)walk.address.offset + (uint64_t)rule->start * stride);
        if (rule->axis >= 0)
            walk.strides[rule->axis] = (int64_t)((uint64_t)rule->step * stride);
    }
    return walk;
}

static int defined(drafter *d, int item, const rw_dtype *dtype) {
    return item == UNDEFINED ? load(d, (rw_walk){{RW_BASE_ZEROS, 0}, dtype->itemsize, {0}}) : item;
}

static int cast(drafter *d, const rw_node *node, int item, const rw_dtype *from,
                const rw_dtype *to) {
    if (from == to || item < 0)
        return item;
    rw_loop *loop = rw_arena_take(d->arena, 1, sizeof *loop);
    if (!loop || (d->arena->status = rw_cast_loop(from, to, loop)))
        return STOPPED;
    return add_step(d, (rw_item){RW_ITEM_STEP, .loop = loop, .node = node, .inputs = {item}});
}

typedef enum side { OUTSIDE, INSIDE, ACROSS } side;

static side side_of(drafter *d, int ndim, const rw_ranges *ranges, const rw_index_map *map) {
    side found = INSIDE;
    for (int own = 0; own < ndim; own++) {
        const rw_index_rule *rule = &map->rules[own];
        int64_t count = rule->axis < 0 ? 1 : d->shape[rule->axis];
        rw_overlap overlap = rw_overlap_of(rule, count, &ranges->along[own]);
        if (overlap.first >= overlap.end)
            return OUTSIDE;
        if (found == INSIDE && (overlap.first || overlap.end < count || overlap.period > 1)) {
            found = ACROSS;
            d->cut_axis = rule->axis;
            d->cut = overlap;
        }
    }
    return found;
}

static int draft_node(drafter *d, const rw_node *node, const rw_index_map *map);

static int draft_edge(drafter *d, const rw_node *node, int k, const rw_index_map *map) {
    const rw_edge *edge = &node->edges[k];
    const rw_placement *nodes = d->schedule->nodes, *own = &nodes[node->number];
    if (!edge->node) {
        d->constants[own->first_edge + k].edge = (rw_constant_edge){node->number, k};
        int base = first_constant_base(d) + own->first_edge + k;
        return load(d, (rw_walk){{base, 0}, edge->dtype->itemsize, {0}});
    }
    const rw_kernel *maker = nodes[edge->node->number].kernel;
    if (!own->inlets[k].usable || (maker && maker != d->kernel))
        return load(d, walk_of(rw_node_base(edge->node), edge, node->form.ndim, map));
    rw_index_map theirs;
    rw_index_map_compose(edge->node->form.ndim, &own->inlets[k].map, map, &theirs);
    return draft_node(d, edge->node, &theirs);
}

static int draft_pieces(drafter *d, const rw_node *node, const rw_index_map *map) {
    for (int k = node->nedges - 1; k >= 0; k--) {
        side found = side_of(d, node->form.ndim, &node->ranges[k], map);
        if (found == ACROSS)
            return STOPPED;
        if (found == INSIDE) {
            rw_index_map within;
            rw_index_map_into(node->form.ndim, &node->ranges[k], map, &within);
            return draft_edge(d, node, k, &within);
        }
    }
    return UNDEFINED;
}

/* Assignment and astype are copy loops, which a program has no need to run. */
static int draft_map(drafter *d, const rw_node *node, const rw_index_map *map) {
    const rw_loop *loop = &node->loop;
    rw_item step = {RW_ITEM_STEP, .loop = loop, .node = node};
    for (int k = 0; k < loop->nin; k++) {
        const rw_dtype *dtype = node->edges[k].dtype;
        int item = defined(d, draft_edge(d, node, k, map), dtype);
        if ((step.inputs[k] = cast(d, node, item, dtype, loop->dtypes[k])) == STOPPED)
            return STOPPED;
    }
    int item = loop->flags & RW_LOOP_COPIES ? step.inputs[0] : add_step(d, step);
    return cast(d, node, item, loop->dtypes[loop->nin], node->form.dtype);
}

static int draft_counter(drafter *d, const rw_node *node, const rw_index_map *map) {
    rw_walk walk = walk_of(RW_BASE_ABSOLUTE, node->edges, node->form.ndim, map);
    return add_item(d, &(rw_item){RW_ITEM_COUNTER, .walk = walk});
}

static int draft_node(drafter *d, const rw_node *node, const rw_index_map *map) {
    head *known = head_of(d, rw_node_base(node));
    const memo *memos = d->memos.data;
    for (int at = known->memo; memos && at >= 0; at = memos[at].earlier)
        if (rw_index_maps_equal(node->form.ndim, &memos[at].map, map))
            return memos[at].item;
    int item = node->kind == RW_NODE_COUNTER  ? draft_counter(d, node, map)
               : node->kind == RW_NODE_PIECES ? draft_pieces(d, node, map)
                                              : draft_map(d, node, map);
    if (item == STOPPED || !make_room(d, &d->memos, d->nmemos, sizeof(memo)))
        return STOPPED;
    ((memo *)d->memos.data)[d->nmemos] = (memo){known->memo, item, *map};
    known->memo = d->nmemos++;
    return item;
}

static rw_walk target_of(const drafter *d, const rw_node *node, const rw_index_map *map) {
    const rw_edge *target = &d->schedule->selection->target;
    if (d->kernel->sink == RW_SINK_MEMORY)
        return walk_of(rw_node_base(target->node), target, node->form.ndim, map);
    rw_edge packed = {.dtype = node->form.dtype};
    rw_packed_strides(&node->form, packed.strides);
    return walk_of(rw_node_base(node), &packed, node->form.ndim, map);
}

/* Gives the number of stores, or STOPPED. */
static int try_region(drafter *d, const rw_ranges *region) {
    rw_index_map points;
    d->attempt++;
    d->nitems = d->nmemos = 0;
    for (int axis = 0; axis < d->kernel->ndim; axis++) {
        const rw_range *range = &region->along[axis];
        d->shape[axis] = range->count;
        points.rules[axis] = range->count == 1
                                 ? rw_fixed_index(range->start)
                                 : (rw_index_rule){axis, range->start, range->step, 1};
    }
    int count = 0;
    for (const rw_kernel_store *store = d->kernel->stores; store; store = store->next) {
        const rw_node *node = store->node;
        rw_index_map map;
        rw_index_map_compose(node->form.ndim, &store->map, &points, &map);
        rw_ranges all = rw_whole_ranges(&node->form);
        side found = side_of(d, node->form.ndim, &all, &map);
        int item = found == INSIDE   ? draft_node(d, node, &map)
                   : found == ACROSS ? STOPPED
                                     : UNDEFINED;
        if (d->kernel->sink)
            item = defined(d, item, node->form.dtype);
        if (item == STOPPED)
            return STOPPED;
        if (item != UNDEFINED)
            d->stores[count++] = (rw_draft_store){node, item, target_of(d, node, &map)};
    }
    return count;
}

static void keep_draft(drafter *d, const rw_ranges *region, int nstores) {
    rw_draft *draft = rw_arena_take(d->arena, 1, sizeof *draft);
    rw_item *items = rw_arena_take(d->arena, d->nitems, sizeof *items);
    rw_draft_store *stores = rw_arena_take(d->arena, nstores, sizeof *stores);
    if (d->arena->status)
        return;
    *draft = (rw_draft){NULL, *region, {0}, d->nitems, nstores, items, stores};
    memcpy(draft->shape, d->shape, sizeof d->shape);
    memcpy(items, d->items.data, (size_t)d->nitems * sizeof *items);
    memcpy(stores, d->stores, (size_t)nstores * sizeof *stores);
    *d->last = draft;
    d->last = &draft->next;
}

static void draft_region(drafter *d, const rw_ranges *region);

/* The points `first:end:step` of a region along one axis. */
static void draft_part(drafter *d, rw_ranges region, int64_t axis, int64_t first, int64_t end,
                       int64_t step) {
    rw_range *range = &region.along[axis];
    if (first >= end)
        return;
    *range = (rw_range){range->start + first * range->step, range->step * step,
                        rw_divide_up(end - first, step)};
    draft_region(d, &region);
}

static void draft_region(drafter *d, const rw_ranges *region) {
    int nstores = try_region(d, region);
    if (nstores > 0)
        keep_draft(d, region, nstores);
    if (nstores != STOPPED || d->arena->status)
        return;
    int64_t axis = d->cut_axis, count = region->along[axis].count;
    rw_overlap cut = d->cut;
    draft_part(d, *region, axis, 0, cut.first, 1);
    for (int64_t phase = 0; phase < cut.period; phase++)
        draft_part(d, *region, axis, cut.first + phase, cut.end, cut.period);
    draft_part(d, *region, axis, cut.end, count, 1);
}

static void draft_kernel(drafter *d, const rw_kernel *kernel, rw_draft **first) {
    d->kernel = kernel;
    d->last = first;
    rw_ranges all = {{{0, 1, 1}}};
    for (int axis = 0; axis < kernel->ndim; axis++)
        all.along[axis] = (rw_range){0, 1, kernel->shape[axis]};
    if ((d->stores = rw_arena_take(d->arena, kernel->nstores, sizeof *d->stores)))
        draft_region(d, &all);
}

rw_status rw_draft_kernels(const rw_schedule *schedule, rw_arena *arena,
                           rw_assumptions *assumptions, rw_draft **firsts) {
    drafter d = {schedule, .arena = arena, .assumptions = assumptions};
    d.constants = rw_arena_take(arena, schedule->selection->nedges, sizeof *d.constants);
    d.heads = rw_arena_take(arena, rw_count_bases(schedule->selection), sizeof *d.heads);
    for (const rw_kernel *kernel = schedule->first; kernel && !arena->status; kernel = kernel->next)
        draft_kernel(&d, kernel, firsts++);
    free(d.items.data);
    free(d.memos.data);
    return arena->status;
}
