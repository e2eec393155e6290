/*
 * Nodes are decided from the newest to the oldest, so each knows all its *uses*: the kernels that
 * read it, and through which maps. It is stored if computing it for every use would cost more, and
 * then as late as its uses allow.
 */
#include "core/graph/schedule.h"

#include <math.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/program.h"
#include "core/graph/slices.h"

enum {
    MOST_UNROLLED = 32, /* slices of a node that one kernel computes side by side */
    FEWEST_POINTS = 64, /* of a kernel with such slices */
    MOST_COPIES = 256,  /* of its work, in slices times regions */
    SHORTEST_ROW = 16,  /* elements, that run about as fast as unrolled ones */
    MOST_USES = 256,
    MOST_STEPS = 4096,   /* of a kernel */
    PIECES_PER_STEP = 8, /* which take time to plan, but none to run */
    MOST_NODES = 12,     /* that a kernel stores without reading them, since each is a stream */
    LONG_SLICE = 256,    /* points, which are enough for a region of their own */
    MOST_FED = 4,        /* blocks stored only for one kernel, beyond those that it stores itself */
    MOST_SEAMS = 64,     /* on one axis of a kernel */
    /* A kernel is cut into regions at its seams, and a region costs some calls for each slab. */
    FEWEST_REGIONS = 32,
    MOST_REGIONS = 1024,
    POINTS_PER_REGION = 512,
    CACHED_BYTES = 4 << 20,
    OWN_PASS_POINTS = 1 << 14 /* from which one more pass costs next to nothing */
};

/* In the units of rw_loop_cost, for 8 bytes: a write and a read, and a load from the L1 cache. */
static const double CACHED_STORE = 4, UNCACHED_STORE = 12, LOAD = 0.5;

typedef struct rw_seams {
    int count[RW_BLOCK_DIMS];
    int64_t periods[RW_BLOCK_DIMS];
    int64_t places[RW_BLOCK_DIMS][MOST_SEAMS];
} rw_seams;

typedef struct use {
    struct use *next;
    rw_kernel *kernel;
    rw_index_map map;
    int64_t first[RW_BLOCK_DIMS], end[RW_BLOCK_DIMS]; /* bounds on the points that read it */
    double points;                                    /* an estimate of their number */
} use;

typedef struct facts {
    double cost;        /* of an element, with all that nothing else reads */
    unsigned irregular; /* axes along which slices are made differently, or share work */
    int columns;        /* inner ones that were written one by one, to it or to what it follows */
    /* For each axis, its loads that vary along slower axes, and along this one too or not. */
    float along[RW_BLOCK_DIMS], across[RW_BLOCK_DIMS];
    double patched;          /* the share of it that differs from a stored block, or else 1 */
    bool apart;              /* it must be stored before its uses run */
    int row_axes;            /* leading axes that a fold needs, to take its rows one by one */
    rw_kernel *first_reader; /* the kernel of its uses that runs first, or NULL */
    int level;               /* the highest among its uses */
    int last_reader;         /* its number */
    /* For each axis, the writes to a part of it that have made the node. */
    int pieces[RW_BLOCK_DIMS];
    int relative; /* the number of another node of its family, or its own */
    int nuses;
    use *uses;
} facts;

typedef struct scheduler {
    rw_schedule *schedule;
    rw_arena *arena;
    facts *facts;
} scheduler;

static double size_of(const rw_node *node) {
    return (double)rw_product(node->form.ndim, node->form.shape);
}

/*
 * A *family* is a connected part of the selection. Two gain nothing by sharing a kernel, and in
 * turn the second can reuse the memory that the first has freed.
 */
static int family_of(const scheduler *s, int number) {
    while (s->facts[number].relative != number)
        number = s->facts[number].relative = s->facts[s->facts[number].relative].relative;
    return number;
}

static void join_families(const scheduler *s, const rw_node *node) {
    s->facts[node->number].relative = node->number;
    for (int k = 0; k < node->nedges; k++)
        if (node->edges[k].node)
            s->facts[family_of(s, node->edges[k].node->number)].relative = node->number;
}

