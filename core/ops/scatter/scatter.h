/* `target[indices] = loop(target[indices], values)`, once for each occurrence of an index. */
#ifndef RW_CORE_OPS_SCATTER_SCATTER_H
#define RW_CORE_OPS_SCATTER_SCATTER_H

#include "core/ops/scatter/call.h"

/*
 * Checks shapes and indices, and applies the updates. Collective if any array is split. After a
 * failure the target is unchanged.
 */
rw_status rw_scatter_updates(const rw_scatter_call *call);

#endif
