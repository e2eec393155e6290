/*
 * The threads count the records in many fine bins, join neighbouring bins into buckets of similar
 * size, and scatter the records to those. Then each takes a bucket at a time and sorts it in its
 * cache. Fine bins are what keeps the buckets even for floats, whose keys crowd into few exponents.
 */
#include "core/ops/sort/threaded.h"

#include <stdatomic.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/parallel.h"

enum {
    BIN_BITS = 16,
    RECORDS_PER_BIN = 8, /* at least, for each thread */
    BUCKETS = 1024, /* a target; up to twice as many come out, since a bucket may be half full */
    MOST_BUCKETS = 2 * BUCKETS + 2,
    LEAST_BUCKET = 4096,
    LARGEST_BUCKET = 8 * RW_SORTED_IN_CACHE, /* a larger one is divided again */
    DEEPEST = 16,
    MOST_RUNS_MERGED = 8 /* with more, sorting afresh is quicker */
};

/* What one thread works out for its share of the records. */
typedef struct thread_state {
    uint64_t extremes[2];
    int64_t next[MOST_BUCKETS];
    int64_t counts[1 << BIN_BITS];
} thread_state;

typedef struct job {
    const rw_sorter *sorter;
    char *data, *spare;
    int64_t count, bins, largest;
    int threads, buckets;
    rw_binning binning;
    uint16_t *bucket_of;
    thread_state *states;
    atomic_int taken;
    int64_t starts[MOST_BUCKETS + 1];
} job;

static int threads_for(const rw_context *ctx, int64_t count) {
    return rw_threads_for(ctx, count / 2);
}

rw_status rw_sorter_open(rw_context *ctx, const rw_format *format, int64_t capacity,
                         char *caller_buffer, rw_sorter *result) {
    *result = (rw_sorter){ctx, format, .data = caller_buffer};
    int64_t bytes = 0;
    if (__builtin_mul_overflow(capacity, format->record.bytes, &bytes))
        return rw_fail(RW_ERR_MEMORY, "sort: the records are too big to allocate");
    int64_t tables = threads_for(ctx, capacity) * (int64_t)sizeof(thread_state) + (2 << BIN_BITS);
    rw_status status = rw_pool_take(ctx, bytes, &result->memory[0]);
    if (status || (!caller_buffer && (status = rw_pool_take(ctx, bytes, &result->memory[1]))))
        return status;
    result->spare = result->memory[0].data;
    result->data = caller_buffer ? caller_buffer : result->memory[1].data;
    return capacity > RW_SORTED_IN_CACHE ? rw_pool_take(ctx, tables, &result->memory[2]) : RW_OK;
}

void rw_sorter_close(rw_sorter *sorter) {
    for (int k = 0; k < 3; k++)
        rw_pool_give(sorter->ctx, &sorter->memory[k]);
}

void rw_sorter_swap(rw_sorter *sorter) {
    char *data = sorter->data;
    sorter->data = sorter->spare;
    sorter->spare = data;
}

static const char *records_of(const job *j, int64_t task, int64_t *count) {
    int64_t first = rw_share_start(j->count, j->threads, task);
    *count = rw_share_start(j->count, j->threads, task + 1) - first;
    return j->data + first * j->sorter->format->record.bytes;
}

static void range_task(void *data, int64_t task, int thread) {
    (void)thread;
    const job *j = data;
    const rw_format *format = j->sorter->format;
    int64_t count = 0;
    const char *records = records_of(j, task, &count);
    format->radix->range(format->record, records, count, j->binning.word, j->states[task].extremes);
}

static void histogram_task(void *data, int64_t task, int thread) {
    (void)thread;
    const job *j = data;
    const rw_format *format = j->sorter->format;
    int64_t count = 0, *counts = j->states[task].counts;
    const char *records = records_of(j, task, &count);
    memset(counts, 0, (size_t)j->bins * sizeof *counts);
    format->radix->histogram(format->record, records, count, j->binning, counts);
}

static void scatter_task(void *data, int64_t task, int thread) {
    (void)thread;
    const job *j = data;
    const rw_format *format = j->sorter->format;
    int64_t count = 0;
    const char *records = records_of(j, task, &count);
    format->radix->scatter(format->record, records, count, j->binning, j->bucket_of,
                           j->states[task].next, j->spare, j->count * format->record.bytes);
}

static void bucket_task(void *data, int64_t task, int thread) {
    (void)task, (void)thread;
    job *j = data;
    const rw_format *format = j->sorter->format;
    for (int bucket; (bucket = j->taken++) < j->buckets;) {
        int64_t count = j->starts[bucket + 1] - j->starts[bucket];
        int64_t offset = j->starts[bucket] * format->record.bytes;
        memcpy(j->data + offset, j->spare + offset, (size_t)(count * format->record.bytes));
        if (count <= j->largest)
            format->radix->sort(format->record, j->data + offset, j->spare + offset, count,
                                j->binning.word);
    }
}

static void run(job *j, rw_task task) {
    rw_parallel_for(j->sorter->ctx, NULL, j->threads, j->threads, task, j);
}