static unsigned irregular_through(const rw_node *node, const int64_t *shape, const rw_inlet *inlet,
                                  int source_ndim, const facts *source) {
    unsigned irregular = 0, followed = 0;
    for (int own = 0; own < source_ndim; own++) {
        int64_t axis = inlet->map.rules[own].axis;
        followed |= axis < 0 ? 0 : 1U << axis;
        irregular |= axis < 0 ? 0 : (source->irregular >> own & 1) << axis;
    }
    for (int axis = 0; axis < node->form.ndim && source->cost > LOAD; axis++)
        irregular |= shape[axis] > 1 ? ~followed & 1U << axis : 0;
    return irregular;
}

static void count_loads(const rw_node *node, const rw_edge *edge, const rw_inlet *inlet,
                        const facts *source, facts *own) {
    for (int theirs = 0; inlet->usable && theirs < edge->node->form.ndim; theirs++) {
        int64_t axis = inlet->map.rules[theirs].axis;
        if (axis >= 0) {
            own->along[axis] = fminf(own->along[axis] + source->along[theirs], MOST_STEPS);
            own->across[axis] = fminf(own->across[axis] + source->across[theirs], MOST_STEPS);
        }
    }
    bool varies = false;
    for (int axis = 0; !inlet->usable && axis < node->form.ndim;
         varies |= edge->strides[axis++] != 0)
        (edge->strides[axis] ? own->along : own->across)[axis] += (float)varies;
}

static bool has_many_parts(const rw_node *node, int axis, int pieces) {
    return 4 * (int64_t)pieces >= node->form.shape[axis];
}

/* A border or a halo on an axis with long slices is better off as a region. */
static bool has_short_parts(const rw_node *node, int axis, int pieces) {
    return rw_product(node->form.ndim - axis - 1, node->form.shape + axis + 1) < LONG_SLICE ||
           has_many_parts(node, axis, pieces);
}

static void study_edge(const scheduler *s, const rw_node *node, int k) {
    facts *own = &s->facts[node->number];
    const rw_node *source = node->edges[k].node;
    rw_inlet *inlet = &s->schedule->nodes[node->number].inlets[k];
    int64_t shape[RW_BLOCK_DIMS];
    rw_shape_of_edge(node, k, shape);
    double cost = source ? LOAD : 0,
           share = (double)rw_product(node->form.ndim, shape) / size_of(node);
    inlet->usable =
        rw_node_is_pending(source) && source->kind != RW_NODE_FOLD &&
        rw_index_map_of(&node->edges[k], node->form.ndim, shape, &source->form, &inlet->map);
    if (source) {
        count_loads(node, &node->edges[k], inlet, &s->facts[source->number], own);
        s->facts[source->number].last_reader = node->number;
    }
    if (inlet->usable) {
        const facts *theirs = &s->facts[source->number];
        own->irregular |= irregular_through(node, shape, inlet, source->form.ndim, theirs);
        if (theirs->columns && node->form.ndim &&
            inlet->map.rules[source->form.ndim - 1].axis == node->form.ndim - 1)
            own->columns = (int)rw_max(own->columns, theirs->columns);
        if (source->readers == 1 && !rw_is_output(source))
            cost = theirs->cost;
    }
    if (node->kind != RW_NODE_PIECES) {
        own->cost += cost;
        return;
    }
    own->cost += share * (cost - (k && node->written ? own->cost : 0));
    if (!k && node->written && source && rw_forms_equal(&node->form, &source->form))
        memcpy(own->pieces, s->facts[source->number].pieces, sizeof own->pieces);
    for (int axis = 0; axis < node->form.ndim; axis++)
        if (shape[axis] < node->form.shape[axis]) {
            own->pieces[axis] += node->written;
            own->irregular |= (unsigned)has_short_parts(node, axis, own->pieces[axis]) << axis;
        }
    own->columns += k && node->form.ndim && rw_writes_inner_slice(node, node->form.ndim - 1);
    if (node->written && source)
        own->patched = k ? own->patched + share : s->facts[source->number].patched;
}

