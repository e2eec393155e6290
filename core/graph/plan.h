/*
 * A *plan*: the passes that compute a selection. It names nodes by number and memory by base, so it
 * serves every selection of the same structure, whatever the addresses, and whatever the constants
 * as long as its assumptions hold.
 */
#ifndef RW_CORE_GRAPH_PLAN_H
#define RW_CORE_GRAPH_PLAN_H

#include "core/compile/hot.h"
#include "core/exec/band.h"
#include "core/graph/donors.h"

typedef struct rw_planned_pass {
    rw_pass pass;
    int noutputs; /* none for the sink's, which is the last */
    rw_output *outputs;
    bool feeds_reader;   /* it may run on demand, as the next and last pass is read */
    const rw_band *band; /* if it is a stage of one. The last stage has the outputs of all. */
    rw_heat heat;
} rw_planned_pass;

typedef struct rw_plan {
    int references;
    int npasses;
    rw_planned_pass *passes;
    const rw_assumption *assumptions;
    rw_arena arena; /* holds all of it */
} rw_plan;

rw_status rw_plan_create(const rw_selection *selection, bool may_assume, rw_plan **result);

/* Before each run: its passes are compiled as they prove hot. */
void rw_plan_warm(const rw_context *ctx, rw_plan *plan);

/* NULL is allowed. */
void rw_plan_drop(rw_plan *plan);

#endif
