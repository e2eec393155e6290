/* Remembering plans, so that a repeated step is planned once. */
#ifndef RW_CORE_GRAPH_PLAN_CACHE_H
#define RW_CORE_GRAPH_PLAN_CACHE_H

#include "core/graph/plan.h"

/* A new reference to the plan of a selection. */
rw_status rw_find_plan(rw_context *ctx, const rw_selection *selection, rw_plan **result);

void rw_forget_plans(rw_context *ctx);

#endif