static void keep_rows(const scheduler *s, const rw_node *node) {
    int *axes = &s->facts[node->number].row_axes;
    for (*axes = 1; *axes < node->form.ndim - 1; ++*axes)
        if (rw_product(*axes, node->form.shape) > MOST_UNROLLED)
            return;
}

/* A fold, what feeds it and what uses it can share a band only if none has those axes unrolled. */
static void study_rows(const scheduler *s, const rw_node *node) {
    if (node->kind == RW_NODE_FOLD) {
        const rw_node *lines = node->edges->node;
        keep_rows(s, lines);
        /* A copy that brings slow axes to the back is to compute their planes side by side. */
        bool copies =
            lines->kind == RW_NODE_MAP && lines->loop.flags & RW_LOOP_COPIES && lines->edges->node;
        for (int axis = 1; copies && axis < lines->form.ndim; axis++)
            if (rw_abs(lines->edges->strides[axis]) > rw_abs(lines->edges->strides[0]))
                s->facts[lines->number].irregular |= 1U << axis;
    }
    for (int k = 0; k < node->nedges; k++) {
        const rw_node *source = node->edges[k].node;
        if (source && s->facts[source->number].row_axes && node->form.ndim &&
            (node->kind == RW_NODE_FOLD || source->form.shape[0] == node->form.shape[0]))
            keep_rows(s, node);
    }
}

static void study(const scheduler *s, const rw_node *node) {
    facts *own = &s->facts[node->number];
    own->patched = rw_node_is_pending(node);
    if (node->kind == RW_NODE_MAP && !(node->loop.flags & RW_LOOP_COPIES))
        own->cost = rw_loop_cost(&node->loop) * (node->loop.flags & RW_LOOP_DIVIDES ? 3 : 1);
    study_rows(s, node);
    for (int k = 0; k < node->nedges && node->kind != RW_NODE_FOLD; k++)
        study_edge(s, node, k);
}

static double points_within(const use *u) {
    double points = 1;
    for (int axis = 0; axis < u->kernel->ndim; axis++)
        points *= (double)(u->end[axis] - u->first[axis]);
    return points;
}

static void add_use(const scheduler *s, const rw_node *node, const use *fresh) {
    facts *own = &s->facts[node->number];
    if (fresh->kernel->level >= own->level)
        own->first_reader = fresh->kernel;
    own->level = (int)rw_max(own->level, fresh->kernel->level);
    if (own->apart)
        return;
    for (use *u = own->uses; u; u = u->next) {
        if (u->kernel != fresh->kernel ||
            !rw_index_maps_equal(node->form.ndim, &u->map, &fresh->map))
            continue;
        for (int axis = 0; axis < u->kernel->ndim; axis++) {
            u->first[axis] = rw_min(u->first[axis], fresh->first[axis]);
            u->end[axis] = rw_max(u->end[axis], fresh->end[axis]);
        }
        double most = points_within(u);
        u->points = u->points + fresh->points < most ? u->points + fresh->points : most;
        return;
    }
    use *u = rw_arena_take(s->arena, 1, sizeof *u);
    if (!u)
        return;
    *u = *fresh;
    u->next = own->uses;
    own->uses = u;
    own->apart = ++own->nuses > MOST_USES;
}

static rw_overlap overlap_in(const use *u, int own_axis, const rw_ranges *ranges) {
    const rw_index_rule *rule = &u->map.rules[own_axis];
    return rw_overlap_of(rule, rule->axis < 0 ? 1 : u->kernel->shape[rule->axis],
                         &ranges->along[own_axis]);
}

/* Narrows a use to the points that reach `ranges`. Gives their share, which is 1 only if all do. */
static double narrow(use *u, int ndim, const rw_ranges *ranges) {
    double share = 1;
    for (int own = 0; own < ndim && share > 0; own++) {
        rw_overlap overlap = overlap_in(u, own, ranges);
        int64_t axis = u->map.rules[own].axis;
        if (axis < 0) {
            share *= overlap.first < overlap.end;
            continue;
        }
        int64_t before = u->end[axis] - u->first[axis];
        u->first[axis] = rw_max(u->first[axis], overlap.first);
        u->end[axis] = rw_max(u->first[axis], rw_min(u->end[axis], overlap.end));
        share *= (double)(u->end[axis] - u->first[axis]) / (double)(before * overlap.period);
    }
    u->points *= share;
    return share;
}

