/* Running a job now. What its inputs have pending is computed in the same pass. Local. */
#ifndef RW_CORE_GRAPH_EVALUATE_H
#define RW_CORE_GRAPH_EVALUATE_H

#include "core/graph/job.h"

/* The outputs have memory that no pending node reads, and do not collide with the inputs. */
rw_status rw_evaluate(const rw_box *box, const rw_job *job);

/* Copies the box's part of one piece to another. */
rw_status rw_copy_piece(const rw_box *box, const rw_piece *from, const rw_piece *to);

#endif
