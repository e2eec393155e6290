/* Leaving calls pending on the tape. Local. */
#ifndef RW_CORE_GRAPH_RECORD_H
#define RW_CORE_GRAPH_RECORD_H

#include "core/graph/job.h"
#include "core/graph/patch.h"

/* Whether a call that makes `result` from stored arrays is better left pending. */
bool rw_is_worth_recording(const rw_array *result);

/*
 * Makes a job the next version of its one output, which may have no memory yet. The loop cannot
 * fail, and lasts. Sets `*recorded` to false, and changes nothing, if the job is better run now.
 */
rw_status rw_record(const rw_box *box, const rw_job *job, bool *recorded);

/* A call whose inputs are scalars, or broadcast within the rows of its result. */
typedef struct rw_aligned_job {
    const rw_loop *loop;
    const rw_array *const *inputs;
    /* rw_plan_aligned's: */
    rw_block_form form; /* of the result on this rank */
    int axes[RW_BLOCK_DIMS];
    int64_t size;
    bool is_patch;
    rw_patch patch;
} rw_aligned_job;

/*
 * rw_record in two steps, for such a call. The result is `model` itself, or a new block in C order
 * that lies as `model` does. The first step is false if recording does not pay, or would flush.
 */
bool rw_plan_aligned(rw_aligned_job *job, const rw_array *model, bool writes_model);
rw_status rw_record_aligned(const rw_aligned_job *job, rw_buffer *buffer);

/* Leaves a new array pending on one value, or with a NULL `value` on none, if that is worth it. */
rw_status rw_record_fill(const rw_array *result, const void *value, bool *recorded);

/* Fills a new int64 array, now or later, with `origin + sum(weights[axis] * global index)`. */
rw_status rw_record_count(const rw_array *result, int64_t origin, const int64_t *weights);

#endif
