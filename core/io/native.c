#include "core/io/native.h"

#include <string.h>

#include "core/base/numbers.h"
#include "core/base/record.h"
#include "core/exec/parallel.h"

/* A record is converted field by field, so a batch should stay in cache. */
enum { BATCH_BYTES = 64 << 10 };

/* A constant unit turns the swap into one instruction. */
static inline __attribute__((always_inline)) void reverse_each(char *data, int64_t count,
                                                               int64_t step, int unit) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t halves[2] = {0};
        memcpy(halves, data + i * step, (size_t)unit);
        uint64_t reversed[2] = {__builtin_bswap64(halves[1]), __builtin_bswap64(halves[0])};
        memcpy(data + i * step, (char *)reversed + sizeof reversed - unit, (size_t)unit);
    }
}

static void reverse_units(char *data, int64_t count, int64_t step, int unit) {
    if (unit == 8)
        reverse_each(data, count, step, 8);
    else if (unit == 4)
        reverse_each(data, count, step, 4);
    else if (unit == 2)
        reverse_each(data, count, step, 2);
    else
        reverse_each(data, count, step, unit);
}

static bool needs_conversion(const rw_dtype *stored, bool swap) {
    for (int i = 0; i < stored->member_count; i++)
        if (needs_conversion(stored->members[i].dtype, swap))
            return true;
    return stored == rw_bool || (swap && rw_swap_unit(stored));
}

static void convert_in_place(const rw_dtype *stored, bool swap, char *data, int64_t count,
                             int64_t step) {
    int unit = swap ? rw_swap_unit(stored) : 0;
    for (int64_t at = 0; unit && at < stored->itemsize; at += unit)
        reverse_units(data + at, count, step, unit);
    for (int64_t i = 0; stored == rw_bool && i < count; i++)
        data[i * step] = data[i * step] != 0;
    for (int i = 0; i < stored->member_count; i++) {
        const rw_member *member = &stored->members[i];
        int64_t bytes = needs_conversion(member->dtype, swap) ? rw_member_bytes(member) : 0;
        for (int64_t at = 0; at < bytes; at += member->dtype->itemsize)
            convert_in_place(member->dtype, swap, data + member->offset + at, count, step);
    }
}

typedef struct byte_swap_job {
    const rw_dtype *stored;
    bool swap;
    char *data;
    int64_t count, batch;
} byte_swap_job;

static void convert_batch(void *state, int64_t task, int thread) {
    (void)thread;
    const byte_swap_job *job = state;
    int64_t first = task * job->batch, itemsize = job->stored->itemsize;
    convert_in_place(job->stored, job->swap, job->data + first * itemsize,
                     rw_min(job->batch, job->count - first), itemsize);
}

rw_status rw_make_native(rw_context *ctx, const rw_descr *descr, char *data, int64_t count) {
    bool swap = descr->dtype != descr->stored;
    if (!needs_conversion(descr->stored, swap))
        return RW_OK;
    byte_swap_job job = {descr->stored, swap, data, count,
                         rw_divide_up(BATCH_BYTES, descr->stored->itemsize)};
    return rw_parallel_for(ctx, NULL, rw_threads_for(ctx, count), rw_divide_up(count, job.batch),
                           convert_batch, &job);
}
