/*
 * A *halo* is a fetch in which every rank moves a few rows, to and from a few others: a stencil's
 * shift, the rows that wrap around, or a row that lies on one rank. It needs no agreement.
 */
#ifndef RW_CORE_MOVE_HALO_H
#define RW_CORE_MOVE_HALO_H

#include "core/graph/operand.h"
#include "core/graph/stage.h"

/*
 * Where the operands are shifts of one layout to both sides, as `u[2:]` and `u[:-2]` are, moves the
 * result to the middle. The rest of a stencil, and its assignment, then need no rows of that
 * result.
 */
rw_status rw_centre_layout(int count, const rw_array *const *operands, rw_array *result_layout);

/* Given rw_must_fetch: whether that fetch is a halo. All ranks get the same answer. */
bool rw_fetches_halo(const rw_array *array, const rw_array *target);

/* A call that fetches halos. Each raises the stage, which starts as zeros. */
typedef struct rw_halo_reader {
    const char *operation;
    uint64_t fingerprint;
    rw_halo_stage stage; /* of its result, with the ticket for rw_await_halos */
} rw_halo_reader;

/*
 * As rw_fetch, for a halo. A numbered call (rw_number_call): a failure may be this rank's alone,
 * and is the caller's to defer. The rows may still be on their way, which only the tape allows for.
 */
rw_status rw_fetch_halo(rw_halo_reader *reader, const rw_array *array, const rw_array *target,
                        rw_operand *result);

#endif
