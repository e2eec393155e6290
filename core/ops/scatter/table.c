#include "core/ops/scatter/table.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/exec/copy.h"

static char *used_bins(const rw_tables *tables, const char *table) {
    return (char *)table + tables->bins * tables->itemsize;
}

void rw_table_clear(const rw_tables *tables, char *table) {
    if (tables->start)
        rw_copy_strided(table, tables->itemsize, tables->start, tables->start_step, tables->bins,
                        tables->itemsize);
    else
        memset(table, 0, (size_t)tables->bytes);
}

/* A bin's first update becomes its total. With `chosen`, only the updates that it marks count. */
static void add_marking(const rw_tables *tables, int thread, char *table, const rw_batch *batch,
                        const char *chosen) {
    char *used = used_bins(tables, table);
    int32_t later[RW_BATCH];
    int64_t count = 0;
    for (int32_t i = 0; i < batch->count; i++) {
        int64_t bin = batch->bins[i];
        if (chosen && !chosen[i])
            continue;
        if (used[bin])
            later[count++] = i;
        else
            rw_copy_placed((char *)batch->values + i * batch->step, table, &bin, 1,
                           tables->itemsize, false);
        used[bin] = 1;
    }
    rw_batch rest = count == batch->count
                        ? *batch
                        : rw_select_updates(&tables->applier, thread, batch, later, count);
    rw_apply_batch(&tables->applier, thread, table, &rest);
}

/*
 * Where each index is a bin, the loop's `at` kernel checks it, at no cost while it waits for the
 * table's memory. Stops at the first that is negative or out of bounds, and returns its number.
 */
static int64_t fill_fast_path(const rw_tables *tables, int thread, char *table, int64_t first,
                              int64_t end) {
    const rw_updates *updates = &tables->updates;
    const rw_folds *folds = tables->applier.loop->folds;
    for (int64_t count = 0, done = 0; first < end && done == count; first += done) {
        count = rw_min(RW_BATCH, end - first);
        const char *index = rw_reader_read(updates->indices, thread, first, count);
        int64_t step = updates->column     ? updates->column_step
                       : updates->constant ? 0
                                           : tables->itemsize;
        const char *values = updates->column ? updates->column + first * step
                                             : rw_updates_values(updates, thread, first, count);
        done = folds->at(table, (uint64_t)tables->bins - 1, (const int64_t *)index, values, step,
                         count);
    }
    return first;
}

bool rw_table_fill(const rw_tables *tables, int thread, char *table, int64_t first, int64_t end) {
    if (tables->start && tables->updates.naxes == 1 && tables->updates.width == 1)
        first = fill_fast_path(tables, thread, table, first, end);
    rw_batch batch;
    for (; first < end; first += batch.count) {
        if (!rw_updates_read(&tables->updates, thread, first, rw_min(RW_BATCH, end - first),
                             &batch))
            return false;
        if (tables->start)
            rw_apply_batch(&tables->applier, thread, table, &batch);
        else
            add_marking(tables, thread, table, &batch, NULL);
    }
    return true;
}

void rw_table_merge(const rw_tables *tables, int thread, char *table, const char *later,
                    int64_t first, int64_t end) {
    intptr_t size = tables->itemsize;
    if (tables->start) {
        const rw_loop *loop = tables->applier.loop;
        char *args[] = {table + first * size, (char *)later + first * size, table + first * size};
        loop->function(args, &(intptr_t){end - first}, (intptr_t[]){size, size, size}, loop->data);
        return;
    }
    int64_t bins[RW_BATCH];
    for (; first < end; first += RW_BATCH) {
        rw_batch batch = {rw_min(RW_BATCH, end - first), bins, later + first * size, size};
        for (int64_t i = 0; i < batch.count; i++)
            bins[i] = first + i;
        add_marking(tables, thread, table, &batch, used_bins(tables, later) + first);
    }
}
