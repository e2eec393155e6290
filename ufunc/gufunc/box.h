/* The loop dimensions that one rank works on, and where each operand has them. All local. */
#ifndef RW_UFUNC_BOX_H
#define RW_UFUNC_BOX_H

#include "core/array/array.h"
#include "core/exec/loop.h"

typedef struct rw_loop_box {
    int ndim, nargs;
    int64_t extents[RW_MAX_DIMS];
    char *data[RW_MAX_ARGS];
    /* Until rw_loop_box_simplify, those of the core dimensions follow. 0 where an extent is 1. */
    int64_t strides[RW_MAX_ARGS][RW_MAX_DIMS];
} rw_loop_box;

/* Joins the axes that every operand runs through evenly. At least one axis is left. */
void rw_loop_box_simplify(rw_loop_box *box);

/* Makes `axis` the last, and keeps the order of the others. */
void rw_loop_box_move_last(rw_loop_box *box, int axis);

/* Each operand's address in row number `row`, `column` places along the last axis. */
void rw_loop_box_locate(const rw_loop_box *box, int64_t row, int64_t column, char **args);

/* What a generalised loop is told, apart from its own count and steps. */
typedef struct rw_cores {
    int ndims, nsteps;
    const intptr_t *sizes, *steps;
} rw_cores;

/*
 * Runs a generalised loop over the box, with threads unless it is serial. Changes the box.
 * `held` is as in core/exec/held.h.
 */
rw_status rw_loop_box_run(rw_context *ctx, const char *operation, const rw_loop *loop,
                          rw_loop_box *box, const rw_cores *cores, unsigned *held);

#endif
