/*
 * A *lane* is the elements along the sorted axis, for one index of the other axes.
 *
 * Short lanes are shared among the threads; long ones, and those that cross ranks, go one by one.
 *
 * A real number is sorted as its key alone. If that turns out to lose the sign of a zero or the
 * bits of a NaN, the work starts again with records that carry the value.
 *
 * The results of a single long lane get their memory only once the spare records have gone.
 */
#include "core/ops/sort/lanes.h"

#include <stdatomic.h>

#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/exec/parallel.h"
#include "core/ops/sort/distributed.h"

enum { WORK_PER_RECORD = 8, LARGEST_POOLED_SPARE = 32 << 20 };

typedef struct job {
    const rw_sorting *sorting;
    int64_t lanes, length;
    char *scratch;
    int64_t scratch_bytes; /* of each of a thread's two buffers */
    atomic_bool lossy;
} job;

static rw_lane lane_of(const rw_array *array, int axis, int64_t number) {
    if (!array)
        return (rw_lane){0};
    int64_t offset = array->offset;
    for (int k = array->ndim - 1; k >= 0 && number; k--)
        if (k != axis) {
            int64_t extent = rw_local_extent(array, k);
            offset += number % extent * array->strides[k];
            number /= extent;
        }
    return (rw_lane){array->buffer->data + offset, array->strides[axis],
                     rw_local_extent(array, axis)};
}

/* Returns whether the values are wanted, and cannot be rebuilt from the records. */
static bool load_lane(rw_context *ctx, const rw_sorting *s, int64_t number, char *records) {
    return rw_encode(ctx, &s->format, lane_of(s->array, s->axis, number),
                     rw_local_start(s->array, s->axis), records) &&
           s->values && !s->format.value_word;
}

static rw_status allocate_results(const rw_sorting *s) {
    rw_status status = s->values ? rw_buffer_allocate(s->values->buffer) : RW_OK;
    return status || !s->indices ? status : rw_buffer_allocate(s->indices->buffer);
}

static void store_lane(rw_context *ctx, const rw_sorting *s, int64_t number, const char *records) {
    rw_decode(ctx, &s->format, records, lane_of(s->values, s->axis, number),
              lane_of(s->indices, s->axis, number));
}

static void lane_task(void *data, int64_t task, int thread) {
    job *j = data;
    const rw_format *format = &j->sorting->format;
    char *records = j->scratch + 2 * j->scratch_bytes * thread;
    if (atomic_load(&j->lossy))
        return;
    if (load_lane(NULL, j->sorting, task, records)) {
        j->lossy = true;
        return;
    }
    format->radix->sort(format->record, records, records + j->scratch_bytes, j->length, 0);
    store_lane(NULL, j->sorting, task, records);
}

static rw_status sort_short_lanes(job *j) {
    rw_context *ctx = j->sorting->array->ctx;
    int threads =
        (int)rw_min(j->lanes, rw_threads_for(ctx, j->lanes * j->length * WORK_PER_RECORD));
    j->scratch_bytes = rw_round_up(j->length * j->sorting->format.record.bytes, RW_CACHE_LINE);
    rw_memory memory = {0};
    rw_status status = allocate_results(j->sorting);
    if (!status)
        status = rw_pool_take(ctx, 2 * j->scratch_bytes * threads, &memory);
    j->scratch = memory.data;
    if (!status)
        status = rw_parallel_for(ctx, NULL, threads, j->lanes, lane_task, j);
    rw_pool_give(ctx, &memory);
    return status;
}

/* With a single lane, the result's memory is one of the two buffers if the records fit there. */
static rw_status open_sorter(const job *j, rw_sorter *sorter) {
    const rw_sorting *s = j->sorting;
    int64_t room = rw_local_extent(s->values ? s->values : s->indices, s->axis);
    bool fits = s->values && j->lanes == 1 && room >= j->length &&
                s->format.record.bytes == s->format.itemsize;
    rw_status status = fits || j->lanes > 1 ? allocate_results(s) : RW_OK;
    return status ? status
                  : rw_sorter_open(s->array->ctx, &s->format, rw_max(room, j->length),
                                   fits ? s->values->buffer->data : NULL, sorter);
}

