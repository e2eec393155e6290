/* Linear interpolation: a search, and then the line through the samples on either side. */
#include "rankwise/sort.h"

#include <math.h>
#include <string.h>

#include "core/array/check.h"
#include "core/array/fingerprint.h"
#include "core/base/numbers.h"
#include "core/comm/local.h"
#include "core/comm/profile.h"
#include "core/exec/parallel.h"
#include "core/move/block.h"
#include "core/ops/map/map.h"
#include "core/ops/map/scalar.h"
#include "core/ops/sort/table.h"
#include "rankwise/select.h"

static const char operation[] = "interp";

enum { TASK = 4096, WORK_PER_POINT = 4 };
enum { BELOW, ABOVE };

typedef struct plan {
    const rw_dtype *dtype;
    int64_t parts, samples, count;
    bool has_outside[2];
    double outside[2][2];
    /* Whole tables; or, if `picked`, the samples below and above each point. */
    bool picked;
    rw_array *xp[2], *fp[2];
    rw_array *x, *places, *result;
} plan;

static const void *data_of(const rw_array *packed) { return rw_block_data(packed); }

/* NumPy's arithmetic, which multiplies by a reciprocal for complex samples only. */
static inline double on_line(double x, double x0, double x1, double y0, double y1, int64_t parts) {
    double slope = parts == 1 ? (y1 - y0) / (x1 - x0) : (y1 - y0) * (1 / (x1 - x0));
    double y = slope * (x - x0) + y0;
    if (isnan(y))
        y = slope * (x - x1) + y1;
    return isnan(y) && y0 == y1 ? y0 : y;
}

static inline void interpolate(const plan *p, int64_t first, int64_t end, int64_t parts) {
    const double *points = data_of(p->x), *x0 = data_of(p->xp[BELOW]), *x1 = data_of(p->xp[ABOVE]);
    const double *y0 = data_of(p->fp[BELOW]), *y1 = data_of(p->fp[ABOVE]);
    const int64_t *places = data_of(p->places);
    double *out = (double *)p->result->buffer->data;
    for (int64_t i = first; i < end; i++) {
        int64_t below = p->picked ? i : rw_max(0, places[i] - 1);
        int64_t above = p->picked ? i : rw_min(p->samples - 1, places[i]);
        double x = points[i];
        for (int64_t k = 0; k < parts; k++) {
            double y = y0[below * parts + k];
            if (x > x0[below] && x < x1[above])
                y = on_line(x, x0[below], x1[above], y, y1[above * parts + k], parts);
            else if (isnan(x) && p->samples > 1)
                y = k ? 0 : x;
            else if (x < x0[below] && p->has_outside[BELOW])
                y = p->outside[BELOW][k];
            else if (x > x1[above] && p->has_outside[ABOVE])
                y = p->outside[ABOVE][k];
            out[i * parts + k] = y;
        }
    }
}

static void interpolate_task(void *data, int64_t task, int thread) {
    (void)thread;
    const plan *p = data;
    int64_t end = rw_min(p->count, (task + 1) * TASK);
    if (p->parts == 1)
        interpolate(p, task * TASK, end, 1);
    else
        interpolate(p, task * TASK, end, 2);
}

static rw_status check_cast(const char *name, const rw_array *array, const rw_dtype *dtype) {
    if (rw_can_cast(array->dtype, dtype, RW_CAST_SAFE))
        return RW_OK;
    return rw_fail(RW_ERR_TYPE, "%s: cannot cast %s from %s to %s safely", operation, name,
                   array->dtype->name, dtype->name);
}

static rw_status read_outside(plan *p, int side, const rw_array *value) {
    const char *name = side == BELOW ? "left" : "right";
    if (!(p->has_outside[side] = value))
        return RW_OK;
    if (value->ndim)
        return rw_fail(RW_ERR_VALUE, "%s: %s must be 0-d", operation, name);
    rw_array *converted = NULL;
    rw_status status = check_cast(name, value, p->dtype);
    if (status || (status = rw_scalar_convert(value, p->dtype, &converted)))
        return status;
    memcpy(p->outside[side], data_of(converted), (size_t)p->dtype->itemsize);
    rw_array_free(converted);
    return RW_OK;
}

static rw_status check(const rw_array *x, const rw_array *xp, const rw_array *fp, plan *p) {
    if (!xp || !fp)
        return rw_fail(RW_ERR_VALUE, "%s: xp or fp is NULL", operation);
    rw_status status = rw_check_same_context(operation, x, xp);
    if (status || (status = rw_check_same_context(operation, x, fp)))
        return status;
    if (xp->ndim != 1 || fp->ndim != 1 || xp->shape[0] != fp->shape[0])
        return rw_fail(RW_ERR_VALUE,
                       "%s: xp and fp must be vectors of the same length, not of shapes %s and %s",
                       operation, rw_shape_text(xp->ndim, xp->shape).text,
                       rw_shape_text(fp->ndim, fp->shape).text);
    if (!xp->shape[0] && rw_array_size(x))
        return rw_fail(RW_ERR_VALUE, "%s: array of sample points is empty", operation);
    p->parts = fp->dtype->kind == 'c' ? 2 : 1;
    p->dtype = p->parts == 2 ? rw_complex128 : rw_float64;
    p->samples = xp->shape[0];
    p->count = rw_local_shape(x, NULL);
    if ((status = check_cast("x", x, rw_float64)) || (status = check_cast("xp", xp, rw_float64)))
        return status;
    return check_cast("fp", fp, p->dtype);
}