/* Finds the first key word in which the records differ. Returns false if there is none. */
static bool choose_bins(job *j) {
    for (; j->binning.word < j->sorter->format->record.words; j->binning.word++) {
        run(j, range_task);
        uint64_t least = UINT64_MAX, greatest = 0;
        for (const thread_state *s = j->states; s < j->states + j->threads; s++) {
            least = s->extremes[0] < least ? s->extremes[0] : least;
            greatest = s->extremes[1] > greatest ? s->extremes[1] : greatest;
        }
        if (least == greatest)
            continue;
        uint64_t most = (uint64_t)rw_min(1 << BIN_BITS, j->count / j->threads / RECORDS_PER_BIN);
        j->binning.least = least;
        while ((greatest - least) >> j->binning.shift >= most)
            j->binning.shift++;
        j->bins = (int64_t)((greatest - least) >> j->binning.shift) + 1;
        return true;
    }
    return false;
}

/* Within a bucket the threads' records follow each other in order, which keeps the sort stable. */
static void choose_buckets(job *j) {
    int64_t aim = rw_max(LEAST_BUCKET, rw_divide_up(j->count, BUCKETS)), place = 0;
    for (int64_t bin = 0; bin < j->bins; j->buckets++) {
        int64_t first = bin, size = 0;
        for (; bin < j->bins; bin++) {
            int64_t count = 0;
            for (int t = 0; t < j->threads; t++)
                count += j->states[t].counts[bin];
            if (size && count && size + count > aim)
                break;
            size += count;
            j->bucket_of[bin] = (uint16_t)j->buckets;
        }
        j->starts[j->buckets] = place;
        for (thread_state *s = j->states; s < j->states + j->threads; s++) {
            s->next[j->buckets] = place;
            for (int64_t k = first; k < bin; k++)
                place += s->counts[k];
        }
    }
    j->starts[j->buckets] = place;
}

static void sort_part(const rw_sorter *sorter, int64_t first, int64_t count, int64_t word,
                      int depth) {
    const rw_format *format = sorter->format;
    char *data = sorter->data + first * format->record.bytes;
    char *spare = sorter->spare + first * format->record.bytes;
    /* Long strings could otherwise recurse until these large frames fill the stack. */
    if (count <= RW_SORTED_IN_CACHE || (depth > DEEPEST && count <= UINT32_MAX)) {
        format->radix->sort(format->record, data, spare, count, word);
        return;
    }
    job j = {sorter,
             data,
             spare,
             count,
             .threads = threads_for(sorter->ctx, count),
             .binning.word = word};
    j.largest = rw_min(LARGEST_BUCKET, rw_max(RW_SORTED_IN_CACHE, count / j.threads / 2));
    j.states = (thread_state *)sorter->memory[2].data;
    j.bucket_of = (uint16_t *)(j.states + j.threads);
    if (!choose_bins(&j))
        return;
    run(&j, histogram_task);
    choose_buckets(&j);
    run(&j, scatter_task);
    run(&j, bucket_task);
    for (int k = 0; k < j.buckets; k++)
        if (j.starts[k + 1] - j.starts[k] > j.largest)
            sort_part(sorter, first + j.starts[k], j.starts[k + 1] - j.starts[k], j.binning.word,
                      depth + 1);
}

void rw_sorter_sort(rw_sorter *sorter, int64_t count) { sort_part(sorter, 0, count, 0, 0); }

typedef struct merger {
    const rw_sorter *sorter;
    int64_t first, middle, end;
    int threads;
} merger;

/* Where the first run has got to when the merge reaches `place`. */
static int64_t progress_at(const merger *m, int64_t place) {
    const rw_format *format = m->sorter->format;
    const char *data = m->sorter->data;
    int64_t low = rw_max(m->first, place - (m->end - m->middle)), high = rw_min(m->middle, place);
    while (low < high) {
        int64_t own = low + (high - low) / 2, other = m->middle + (place - own) - 1;
        if (format->radix->less(format->record, data + other * format->record.bytes,
                                data + own * format->record.bytes))
            high = own;
        else
            low = own + 1;
    }
    return low;
}

static void merge_task(void *data, int64_t task, int thread) {
    (void)thread;
    const merger *m = data;
    const rw_format *format = m->sorter->format;
    int64_t place = m->first + rw_share_start(m->end - m->first, m->threads, task);
    int64_t end = m->first + rw_share_start(m->end - m->first, m->threads, task + 1);
    int64_t own = progress_at(m, place), own_count = progress_at(m, end) - own;
    int64_t bytes = format->record.bytes;
    format->radix->merge(format->record, m->sorter->data + own * bytes, own_count,
                         m->sorter->data + (m->middle + place - own) * bytes,
                         end - place - own_count, m->sorter->spare + place * bytes);
}

void rw_sorter_merge(rw_sorter *sorter, int runs, const int64_t *starts) {
    if (runs > MOST_RUNS_MERGED) {
        rw_sorter_sort(sorter, starts[runs]);
        return;
    }
    for (int width = 1; width < runs; width *= 2) {
        for (int k = 0; k < runs; k += 2 * width) {
            merger m = {sorter, starts[k], starts[rw_min(runs, k + width)],
                        .end = starts[rw_min(runs, k + 2 * width)]};
            m.threads = threads_for(sorter->ctx, m.end - m.first);
            rw_parallel_for(sorter->ctx, NULL, m.threads, m.threads, merge_task, &m);
        }
        rw_sorter_swap(sorter);
    }
}
