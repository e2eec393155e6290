/*
 * The updates are cut into chunks by their global number. Each chunk is folded in order into a
 * table of its own, the tables are merged by a binary tree over the chunks' numbers, and the root
 * is applied to the target once. Ranks send tables, never updates: a chunk that a rank boundary
 * cuts is begun by one rank and continued by the next. A node of the tree belongs to the rank on
 * which its last chunk ends.
 */
#include "core/ops/scatter/chunks.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/comm.h"
#include "core/exec/fp.h"
#include "core/exec/held.h"
#include "core/ops/map/map.h"
#include "core/ops/scatter/table.h"

enum {
    /* Clearing and merging a table then cost a few percent of filling it. */
    UPDATES_PER_BIN = 16,
    SHORTEST_CHUNK = 4096
};

int64_t rw_table_chunk(int64_t bins) { return rw_max(SHORTEST_CHUNK, UPDATES_PER_BIN * bins); }

/* At level `l`, the `1 << l` chunks from `first`, or as many of them as there are. */
typedef struct node {
    int64_t first;
    int level;
    char *table; /* NULL once it has gone */
} node;

typedef struct job {
    const rw_scatter_plan *plan;
    rw_tables tables;
    int64_t total, chunk, chunks; /* the updates on all ranks, and how they are cut */
    int64_t first, end;           /* this rank's updates */
    int64_t begun_from, begun;    /* the chunks that start on this rank */
    int threads, depth;
    int count;
    node *nodes; /* one for a continued chunk, then `depth` for each thread: all in rising order */
    char *spare, *unfinished;
    rw_memory memory;
    rw_array *start, *totals, *used;
    unsigned *held; /* the exceptions of filling and merging, if the tables may be given up */
} job;

static int64_t chunk_end(const job *work, int64_t chunk) {
    return rw_min(work->total, (chunk + 1) * work->chunk);
}

static int rank_of_update(const job *work, int64_t number) {
    const rw_array *domain = &work->plan->domain;
    if (!rw_is_split(domain))
        return work->plan->ctx->rank;
    return rw_layout_owner(domain->layout, number / (work->total / domain->shape[domain->split]));
}

static int rank_of_node(const job *work, int64_t first, int level) {
    return rank_of_update(work, chunk_end(work, first + ((int64_t)1 << level) - 1) - 1);
}

static char *table_at(const job *work, int64_t slot) {
    return work->memory.data + slot * rw_round_up(work->tables.bytes, RW_CACHE_LINE);
}

static void divide_into_chunks(job *work) {
    const rw_array *domain = &work->plan->domain;
    work->total = rw_array_size(domain);
    work->chunk = rw_table_chunk(work->tables.bins);
    work->chunks = rw_divide_up(work->total, work->chunk);
    if (rw_is_split(domain))
        work->first =
            rw_local_start(domain, domain->split) * (work->total / domain->shape[domain->split]);
    work->end = work->first + rw_local_shape(domain, NULL);
    work->begun_from = rw_divide_up(work->first, work->chunk);
    work->begun = rw_divide_up(work->end, work->chunk) - work->begun_from;
    work->threads = (int)rw_max(1, rw_min(rw_updates_threads(work->plan), work->begun));
    /* A thread's stack has at most two nodes of each level, counting the table being filled. */
    int64_t each = rw_divide_up(work->begun, work->threads);
    work->depth = (int)rw_min(each, 2 * (64 - __builtin_clzll((uint64_t)each | 1)));
    work->count = 1 + work->threads * work->depth;
}

static rw_status prepare(job *work) {
    const rw_scatter_plan *plan = work->plan;
    const rw_loop *loop = plan->call->loop;
    rw_tables *tables = &work->tables;
    tables->bins = rw_array_size(&plan->target);
    tables->itemsize = loop->dtypes[0]->itemsize;
    tables->start = work->start ? work->start->buffer->data : plan->call->neutral;
    tables->start_step = work->start ? tables->itemsize : 0;
    tables->bytes = tables->bins * (tables->itemsize + !tables->start);
    divide_into_chunks(work);
    rw_array_spec spec = {loop->dtypes[0], plan->target.ndim, plan->target.shape,
                          .split = RW_REPLICATED};
    rw_status status = rw_array_create(plan->ctx, &spec, &work->totals);
    spec.dtype = rw_bool;
    if (!status && !tables->start)
        status = rw_array_create(plan->ctx, &spec, &work->used);
    if (!status)
        status = rw_allocate(work->count, sizeof *work->nodes, &work->nodes);
    if (!status)
        status =
            rw_pool_take(plan->ctx, (work->count + 1) * rw_round_up(tables->bytes, RW_CACHE_LINE),
                         &work->memory);
    if (!status)
        status =
            rw_applier_create(plan->ctx, loop, loop->dtypes[0], work->threads, &tables->applier);
    if (!status)
        status = rw_updates_open(plan, plan->domain.split, work->threads, &tables->updates);
    tables->updates.values.held = work->held;
    for (int k = 0; k < plan->naxes; k++)
        tables->updates.indices[k].held = work->held;
    return status;
}

