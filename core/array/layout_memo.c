#include "core/array/layout_memo.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"
#include "core/comm/comm.h"

enum { SETS = 64, WAYS = 8, NUMBERS = 4 };

typedef enum question {
    UNUSED,
    BALANCED,
    ON_ONE_RANK,
    SLICED,
    CENTRED,
    EQUAL,
    DISTANCE,
    STAGE
} question;

typedef struct key {
    int64_t numbers[NUMBERS]; /* the question, and then its arguments */
    const rw_layout *layouts[2];
} key;

/* It has a reference to each of its layouts, also to those of its key. */
typedef struct entry {
    key key;
    rw_layout *layout;
    rw_distance distance;
    int stage;
} entry;

typedef struct memo {
    rw_attachment attachment;
    uint8_t oldest[SETS];
    entry sets[SETS][WAYS];
} memo;

static void forget(const entry *known) {
    rw_layout_drop((rw_layout *)known->key.layouts[0]);
    rw_layout_drop((rw_layout *)known->key.layouts[1]);
    rw_layout_drop(known->layout);
}

static void release(rw_attachment *attachment) {
    memo *m = (memo *)attachment;
    for (int set = 0; set < SETS; set++)
        for (int way = 0; way < WAYS; way++)
            forget(&m->sets[set][way]);
    free(m);
}

/* NULL on one rank, in a closed context and without memory: then nothing is remembered. */
static memo *memo_of(rw_context *ctx) {
    rw_attachment **slot = ctx->size > 1 ? rw_attachment_of(ctx) : NULL;
    if (!slot || *slot)
        return slot ? (memo *)*slot : NULL;
    memo *m = calloc(1, sizeof *m);
    if (m) {
        m->attachment.release = release;
        *slot = &m->attachment;
    }
    return m;
}

static size_t set_of(const key *k) {
    uint64_t hash = rw_hash_values(0, NUMBERS, k->numbers);
    for (int i = 0; i < 2 && k->layouts[i]; i++)
        hash = rw_hash(hash, k->layouts[i]->hash);
    return hash % SETS;
}

static bool are_alike(const rw_layout *a, const rw_layout *b) {
    return a == b || (a && b && a->skew == b->skew && rw_layout_equal(a, b));
}

static bool matches(const key *a, const key *b) {
    return !memcmp(a->numbers, b->numbers, sizeof a->numbers) &&
           are_alike(a->layouts[0], b->layouts[0]) && are_alike(a->layouts[1], b->layouts[1]);
}

static entry *find(memo *m, const key *k) {
    entry *set = m ? m->sets[set_of(k)] : NULL;
    for (int way = 0; set && way < WAYS; way++)
        if (matches(&set[way].key, k))
            return &set[way];
    return NULL;
}

static void add(memo *m, entry added) {
    if (!m)
        return;
    size_t set = set_of(&added.key);
    entry *replaced = &m->sets[set][m->oldest[set]++ % WAYS];
    rw_layout_keep((rw_layout *)added.key.layouts[0]);
    rw_layout_keep((rw_layout *)added.key.layouts[1]);
    rw_layout_keep(added.layout);
    forget(replaced);
    *replaced = added;
}

static bool recall(memo *m, const key *k, rw_layout **result) {
    const entry *found = find(m, k);
    *result = found ? rw_layout_keep(found->layout) : NULL;
    return found;
}

static rw_status remember(memo *m, const key *k, rw_status status, rw_layout **layout) {
    if (status)
        return status;
    key by_value = {{EQUAL}, {*layout}};
    rw_layout *equal = NULL;
    if (recall(m, &by_value, &equal)) {
        rw_layout_drop(*layout);
        *layout = equal;
    } else {
        add(m, (entry){by_value, .layout = *layout});
    }
    add(m, (entry){*k, .layout = *layout});
    return RW_OK;
}

rw_status rw_recall_balanced(rw_context *ctx, int64_t rows, rw_layout **result) {
    memo *m = memo_of(ctx);
    key k = {.numbers = {BALANCED, rows}};
    return recall(m, &k, result)
               ? RW_OK
               : remember(m, &k, rw_layout_balanced(ctx->size, rows, result), result);
}

rw_status rw_recall_on_one_rank(rw_context *ctx, int owner, int64_t rows, rw_layout **result) {
    memo *m = memo_of(ctx);
    key k = {.numbers = {ON_ONE_RANK, owner, rows}};
    return recall(m, &k, result)
               ? RW_OK
               : remember(m, &k, rw_layout_on_one_rank(ctx->size, owner, rows, result), result);
}

rw_status rw_recall_sliced(rw_context *ctx, const rw_layout *layout, int64_t start, int64_t step,
                           int64_t rows, rw_layout **result) {
    memo *m = memo_of(ctx);
    key k = {{SLICED, start, step, rows}, {layout}};
    return recall(m, &k, result)
               ? RW_OK
               : remember(m, &k, rw_layout_sliced(layout, start, step, rows, result), result);
}

rw_status rw_recall_centred(rw_context *ctx, const rw_layout *layout, rw_layout **result) {
    memo *m = memo_of(ctx);
    key k = {{CENTRED}, {layout}};
    return recall(m, &k, result) ? RW_OK
                                 : remember(m, &k, rw_layout_centred(layout, result), result);
}

rw_distance rw_recall_distance(rw_context *ctx, const rw_layout *a, const rw_layout *b) {
    memo *m = memo_of(ctx);
    key k = {{DISTANCE}, {a, b}};
    const entry *found = find(m, &k);
    if (found)
        return found->distance;
    rw_distance distance = rw_layout_distance(a, b);
    add(m, (entry){k, .distance = distance});
    return distance;
}

int rw_recall_stage(rw_context *ctx, rw_halo_kind kind, int otherwise) {
    const entry *found =
        find(memo_of(ctx), &(key){{STAGE, kind.start_in_row}, {kind.from, kind.to}});
    return found ? found->stage : otherwise;
}

void rw_remember_stage(rw_context *ctx, rw_halo_kind kind, int stage) {
    memo *m = memo_of(ctx);
    key k = {{STAGE, kind.start_in_row}, {kind.from, kind.to}};
    entry *found = find(m, &k);
    if (found)
        found->stage = stage;
    else
        add(m, (entry){k, .stage = stage});
}
