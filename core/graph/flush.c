#include "core/graph/flush.h"

#include <fenv.h>
#include <stdlib.h>

#include "core/base/numbers.h"
#include "core/base/pool.h"
#include "core/comm/profile.h"
#include "core/graph/arrival.h"
#include "core/graph/charge.h"
#include "core/graph/cuts.h"
#include "core/graph/plan_cache.h"

enum {
    LONGEST_TAPE = 1024,
    SHORTEST_CUT_TAPE = 12,
    /* Blocks that only the tape may hold, beyond those that pending versions will take over. */
    MOST_RETAINED = 3,
    SMALLEST_RETAINED_BYTES = 64 << 10
};

typedef struct flush {
    rw_context *ctx;
    rw_selection selection;
    bool leaves_feeder;
    rw_plan *plan;
    uintptr_t *bases;
    rw_owner **owners; /* kept until the end, since dropping one may free arrays */
    int nowners;
    uint64_t ticket; /* the latest of its halos */
} flush;

static rw_status bind(flush *f) {
    static const _Alignas(RW_LARGEST_NUMBER) char zeros[RW_LARGEST_NUMBER];
    const rw_selection *selection = &f->selection;
    size_t nbases = (size_t)rw_count_bases(selection);
    rw_status status = rw_allocate_raw(
        nbases * sizeof *f->bases + (size_t)selection->count * sizeof(rw_owner *), &f->bases);
    if (status)
        return status;
    f->owners = (rw_owner **)(f->bases + nbases);
    f->bases[RW_BASE_ABSOLUTE] = 0;
    f->bases[RW_BASE_ZEROS] = (uintptr_t)zeros;
    uintptr_t *constants = f->bases + RW_FIRST_NODE_BASE + selection->count;
    for (int i = 0; i < selection->count; i++) {
        rw_node *node = selection->nodes[i];
        node->tried = true;
        f->ticket = node->ticket > f->ticket ? node->ticket : f->ticket;
        f->bases[rw_node_base(node)] = (uintptr_t)node->memory.data;
        for (int k = 0; k < node->nedges; k++)
            *constants++ = (uintptr_t)node->edges[k].constant;
        if (node->loop.owner)
            rw_owner_keep(f->owners[f->nowners++] = node->loop.owner);
    }
    return RW_OK;
}

/* Storing one output may drop the last edge to another. */
static void store_outputs(const flush *f, const rw_planned_pass *pass) {
    rw_node **nodes = f->selection.nodes;
    const rw_output *end = pass->outputs + pass->noutputs;
    for (const rw_output *output = pass->outputs; output < end; output++) {
        rw_node *node = nodes[output->node];
        node->references++;
        if (output->donor >= 0)
            node->memory = rw_node_take_memory(nodes[output->donor]);
    }
    for (const rw_output *output = pass->outputs; output < end; output++)
        rw_node_store(nodes[output->node]);
    for (const rw_output *output = pass->outputs; output < end; output++)
        rw_node_drop(nodes[output->node]);
}

static rw_status place_outputs(const flush *f, const rw_planned_pass *pass) {
    rw_status status = RW_OK;
    const rw_output *end = pass->outputs + pass->noutputs;
    for (const rw_output *output = pass->outputs; output < end && !status; output++) {
        rw_node *node = f->selection.nodes[output->node];
        if (output->donor < 0 && !(status = rw_pool_take(f->ctx, node->bytes, &node->memory)))
            f->bases[rw_node_base(node)] = (uintptr_t)node->memory.data;
        else if (!status)
            f->bases[rw_node_base(node)] = f->bases[RW_FIRST_NODE_BASE + output->donor];
    }
    return status;
}

static void end_pass(const flush *f, const rw_planned_pass *pass, bool has_run) {
    if (has_run)
        store_outputs(f, pass);
    for (int k = 0; k < pass->noutputs && !has_run; k++)
        rw_pool_give(f->ctx, &f->selection.nodes[pass->outputs[k].node]->memory);
}

