/* One elementwise call, as one rank sees it. */
#ifndef RW_CORE_GRAPH_JOB_H
#define RW_CORE_GRAPH_JOB_H

#include "core/exec/loop.h"
#include "core/graph/operand.h"
#include "core/graph/stage.h"

typedef struct rw_job {
    const rw_loop *loop;      /* NULL to copy one input to one output, with any cast */
    const rw_operand *inputs; /* followed by the mask, if there is one */
    bool masked;
    bool peek; /* see rw_flush_sink */
    const rw_piece *outputs;
    rw_halo_stage stage; /* of its result, if some rank fetches a halo for it; otherwise zeros */
} rw_job;

/* With the mask. */
static inline int rw_count_inputs(const rw_job *job) {
    return (job->loop ? job->loop->nin : 1) + job->masked;
}

static inline bool rw_has_pending_input(const rw_job *job) {
    bool pending = false;
    for (int k = 0; k < rw_count_inputs(job); k++)
        for (int i = 0; i < job->inputs[k].count; i++)
            /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each piece has an array */
            pending |= job->inputs[k].pieces[i].array->buffer->pending != NULL;
    return pending;
}

/* Runs a job whose inputs are all stored, which needs no plan. Otherwise as rw_evaluate. */
rw_status rw_run_job(const rw_box *box, const rw_job *job);

/* Replaces a stored piece by a copy of the part that the box needs. */
rw_status rw_piece_detach(rw_piece *piece, const rw_box *box);

#endif
