/* The key is a *signature*: every fact about the selection that planning looks at. */
#include "core/graph/plan_cache.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "rankwise/context.h"

enum {
    SETS = 256,
    WAYS = 4,
    MOST_BYTES = 16 << 20,
    NODE_WORDS = 10 + RW_BLOCK_DIMS, /* at most */
    EDGE_WORDS = 4 + 4 * RW_BLOCK_DIMS
};

typedef struct entry {
    rw_plan *plan;
    uint64_t hash, last_used;
    size_t length;
    uint64_t *signature;
} entry;

typedef struct rw_plan_cache {
    uint64_t clock;
    int64_t bytes;
    rw_growable signature;
    entry entries[SETS * WAYS];
} rw_plan_cache;

static uint64_t *describe_edge(const rw_edge *edge, int ndim, bool has_view, uint64_t *next) {
    *next++ = (uintptr_t)edge->dtype;
    *next++ = edge->node ? (uint64_t)edge->node->number : UINT64_MAX;
    if (!has_view)
        return next;
    *next++ = (uint64_t)edge->offset;
    for (int axis = 0; axis < ndim; axis++)
        *next++ = (uint64_t)edge->strides[axis];
    return next;
}

static uint64_t *describe_loop(const rw_loop *loop, uint64_t *next) {
    *next++ = (uintptr_t)loop->function;
    *next++ = (uintptr_t)loop->data;
    *next++ = (uintptr_t)loop->name;
    *next++ = loop->flags;
    for (int k = 0; k <= loop->nin; k++)
        *next++ = (uintptr_t)loop->dtypes[k];
    return next;
}

static uint64_t *describe_node(const rw_node *node, uint64_t *next) {
    uint64_t marks = (uint64_t)rw_is_kept(node) | (uint64_t)rw_is_output(node) << 1 |
                     (uint64_t)node->written << 2 | (uint64_t)node->immediate << 3;
    if (node->kind == RW_NODE_STORED) {
        *next++ = rw_is_kept(node) ? 0 : (uint64_t)node->bytes << 8;
        return next;
    }
    int ndim = node->form.ndim;
    *next++ = node->kind | marks << 8 | (uint64_t)ndim << 16 | (uint64_t)node->nedges << 24 |
              (uint64_t)node->watched << 32;
    *next++ = (uintptr_t)node->form.dtype;
    for (int axis = 0; axis < ndim; axis++)
        *next++ = (uint64_t)node->form.shape[axis];
    if (node->kind == RW_NODE_MAP || node->kind == RW_NODE_FOLD)
        next = describe_loop(&node->loop, next);
    if (node->kind == RW_NODE_FOLD) {
        *next++ = (uint64_t)node->length;
        ndim++;
    }
    for (int k = 0; k < node->nedges; k++) {
        const rw_edge *edge = &node->edges[k];
        next = describe_edge(edge, ndim, edge->node || node->kind == RW_NODE_COUNTER, next);
        if (node->kind == RW_NODE_PIECES) {
            memcpy(next, &node->ranges[k], (size_t)ndim * sizeof(rw_range));
            next += (size_t)ndim * sizeof(rw_range) / sizeof *next;
        }
    }
    return next;
}

static rw_status describe(const rw_selection *selection, rw_growable *scratch, entry *result) {
    size_t most =
        1 + (size_t)selection->count * NODE_WORDS + ((size_t)selection->nedges + 1) * EDGE_WORDS;
    rw_status status = rw_growable_reserve(scratch, most * sizeof(uint64_t));
    if (status)
        return status;
    uint64_t *start = scratch->data, *next = start;
    *next++ = selection->sink;
    for (int i = 0; i < selection->count; i++)
        next = describe_node(selection->nodes[i], next);
    if (selection->sink == RW_SINK_MEMORY)
        next = describe_edge(&selection->target, selection->nodes[selection->count - 1]->form.ndim,
                             true, next);
    /* Two running sums cost far less than a hash of each word, and a match is checked in full. */
    uint64_t sum = 0, sum_of_sums = 0;
    for (const uint64_t *word = start; word < next; word++)
        sum_of_sums += sum += *word;
    *result =
        (entry){NULL, rw_hash(rw_hash(0, sum), sum_of_sums), 0, (size_t)(next - start), start};
    return RW_OK;
}

static int64_t bytes_of(const entry *known) {
    return known->plan->arena.bytes + (int64_t)(known->length * sizeof(uint64_t));
}

static void evict(rw_plan_cache *cache, entry *known) {
    if (!known->plan)
        return;
    cache->bytes -= bytes_of(known);
    rw_plan_drop(known->plan);
    free(known->signature);
    *known = (entry){0};
}

/* Keeps the more recently used half, by time. */
static void shrink(rw_plan_cache *cache) {
    uint64_t oldest = cache->clock;
    for (int k = 0; k < SETS * WAYS; k++)
        if (cache->entries[k].plan && cache->entries[k].last_used < oldest)
            oldest = cache->entries[k].last_used;
    for (int k = 0; k < SETS * WAYS; k++)
        if (cache->entries[k].last_used <= oldest + (cache->clock - oldest) / 2)
            evict(cache, &cache->entries[k]);
}

static rw_status remember(rw_plan_cache *cache, const rw_selection *selection, bool may_assume,
                          entry fresh, entry *place) {
    const uint64_t *signature = fresh.signature;
    rw_status status = rw_allocate_raw(fresh.length * sizeof *signature, &fresh.signature);
    if (status)
        return status;
    memcpy(fresh.signature, signature, fresh.length * sizeof *signature);
    if ((status = rw_plan_create(selection, may_assume, &fresh.plan))) {
        free(fresh.signature);
        return status;
    }
    evict(cache, place);
    while (cache->bytes && cache->bytes + bytes_of(&fresh) > MOST_BYTES)
        shrink(cache);
    cache->bytes += bytes_of(&fresh);
    *place = fresh;
    return RW_OK;
}

static bool matches(const entry *a, const entry *b) {
    return a->hash == b->hash && a->length == b->length &&
           !memcmp(a->signature, b->signature, a->length * sizeof *a->signature);
}

rw_status rw_find_plan(rw_context *ctx, const rw_selection *selection, rw_plan **result) {
    rw_status status =
        ctx->tape.plans ? RW_OK : rw_allocate(1, sizeof *ctx->tape.plans, &ctx->tape.plans);
    rw_plan_cache *cache = ctx->tape.plans;
    entry wanted;
    if (status || (status = describe(selection, &cache->signature, &wanted)))
        return status;
    entry *set = &cache->entries[wanted.hash % SETS * WAYS], *found = NULL, *stalest = set;
    for (entry *known = set; known < set + WAYS && !found; known++) {
        found = matches(known, &wanted) ? known : NULL;
        stalest = known->last_used < stalest->last_used ? known : stalest;
    }
    /* Constants that have differed once may do so in ever new ways, so the next plan is final. */
    if (!found || !rw_assumptions_hold(found->plan->assumptions, selection)) {
        bool is_first = !found;
        if ((status =
                 remember(cache, selection, is_first, wanted, found = is_first ? stalest : found)))
            return status;
        ctx->counters[RW_COUNT_PLANS]++;
    }
    found->last_used = ++cache->clock;
    *result = found->plan;
    found->plan->references++;
    return RW_OK;
}

void rw_forget_plans(rw_context *ctx) {
    rw_plan_cache *cache = ctx->tape.plans;
    if (!cache)
        return;
    for (int k = 0; k < SETS * WAYS; k++)
        evict(cache, &cache->entries[k]);
    free(cache->signature.data);
    free(cache);
    ctx->tape.plans = NULL;
}
