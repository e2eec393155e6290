#include "core/graph/arrival.h"

#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/graph/draft.h"

static void tear_readers(const rw_node *halo) {
    for (rw_node *node = halo->ctx->tape.oldest; node; node = node->newer) {
        for (int k = 0; k < node->nedges; k++)
            node->torn |= node->edges[k].node && node->edges[k].node->torn;
        if (node->torn && node->buffer)
            node->buffer->torn = true;
    }
}

static void take_rows(void *owner, bool lost) {
    rw_node *node = owner;
    if (lost) {
        memset(node->memory.data, 0, (size_t)node->bytes);
        node->torn = true;
        tear_readers(node);
    }
    rw_node_drop(node);
}

rw_status rw_expect_rows(rw_buffer *buffer, int peer, rw_halo *result) {
    rw_node *node = NULL;
    rw_status status = rw_node_of(buffer, &node);
    if (status)
        return status;
    node->ticket = rw_next_halo_ticket(buffer->ctx);
    *result = (rw_halo){{peer, false, buffer->data, buffer->bytes}, take_rows, node};
    return RW_OK;
}

static uint64_t later(uint64_t a, uint64_t b) { return a > b ? a : b; }

static uint64_t ticket_at(const rw_selection *selection, rw_address address) {
    int number = address.base - RW_FIRST_NODE_BASE;
    return number >= 0 && number < selection->count ? selection->nodes[number]->ticket : 0;
}

static uint64_t ticket_of_region(const rw_selection *selection, const rw_region *region) {
    uint64_t latest = 0;
    for (int k = 0; k < region->program->nloads; k++)
        latest = later(latest, ticket_at(selection, region->program->loads[k].address));
    return latest;
}

static uint64_t ticket_of_pass(const rw_selection *selection, const rw_pass *pass) {
    uint64_t latest = 0;
    for (int k = 0; k < pass->count; k++)
        latest = later(latest, ticket_of_region(selection, &pass->regions[k]));
    return latest;
}

typedef struct interval {
    rw_context *ctx;
    uint64_t ticket;
    rw_status *lost;
} interval;

static void wait_for_rows(void *job) {
    const interval *between = job;
    rw_status status = rw_await_halos(between->ctx, between->ticket);
    if (status)
        *between->lost = status;
}

rw_status rw_run_pass_with_halos(rw_context *ctx, const rw_selection *selection,
                                 const rw_pass *pass, const uintptr_t *bases, rw_status *lost) {
    interval between = {ctx, ticket_of_pass(selection, pass), lost};
    rw_region *regions = NULL;
    if (rw_halos_have_come(ctx, between.ticket))
        return rw_run_pass(ctx, pass, bases);
    /* No failure, since whether this is reached depends on timing. */
    if (!(regions = malloc((size_t)pass->count * sizeof *regions))) {
        wait_for_rows(&between);
        return rw_run_pass(ctx, pass, bases);
    }
    rw_pass interior = *pass, border = *pass;
    interior.regions = regions;
    interior.count = border.count = 0;
    for (int k = 0; k < pass->count; k++)
        if (ticket_of_region(selection, &pass->regions[k]))
            regions[pass->count - ++border.count] = pass->regions[k];
        else
            regions[interior.count++] = pass->regions[k];
    border.regions = regions + interior.count;
    rw_status status = rw_run_two_passes(ctx, &interior, &border, bases, wait_for_rows, &between);
    free(regions);
    return status;
}

/* Keeps the larger side of the interior, if the rows `first` to `end` need a halo. */
static void exclude(rw_interior *interior, uint64_t ticket, int64_t first, int64_t end) {
    interval *between = interior->job;
    between->ticket = later(between->ticket, ticket);
    if (ticket && first - interior->first > interior->end - end)
        interior->end = rw_max(interior->first, rw_min(interior->end, first));
    else if (ticket)
        interior->first = rw_min(interior->end, rw_max(interior->first, end));
}

static void exclude_stage(rw_interior *interior, const rw_selection *selection,
                          const rw_band_stage *stage) {
    for (int k = 0; stage->reduction && k < stage->reduction->noperands; k++)
        exclude(interior, ticket_at(selection, stage->reduction->operands[k].address), 0,
                interior->end);
    for (int k = 0; !stage->reduction && k < stage->pass->count; k++) {
        const rw_region *region = &stage->pass->regions[k];
        exclude(interior, ticket_of_region(selection, region), region->first,
                region->first + (region->rows - 1) * region->step + 1);
    }
}

rw_status rw_run_band_with_halos(rw_context *ctx, const rw_selection *selection,
                                 const rw_band *band, const uintptr_t *bases, rw_status *lost) {
    interval between = {ctx, 0, lost};
    rw_interior interior = {0, band->rows, wait_for_rows, &between};
    for (int k = 0; k < band->nstages && ctx->size > 1; k++)
        exclude_stage(&interior, selection, &band->stages[k]);
    if (rw_halos_have_come(ctx, between.ticket))
        interior = (rw_interior){.end = band->rows};
    return rw_run_band(ctx, band, bases, &interior);
}