static rw_status run_pass(const flush *f, const rw_planned_pass *pass) {
    bool left = pass->feeds_reader && f->leaves_feeder;
    rw_status status = left ? rw_await_halos(f->ctx, f->ticket) : RW_OK, lost = RW_OK;
    if (status)
        return status;
    if (!(status = place_outputs(f, pass)) && left)
        return RW_OK;
    if (!status && pass->band)
        status = rw_run_band_with_halos(f->ctx, &f->selection, pass->band, f->bases, &lost);
    else if (!status && f->ticket)
        status = rw_run_pass_with_halos(f->ctx, &f->selection, &pass->pass, f->bases, &lost);
    else if (!status)
        status = rw_run_pass(f->ctx, &pass->pass, f->bases);
    end_pass(f, pass, !status);
    return lost ? lost : status;
}

/* Nodes are recorded only in the default rounding mode, so that they need not note one. */
static rw_status run_passes(const flush *f) {
    int count = f->plan->npasses - (f->selection.sink == RW_SINK_READER), rounding = fegetround();
    rw_status status = RW_OK;
    rw_plan_warm(f->ctx, f->plan);
    if (rounding != FE_TONEAREST)
        fesetround(FE_TONEAREST);
    for (int k = 0; k < count && !status; k++) {
        k += f->plan->passes[k].band ? f->plan->passes[k].band->nstages - 1 : 0;
        status = run_pass(f, &f->plan->passes[k]);
    }
    if (rounding != FE_TONEAREST)
        fesetround(rounding);
    return status || count == f->plan->npasses ? status : rw_await_halos(f->ctx, f->ticket);
}

static void forget(rw_context *ctx) {
    rw_forget_plans(ctx);
    free(ctx->tape.selected.data);
}

static rw_status compute(flush *f, rw_node *sink, bool counts, rw_open_pass *result) {
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only RW_PROFILED allows for NULL */
    f->ctx->tape.forget = forget;
    rw_status status = rw_select_finish(f->ctx, sink, counts, &f->selection);
    if (status || !f->selection.count)
        return status;
    if (counts)
        rw_send_halos(f->ctx, UINT64_MAX);
    if (f->ctx->profile)
        rw_charge_begin(f->ctx, &f->selection);
    if (!(status = rw_find_plan(f->ctx, &f->selection, &f->plan)) && !(status = bind(f)))
        status = run_passes(f);
    if (f->ctx->profile)
        rw_charge_end(f->ctx, &f->selection);
    while (f->nowners)
        rw_owner_drop(f->owners[--f->nowners]);
    rw_open_pass open = {.plan = f->plan, .bases = f->bases, .nodes = f->selection.nodes};
    if (status || !result) {
        rw_open_pass_free(&open);
        return status;
    }
    open.pass = &f->plan->passes[f->plan->npasses - 1].pass;
    if (f->leaves_feeder && f->plan->npasses > 1 &&
        f->plan->passes[f->plan->npasses - 2].feeds_reader)
        open.feeder = &f->plan->passes[f->plan->npasses - 2];
    *result = open;
    return RW_OK;
}

static rw_status compute_outputs(rw_context *ctx) {
    if (!ctx->tape.length)
        return RW_OK;
    RW_PROFILED(ctx, "(pending work)");
    return compute(&(flush){.ctx = ctx}, NULL, true, NULL);
}

static rw_status flush_to_cuts(rw_context *ctx, bool window) {
    int length = ctx->tape.length;
    if (!window && length < SHORTEST_CUT_TAPE)
        return RW_OK;
    rw_place_on_tape *places = NULL;
    rw_status status = rw_find_cuts(ctx, window, &places);
    for (int cut = 0, next = 0; cut < length && !status; cut++) {
        if (!places[cut].cut)
            continue;
        RW_PROFILED(ctx, "(pending work)");
        rw_select_start(ctx);
        for (; next <= cut; next++)
            if (places[next].last_reader > cut)
                rw_select_output(places[next].node);
        status = compute(&(flush){ctx, .selection.newest = places[cut].node}, NULL, true, NULL);
    }
    free(places);
    return status;
}

rw_status rw_flush_earlier_steps(rw_context *ctx) { return flush_to_cuts(ctx, false); }

