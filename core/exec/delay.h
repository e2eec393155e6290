/*
 * *Delayed* outputs: how a stencil replaces its own input. Each thread stores a slab of rows in a
 * slot of its scratch, and *commits* them to their memory once no row is left that reads what they
 * replace. A row reads only rows within `reach` of it, where the last row is next to the first.
 */
#ifndef RW_CORE_EXEC_DELAY_H
#define RW_CORE_EXEC_DELAY_H

#include <stdint.h>

/* A block of planes, each of `rows` x `row_bytes`. Its first row is the pass's row `first`. */
typedef struct rw_delayed_output {
    int base;
    int64_t rows, row_bytes, first;
    int64_t nplanes, *planes;   /* the numbers of those that change, which alone have scratch */
    int64_t offset, plane_step; /* in the scratch, where programs expect that step */
} rw_delayed_output;

/*
 * The scratch has `edge` rows for the head of a thread's share, as many that are *held* until the
 * rows after them have been computed, and then a `slab`. `reach <= edge <= slab`.
 */
typedef struct rw_delay {
    int count, nbases;
    int64_t reach, edge, slab, scratch_bytes;
    rw_delayed_output *outputs;
} rw_delay;

/* Rows of a pass that lie in a thread's scratch, from its row `at`. */
typedef struct rw_slot {
    char *scratch;
    int64_t at, first, end;
} rw_slot;

/* Gives the outputs their places in the scratch, once `edge` and `slab` are set. */
void rw_delay_lay_out(rw_delay *delay);

/* Sets the outputs' bases so that programs store the slot's rows in it. */
void rw_delay_redirect(const rw_delay *delay, rw_slot slot, uintptr_t *bases);

/* Makes the `edge` rows before the slot's end the held ones. */
void rw_delay_hold(const rw_delay *delay, rw_slot slot);

/* Copies the slot's rows to the memory at the outputs' true `bases`. */
void rw_delay_commit(const rw_delay *delay, rw_slot slot, const uintptr_t *bases);

#endif
