/*
 * Turning operands, and the chains behind them, into programs for the tile engine. Local.
 *
 * Operands must be settled (rw_chain_settle). If an operand has several pieces, the box is cut into
 * segments of rows, so that within a segment every operand has just one piece. Each segment gets
 * its own program.
 */
#ifndef RW_CORE_GRAPH_EVALUATE_H
#define RW_CORE_GRAPH_EVALUATE_H

#include "core/exec/program.h"
#include "core/graph/operand.h"

/* Where the segment that starts at `box->first` ends. */
int64_t rw_segment_end(const rw_box *box, int count, const rw_operand *operands);

/* Starts a program over one segment, and returns the value of `source` as `dtype`. */
int rw_compile_source(rw_program *program, const rw_box *segment, const rw_operand *source,
                      const rw_dtype *dtype);

/* Adds a cast if the dtypes differ; the pair must be one that rw_cast_loop accepts. */
int rw_compile_cast(const rw_context *ctx, rw_program *program, int value, const rw_dtype *from,
                    const rw_dtype *to);

typedef struct rw_job {
    const rw_loop *loop;      /* NULL to copy one input to one output, with any cast */
    const rw_operand *inputs; /* followed by the mask, if there is one */
    bool masked;
    const rw_piece *outputs;
} rw_job;

/* Runs a job over the box. The outputs have memory, and do not collide with the inputs. */
rw_status rw_evaluate(const rw_box *box, const rw_job *job);

/* Copies the box's part of one piece to another. */
rw_status rw_copy_piece(const rw_box *box, const rw_piece *from, const rw_piece *to);

#endif
