/* Counting into bins: a bin number for each element, which may stay pending, and then `add.at`. */
#include <inttypes.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/ops/map/map.h"
#include "rankwise/indexed.h"
#include "rankwise/view.h"
#include "ufunc/methods/at.h"
#include "ufunc/methods/bins.h"
#include "ufunc/methods/method.h"

enum { MOST_REPLICATED_BINS = 1 << 18 };

/* `model` is a split operand, if there is one. Without weights, each element counts 1. */
static rw_status add_up(rw_status status, const char *operation, const rw_array *model, int ndim,
                        const int64_t *shape, int split, const rw_array *const *bins,
                        const rw_array *weights, const rw_dtype *dtype, rw_array **result) {
    rw_array *one = NULL;
    if (!status)
        status = rw_full(model->ctx, dtype, ndim, shape, split, NULL, result);
    if (!status && !weights)
        status = rw_scalar_int(model->ctx, 1, &one);
    status = status ? rw_refuse(status, operation, model)
                    : rw_update_at(rw_builtin("add"), *result, ndim, bins, weights ? weights : one,
                                   true);
    rw_array_free(one);
    return rw_array_keep_if(status, result);
}

static rw_status check_like(const char *operation, const char *what, const rw_array *array,
                            const rw_array *other) {
    if (other && (other->ndim != array->ndim ||
                  memcmp(other->shape, array->shape, (size_t)array->ndim * sizeof(int64_t)) != 0))
        return rw_fail(RW_ERR_VALUE, "%s: %s of shape %s do not match values of shape %s",
                       operation, what, rw_shape_text(other->ndim, other->shape).text,
                       rw_shape_text(array->ndim, array->shape).text);
    return rw_check_context(operation, array, other);
}

static rw_status check_bincount(const rw_array *values, const rw_array *weights,
                                int64_t minlength) {
    if (values->ndim != 1)
        return rw_fail(RW_ERR_VALUE, "bincount: the values must be a vector, not of shape %s",
                       rw_shape_text(values->ndim, values->shape).text);
    if (!strchr("biu", values->dtype->kind))
        return rw_fail(RW_ERR_TYPE, "bincount: the values must be integers, not %s",
                       values->dtype->name);
    if (weights && !rw_can_cast(weights->dtype, rw_float64, RW_CAST_SAFE))
        return rw_fail(RW_ERR_TYPE, "bincount: cannot cast weights of %s safely to float64",
                       weights->dtype->name);
    if (minlength < 0)
        return rw_fail(RW_ERR_VALUE, "bincount: minlength must not be negative, but is %" PRId64,
                       minlength);
    return check_like("bincount", "weights", values, weights);
}

/* As uint64 a negative value is larger than any other, so one pass finds both. */
static rw_status find_length(const rw_array *values, int64_t *length) {
    rw_array *largest = NULL;
    const char *data = NULL;
    rw_status status = rw_reduce(rw_builtin("maximum"), values,
                                 RW_OPTIONS(rw_reduce_options, .dtype = rw_uint64), &largest);
    if (!status)
        status = rw_array_read(largest, &data);
    int64_t value = status ? 0 : *(const int64_t *)data;
    rw_array_free(largest);
    if (value < 0 || value == INT64_MAX)
        return rw_fail(RW_ERR_VALUE, "bincount: the values must be from 0, and below 2^63 - 1");
    *length = rw_max(*length, value + 1);
    return status;
}

static rw_status count_up(rw_status status, const rw_array *model, int64_t length,
                          const rw_array *bins, const rw_array *weights, rw_array **result) {
    int split = rw_is_split(model) && length > MOST_REPLICATED_BINS ? 0 : RW_REPLICATED;
    return add_up(status, "bincount", model, 1, &length, split, &bins, weights,
                  weights ? rw_float64 : rw_int64, result);
}

