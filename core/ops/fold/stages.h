/*
 * One attempt at a fold. Each stage makes its result, plans, agrees and runs.
 *
 * A rank's positions must be one range. So axes before the split axis are reduced first, within
 * each rank, and the split axis then counts as one flat index with the reduced axes after it.
 */
#ifndef RW_CORE_OPS_FOLD_STAGES_H
#define RW_CORE_OPS_FOLD_STAGES_H

#include "core/ops/fold/spec.h"

/* What the stages and attempts of one call share. */
typedef struct rw_fold_call {
    bool scan;
    unsigned may_fail; /* on one rank alone, after the agreement to start */
    unsigned raised;   /* the exceptions of a fold with `retry_on`, which are not yet reported */
} rw_fold_call;

/* The folded axes that need a stage of their own, a bit for each. */
uint64_t rw_axes_before_split(const rw_fold *fold, const rw_array *array);

/*
 * Along the split axis these are collective, and bring `status` to their agreement. The caller
 * frees `*result` after a failure too. rw_fold_stage requires that no axis before the split axis is
 * folded.
 */
rw_status rw_fold_stage(rw_status status, const rw_fold *fold, const rw_array *array,
                        rw_fold_call *call, rw_array **result);
rw_status rw_fold_in_stages(rw_status status, const rw_fold *fold, const rw_array *array,
                            rw_fold_call *call, rw_array **result);

#endif