static void pass_to_edge(const scheduler *s, const rw_node *node, int k, use *u) {
    const rw_node *source = node->edges[k].node;
    if (!rw_node_is_pending(source))
        return;
    const rw_inlet *inlet = &s->schedule->nodes[node->number].inlets[k];
    rw_index_map own = u->map;
    if (inlet->usable)
        rw_index_map_compose(source->form.ndim, &inlet->map, &own, &u->map);
    s->facts[source->number].apart |= !inlet->usable;
    add_use(s, source, u);
}

static void pass_on(const scheduler *s, const rw_node *node, const use *whole) {
    double uncovered = 1;
    whole->kernel->effort += node->kind == RW_NODE_PIECES ? 1 : PIECES_PER_STEP;
    whole->kernel->full |= whole->kernel->effort > MOST_STEPS * PIECES_PER_STEP;
    for (int k = node->nedges - 1; k >= 0; k--) {
        use part = *whole;
        if (node->kind != RW_NODE_PIECES) {
            pass_to_edge(s, node, k, &part);
            continue;
        }
        double share = narrow(&part, node->form.ndim, &node->ranges[k]);
        if (share > 0) {
            part.points *= node->written ? uncovered : 1;
            rw_index_map_into(node->form.ndim, &node->ranges[k], &whole->map, &part.map);
            pass_to_edge(s, node, k, &part);
        }
        if (share == 1)
            return;
        uncovered *= 1 - share;
    }
}

static void add_seam(rw_seams *seams, int64_t axis, int64_t place) {
    for (int k = 0; k < seams->count[axis]; k++)
        if (seams->places[axis][k] == place)
            return;
    if (seams->count[axis] < MOST_SEAMS)
        seams->places[axis][seams->count[axis]++] = place;
}

static void add_seams(const use *u, int ndim, const rw_ranges *ranges) {
    use part = *u;
    if (narrow(&part, ndim, ranges) == 0)
        return;
    rw_seams *seams = u->kernel->seams;
    for (int own = 0; own < ndim; own++) {
        int64_t axis = u->map.rules[own].axis;
        if (axis < 0)
            continue;
        rw_overlap overlap = overlap_in(u, own, ranges);
        if (overlap.first > 0)
            add_seam(seams, axis, overlap.first);
        if (overlap.end < u->kernel->shape[axis])
            add_seam(seams, axis, overlap.end);
        if (seams->periods[axis] % overlap.period)
            seams->periods[axis] *= overlap.period;
    }
}

/* A reader's regions must follow each other in C order. */
static bool has_too_many_seams(const rw_kernel *kernel) {
    int64_t regions = 1;
    for (int axis = 0; axis < kernel->ndim && regions <= MOST_REGIONS; axis++) {
        int64_t count = kernel->seams->count[axis], period = kernel->seams->periods[axis];
        if (count == MOST_SEAMS ||
            (kernel->sink == RW_SINK_READER && (period > 1 || (axis && count))))
            return true;
        regions *= (count + 1) * period;
    }
    int64_t points = rw_product(kernel->ndim, kernel->shape);
    return regions > rw_max(FEWEST_REGIONS, rw_min(MOST_REGIONS, points / POINTS_PER_REGION));
}

/* Seams are only ever added at the end, so the counts and periods are all that must be undone. */
static bool seams_fit(const rw_node *node, const use *u) {
    if (!u)
        return true;
    rw_seams *seams = u->kernel->seams;
    char before[offsetof(rw_seams, places)];
    memcpy(before, seams, sizeof before);
    for (int k = 0; k < node->nedges; k++)
        add_seams(u, node->form.ndim, &node->ranges[k]);
    bool overflows = memcmp(before, seams, sizeof before) != 0 && has_too_many_seams(u->kernel);
    u->kernel->full |= overflows && u->kernel->sink != RW_SINK_READER;
    bool fits = !overflows && seams_fit(node, u->next);
    if (!fits)
        memcpy(seams, before, sizeof before);
    return fits;
}

