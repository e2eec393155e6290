/*
 * Reading a key. Its basic entries become a view, in which every array has a full slice. As in
 * NumPy, the selected elements stand where the arrays do if nothing but integers lies between
 * them, and otherwise in front.
 */
#include <inttypes.h>

#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/move/block.h"
#include "core/ops/select/selection.h"

/* Every axis may be dropped and as many added, around one ellipsis. */
enum { MOST_ENTRIES = 2 * RW_MAX_DIMS + 1 };

typedef struct reader {
    rw_selection *selection;
    const rw_array *array;
    int rest;            /* the axes that an ellipsis stands for */
    int axis, view_axis; /* the next of each */
    int count;
    rw_index basic[MOST_ENTRIES + RW_MAX_DIMS + 1];
    int view_axes[RW_MAX_DIMS];
    int groups; /* of adjacent arrays and integers */
    bool in_group;
} reader;

static bool is_mask(const rw_selection *selection, const rw_array *array) {
    return array->dtype == rw_bool && !selection->bools_count;
}

static rw_status check_array(const rw_array *array, const rw_array *index) {
    char kind = index->dtype->kind;
    if (index->ctx != array->ctx)
        return rw_fail(RW_ERR_VALUE, "the array and its index belong to different contexts");
    if (kind != 'b' && kind != 'i' && kind != 'u')
        return rw_fail(RW_ERR_INDEX,
                       "arrays used as indices must be of integer (or boolean) type, not %s",
                       index->dtype->name);
    return RW_OK;
}

static rw_status check_key(reader *r, int count, const rw_selector *key) {
    if (count < 0 || (count && !key))
        return rw_fail(RW_ERR_VALUE, "%s: the key is NULL, or its length is negative",
                       r->selection->operation);
    int used = 0;
    for (int i = 0; i < count && i < MOST_ENTRIES; i++) {
        const rw_array *index = key[i].array;
        rw_status status = index ? check_array(r->array, index) : RW_OK;
        if (status)
            return status;
        if (index)
            used += is_mask(r->selection, index) ? index->ndim : 1;
        else
            used += key[i].basic.kind == RW_INDEX_SLICE || key[i].basic.kind == RW_INDEX_INTEGER;
    }
    r->rest = r->array->ndim - used;
    if (r->rest < 0 || count > MOST_ENTRIES)
        return rw_fail(RW_ERR_INDEX,
                       "too many indices for array: array is %d-dimensional, but %d were indexed",
                       r->array->ndim, count > MOST_ENTRIES ? count : used);
    return RW_OK;
}

static void add_basic(reader *r, rw_index entry) {
    r->basic[r->count++] = entry;
    if (entry.kind == RW_INDEX_ELLIPSIS) {
        r->axis += r->rest;
        r->view_axis += r->rest;
        r->rest = 0;
        return;
    }
    r->axis += entry.kind == RW_INDEX_SLICE || entry.kind == RW_INDEX_INTEGER;
    r->view_axis += entry.kind != RW_INDEX_INTEGER;
}

static rw_status add_indexed_axis(reader *r, rw_index_kind kind) {
    rw_selection *s = r->selection;
    if (s->count == RW_MAX_DIMS)
        return rw_fail(RW_ERR_INDEX, "the index would give more than %d dimensions", RW_MAX_DIMS);
    s->source_axes[s->count] = r->axis;
    r->view_axes[s->count++] = r->view_axis;
    add_basic(r, (rw_index){kind, RW_OPEN, RW_OPEN, 1});
    return RW_OK;
}

