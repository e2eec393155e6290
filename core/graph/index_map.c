#include "core/graph/index_map.h"

#include <string.h>

#include "core/base/numbers.h"

static int64_t gcd(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return rw_abs(a);
}

static rw_index_rule reduced(rw_index_rule rule) {
    if (rule.divisor == 1)
        return rule;
    int64_t common = gcd(gcd(rule.start, rule.step), rule.divisor);
    return (rw_index_rule){rule.axis, rule.start / common, rule.step / common,
                           rule.divisor / common};
}

void rw_packed_strides(const rw_block_form *form, int64_t *strides) {
    int64_t stride = form->dtype->itemsize;
    for (int axis = form->ndim - 1; axis >= 0; stride *= form->shape[axis--])
        strides[axis] = stride;
}

void rw_edge_to_all(rw_node *node, rw_edge *result) {
    result->node = node;
    result->dtype = node->form.dtype;
    result->offset = 0;
    rw_packed_strides(&node->form, result->strides);
}

void rw_shape_of_edge(const rw_node *node, int k, int64_t *shape) {
    for (int axis = 0; axis < node->form.ndim; axis++)
        shape[axis] = node->kind == RW_NODE_PIECES ? node->ranges[k].along[axis].count
                                                   : node->form.shape[axis];
}

bool rw_forms_equal(const rw_block_form *a, const rw_block_form *b) {
    bool equal = a->dtype == b->dtype && a->ndim == b->ndim;
    for (int axis = 0; equal && axis < a->ndim; axis++)
        equal = a->shape[axis] == b->shape[axis];
    return equal;
}

rw_ranges rw_whole_ranges(const rw_block_form *form) {
    rw_ranges ranges = {0};
    for (int axis = 0; axis < form->ndim; axis++)
        ranges.along[axis] = (rw_range){0, 1, form->shape[axis]};
    return ranges;
}

/* Gives the quotient and leaves the remainder. Division is slow, and the quotient mostly 0 or 1. */
static int64_t take_multiples(int64_t *value, int64_t unit) {
    int64_t count = *value >= 0 && *value / 2 < unit ? *value >= unit : *value / unit;
    *value -= count * unit;
    return count;
}

bool rw_index_map_of(const rw_edge *edge, int ndim, const int64_t *shape, const rw_block_form *form,
                     rw_index_map *result) {
    if (edge->dtype != form->dtype || form->ndim < 0 || !form->dtype->itemsize)
        return false;
    int64_t strides[RW_BLOCK_DIMS], rest = edge->offset;
    rw_packed_strides(form, strides);
    for (int own = 0; own < form->ndim; own++)
        result->rules[own] = rw_fixed_index(take_multiples(&rest, strides[own]));
    if (rest)
        return false;
    for (int axis = 0; axis < ndim; axis++) {
        if (!edge->strides[axis] || shape[axis] == 1)
            continue;
        int own = 0;
        int64_t step = 0;
        for (; own < form->ndim; own++) {
            rest = edge->strides[axis];
            step = take_multiples(&rest, strides[own]);
            if (!rest)
                break;
        }
        if (own == form->ndim || result->rules[own].axis >= 0)
            return false;
        rw_index_rule *rule = &result->rules[own];
        rule->axis = axis;
        rule->step = step;
        int64_t last = rule->start + rule->step * (shape[axis] - 1);
        if (last < 0 || last >= form->shape[own])
            return false;
    }
    return true;
}

void rw_index_map_compose(int ndim, const rw_index_map *outer, const rw_index_map *inner,
                          rw_index_map *result) {
    for (int axis = 0; axis < ndim; axis++) {
        rw_index_rule rule = outer->rules[axis];
        if (rule.axis >= 0) {
            const rw_index_rule *first = &inner->rules[rule.axis];
            rule = reduced((rw_index_rule){first->axis,
                                           rule.start * first->divisor + rule.step * first->start,
                                           rule.step * first->step, rule.divisor * first->divisor});
        }
        result->rules[axis] = rule;
    }
}

void rw_index_map_into(int ndim, const rw_ranges *ranges, const rw_index_map *map,
                       rw_index_map *result) {
    for (int axis = 0; axis < ndim; axis++) {
        rw_index_rule rule = map->rules[axis];
        const rw_range *range = &ranges->along[axis];
        rule.start -= range->start * rule.divisor;
        rule.divisor *= range->step;
        result->rules[axis] = range->count == 1 ? rw_fixed_index(0) : reduced(rule);
    }
}

static int64_t floor_divide(int64_t a, int64_t b) { return b == 1 ? a : a / b - (a % b < 0); }

rw_overlap rw_overlap_of(const rw_index_rule *rule, int64_t count, const rw_range *range) {
    /* The numerators that are wanted, less the rule's start, are `low` to `high`, `apart` apart. */
    int64_t apart = range->step * rule->divisor;
    int64_t low = range->start * rule->divisor - rule->start;
    int64_t high = low + (range->count - 1) * apart;
    int64_t common = apart == 1 ? 1 : gcd(rule->step, apart);
    if (common > 1 && low % common)
        return (rw_overlap){0, 0, 1};
    if (!rule->step)
        return (rw_overlap){0, low <= 0 && high >= 0, 1};
    int64_t step = rw_abs(rule->step);
    int64_t first = -floor_divide(rule->step > 0 ? -low : high, step);
    int64_t last = floor_divide(rule->step > 0 ? high : -low, step);
    return (rw_overlap){rw_max(0, first), rw_min(count, last + 1), apart / common};
}

static bool is_patch(const rw_node *node) { return node->kind == RW_NODE_PIECES && node->written; }

static bool reaches(const rw_node *patch, const int64_t *shape, const rw_index_map *map) {
    for (int own = 0; own < patch->form.ndim; own++) {
        const rw_index_rule *rule = &map->rules[own];
        rw_overlap overlap = rw_overlap_of(rule, rule->axis < 0 ? 1 : shape[rule->axis],
                                           &patch->ranges[1].along[own]);
        if (overlap.first >= overlap.end)
            return false;
    }
    return true;
}

rw_node *rw_last_write_to(const rw_edge *view, int ndim, const int64_t *shape) {
    rw_node *node = view->node;
    rw_index_map map;
    if (!is_patch(node) || !rw_index_map_of(view, ndim, shape, &node->form, &map))
        return node;
    while (is_patch(node) && rw_forms_equal(&node->form, &view->node->form) &&
           !reaches(node, shape, &map))
        node = node->edges[0].node;
    return node;
}
