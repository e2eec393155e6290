/* What halos and larger fetches share: which rows to send, and room for those that come. Local. */
#ifndef RW_CORE_MOVE_ROWS_H
#define RW_CORE_MOVE_ROWS_H

#include "core/graph/operand.h"
#include "core/graph/stage.h"

/* The axis of `array` that lines up with the target's split axis; -1 if it is broadcast there. */
int rw_aligned_axis(const rw_array *array, const rw_array *target);

/*
 * Undoes rw_broadcast_to, so that repeated elements are sent once. `view` borrows the buffer, and
 * has a reference to its layout even after a failure.
 */
rw_status rw_without_repeats(const rw_array *array, rw_array *view);

enum { RW_LAST_STAGE = 3 }; /* beyond which the rows to send would take too long to compute */

/* Checks an array, and flushes until its `*stage` is at most `last_stage`. */
rw_status rw_prepare_to_send(const rw_array *array, int last_stage, rw_halo_stage *stage);

/* Where a piece has a box, if that is stored, and packed in C order. Otherwise NULL. */
char *rw_packed_address(const rw_piece *piece, const rw_box *box);

/* Computes a box of a piece into a new block, in C order. The caller frees that in any case. */
rw_status rw_pack_rows(const rw_piece *piece, const rw_box *box, rw_piece *result);

/* Adds pieces for the rows of `box` to an empty operand: this rank's own, and room for the rest. */
rw_status rw_room_around_own_rows(const rw_array *array, const rw_box *box, rw_operand *result);

#endif
