#include "core/ops/sort/table.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"

enum {
    BATCH = 32,
    TASK = 128 * BATCH,
    WORK_PER_QUERY = 8,
    ENCODINGS_PER_QUERY = 256 /* that cost as much as one search among raw elements */
};

rw_lane rw_packed_lane(const rw_array *packed) {
    return (rw_lane){rw_block_data(packed), packed->dtype->itemsize, rw_local_shape(packed, NULL)};
}

bool rw_table_is_small(const rw_array *table, const rw_array *keys) {
    return rw_array_size(table) <= rw_array_size(keys) / keys->ctx->size;
}

rw_status rw_table_open(const rw_array *vector, const rw_format *format, rw_side side,
                        int64_t queries, rw_table *result) {
    *result = (rw_table){vector->ctx, format, side, .elements = rw_packed_lane(vector)};
    int64_t count = result->elements.count;
    if (format->record.words == 1 && queries < count / ENCODINGS_PER_QUERY)
        return RW_OK;
    rw_status status = rw_pool_take(vector->ctx, count * format->record.bytes, &result->memory);
    if (!status)
        rw_encode(vector->ctx, format, result->elements, 0, result->memory.data);
    result->records = result->memory.data;
    return status;
}

void rw_table_close(rw_table *table) { rw_pool_give(table->ctx, &table->memory); }

/* The searches of a batch go in step and without branches, so their cache misses overlap. */
static void search_words(const rw_table *table, const char *queries, int64_t count, int64_t origin,
                         int64_t *places) {
    const uint64_t *keys = (const uint64_t *)table->records;
    uint64_t bounds[BATCH];
    int64_t found[BATCH] = {0}, length = table->elements.count;
    bool right = table->side == RW_SIDE_RIGHT;
    memcpy(bounds, queries, (size_t)count * sizeof *bounds);
    /* `key <= q` is tested as `key < q + 1`. Where that wraps to 0, every key counts. */
    for (int64_t i = 0; i < count; i++)
        bounds[i] += right;
    for (int64_t left = length; left > 0; left = left > 1 ? left - left / 2 : 0) {
        int64_t half = rw_max(1, left / 2);
        for (int64_t i = 0; i < count; i++)
            found[i] += half & -(int64_t)(keys[found[i] + half - 1] < bounds[i]);
    }
    for (int64_t i = 0; i < count; i++)
        places[i] = origin + (right && !bounds[i] ? length : found[i]);
}

/* Takes the same steps as search_words, so the two agree even on a table that is not sorted. */
static int64_t search_one(const rw_table *table, const char *query) {
    const rw_format *format = table->format;
    int64_t found = 0;
    for (int64_t left = table->elements.count; left > 0; left = left > 1 ? left - left / 2 : 0) {
        int64_t half = rw_max(1, left / 2), index = found + half - 1;
        uint64_t word = 0;
        const char *key = (const char *)&word;
        if (table->records)
            key = table->records + index * format->record.bytes;
        else
            rw_encode(
                NULL, format,
                (rw_lane){table->elements.data + index * format->itemsize, format->itemsize, 1}, 0,
                (char *)&word);
        bool before = table->side == RW_SIDE_RIGHT
                          ? !format->radix->less(format->record, query, key)
                          : format->radix->less(format->record, key, query);
        found += before ? half : 0;
    }
    return found;
}

typedef struct job {
    const rw_table *table;
    const char *queries;
    int64_t count, origin, *places;
} job;

static void search_task(void *data, int64_t task, int thread) {
    (void)thread;
    const job *j = data;
    rw_record record = j->table->format->record;
    int64_t end = rw_min(j->count, (task + 1) * TASK);
    if (j->table->records && record.words == 1)
        for (int64_t i = task * TASK; i < end; i += BATCH)
            search_words(j->table, j->queries + i * record.bytes, rw_min(BATCH, end - i), j->origin,
                         j->places + i);
    else
        for (int64_t i = task * TASK; i < end; i++)
            j->places[i] = j->origin + search_one(j->table, j->queries + i * record.bytes);
}

void rw_table_search(const rw_table *table, const char *queries, int64_t count, int64_t origin,
                     int64_t *places) {
    job j = {table, queries, count, origin, places};
    rw_parallel_for(table->ctx, NULL, rw_threads_for(table->ctx, count * WORK_PER_QUERY),
                    rw_divide_up(count, TASK), search_task, &j);
}