rw_status rw_flush(rw_buffer *buffer) {
    rw_status status = buffer->pending ? rw_flush_earlier_steps(buffer->ctx) : RW_OK;
    if (status || !buffer->pending)
        return status;
    rw_select_start(buffer->ctx);
    rw_select_output(buffer->pending);
    rw_select_companions(buffer->ctx, NULL);
    return compute_outputs(buffer->ctx);
}

rw_status rw_flush_for_write(rw_buffer *buffer) {
    rw_context *ctx = buffer->ctx;
    if (!buffer->pending && !buffer->stored)
        return RW_OK;
    rw_status status = rw_flush_earlier_steps(ctx);
    if (status || (!buffer->pending && !buffer->stored))
        return status;
    rw_select_start(ctx);
    rw_select_readers(buffer);
    if (buffer->pending)
        rw_select_output(buffer->pending);
    rw_select_companions(ctx, NULL);
    return compute_outputs(ctx);
}

rw_status rw_flush_all(rw_context *ctx) {
    rw_status status = rw_flush_earlier_steps(ctx);
    if (status)
        return status;
    rw_select_start(ctx);
    rw_select_all(ctx, true);
    return compute_outputs(ctx);
}

static bool may_have_failed(const rw_context *ctx) {
    const rw_node *node = ctx->tape.oldest;
    while (node && !(node->foreign && node->tried))
        node = node->newer;
    return node != NULL;
}

rw_status rw_flush_window(rw_context *ctx) {
    int length = ctx->tape.length;
    rw_status status = RW_OK;
    /* A user's loop that has failed would fail again, in a call that has nothing to do with it. */
    if (may_have_failed(ctx)) {
        rw_select_start(ctx);
        rw_select_all(ctx, false);
        status = compute_outputs(ctx);
    }
    if (!status && ctx->tape.length == length)
        status = flush_to_cuts(ctx, true);
    for (rw_node *node = ctx->tape.oldest; node; node = node->newer)
        node->staged = false;
    return status;
}

bool rw_tape_is_full(const rw_context *ctx, int64_t bytes) {
    const rw_tape *tape = &ctx->tape;
    int64_t spare = MOST_RETAINED * rw_max(rw_max(bytes, tape->largest), SMALLEST_RETAINED_BYTES);
    return tape->length >= LONGEST_TAPE ||
           (tape->length && tape->retained > tape->promised + spare);
}

rw_status rw_flush_to_make_room(rw_context *ctx, int64_t bytes) {
    rw_status status = RW_OK;
    while (!status && rw_tape_is_full(ctx, bytes))
        status = rw_flush_window(ctx);
    return status;
}

rw_status rw_flush_to_free_blocks(rw_context *ctx) {
    const rw_tape *tape = &ctx->tape;
    rw_status status = RW_OK;
    while (!status && tape->length &&
           tape->retained > tape->promised + rw_max(tape->largest / 2, SMALLEST_RETAINED_BYTES))
        status = rw_flush_window(ctx);
    return status;
}

rw_status rw_flush_sink(rw_node *sink, const rw_edge *target, bool peek) {
    rw_status status = peek ? RW_OK : rw_flush_earlier_steps(sink->ctx);
    if (status)
        return status;
    rw_select_start(sink->ctx);
    if (!peek)
        rw_select_companions(sink->ctx, sink);
    flush f = {sink->ctx, .selection = {.sink = RW_SINK_MEMORY, .target = *target}};
    return compute(&f, sink, !peek, NULL);
}

rw_status rw_flush_for_reader(rw_node *sink, bool alone, bool peek, rw_open_pass *result) {
    rw_status status = rw_flush_earlier_steps(sink->ctx);
    if (status)
        return status;
    rw_select_start(sink->ctx);
    rw_select_companions(sink->ctx, sink);
    flush f = {sink->ctx, .selection.sink = RW_SINK_READER, .leaves_feeder = alone};
    return compute(&f, sink, !peek, result);
}

void rw_open_pass_end_feeder(rw_context *ctx, const rw_open_pass *open, bool has_run) {
    end_pass(&(flush){ctx, .selection.nodes = open->nodes}, open->feeder, has_run);
}

void rw_open_pass_free(rw_open_pass *open) {
    rw_plan_drop(open->plan);
    free(open->bases);
    *open = (rw_open_pass){0};
}
