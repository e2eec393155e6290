/*
 * A reduction along one short axis that is not split, recorded as elementwise calls on its slices.
 * It then fuses with what feeds it and what uses it, and gives the bits of any other reduction.
 */
#ifndef RW_CORE_OPS_FOLD_SHORT_H
#define RW_CORE_OPS_FOLD_SHORT_H

#include "core/ops/fold/spec.h"

/* Local. Leaves `*result` NULL if the fold must run now. */
rw_status rw_record_short_fold(const rw_fold *fold, const rw_array *array, rw_array **result);

#endif