static rw_status whole_table(const rw_array *table, const rw_dtype *dtype, rw_array **both) {
    rw_array *copy = NULL;
    rw_status status = rw_is_split(table) ? rw_gather(table, RW_ALL_RANKS, &copy) : RW_OK;
    if (!status)
        status = rw_block_as(copy ? copy : table, dtype, &both[BELOW]);
    rw_array_free(copy);
    return status ? status : rw_array_share(both[BELOW], &both[ABOVE]);
}

/* `table[places]`, clipped, as `dtype` and with the blocks of `places`. */
static rw_status pick(const rw_array *table, const rw_array *places, const rw_dtype *dtype,
                      rw_array **result) {
    rw_array *taken = NULL;
    rw_status status = rw_take(table, places, 0, RW_TAKE_CLIP, &taken);
    rw_array_spec spec = rw_array_spec_like(places, dtype);
    if (!status)
        status = rw_array_create(table->ctx, &spec, result);
    status = rw_agree(table->ctx, status, operation, 0);
    if (!status)
        status = rw_map_copy(operation, *result, taken, NULL);
    rw_array_free(taken);
    return rw_agree(table->ctx, status, operation, 0);
}

static rw_status pick_samples(plan *p, const rw_array *xp, const rw_array *fp) {
    rw_status status = rw_searchsorted(xp, p->x, RW_SIDE_RIGHT, &p->places);
    for (int side = ABOVE; side >= BELOW && !status; side--) {
        int64_t *places = (int64_t *)p->places->buffer->data;
        for (int64_t i = 0; side == BELOW && i < p->count; i++)
            places[i]--;
        status = pick(xp, p->places, rw_float64, &p->xp[side]);
        if (!status)
            status = pick(fp, p->places, p->dtype, &p->fp[side]);
    }
    return status;
}

static rw_status whole_samples(plan *p, const rw_array *xp, const rw_array *fp, bool collective) {
    rw_status status = whole_table(xp, rw_float64, p->xp);
    if (rw_is_split(fp))
        status = rw_agree(xp->ctx, status, operation, 0);
    if (!status)
        status = whole_table(fp, p->dtype, p->fp);
    if (collective)
        status = rw_agree(xp->ctx, status, operation, 0);
    return status ? status : rw_searchsorted(p->xp[BELOW], p->x, RW_SIDE_RIGHT, &p->places);
}

static bool must_stay_split(const rw_array *table, const rw_array *x) {
    return rw_is_split(table) && !rw_table_is_small(table, x);
}

rw_status rw_interp(const rw_array *x, const rw_array *xp, const rw_array *fp,
                    const rw_interp_options *options, rw_array **result) {
    plan p = {0};
    rw_interp_options given;
    rw_status status = rw_check_handles(operation, x, result);
    if (!status)
        status = rw_read_options(operation, options, &given, sizeof given);
    if (status || (status = check(x, xp, fp, &p)))
        return status;
    RW_PROFILED(x->ctx, operation);
    p.picked = must_stay_split(xp, x) || must_stay_split(fp, x);
    uint64_t fingerprint = rw_call_fingerprint(
        0, operation, 5, 5, (const rw_array *[]){x, xp, fp, given.left, given.right});
    status = read_outside(&p, BELOW, given.left);
    if (!status)
        status = read_outside(&p, ABOVE, given.right);
    if (!status)
        status = rw_block_as(x, rw_float64, &p.x);
    bool collective = rw_is_split(xp) || rw_is_split(fp);
    if (collective)
        status = rw_agree(x->ctx, status, operation, fingerprint);
    if (!status)
        status = p.picked ? pick_samples(&p, xp, fp) : whole_samples(&p, xp, fp, collective);
    rw_array_spec spec = {p.dtype, x->ndim, x->shape, x->split, x->layout, .tag = fingerprint};
    if (!status)
        status = rw_array_create(x->ctx, &spec, result);
    if (collective)
        status = rw_agree(x->ctx, status, operation, fingerprint);
    else if (rw_is_split(x))
        status = rw_end_local_call(x->ctx, status, operation, fingerprint);
    p.result = *result;
    if (!status)
        rw_parallel_for(x->ctx, NULL, rw_threads_for(x->ctx, p.count * WORK_PER_POINT),
                        rw_divide_up(p.count, TASK), interpolate_task, &p);
    rw_array *held[] = {p.xp[BELOW], p.xp[ABOVE], p.fp[BELOW], p.fp[ABOVE], p.x, p.places};
    for (size_t k = 0; k < sizeof held / sizeof(rw_array *); k++)
        rw_array_free(held[k]);
    return rw_array_keep_if(status, result);
}