/* A kernel that reads such a node must gather every one of its loads. */
static bool is_interleaved(const rw_node *node) {
    return node->kind == RW_NODE_PIECES && node->written && node->form.ndim &&
           node->ranges[1].along[node->form.ndim - 1].step > 1;
}

static bool is_better_stored(const rw_node *node, const facts *own) {
    if (is_interleaved(node) && own->nuses > 2)
        return true;
    double points = 0;
    for (const use *u = own->uses; u; u = u->next) {
        if (u->kernel->full)
            return true;
        points += u->points;
    }
    double store = (node->bytes > CACHED_BYTES ? UNCACHED_STORE : CACHED_STORE) *
                   (double)rw_max(node->form.dtype->itemsize, 4) / 8;
    return (points - size_of(node)) * own->cost > size_of(node) * store + points * LOAD ||
           (node->kind == RW_NODE_PIECES && !seams_fit(node, own->uses));
}

static rw_kernel *find_kernel(const scheduler *s, const rw_kernel *wanted) {
    rw_kernel **link = &s->schedule->first;
    for (; *link && (*link)->level >= wanted->level; link = &(*link)->next)
        if ((*link)->level == wanted->level && (*link)->ndim == wanted->ndim && !(*link)->full &&
            (*link)->family == wanted->family && (*link)->nodes < MOST_NODES && !(*link)->reduces &&
            !wanted->reduces && !memcmp((*link)->shape, wanted->shape, sizeof wanted->shape))
            return *link;
    rw_kernel *kernel = rw_arena_take(s->arena, 1, sizeof *kernel);
    rw_seams *seams = rw_arena_take(s->arena, 1, sizeof *seams);
    if (!seams)
        return NULL;
    for (int axis = 0; axis < RW_BLOCK_DIMS; axis++)
        seams->periods[axis] = 1;
    *kernel = *wanted;
    kernel->seams = seams;
    kernel->next = *link;
    s->schedule->nkernels++;
    return *link = kernel;
}

static bool is_swept_by_columns(const rw_node *node, const facts *own) {
    int last = node->form.ndim - 1;
    return last > 0 && has_many_parts(node, last, own->columns) &&
           rw_are_few_columns(node->form.shape[last], rw_product(last, node->form.shape));
}

/*
 * Each slice that was written along a slower axis is a region, which would repeat all the unrolled
 * work. With too many of both, an axis that only has borders is better run as rows.
 */
static bool is_better_as_rows(const rw_node *node, const facts *own, int axis) {
    int64_t copies = node->form.shape[axis];
    for (int slower = 0; slower < axis; slower++)
        if (has_many_parts(node, slower, own->pieces[slower]))
            copies *= node->form.shape[slower];
    return copies > MOST_COPIES && node->form.shape[axis] >= SHORTEST_ROW &&
           !has_many_parts(node, axis, own->pieces[axis]) && !is_swept_by_columns(node, own);
}

/*
 * Along a short last axis, loads that do not vary must be gathered. Unrolled, the others and the
 * store must. A reader can unroll only its fastest axes.
 */
static unsigned choose_unrolled(const rw_node *node, const facts *own, rw_sink sink) {
    int64_t slices = 1, points = rw_product(node->form.ndim, node->form.shape);
    unsigned unrolled = 0;
    bool fastest = true;
    for (int axis = node->form.ndim - 1; axis >= 0 && (fastest || sink != RW_SINK_READER); axis--) {
        int64_t more = slices * node->form.shape[axis];
        bool gains =
            own->irregular >> axis & 1 || (fastest && own->across[axis] > own->along[axis] + 1);
        gains &= !is_better_as_rows(node, own, axis);
        bool few = more <= MOST_UNROLLED ||
                   (axis == node->form.ndim - 1 && is_swept_by_columns(node, own));
        if (gains && axis >= own->row_axes && few && points / more >= FEWEST_POINTS) {
            slices = more;
            unrolled |= 1U << axis;
        } else {
            fastest = false;
        }
    }
    return unrolled;
}