rw_status rw_bincount(const rw_array *values, const rw_array *weights, int64_t minlength,
                      rw_array **result) {
    rw_status status = rw_check_method("bincount", values, NULL, result);
    if (status)
        return status;
    RW_PROFILED(values->ctx, "bincount");
    const rw_array *model = weights && !rw_is_split(values) ? weights : values;
    if ((status = check_bincount(values, weights, minlength)))
        return rw_refuse(status, "bincount", model);
    rw_array *numbers = NULL;
    if (values->dtype == rw_bool)
        status = rw_field(values, rw_uint8, 0, &numbers);
    const rw_array *bins = numbers ? numbers : values;
    /* A `minlength` is most often the length, and the counting itself shows if it is not. */
    bool guesses = status || minlength || !values->shape[0];
    if (guesses)
        status = count_up(status, model, minlength, bins, weights, result);
    if ((!guesses || status == RW_ERR_INDEX) && !(status = find_length(values, &minlength)))
        status = count_up(status, model, minlength, bins, weights, result);
    rw_array_free(numbers);
    return status;
}

static rw_status check_histogram(int count, const rw_array *const *samples,
                                 const rw_array *const *edges, const rw_array *weights) {
    rw_status status = check_like("histogram", "weights", samples[0], weights);
    for (int k = 0; k < count && !status; k++) {
        if (!samples[k] || !edges[k] || edges[k]->ndim != 1 || rw_is_split(edges[k]) ||
            !edges[k]->shape[0])
            return rw_fail(RW_ERR_VALUE, "histogram: each axis needs samples, and a replicated "
                                         "vector of at least one edge");
        status = check_like("histogram", "samples", samples[0], samples[k]);
        if (!status)
            status = rw_check_context("histogram", samples[0], edges[k]);
    }
    return status;
}

/* Each axis has one bin more, for the samples that lie outside. */
static rw_status drop_outliers(const rw_array *table, rw_array **result) {
    rw_index inside[RW_MAX_DIMS];
    for (int axis = 0; axis < table->ndim; axis++)
        inside[axis] = (rw_index){RW_INDEX_SLICE, 0, -1, 1};
    rw_array *view = NULL;
    rw_status status = rw_slice(table, table->ndim, inside, &view);
    if (!status)
        status = rw_gather(view, RW_ALL_RANKS, result);
    rw_array_free(view);
    return status;
}

static const rw_dtype *total_dtype(const rw_array *weights) {
    if (!weights)
        return rw_int64;
    return weights->dtype->kind == 'f'   ? rw_float64
           : weights->dtype->kind == 'c' ? rw_complex128
                                         : weights->dtype;
}

rw_status rw_histogram(int count, const rw_array *const *samples, const rw_array *const *edges,
                       const rw_array *weights, rw_array **result) {
    if (result)
        *result = NULL;
    if (count < 1 || count > RW_MAX_DIMS || !samples || !samples[0] || !edges)
        return rw_fail(RW_ERR_VALUE,
                       "histogram: give lists of samples and edges for 1 to %d axes, not %d",
                       RW_MAX_DIMS, count);
    rw_status status = rw_check_method("histogram", samples[0], NULL, result);
    if (status)
        return status;
    RW_PROFILED(samples[0]->ctx, "histogram");
    const rw_array *model = weights && rw_is_split(weights) ? weights : samples[0];
    for (int k = 0; k < count; k++)
        model = samples[k] && rw_is_split(samples[k]) ? samples[k] : model;
    rw_bins bins[RW_MAX_DIMS] = {0};
    rw_array *numbers[RW_MAX_DIMS] = {0}, *table = NULL;
    int64_t shape[RW_MAX_DIMS] = {0};
    status = check_histogram(count, samples, edges, weights);
    for (int k = 0; k < count && !status; k++) {
        shape[k] = edges[k]->shape[0];
        status = rw_bins_create(edges[k], samples[k]->dtype, &bins[k]);
        if (!status)
            status = rw_map(&(rw_map_call){"histogram", &bins[k].loop, .inputs = &samples[k]},
                            &numbers[k]);
    }
    status = add_up(status, "histogram", model, count, shape, RW_REPLICATED,
                    (const rw_array *const *)numbers, weights, total_dtype(weights), &table);
    for (int k = 0; k < count; k++) {
        rw_array_free(numbers[k]); /* first, since a pending one refers to the bins */
        rw_array_free(bins[k].edges);
    }
    if (!status)
        status = rw_refuse(drop_outliers(table, result), "histogram", model);
    rw_array_free(table);
    return rw_array_keep_if(status, result);
}