static bool fill(const job *work, int thread, char *table, int64_t chunk) {
    return rw_table_fill(&work->tables, thread, table,
                         rw_max(work->first, chunk * work->chunk) - work->first,
                         rw_min(work->end, chunk_end(work, chunk)) - work->first);
}

static bool are_siblings(const node *left, const node *right) {
    return left->level == right->level && !(left->first >> left->level & 1);
}

static void fold_chunks(void *argument, int64_t share, int thread) {
    job *work = argument;
    node *bottom = work->nodes + 1 + share * work->depth, *top = bottom;
    int64_t end = work->begun_from + rw_share_start(work->begun, work->threads, share + 1);
    int64_t chunk = work->begun_from + rw_share_start(work->begun, work->threads, share);
    for (; chunk < end; chunk++, top++) {
        char *table = table_at(work, top - work->nodes);
        rw_table_clear(&work->tables, table);
        if (!fill(work, thread, table, chunk))
            return;
        if (chunk_end(work, chunk) > work->end) {
            work->unfinished = table;
            return;
        }
        *top = (node){chunk, 0, table};
        for (; top > bottom && are_siblings(top - 1, top); top--) {
            rw_table_merge(&work->tables, thread, top[-1].table, top->table, 0, work->tables.bins);
            top[-1].level++;
            top->table = NULL;
        }
    }
}

static rw_message message_of(const job *work, int peer, bool outgoing, char *table) {
    return (rw_message){peer, outgoing, table, work->tables.bytes};
}

/* Sends the chunk that this rank has begun last, and continues the one that it starts within. */
static rw_status continue_chunk(job *work, rw_status *outcome) {
    rw_context *ctx = work->plan->ctx;
    bool continues = work->first < work->end && work->first % work->chunk;
    char *table = table_at(work, 0);
    rw_message messages[2];
    int count = 0;
    if (work->unfinished)
        messages[count++] =
            message_of(work, rank_of_update(work, work->end), true, work->unfinished);
    if (continues)
        messages[count++] = message_of(work, rank_of_update(work, work->first - 1), false, table);
    rw_status status = count ? rw_comm_exchange(ctx, count, messages) : RW_OK;
    if (status || !continues)
        return status;
    int64_t chunk = work->first / work->chunk;
    rw_begin_loops();
    fill(work, 0, table, chunk);
    *outcome = rw_end_loops_holding(ctx, work->plan->call->loop->name, work->held);
    if (chunk_end(work, chunk) > work->end)
        return rw_comm_send(ctx, rank_of_update(work, work->end), table, work->tables.bytes);
    work->nodes[0] = (node){chunk, 0, table};
    return RW_OK;
}

typedef struct merger {
    const rw_tables *tables;
    char *table;
    const char *later;
    int parts;
} merger;

static void merge_part(void *argument, int64_t part, int thread) {
    const merger *merge = argument;
    int64_t bins = merge->tables->bins;
    rw_table_merge(merge->tables, thread, merge->table, merge->later,
                   rw_share_start(bins, merge->parts, part),
                   rw_share_start(bins, merge->parts, part + 1));
}

static void merge(const job *work, char *table, const char *later, rw_status *outcome) {
    rw_context *ctx = work->plan->ctx;
    int parts = (int)rw_min(work->threads, rw_threads_for(ctx, work->tables.bins));
    if (!*outcome)
        *outcome = rw_parallel_holding(ctx, work->plan->call->loop->name, work->held, parts, parts,
                                       merge_part, &(merger){&work->tables, table, later, parts});
}

/* Only this rank's first node can lack its earlier sibling, and only its last a later one. */
static rw_status merge_level(job *work, int level, rw_status *outcome) {
    int64_t length = (int64_t)1 << level;
    rw_message messages[2];
    int count = 0;
    node *earlier = NULL, *awaiting = NULL;
    for (node *own = work->nodes; own < work->nodes + work->count; own++) {
        if (!own->table || own->level != level)
            continue;
        own->level++;
        if (!(own->first & length)) {
            earlier = own;
            int parent = rank_of_node(work, own->first, level + 1);
            if (parent != work->plan->ctx->rank) {
                messages[count++] = message_of(work, parent, true, own->table);
                own->table = NULL;
            }
        } else if (earlier) {
            merge(work, earlier->table, own->table, outcome);
            own->table = NULL;
        } else {
            awaiting = own;
            own->first -= length;
            messages[count++] =
                message_of(work, rank_of_node(work, own->first, level), false, work->spare);
        }
    }
    rw_status status = count ? rw_comm_exchange(work->plan->ctx, count, messages) : RW_OK;
    if (!status && awaiting) {
        char *later = awaiting->table;
        merge(work, work->spare, later, outcome);
        awaiting->table = work->spare;
        work->spare = later;
    }
    return status;
}