/* A kernel over the node's own box, less the short axes that are better unrolled. */
static rw_kernel *own_kernel(const scheduler *s, const rw_node *node, rw_kernel wanted,
                             rw_index_map *map) {
    unsigned unrolled = choose_unrolled(node, &s->facts[node->number], wanted.sink);
    wanted.reduces = node->kind == RW_NODE_FOLD;
    for (int axis = 0; axis < node->form.ndim; axis++) {
        map->rules[axis] =
            unrolled >> axis & 1 ? rw_fixed_index(0) : (rw_index_rule){wanted.ndim, 0, 1, 1};
        if (!(unrolled >> axis & 1))
            wanted.shape[wanted.ndim++] = node->form.shape[axis];
    }
    bool is_short = rw_product(wanted.ndim, wanted.shape) < OWN_PASS_POINTS;
    wanted.family = is_short ? -1 : family_of(s, node->number);
    return find_kernel(s, &wanted);
}

/* Whether the use visits every element of each slice once, in the order of memory. */
static bool sweeps(const rw_node *node, const facts *known, const use *u) {
    int64_t slices = 1, axis = 0;
    for (int own = 0; own < node->form.ndim; own++) {
        const rw_index_rule *rule = &u->map.rules[own];
        if (rule->axis < 0)
            slices *= node->form.shape[own];
        else if (rule->axis != axis || rule->step != 1 || rule->divisor != 1 || rule->start > 0 ||
                 rule->start + u->kernel->shape[axis++] < node->form.shape[own])
            return false;
    }
    return axis == u->kernel->ndim &&
           (slices <= MOST_UNROLLED ||
            (is_swept_by_columns(node, known) && slices == node->form.shape[node->form.ndim - 1]));
}

static bool differ_in_slice_only(int ndim, const use *a, const use *b) {
    for (int own = 0; own < ndim; own++) {
        const rw_index_rule *x = &a->map.rules[own], *y = &b->map.rules[own];
        if ((x->axis >= 0 || y->axis >= 0) && memcmp(x, y, sizeof *x) != 0)
            return false;
    }
    return a->kernel == b->kernel;
}

/* The use whose kernel can store the node as it goes, if there is one. */
static const use *find_host(const rw_node *node, const facts *own) {
    const use *host = NULL;
    for (const use *u = own->uses; u && !own->apart; u = u->next) {
        if (u->kernel->level < own->level)
            continue;
        if (host ? !differ_in_slice_only(node->form.ndim, host, u)
                 : u->kernel->sink || u->kernel->full || !sweeps(node, own, u))
            return NULL;
        host = u;
    }
    return host;
}

static void store_slice(const scheduler *s, const rw_node *node, use *whole) {
    rw_kernel *kernel = whole->kernel;
    rw_kernel_store *store = rw_arena_take(s->arena, 1, sizeof *store);
    if (!store)
        return;
    *store = (rw_kernel_store){kernel->stores, node, whole->map};
    kernel->stores = store;
    kernel->nstores++;
    rw_ranges all = rw_whole_ranges(&node->form);
    memcpy(whole->end, kernel->shape, sizeof whole->end);
    memset(whole->first, 0, sizeof whole->first);
    whole->points = points_within(whole);
    add_seams(whole, node->form.ndim, &all);
    narrow(whole, node->form.ndim, &all);
    for (int k = 0; k < node->nedges && node->kind == RW_NODE_PIECES; k++)
        add_seams(whole, node->form.ndim, &node->ranges[k]);
    pass_on(s, node, whole);
}

/* The last slice first, since each goes to the front of the kernel's list. */
static void store_slices(const scheduler *s, const rw_node *node, use *whole, int own) {
    if (own == node->form.ndim) {
        store_slice(s, node, whole);
    } else if (whole->map.rules[own].axis >= 0) {
        store_slices(s, node, whole, own + 1);
    } else {
        for (int64_t index = node->form.shape[own] - 1; index >= 0; index--) {
            whole->map.rules[own] = rw_fixed_index(index);
            store_slices(s, node, whole, own + 1);
        }
    }
}

