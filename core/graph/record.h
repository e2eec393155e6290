/* Leaving calls pending on the tape. Local. */
#ifndef RW_CORE_GRAPH_RECORD_H
#define RW_CORE_GRAPH_RECORD_H

#include "core/graph/job.h"

/* Whether a call that makes `result` from stored arrays is better left pending. */
bool rw_is_worth_recording(const rw_array *result);

/*
 * Makes a job the next version of its one output, which may have no memory yet. The loop cannot
 * fail, and lasts. Sets `*recorded` to false, and changes nothing, if the job is better run now.
 */
rw_status rw_record(const rw_box *box, const rw_job *job, bool *recorded);

/*
 * The same two steps without a job, for inputs that are scalars or broadcast within the rows of
 * `model`, which has `size` elements here. The result lies as that does, and is a whole block in C
 * order. The tape must have room.
 */
bool rw_may_record_aligned(int count, const rw_array *const *inputs, const rw_array *model,
                           int64_t size);
rw_status rw_record_aligned(const rw_loop *loop, const rw_array *const *inputs,
                            const rw_array *result);

/* Leaves a new array pending on one value, or with a NULL `value` on none, if that is worth it. */
rw_status rw_record_fill(const rw_array *result, const void *value, bool *recorded);

/* Fills a new int64 array, now or later, with `origin + sum(weights[axis] * global index)`. */
rw_status rw_record_count(const rw_array *result, int64_t origin, const int64_t *weights);

#endif
