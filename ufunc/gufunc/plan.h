/*
 * The steps that all generalised calls share. Work is divided among the ranks along one axis of the
 * standard form, and each rank fetches what it lacks of its rows.
 *
 * After a local failure a rank goes straight to rw_core_agree, which meets whichever agreement the
 * other ranks come to next.
 */
#ifndef RW_UFUNC_PLAN_H
#define RW_UFUNC_PLAN_H

#include "core/graph/operand.h"
#include "ufunc/gufunc/box.h"
#include "ufunc/gufunc/shapes.h"

typedef struct rw_core_call {
    rw_context *ctx;
    const char *name;
    const rw_loop *loop;
    int nin, nargs;
    bool any_split;
    uint64_t fingerprint;
    int axis;                            /* that divides the work, or RW_REPLICATED */
    rw_layout *layout;                   /* of that axis */
    const rw_array *arrays[RW_MAX_ARGS]; /* the inputs, then `out` or NULLs */
    rw_array *made[RW_MAX_ARGS];         /* new or staged results */
    rw_piece pieces[RW_MAX_ARGS];        /* what this rank reads and writes */
    rw_core_shapes shapes;
    rw_array views[RW_MAX_ARGS]; /* in standard form: the arrays, and new results */
} rw_core_call;

/* The index of the largest split operand from `first` to `end`, or -1. The first wins a tie. */
int rw_core_largest(const rw_core_call *call, int first, int end, bool on_loop_axis);

/* Divides the work as operand `k` is split. */
rw_status rw_core_follow(rw_core_call *call, int k);

/* Divides it evenly along the longest loop axis of `shape`, unless all have length 1. */
rw_status rw_core_spread(rw_core_call *call, const int64_t *shape);

/* Whether operand `k` is split, and yet every rank needs all of it. */
bool rw_core_needed_whole(const rw_core_call *call, int k);

/* Makes a new result, whose buffer has no memory before rw_core_open_outputs. Local. */
rw_status rw_core_declare_result(rw_core_call *call, int k);

/* Gives each output its piece. Unless `staged`, that is `out` itself wherever it can be. Local. */
rw_status rw_core_open_outputs(rw_core_call *call, bool staged);

/*
 * Sets the piece of input `k` to this rank's rows of `view`, which is that input or a slice of it,
 * apart from every output. With a `dtype` they are cast to it, and if `packed`, put in C order.
 */
rw_status rw_core_fetch(rw_core_call *call, int k, const rw_array *view, const rw_dtype *dtype,
                        bool packed);

/* Starts a staged output with the values of `out`, for a loop that may read them or leave them. */
rw_status rw_core_prefill(rw_core_call *call, int k);

/* This rank's part of the loop dimensions, in the pieces. */
void rw_core_box(const rw_core_call *call, rw_loop_box *box);

/* Shares the outcome so far, if any operand is split. */
rw_status rw_core_agree(rw_core_call *call, rw_status status);

/* Fills `out` and gives the results unless `status`, which is agreed or deferred, is a failure. */
rw_status rw_core_finish(rw_core_call *call, rw_status status, rw_array **results);

#endif