static rw_status share_root(const job *work) {
    const rw_tables *tables = &work->tables;
    int64_t bytes = tables->bins * tables->itemsize;
    for (const node *own = work->nodes; own < work->nodes + work->count; own++)
        if (own->table) {
            memcpy(work->totals->buffer->data, own->table, (size_t)bytes);
            if (work->used)
                memcpy(work->used->buffer->data, own->table + bytes, (size_t)tables->bins);
        }
    if (!work->plan->collective)
        return RW_OK;
    int root = rank_of_update(work, work->total - 1);
    rw_status status = rw_comm_bcast(work->plan->ctx, root, work->totals->buffer->data, bytes);
    if (!status && work->used)
        status = rw_comm_bcast(work->plan->ctx, root, work->used->buffer->data, tables->bins);
    return status;
}

static rw_status agree(const job *work, rw_status status) {
    const rw_scatter_plan *plan = work->plan;
    return plan->collective
               ? rw_agree_outcome(plan->ctx, status, plan->call->operation, plan->fingerprint)
               : status;
}

static rw_status agree_to_keep_tables(const job *work, rw_status status, bool *gave_up) {
    const rw_scatter_plan *plan = work->plan;
    if (!work->held)
        return agree(work, status);
    unsigned raised = *work->held & plan->call->retry_on;
    if (plan->collective)
        status =
            rw_agree_flags(plan->ctx, status, plan->call->operation, plan->fingerprint, &raised);
    *gave_up = !status && raised;
    if (!status && !raised)
        rw_note_fp(plan->ctx, plan->call->loop->name, *work->held);
    return status;
}

static rw_status find_totals(job *work, bool *gave_up) {
    work->spare = table_at(work, work->count);
    rw_status status =
        agree(work, rw_parallel_holding(work->plan->ctx, work->plan->call->loop->name, work->held,
                                        work->threads, work->threads, fold_chunks, work));
    if (status)
        return status;
    /* From here a rank whose loop fails must still send and receive. */
    rw_status outcome = RW_OK;
    status = continue_chunk(work, &outcome);
    for (int level = 0; !status && (work->chunks - 1) >> level; level++)
        status = merge_level(work, level, &outcome);
    rw_updates_close(&work->tables.updates);
    status = agree_to_keep_tables(work, status ? status : outcome, gave_up);
    return status || *gave_up ? status : share_root(work);
}

static rw_status apply_totals(job *work) {
    const rw_scatter_call *call = work->plan->call;
    const rw_array *inputs[] = {&work->plan->target, work->totals};
    rw_map_call update = {call->operation, call->loop, inputs, (rw_array *const *)inputs,
                          .where = work->used};
    return agree(work, rw_map(&update, NULL));
}

static rw_status gather_target(const rw_scatter_plan *plan, rw_array **result) {
    rw_array_spec spec = {plan->call->loop->dtypes[0], plan->target.ndim, plan->target.shape,
                          .split = RW_REPLICATED};
    rw_status status = rw_array_create(plan->ctx, &spec, result);
    if (plan->collective)
        status = rw_agree(plan->ctx, status, plan->call->operation, plan->fingerprint);
    return status ? status : rw_map_copy(plan->call->operation, *result, &plan->target, NULL);
}

rw_status rw_scatter_by_tables(const rw_scatter_plan *plan, bool *gave_up) {
    unsigned held = 0;
    job work = {.plan = plan, .held = plan->call->retry_on ? &held : NULL};
    *gave_up = false;
    rw_status status = RW_OK;
    if (!plan->call->neutral && plan->call->idempotent)
        status = gather_target(plan, &work.start);
    if (!status)
        status = prepare(&work);
    /* The first step sends nothing, so the agreement after it serves for a failure here too. */
    status = status ? agree(&work, status) : find_totals(&work, gave_up);
    rw_updates_close(&work.tables.updates);
    rw_pool_give(plan->ctx, &work.tables.applier.memory);
    rw_pool_give(plan->ctx, &work.memory);
    free(work.nodes);
    if (!status && !*gave_up)
        status = apply_totals(&work);
    rw_array_free(work.start);
    rw_array_free(work.totals);
    rw_array_free(work.used);
    return status;
}
