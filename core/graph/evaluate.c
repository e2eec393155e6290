#include "core/graph/evaluate.h"

#include <fenv.h>

#include "core/graph/flush.h"
#include "core/graph/frame.h"

static rw_status evaluate_as_sink(rw_frame *frame, const rw_job *job) {
    rw_edge target, value;
    frame->immediate = true;
    rw_status status = rw_frame_borrow(frame, job->outputs, &target);
    if (status)
        return status;
    frame->target = job->outputs->array;
    frame->target_node = target.node;
    if (!(status = rw_frame_call(frame, job->loop, job->inputs, target.dtype, &value)))
        status = rw_flush_sink(value.node, &target, job->peek);
    rw_node_drop(value.node);
    rw_node_drop(target.node);
    return status;
}

/* A loop that must see the elements in order cannot have its box cut or turned. */
static bool can_be_sink(const rw_job *job) {
    const rw_loop *loop = job->loop;
    return !job->masked && (!loop || (loop->nout == 1 && !(loop->flags & RW_LOOP_SERIAL))) &&
           fegetround() == FE_TONEAREST;
}

rw_status rw_evaluate(const rw_box *box, const rw_job *job) {
    int64_t extents[RW_MAX_DIMS];
    if (!rw_box_extents(box, extents))
        return RW_OK;
    rw_frame frame;
    if (rw_has_pending_input(job) && can_be_sink(job) && rw_frame_of(box, job->outputs, &frame))
        return evaluate_as_sink(&frame, job);
    rw_status status = RW_OK;
    for (int k = 0; k < rw_count_inputs(job); k++)
        for (int i = 0; i < job->inputs[k].count && !status; i++)
            status = rw_flush(job->inputs[k].pieces[i].array->buffer);
    return status ? status : rw_run_job(box, job);
}

rw_status rw_copy_piece(const rw_box *box, const rw_piece *from, const rw_piece *to) {
    rw_operand source = {1, {*from}};
    return rw_evaluate(box, &(rw_job){.inputs = &source, .outputs = to});
}
