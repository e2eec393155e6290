#include "core/graph/plan.h"

#include <limits.h>

#include "core/base/numbers.h"
#include "core/graph/band.h"
#include "core/graph/delays.h"

typedef struct planner {
    rw_schedule *schedule;
    rw_arena *work, *kept;
    int *made_in; /* for each node: the pass that stores it; -1 before all, INT_MAX for none */
    int *until;   /* the last pass after which something still refers to it */
} planner;

/* The stages of a band end together. */
static int end_of(const rw_kernel *kernel) {
    return kernel->band ? kernel->band->first + kernel->band->count - 1 : kernel->place;
}

static void find_lifetimes(const planner *p) {
    const rw_selection *selection = p->schedule->selection;
    for (int i = 0; i < selection->count; i++) {
        p->made_in[i] = rw_node_is_pending(selection->nodes[i]) ? INT_MAX : -1;
        p->until[i] = rw_is_kept(selection->nodes[i]) ? INT_MAX : -1;
    }
    for (const rw_kernel *kernel = p->schedule->first; kernel; kernel = kernel->next)
        for (const rw_kernel_store *store = kernel->stores; store && !kernel->sink;
             store = store->next)
            if (!p->schedule->nodes[store->node->number].temporary)
                p->made_in[store->node->number] = end_of(kernel);
    for (int i = selection->count - 1; i >= 0; i--) {
        const rw_node *node = selection->nodes[i];
        int until = p->made_in[i] == INT_MAX ? p->until[i] : p->made_in[i];
        for (int k = 0; k < node->nedges; k++)
            if (node->edges[k].node) {
                int *theirs = &p->until[node->edges[k].node->number];
                *theirs = (int)rw_max(*theirs, until);
            }
    }
}

static void list_outputs(const planner *p, const rw_kernel *kernel, rw_draft *drafts,
                         int *candidates, rw_planned_pass *result) {
    const rw_selection *selection = p->schedule->selection;
    int pass = end_of(kernel), most = 0, before = result->noutputs, count = 0;
    for (const rw_kernel *stage = kernel; stage && stage->place <= pass; stage = stage->next)
        most += stage->nodes;
    if (!result->outputs && !(result->outputs = rw_arena_take(p->kept, most, sizeof(rw_output))))
        return;
    for (const rw_kernel_store *store = kernel->stores; store; store = store->next)
        if ((!store->next || store->next->node != store->node) &&
            p->made_in[store->node->number] == pass)
            result->outputs[result->noutputs++] = (rw_output){store->node->number, -1};
    for (int i = 0; i < selection->count && result->noutputs > before; i++)
        if (p->until[i] == pass && p->made_in[i] < pass &&
            (!kernel->band ||
             rw_band_allows_donor(kernel->band, kernel->place, selection->nodes[i])))
            candidates[count++] = i;
    rw_donation donation = {result->noutputs - before, count, result->outputs + before, candidates};
    rw_choose_donors(selection, kernel->ndim, drafts, &donation);
    result->pass.delay = rw_delay_outputs(p->schedule, kernel, drafts, &donation, p->work, p->kept);
    for (int k = before; k < result->noutputs && kernel->band; k++)
        if (result->outputs[k].donor >= 0) {
            p->until[result->outputs[k].donor] = -1;
            kernel->band->band->overwrites = true;
        }
}

/* Sets `values` to 1 for the items that a store needs. */
static rw_program_room measure(int ndim, const rw_draft *draft, int *values) {
    rw_program_room room = {.ndim = ndim};
    for (int k = 0; k < draft->nstores; k++)
        if (draft->stores[k].item >= 0) {
            values[draft->stores[k].item] = 1;
            room.stores++;
        }
    for (int i = draft->nitems - 1; i >= 0; i--) {
        const rw_item *item = &draft->items[i];
        bool is_step = item->kind == RW_ITEM_STEP;
        for (int k = 0; values[i] && is_step && k < item->loop->nin; k++)
            values[item->inputs[k]] = 1;
        *(is_step ? &room.steps : &room.loads) += values[i];
    }
    room.results = room.steps;
    return room;
}

static int add_item(rw_program *program, const rw_item *item, const int *values) {
    const rw_walk *walk = &item->walk;
    if (item->kind == RW_ITEM_LOAD)
        return rw_program_load(program, walk->address, walk->strides, walk->itemsize);
    if (item->kind == RW_ITEM_COUNTER)
        return rw_program_count(program, walk->address.offset, walk->strides);
    int inputs[RW_MAX_ARGS];
    for (int k = 0; k < item->loop->nin; k++)
        inputs[k] = values[item->inputs[k]];
    return rw_program_step(program, item->loop, inputs, item->node->watched,
                           !item->node->immediate);
}

static void mark_delayed(const rw_delay *delay, rw_program *program) {
    for (int k = 0; k < program->nstores; k++)
        for (int i = 0; i < delay->count; i++)
            program->stores[k].cached |= program->stores[k].address.base == delay->outputs[i].base;
}

