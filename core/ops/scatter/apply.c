/*
 * A loop without a kernel for `at` is not called once for each update. The batch is sorted into
 * waves, where a bin's later updates are in later waves. The bins of a wave are distinct, so it is
 * gathered, computed by one call and scattered; and each bin still sees its updates in order.
 */
#include "core/ops/scatter/apply.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/copy.h"

enum { SLOT_BITS = 12, SLOTS = 1 << SLOT_BITS };

/* A thread's buffers, each with room for a batch. */
enum { SELECTED_BINS, SELECTED_VALUES, WAVE_BINS, WAVE_VALUES, GATHERED, CAST, COMPUTED, BUFFERS };

rw_status rw_applier_create(rw_context *ctx, const rw_loop *loop, const rw_dtype *dtype,
                            int threads, rw_applier *applier) {
    int64_t widest = rw_max(dtype->itemsize, sizeof(int64_t));
    for (int k = 0; k <= loop->nin; k++)
        widest = rw_max(widest, loop->dtypes[k]->itemsize);
    applier->loop = loop;
    applier->dtype = dtype;
    applier->buffer_bytes = RW_BATCH * widest + RW_CACHE_LINE;
    applier->thread_bytes = BUFFERS * applier->buffer_bytes;
    rw_status status = rw_cast_loop(dtype, loop->dtypes[0], &applier->cast_in);
    if (!status)
        status = rw_cast_loop(loop->dtypes[loop->nin], dtype, &applier->cast_out);
    return status ? status : rw_pool_take(ctx, threads * applier->thread_bytes, &applier->memory);
}

static char *buffer_of(const rw_applier *applier, int thread, int buffer) {
    return applier->memory.data + thread * applier->thread_bytes + buffer * applier->buffer_bytes;
}

static inline __attribute__((always_inline)) void place_each(char *packed, char *table,
                                                             const int64_t *places, int64_t count,
                                                             int64_t size, bool pack) {
    for (int64_t i = 0; pack && i < count; i++)
        memcpy(packed + i * size, table + places[i] * size, (size_t)size);
    for (int64_t i = 0; !pack && i < count; i++)
        memcpy(table + places[i] * size, packed + i * size, (size_t)size);
}

/* A constant size turns memcpy into one move. */
void rw_copy_placed(char *packed, char *table, const int64_t *places, int64_t count,
                    int64_t itemsize, bool pack) {
    if (itemsize == 8)
        place_each(packed, table, places, count, 8, pack);
    else if (itemsize == 4)
        place_each(packed, table, places, count, 4, pack);
    else if (itemsize == 16)
        place_each(packed, table, places, count, 16, pack);
    else
        place_each(packed, table, places, count, itemsize, pack);
}

static rw_batch pick(const rw_batch *batch, const int32_t *picks, int64_t count, char *bins,
                     char *values) {
    rw_copy_picked(bins, (char *)batch->bins, sizeof(int64_t), picks, count, sizeof(int64_t), true);
    if (batch->step)
        rw_copy_picked(values, (char *)batch->values, batch->step, picks, count, batch->step, true);
    return (rw_batch){count, (int64_t *)bins, batch->step ? values : batch->values, batch->step};
}

rw_batch rw_select_updates(const rw_applier *applier, int thread, const rw_batch *batch,
                           const int32_t *picks, int64_t count) {
    return pick(batch, picks, count, buffer_of(applier, thread, SELECTED_BINS),
                buffer_of(applier, thread, SELECTED_VALUES));
}

static char *convert(const rw_loop *cast, char *from, char *to, intptr_t count) {
    if (cast->flags & RW_LOOP_COPIES)
        return from;
    cast->function((char *[]){from, to}, &count,
                   (intptr_t[]){cast->dtypes[0]->itemsize, cast->dtypes[1]->itemsize}, cast->data);
    return to;
}

static void apply_wave(const rw_applier *applier, int thread, char *table, const rw_batch *wave) {
    const rw_loop *loop = applier->loop;
    intptr_t count = wave->count;
    char *gathered = buffer_of(applier, thread, GATHERED),
         *computed = buffer_of(applier, thread, COMPUTED);
    rw_copy_placed(gathered, table, wave->bins, count, applier->dtype->itemsize, true);
    char *args[] = {convert(&applier->cast_in, gathered, buffer_of(applier, thread, CAST), count),
                    (char *)wave->values, NULL};
    intptr_t steps[] = {loop->dtypes[0]->itemsize, wave->step, 0};
    args[loop->nin] = computed;
    steps[loop->nin] = loop->dtypes[loop->nin]->itemsize;
    loop->function(args, &count, steps, loop->data);
    rw_copy_placed(convert(&applier->cast_out, computed, gathered, count), table, wave->bins, count,
                   applier->dtype->itemsize, false);
}

/*
 * Gives each update its wave, counts the updates of each wave, and returns how many there are. Bins
 * that share a slot count as one, which costs a few more waves and spares a search.
 */
static int find_waves(const rw_batch *batch, int16_t *waves, int16_t *sizes) {
    int16_t seen[SLOTS] = {0};
    for (int i = 0; i < batch->count; i++) {
        uint64_t slot = (uint64_t)batch->bins[i] * 0x9E3779B97F4A7C15U >> (64 - SLOT_BITS);
        sizes[waves[i] = seen[slot]++]++;
    }
    int count = 0;
    while (count < RW_BATCH && sizes[count])
        count++;
    return count;
}

static void apply_in_waves(const rw_applier *applier, int thread, char *table,
                           const rw_batch *batch) {
    int16_t waves[RW_BATCH] = {0}, sizes[RW_BATCH] = {0};
    int count = find_waves(batch, waves, sizes);
    rw_batch wave = *batch;
    if (count > 1) {
        int32_t next[RW_BATCH] = {0}, order[RW_BATCH];
        for (int k = 1; k < count; k++)
            next[k] = next[k - 1] + sizes[k - 1];
        for (int32_t i = 0; i < batch->count; i++)
            order[next[waves[i]]++] = i;
        wave = pick(batch, order, batch->count, buffer_of(applier, thread, WAVE_BINS),
                    buffer_of(applier, thread, WAVE_VALUES));
    }
    for (int k = 0; k < count; k++) {
        wave.count = sizes[k];
        apply_wave(applier, thread, table, &wave);
        wave.bins += wave.count;
        if (wave.step)
            wave.values += wave.count * wave.step;
    }
}

void rw_apply_batch(const rw_applier *applier, int thread, char *table, const rw_batch *batch) {
    const rw_loop *loop = applier->loop;
    if (loop->folds && loop->folds->at && applier->dtype == loop->dtypes[0])
        loop->folds->at(table, UINT64_MAX, batch->bins, batch->values, batch->step, batch->count);
    else
        apply_in_waves(applier, thread, table, batch);
}
