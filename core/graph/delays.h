/* Choosing the outputs of a kernel that replace a block which it reads at shifts. */
#ifndef RW_CORE_GRAPH_DELAYS_H
#define RW_CORE_GRAPH_DELAYS_H

#include "core/exec/delay.h"
#include "core/graph/donors.h"

/*
 * Gives donors to outputs that have none, if new memory for them would be more than the calls take
 * unfused. It redirects the drafts' stores. The result is from `kept`, or NULL if none is delayed.
 */
const rw_delay *rw_delay_outputs(const rw_schedule *schedule, const rw_kernel *kernel,
                                 rw_draft *drafts, rw_donation *donation, rw_arena *work,
                                 rw_arena *kept);

#endif
