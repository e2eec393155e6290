#include "ufunc/gufunc/shapes.h"

#include <inttypes.h>
#include <string.h>

#include "core/base/numbers.h"

typedef struct matcher {
    const rw_ufunc *ufunc;
    const rw_array *const *arrays;
    const rw_call_options *options;
    const rw_signature *signature;
    rw_core_shapes *shapes;
    int nargs;
} matcher;

static const char *role(const matcher *m, int k) { return k < m->ufunc->nin ? "input" : "output"; }
static int number(const matcher *m, int k) { return k < m->ufunc->nin ? k : k - m->ufunc->nin; }

static int kept_dims(const matcher *m, int k) {
    return m->options->keepdims && k >= m->ufunc->nin ? m->signature->counts[0] : 0;
}

/* How many of an operand's own axes are not loop dimensions. */
static int present_dims(const matcher *m, int k) {
    int count = kept_dims(m, k);
    for (int i = 0; i < m->signature->counts[k]; i++)
        count += !m->shapes->missing[m->signature->cores[k][i]];
    return count;
}

static rw_status check_keywords(const matcher *m) {
    const rw_ufunc *ufunc = m->ufunc;
    const rw_call_options *options = m->options;
    bool reduces = true, scalar_outputs = true, one_each = true;
    for (int k = 0; k < m->nargs; k++) {
        int count = m->signature->counts[k];
        reduces &= count == (k < ufunc->nin ? m->signature->counts[0] : 0);
        scalar_outputs &= k < ufunc->nin || !count;
        one_each &= count <= 1;
    }
    const char *problem = NULL;
    if (options->where)
        problem = "`where` is for elementwise ufuncs only";
    else if (options->axis && options->axes)
        problem = "cannot specify both `axis` and `axes`";
    else if (options->axis && (m->signature->ndims != 1 || !one_each))
        problem = "`axis` needs a single shared core dimension; use `axes`";
    else if (options->keepdims && !reduces)
        problem =
            "`keepdims` needs inputs with as many core dimensions each, and outputs with none";
    if (problem)
        return rw_fail(RW_ERR_TYPE, "%s: %s (the signature is %s)", ufunc->name, problem,
                       ufunc->signature);
    if (options->axes && options->naxes != m->nargs &&
        (options->naxes != ufunc->nin || !scalar_outputs))
        return rw_fail(RW_ERR_VALUE,
                       "%s: `axes` has %d entries for %d operands; only outputs without core "
                       "dimensions may be left out",
                       ufunc->name, options->naxes, m->nargs);
    return RW_OK;
}

/* An operand with too few axes loses its optional dimensions, and so do all the others. */
static rw_status drop_optional_dims(const matcher *m, int k) {
    int ndim = m->arrays[k]->ndim;
    for (int i = 0; i < m->signature->counts[k] && ndim < present_dims(m, k); i++) {
        int dim = m->signature->cores[k][i];
        if (m->signature->dims[dim].optional) {
            m->shapes->missing[dim] = true;
            m->shapes->sizes[dim] = 1;
        }
    }
    if (ndim >= present_dims(m, k))
        return RW_OK;
    return rw_fail(RW_ERR_VALUE,
                   "%s: %s %d does not have enough dimensions (has %d, and the signature %s "
                   "requires %d)",
                   m->ufunc->name, role(m, k), number(m, k), ndim, m->ufunc->signature,
                   present_dims(m, k));
}

/* Fills in the operand's own axes that are its `count` core dimensions, and marks them. */
static rw_status find_core_axes(const matcher *m, int k, int count, int *axes, bool *is_core) {
    const rw_call_options *options = m->options;
    const char *name = m->ufunc->name;
    const int *given = options->axis;
    if (options->axes && k < options->naxes) {
        given = options->axes[k].axes;
        if (options->axes[k].count != count || (count && !given))
            return rw_fail(RW_ERR_AXIS, "%s: %s %d has %d core dimensions, but `axes` gives it %d",
                           name, role(m, k), number(m, k), count,
                           given ? options->axes[k].count : 0);
    }
    for (int i = 0; i < count; i++) {
        rw_status status = rw_check_axis(name, given ? given[i] : i - count,
                                         m->shapes->operands[k].own_ndim, &axes[i]);
        if (status)
            return status;
        if (is_core[axes[i]])
            return rw_fail(RW_ERR_VALUE, "%s: `axes` repeats axis %d of %s %d", name, axes[i],
                           role(m, k), number(m, k));
        is_core[axes[i]] = true;
    }
    return RW_OK;
}

static rw_status place_operand(const matcher *m, int k) {
    rw_placement *place = &m->shapes->operands[k];
    int nloop = m->shapes->nloop, ncore = m->signature->counts[k], present = present_dims(m, k);
    place->own_ndim = m->arrays[k] ? m->arrays[k]->ndim : nloop + present;
    place->ndim = nloop + ncore + kept_dims(m, k);
    if (place->ndim > RW_MAX_DIMS)
        return rw_fail(RW_ERR_VALUE, "%s: %s %d needs %d loop and core dimensions; the most is %d",
                       m->ufunc->name, role(m, k), number(m, k), place->ndim, RW_MAX_DIMS);
    int core_axes[RW_MAX_DIMS] = {0};
    bool is_core[RW_MAX_DIMS] = {false};
    rw_status status = find_core_axes(m, k, present, core_axes, is_core);
    for (int i = nloop - 1, own = place->own_ndim - 1; i >= 0; i--) {
        while (own >= 0 && is_core[own])
            own--;
        place->axes[i] = own >= 0 ? own-- : -1;
    }
    for (int i = 0, next = 0; nloop + i < place->ndim; i++) {
        bool missing = i < ncore && m->shapes->missing[m->signature->cores[k][i]];
        place->axes[nloop + i] = missing ? -1 : core_axes[next++];
    }
    return status;
}