/* A large spare goes back to the system, since in the pool it would lie beside the results. */
static rw_status make_room_for_results(const rw_sorting *s, rw_sorter *sorter) {
    rw_memory *spare = &sorter->memory[sorter->spare == sorter->memory[1].data];
    if (sorter->memory[1].data) {
        bool large = spare->capacity > LARGEST_POOLED_SPARE;
        rw_pool_give(sorter->ctx, spare);
        if (large)
            rw_pool_drain(sorter->ctx);
    }
    return allocate_results(s);
}

static rw_status store_sorted(const job *j, int64_t number, rw_sorter *sorter) {
    rw_status status = j->lanes == 1 ? make_room_for_results(j->sorting, sorter) : RW_OK;
    if (!status)
        store_lane(sorter->ctx, j->sorting, number, sorter->data);
    return status;
}

static rw_status sort_long_lanes(job *j) {
    rw_sorter sorter = {.ctx = j->sorting->array->ctx};
    rw_status status = open_sorter(j, &sorter);
    for (int64_t number = 0; number < j->lanes && !status; number++) {
        if (load_lane(sorter.ctx, j->sorting, number, sorter.data)) {
            j->lossy = true;
            break;
        }
        rw_sorter_sort(&sorter, j->length);
        status = store_sorted(j, number, &sorter);
    }
    rw_sorter_close(&sorter);
    return status;
}

uint64_t rw_sorting_fingerprint(const rw_sorting *s) {
    int64_t arguments[] = {s->axis, s->values != NULL, s->indices != NULL};
    return rw_array_fingerprint(rw_hash_values(0, 3, arguments), s->array);
}

static rw_status sort_distributed_lanes(rw_status status, job *j) {
    const rw_sorting *s = j->sorting;
    rw_context *ctx = s->array->ctx;
    rw_sorter sorter = {.ctx = ctx};
    rw_distributed_sort distributed = {0};
    uint64_t fingerprint = rw_sorting_fingerprint(s);
    if (!status)
        status = open_sorter(j, &sorter);
    if (!status)
        status = rw_distributed_sort_open(
            ctx, s->array->layout, (s->values ? s->values : s->indices)->layout, &distributed);
    for (int64_t number = 0; number < j->lanes; number++) {
        unsigned lossy = !status && load_lane(ctx, s, number, sorter.data);
        rw_status agreed = rw_agree_flags(ctx, status, s->operation, fingerprint, &lossy);
        status = agreed ? agreed : status;
        j->lossy = lossy != 0;
        if (status || lossy || (status = rw_distributed_sort_run(&distributed, &sorter)))
            break;
        status = store_sorted(j, number, &sorter);
        if (j->lanes == 1)
            status = rw_agree(ctx, status, s->operation, fingerprint);
    }
    rw_distributed_sort_close(&distributed);
    rw_sorter_close(&sorter);
    return status;
}

static rw_status attempt(rw_status status, bool spans_ranks, job *j) {
    if (spans_ranks)
        return sort_distributed_lanes(status, j);
    if (status || !j->lanes || !j->length)
        return status ? status : allocate_results(j->sorting);
    return j->length <= RW_SORTED_IN_CACHE ? sort_short_lanes(j) : sort_long_lanes(j);
}

rw_status rw_sort_lanes(rw_status status, rw_sorting *sorting) {
    const rw_array *array = sorting->array;
    bool spans_ranks = rw_lanes_span_ranks(sorting);
    job j = {sorting, 1, .length = rw_local_extent(array, sorting->axis)};
    for (int k = 0; k < array->ndim; k++)
        j.lanes *= k == sorting->axis ? 1 : rw_local_extent(array, k);
    if (!status)
        status = rw_array_read(array, &(const char *){NULL});
    unsigned with = sorting->indices ? RW_WITH_INDEX : 0;
    bool needs_value = sorting->values && sorting->format.kind != RW_KEY_SCALAR;
    rw_format_set_fields(&sorting->format, with | (needs_value ? RW_WITH_VALUE : 0));
    status = attempt(status, spans_ranks, &j);
    if (!status && atomic_load(&j.lossy)) {
        j.lossy = false;
        rw_buffer *values = sorting->values->buffer;
        rw_pool_give(array->ctx, &values->memory);
        values->data = NULL;
        rw_format_set_fields(&sorting->format, with | RW_WITH_VALUE);
        status = attempt(status, spans_ranks, &j);
    }
    return status;
}