/* NULL if it has nothing to store, or for a lack of memory. */
static rw_program *build_program(const planner *p, const rw_kernel *kernel, const rw_draft *draft) {
    int *values = rw_arena_take(p->work, draft->nitems, sizeof *values);
    rw_program_room room = values ? measure(kernel->ndim, draft, values) : (rw_program_room){0};
    size_t bytes = RW_PROGRAM_BYTES(room.ndim, room.loads, room.stores, room.steps, room.results);
    void *memory = room.stores ? rw_arena_take(p->kept, 1, bytes) : NULL;
    if (!memory)
        return NULL;
    rw_program *program = rw_program_start(memory, room, draft->shape);
    for (int i = 0; i < draft->nitems; i++)
        if (values[i])
            values[i] = add_item(program, &draft->items[i], values);
    for (const rw_draft_store *store = draft->stores; store < draft->stores + draft->nstores;
         store++)
        if (kernel->sink == RW_SINK_READER)
            rw_program_store_caller_buffer(program, values[store->item],
                                           (int)(store - draft->stores), draft->nstores);
        else if (store->item >= 0)
            rw_program_store(program, values[store->item], store->walk.address,
                             store->walk.strides);
    if (kernel->band || kernel->feeds_reader)
        rw_mark_cached(p->schedule, kernel, program);
    return program;
}

static void build_pass(const planner *p, const rw_kernel *kernel, const rw_draft *drafts,
                       rw_pass *pass) {
    static const int c_order[RW_BLOCK_DIMS] = {0, 1, 2, 3, 4, 5};
    *pass = (rw_pass){0, rw_arena_take(p->kept, rw_count_drafts(drafts), sizeof(rw_region)),
                      kernel->ndim ? kernel->shape[0] : 1, pass->delay};
    for (const rw_draft *draft = drafts; draft && pass->regions; draft = draft->next) {
        rw_program *program = build_program(p, kernel, draft);
        const rw_range *rows = draft->region.along;
        if (program && pass->delay)
            mark_delayed(pass->delay, program);
        if (program)
            pass->regions[pass->count++] =
                (rw_region){program, rows->start, rows->step, rows->count};
    }
    bool by_rows = pass->count > 1 || kernel->sink == RW_SINK_READER || kernel->band ||
                   kernel->feeds_reader || pass->delay;
    for (int k = 0; k < pass->count; k++)
        rw_program_finish(pass->regions[k].program, by_rows ? c_order : NULL);
}

static rw_status build_passes(planner *p, bool may_assume, rw_plan *plan) {
    rw_schedule *schedule = p->schedule;
    int count = schedule->selection->count;
    rw_draft **drafts = rw_arena_take(p->work, schedule->nkernels, sizeof(rw_draft *));
    int *candidates = rw_arena_take(p->work, count, sizeof(int));
    p->made_in = rw_arena_take(p->work, count, sizeof(int));
    p->until = rw_arena_take(p->work, count, sizeof(int));
    rw_assumptions assumptions = {may_assume ? p->kept : NULL, NULL};
    if (p->work->status || rw_draft_kernels(schedule, p->work, &assumptions, drafts))
        return p->work->status;
    plan->assumptions = assumptions.first;
    rw_status status = rw_form_bands(schedule, drafts, p->work, p->kept);
    if (status)
        return status;
    find_lifetimes(p);
    plan->passes = rw_arena_take(p->kept, schedule->nkernels, sizeof *plan->passes);
    for (const rw_kernel *kernel = schedule->first; kernel && !p->kept->status;
         kernel = kernel->next, plan->npasses++) {
        rw_planned_pass *pass = &plan->passes[plan->npasses];
        if (!kernel->sink)
            list_outputs(p, kernel, drafts[plan->npasses], candidates,
                         &plan->passes[end_of(kernel)]);
        if (!kernel->reduces)
            build_pass(p, kernel, drafts[plan->npasses], &pass->pass);
        if (kernel->band && !kernel->reduces)
            rw_count_band_rows(kernel, &pass->pass);
        pass->feeds_reader = kernel->feeds_reader && !pass->pass.delay;
        if (kernel->band) {
            pass->band = kernel->band->band;
            pass->band->stages[kernel->place - kernel->band->first].pass = &pass->pass;
        }
    }
    return p->work->status ? p->work->status : p->kept->status;
}

rw_status rw_plan_create(const rw_selection *selection, bool may_assume, rw_plan **result) {
    rw_arena work = {0}, kept = {0};
    rw_plan *plan = rw_arena_take(&kept, 1, sizeof *plan);
    if (!plan)
        return kept.status;
    rw_schedule schedule;
    rw_status status = rw_schedule_kernels(selection, &work, &schedule);
    if (!status)
        status = build_passes(&(planner){&schedule, &work, &kept, NULL, NULL}, may_assume, plan);
    rw_arena_free(&work);
    if (status) {
        rw_arena_free(&kept);
        return status;
    }
    plan->references = 1;
    plan->arena = kept;
    *result = plan;
    return RW_OK;
}

void rw_plan_warm(const rw_context *ctx, rw_plan *plan) {
    for (int k = 0; k < plan->npasses; k++)
        rw_warm_pass(ctx, &plan->passes[k].pass, &plan->passes[k].heat);
}

void rw_plan_drop(rw_plan *plan) {
    if (!plan || --plan->references)
        return;
    for (int k = 0; k < plan->npasses; k++)
        rw_heat_free(&plan->passes[k].heat);
    rw_arena arena = plan->arena;
    rw_arena_free(&arena);
}
