#include "core/graph/charge.h"

#include "core/base/numbers.h"
#include "core/comm/profile.h"
#include "core/exec/program.h"

/* Of an element, in the units of rw_loop_cost. */
static const double STORE = 4, LOAD = 0.5;

void rw_charge_begin(rw_context *ctx, const rw_selection *selection) {
    for (int i = 0; i < selection->count; i++) {
        const rw_node *node = selection->nodes[i];
        if (!rw_node_is_pending(node))
            continue;
        double cost = node->kind == RW_NODE_MAP ? rw_loop_cost(&node->loop) : LOAD;
        cost += rw_is_output(node) ? STORE : 0;
        double elements = (double)rw_product(node->form.ndim, node->form.shape);
        rw_ledger_add_share(ctx, rw_ledger_of(ctx), node->account, elements * cost);
    }
}

void rw_charge_end(rw_context *ctx, const rw_selection *selection) {
    if (selection->sink != RW_SINK_READER)
        rw_ledger_settle(ctx, rw_ledger_of(ctx));
}
