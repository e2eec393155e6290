/*
 * A *halo* is a fetch in which every rank moves a few rows, to and from a few others: a stencil's
 * shift, the rows that wrap around, or a row that lies on one rank. It needs no agreement.
 */
#ifndef RW_CORE_MOVE_HALO_H
#define RW_CORE_MOVE_HALO_H

#include "core/graph/operand.h"

/* Given rw_must_fetch: whether that fetch is a halo. All ranks get the same answer. */
bool rw_fetches_halo(const rw_array *array, const rw_array *target);

/*
 * As rw_fetch, for a halo. A numbered call (rw_number_call): a failure may be this rank's alone,
 * and is the caller's to defer.
 */
rw_status rw_fetch_halo(const char *operation, const rw_array *array, const rw_array *target,
                        rw_operand *result);

#endif
