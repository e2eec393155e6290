#include "core/graph/donors.h"

#include "core/base/numbers.h"

typedef struct gift {
    int ndim;
    rw_draft *drafts;
    const rw_node *output;
    int base; /* the donor's */
} gift;

static bool loads_donor(const gift *g, const rw_item *item) {
    return item->kind == RW_ITEM_LOAD && item->walk.address.base == g->base;
}

bool rw_stores_what_is_there(const rw_draft *draft, const rw_draft_store *store, int base) {
    const rw_item *item = &draft->items[store->item];
    return item->kind == RW_ITEM_LOAD && item->walk.address.base == base &&
           rw_walks_equal(&item->walk, &store->walk);
}

static bool changes_nothing(const gift *g, const rw_draft *draft, const rw_draft_store *store) {
    return rw_stores_what_is_there(draft, store, g->base);
}

static bool changes_donor(const gift *g, const rw_draft *draft, const rw_draft_store *store) {
    return store->node == g->output && !changes_nothing(g, draft, store);
}

static bool index_map_of(const gift *g, const rw_draft *draft, const rw_walk *walk,
                         rw_index_map *map) {
    return rw_index_map_of_walk(walk, g->ndim, draft->shape, &g->output->form, map);
}

static int64_t count_of(const rw_draft *draft, const rw_index_rule *rule) {
    return rule->axis < 0 ? 1 : draft->shape[rule->axis];
}

static bool is_disjoint(const gift *g, const rw_draft *reader, const rw_index_map *read,
                        const rw_draft *writer, const rw_walk *walk) {
    rw_index_map written;
    if (!index_map_of(g, writer, walk, &written))
        return false;
    for (int own = 0; own < g->output->form.ndim; own++) {
        const rw_index_rule *rule = &written.rules[own];
        rw_range range = {rule->start, rw_max(1, rule->step), count_of(writer, rule)};
        rw_overlap overlap =
            rw_overlap_of(&read->rules[own], count_of(reader, &read->rules[own]), &range);
        if (overlap.first >= overlap.end)
            return true;
    }
    return false;
}

static bool is_stored_as_it_is(const rw_draft *draft, int item) {
    for (int k = 0; k < draft->nstores; k++)
        if (draft->stores[k].item == item)
            return true;
    return false;
}

/* A tile may replace the very elements that it has read. The output's stores never overlap. */
static bool is_safe_load(const gift *g, const rw_draft *reader, int item) {
    const rw_walk *walk = &reader->items[item].walk;
    for (const rw_draft_store *own = reader->stores; own < reader->stores + reader->nstores; own++)
        if (own->node == g->output && rw_walks_equal(walk, &own->walk))
            return changes_nothing(g, reader, own) || !is_stored_as_it_is(reader, item);
    rw_index_map read;
    bool known = index_map_of(g, reader, walk, &read);
    for (const rw_draft *writer = g->drafts; writer; writer = writer->next)
        for (int k = 0; k < writer->nstores; k++)
            if (changes_donor(g, writer, &writer->stores[k]) &&
                !(known && is_disjoint(g, reader, &read, writer, &writer->stores[k].walk)))
                return false;
    return true;
}

static bool is_safe(const gift *g) {
    for (const rw_draft *draft = g->drafts; draft; draft = draft->next)
        for (int item = 0; item < draft->nitems; item++)
            if (loads_donor(g, &draft->items[item]) && !is_safe_load(g, draft, item))
                return false;
    return true;
}

static bool spares_stores(const gift *g) {
    for (const rw_draft *draft = g->drafts; draft; draft = draft->next)
        for (int k = 0; k < draft->nstores; k++)
            if (draft->stores[k].node == g->output && changes_nothing(g, draft, &draft->stores[k]))
                return true;
    return false;
}

static void accept(const gift *g) {
    for (rw_draft *draft = g->drafts; draft; draft = draft->next)
        for (rw_draft_store *store = draft->stores; store < draft->stores + draft->nstores; store++)
            if (store->node == g->output) {
                store->walk.address.base = g->base;
                store->item = changes_nothing(g, draft, store) ? -1 : store->item;
            }
}

bool rw_has_users_loop(const rw_draft *draft) {
    for (; draft; draft = draft->next)
        for (const rw_item *item = draft->items; item < draft->items + draft->nitems; item++)
            if (item->kind == RW_ITEM_STEP &&
                (!(item->loop->flags & RW_LOOP_BUILTIN) || item->loop->flags & RW_LOOP_CAN_FAIL))
                return true;
    return false;
}

void rw_choose_donors(const rw_selection *selection, int ndim, rw_draft *drafts,
                      rw_donation *donation) {
    rw_output *outputs = donation->outputs;
    int *candidates = donation->candidates;
    if (!donation->ncandidates || rw_has_users_loop(drafts))
        return;
    /* First the pairs in which the donor is an earlier version. */
    for (int round = 0; round < 2; round++)
        for (rw_output *output = outputs; output < outputs + donation->noutputs; output++)
            for (int k = 0; k < donation->ncandidates && output->donor < 0; k++) {
                const rw_node *donor = selection->nodes[candidates[k]];
                gift g = {ndim, drafts, selection->nodes[output->node], rw_node_base(donor)};
                if (donor->bytes != g.output->bytes || spares_stores(&g) != !round || !is_safe(&g))
                    continue;
                accept(&g);
                output->donor = candidates[k];
                candidates[k] = candidates[--donation->ncandidates];
            }
}
