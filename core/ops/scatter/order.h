/* Updates that are applied in index order, by the ranks that hold their cells. */
#ifndef RW_CORE_OPS_SCATTER_ORDER_H
#define RW_CORE_OPS_SCATTER_ORDER_H

#include "core/ops/scatter/plan.h"

/*
 * Carries out a distributed plan. Its domain and target are both split on index axes, or both on
 * the same axis of a cell, or neither is split. Collective if the plan is.
 */
rw_status rw_scatter_in_order(const rw_scatter_plan *plan);

#endif