static int64_t extent_at(const matcher *m, int k, int place) {
    int axis = m->shapes->operands[k].axes[place];
    return axis < 0 ? 1 : m->arrays[k]->shape[axis];
}

/* Core dimensions do not broadcast. */
static rw_status read_core_sizes(const matcher *m, int k) {
    rw_core_shapes *shapes = m->shapes;
    rw_placement *place = &shapes->operands[k];
    for (int i = 0; shapes->nloop + i < place->ndim; i++) {
        int64_t one = 1;
        int64_t *size =
            i < m->signature->counts[k] ? &shapes->sizes[m->signature->cores[k][i]] : &one;
        int64_t extent = m->arrays[k] ? extent_at(m, k, shapes->nloop + i) : *size;
        if (*size >= 0 && extent != *size)
            return rw_fail(RW_ERR_VALUE,
                           "%s: %s %d has a mismatch in its core dimension %d, with the signature "
                           "%s (size %" PRId64 " is different from %" PRId64 ")",
                           m->ufunc->name, role(m, k), number(m, k), i, m->ufunc->signature, extent,
                           *size);
        if (extent < 0)
            return rw_fail(RW_ERR_VALUE,
                           "%s: no input gives the size of core dimension %d of output %d, with "
                           "the signature %s; pass `out`",
                           m->ufunc->name, i, number(m, k), m->ufunc->signature);
        place->shape[shapes->nloop + i] = *size = extent;
    }
    return RW_OK;
}

static rw_status broadcast_loop_dim(const matcher *m, int place) {
    int64_t extent = 1;
    for (int k = 0; k < m->nargs && extent == 1; k++)
        extent = m->arrays[k] ? extent_at(m, k, place) : 1;
    for (int k = 0; k < m->nargs; k++) {
        const rw_array *array = m->arrays[k];
        int64_t own = array ? extent_at(m, k, place) : extent;
        if (own != extent && (own != 1 || k >= m->ufunc->nin))
            return rw_fail(
                RW_ERR_VALUE,
                "%s: operands could not be broadcast together: %s %d of shape %s has "
                "%" PRId64 " in a loop dimension of size %" PRId64 ", with the signature %s",
                m->ufunc->name, role(m, k), number(m, k),
                rw_shape_text(array->ndim, array->shape).text, own, extent, m->ufunc->signature);
        m->shapes->operands[k].shape[place] = extent;
    }
    return RW_OK;
}

static rw_status read_sizes(const matcher *m) {
    rw_status status = RW_OK;
    /* Arrays first: a later `out` may give the size of an earlier output. */
    for (int k = 0; k < m->nargs && !status; k++)
        status = m->arrays[k] ? read_core_sizes(m, k) : RW_OK;
    for (int k = 0; k < m->nargs && !status; k++)
        status = m->arrays[k] ? RW_OK : read_core_sizes(m, k);
    for (int place = 0; place < m->shapes->nloop && !status; place++)
        status = broadcast_loop_dim(m, place);
    for (int k = 0; k < m->nargs && !status; k++)
        status = rw_check_shape(m->ufunc->name, m->shapes->operands[k].ndim,
                                m->shapes->operands[k].shape, 1);
    return status;
}

rw_status rw_match_signature(const rw_ufunc *ufunc, const rw_array *const *arrays,
                             const rw_call_options *options, rw_core_shapes *shapes) {
    matcher m = {ufunc, arrays, options, &shapes->signature, shapes, ufunc->nin + ufunc->nout};
    for (int dim = 0; dim < m.signature->ndims; dim++) {
        shapes->sizes[dim] = m.signature->dims[dim].size;
        shapes->missing[dim] = false;
    }
    rw_status status = check_keywords(&m);
    for (int k = 0; k < m.nargs && !status; k++)
        status = arrays[k] ? drop_optional_dims(&m, k) : RW_OK;
    shapes->nloop = shapes->nrecast = 0;
    for (int k = 0; k < m.nargs; k++)
        if (arrays[k])
            shapes->nloop = (int)rw_max(shapes->nloop, arrays[k]->ndim - present_dims(&m, k));
    for (int k = 0; k < m.nargs && !status; k++)
        status = place_operand(&m, k);
    return status ? status : read_sizes(&m);
}

void rw_standard_view(const rw_array *array, const rw_placement *placement, rw_array *view) {
    memcpy(view, array, offsetof(rw_array, shape));
    view->weak = RW_STRONG;
    view->ndim = placement->ndim;
    for (int i = 0; i < placement->ndim; i++) {
        int axis = placement->axes[i];
        view->shape[i] = axis < 0 ? 1 : array->shape[axis];
        view->strides[i] = axis < 0 ? 0 : array->strides[axis];
        view->whole_strides[i] = axis < 0 ? 0 : array->whole_strides[axis];
        if (axis == array->split)
            view->split = i;
    }
}