/* A 0-d mask stands for one of length 1 on a new axis. NumPy lets an empty one fit any length. */
static rw_status add_mask(reader *r, const rw_array *mask) {
    rw_selection *s = r->selection;
    int place = s->count;
    rw_status status = mask->ndim ? RW_OK : add_indexed_axis(r, RW_INDEX_NEW_AXIS);
    for (int axis = 0; axis < mask->ndim && !status; axis++) {
        int64_t extent = r->array->shape[r->axis];
        if (mask->shape[axis] && mask->shape[axis] != extent)
            return rw_fail(RW_ERR_INDEX,
                           "boolean index did not match indexed array along axis %d; size of axis "
                           "is %" PRId64 " but size of corresponding boolean axis is %" PRId64,
                           r->axis, extent, mask->shape[axis]);
        status = add_indexed_axis(r, RW_INDEX_SLICE);
    }
    if (status)
        return status;
    s->is_mask[place] = true;
    return mask->ndim ? rw_array_share(mask, &s->arrays[place])
                      : rw_broadcast_to(mask, 1, (int64_t[]){1}, &s->arrays[place]);
}

static rw_status add_integer(reader *r, const rw_array *index) {
    rw_array *wide = NULL;
    rw_status status = rw_block_as(index, rw_int64, &wide);
    if (status)
        return status;
    int64_t row = *(const int64_t *)rw_block_data(wide);
    if (r->selection->mode != RW_TAKE_RAISE)
        row = rw_fit_index(row, r->array->shape[r->axis], r->selection->mode);
    add_basic(r, (rw_index){.kind = RW_INDEX_INTEGER, .start = row});
    rw_array_free(wide);
    return RW_OK;
}

static rw_status add_entry(reader *r, const rw_selector *entry) {
    rw_selection *s = r->selection;
    bool advanced = entry->array || entry->basic.kind == RW_INDEX_INTEGER;
    if (advanced && !r->in_group)
        s->first = r->groups++ ? 0 : r->view_axis;
    r->in_group = advanced;
    s->fingerprint =
        s->collective ? rw_input_fingerprint(s->fingerprint, s->operation, entry->array) : 0;
    if (!entry->array) {
        add_basic(r, entry->basic);
        return RW_OK;
    }
    if (is_mask(s, entry->array))
        return add_mask(r, entry->array);
    if (!entry->array->ndim)
        return add_integer(r, entry->array);
    rw_status status = add_indexed_axis(r, RW_INDEX_SLICE);
    return status ? status : rw_array_share(entry->array, &s->arrays[s->count - 1]);
}

static rw_status bring_together(const reader *r, const rw_array *view) {
    rw_selection *s = r->selection;
    int order[RW_MAX_DIMS], indexed = 0, others = 0;
    for (int axis = 0; axis < view->ndim; axis++) {
        if (indexed < s->count && r->view_axes[indexed] == axis) {
            order[s->first + indexed++] = axis;
        } else {
            order[others + (others < s->first ? 0 : s->count)] = axis;
            others++;
        }
    }
    return rw_transpose(view, order, &s->view);
}

rw_status rw_selection_read(rw_selection *selection, const rw_array *array, int count,
                            const rw_selector *key) {
    selection->collective =
        rw_is_split(array) || (selection->value && rw_is_split(selection->value));
    for (int i = 0; key && i < count; i++)
        selection->collective |= key[i].array && rw_is_split(key[i].array);
    if (selection->collective && !selection->value) /* a replicated table, perhaps */
        selection->fingerprint = rw_input_fingerprint(0, selection->operation, array);
    reader r = {.selection = selection, .array = array};
    rw_status status = check_key(&r, count, key);
    for (int i = 0; i < count && !status; i++)
        status = add_entry(&r, &key[i]);
    if (status)
        return status;
    /* One element of a split array would be a copy, but with an axis it is a view. */
    selection->one_element = !r.view_axis && r.axis == array->ndim;
    if (selection->one_element)
        add_basic(&r, (rw_index){.kind = RW_INDEX_NEW_AXIS});
    rw_array *view = NULL;
    status = rw_slice(array, r.count, r.basic, &view);
    if (!status)
        status = bring_together(&r, view);
    rw_array_free(view);
    if (!status)
        selection->fingerprint =
            rw_array_fingerprint(rw_hash(selection->fingerprint, selection->mode), selection->view);
    return status;
}