/* Without a bound, a loop of many turns could have every turn's temporary in memory at once. */
static void count_as_fed(const rw_node *node, const facts *own, const rw_kernel *maker) {
    rw_kernel *reader = own->first_reader;
    if (!reader || reader == maker)
        return;
    int64_t block =
        rw_max(node->bytes, rw_product(reader->ndim, reader->shape) * (int64_t)sizeof(double));
    reader->fed_bytes += node->bytes;
    /* Unfused, this one would have gone before the next was made. */
    bool of_earlier_turn = own->last_reader < reader->oldest_fed;
    reader->full |=
        reader->fed_bytes >= ((of_earlier_turn ? 1 : MOST_FED) + reader->nstores) * block;
    reader->oldest_fed = node->number;
}

static void store_node(const scheduler *s, const rw_node *node, rw_sink sink) {
    const facts *own = &s->facts[node->number];
    const use *host = find_host(node, own);
    use whole = host ? *host : (use){0};
    /* What comes before a full kernel ends before that kernel's temporaries are made. */
    int level = own->level + 1 + (own->first_reader && own->first_reader->full);
    if (!host)
        whole.kernel =
            own_kernel(s, node, (rw_kernel){.level = sink ? 0 : level, .sink = sink}, &whole.map);
    if (!whole.kernel)
        return;
    s->schedule->nodes[node->number].kernel = whole.kernel;
    whole.kernel->nodes++;
    if (!sink && !rw_is_output(node))
        count_as_fed(node, own, whole.kernel);
    store_slices(s, node, &whole, 0);
}

/* A small write goes into the old block, which it can do only if it no longer reads that. */
static void set_small_write_apart(const scheduler *s, const rw_node *node) {
    if (node->kind != RW_NODE_PIECES || !node->written)
        return;
    const rw_node *old = node->edges[0].node, *source = node->edges[1].node;
    if (s->facts[node->number].patched >= 0.25)
        s->facts[old->number].patched = 1; /* so the writes before it are part of a large one */
    else if (source && source->readers == 1)
        s->facts[source->number].apart = true;
}

static void decide(const scheduler *s, const rw_node *node, rw_sink sink) {
    const facts *own = &s->facts[node->number];
    bool wanted = sink || rw_is_output(node);
    /* An output that nothing keeps or uses could be freed, by its readers, before its own pass. */
    if (!own->first_reader && !(wanted && (sink || rw_is_kept(node))))
        return;
    set_small_write_apart(s, node);
    if (wanted || own->apart || is_better_stored(node, own))
        store_node(s, node, sink);
    else
        for (const use *u = own->uses; u; u = u->next)
            pass_on(s, node, u);
}

rw_status rw_schedule_kernels(const rw_selection *selection, rw_arena *arena, rw_schedule *result) {
    *result = (rw_schedule){selection, rw_arena_take(arena, selection->count, sizeof(rw_placement)),
                            NULL, 0};
    scheduler s = {result, arena, rw_arena_take(arena, selection->count, sizeof(facts))};
    rw_inlet *inlets = rw_arena_take(arena, selection->nedges, sizeof *inlets);
    if (arena->status)
        return arena->status;
    for (int i = 0, edge = 0; i < selection->count; edge += selection->nodes[i++]->nedges) {
        result->nodes[i] = (rw_placement){.inlets = inlets + edge, .first_edge = edge};
        join_families(&s, selection->nodes[i]);
        if (rw_node_is_pending(selection->nodes[i]))
            study(&s, selection->nodes[i]);
    }
    for (int i = selection->count - 1; i >= 0 && !arena->status; i--)
        if (rw_node_is_pending(selection->nodes[i]))
            decide(&s, selection->nodes[i],
                   i == selection->count - 1 ? selection->sink : RW_SINK_NONE);
    return arena->status;
}
