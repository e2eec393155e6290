/*
 * The public calls for random numbers: their checks and agreements. A draw is local (local.h)
 * unless a parameter is split, so that each rank checks only its own part.
 */
#include "rankwise/random.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "core/array/broadcast.h"
#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/local.h"
#include "core/comm/profile.h"
#include "core/move/block.h"
#include "core/move/exchange.h"
#include "core/move/mirror.h"
#include "core/ops/map/map.h"
#include "core/ops/map/scalar.h"
#include "core/ops/random/draw.h"
#include "core/ops/random/parameters.h"

rw_status rw_random_start(rw_context *ctx, const uint64_t *key, rw_random *result) {
    static const char operation[] = "default_rng";
    if (!ctx || !result)
        return rw_fail(RW_ERR_VALUE, "%s: the context or the result pointer is NULL", operation);
    rw_random stream = {0};
    rw_status status = RW_OK;
    if (key)
        memcpy(stream.key, key, sizeof stream.key);
    else if (getentropy(stream.key, sizeof stream.key))
        status = rw_fail_system(errno, "%s: cannot get a fresh seed", operation);
    status = rw_agree(ctx, status, operation, key ? rw_hash(rw_hash(1, key[0]), key[1]) : 0);
    if (!status && !key)
        status = rw_comm_bcast(ctx, 0, stream.key, sizeof stream.key);
    if (!status)
        *result = stream;
    return status;
}

static rw_status create_like(const rw_array *model, const rw_dtype *dtype, rw_array **result) {
    rw_array_spec spec = rw_array_spec_like(model, dtype);
    return rw_array_create(model->ctx, &spec, result);
}

typedef struct request {
    const char *operation;
    const rw_array *out;
    rw_draw draw;
    uint64_t arguments_hash;
    bool split_arguments;
} request;

static uint64_t fingerprint(const request *call) {
    const rw_draw *draw = &call->draw;
    int64_t values[5];
    memcpy(values, &draw->stream, sizeof draw->stream);
    memcpy(values + 3, &draw->offset, sizeof draw->offset);
    memcpy(values + 4, &draw->scale, sizeof draw->scale);
    return rw_array_fingerprint(rw_hash_values(call->arguments_hash, 5, values), call->out);
}

/* `status` is the outcome of the caller's checks. */
static rw_status fill(rw_status status, const request *call, rw_random *stream) {
    const rw_array *out = call->out;
    RW_PROFILED(out->ctx, call->operation);
    uint64_t end = stream->position + (uint64_t)rw_array_size(out);
    bool collective = call->split_arguments;
    bool local = rw_is_split(out) && !collective;
    if (local &&
        !(status = rw_end_local_call(out->ctx, status, call->operation, fingerprint(call))))
        rw_note_silent_write(out->ctx, out->tag, fingerprint(call));
    uint64_t begun = rw_begin_write(out);
    rw_array *packed = NULL;
    char *data = NULL;
    if (!status && end < stream->position)
        status = rw_fail(RW_ERR_VALUE, "%s: the stream has run out of its 2^64 numbers",
                         call->operation);
    if (!status)
        status = rw_array_prepare_write(out, &data);
    if (!status && !(rw_is_contiguous(out) && rw_is_aligned(out)))
        status = create_like(out, out->dtype, &packed);
    /* Copying to `out` can fail, so if any rank has to, all agree again. */
    unsigned copies = packed != NULL;
    if (collective)
        status = rw_agree_flags(out->ctx, status, call->operation, fingerprint(call), &copies);
    if (!status) {
        rw_buffer_note_write(out->buffer);
        rw_draw_block(&call->draw, out, packed ? packed->buffer->data : data);
        status = packed ? rw_copy_block(packed, out) : RW_OK;
        if (collective && copies)
            status = rw_agree(out->ctx, status, call->operation, 0);
    }
    status = rw_end_write(out, begun, local ? rw_defer_error(out->ctx, status) : status);
    if (!status)
        stream->position = end;
    rw_array_free(packed);
    return status;
}

static rw_status check_floats(const char *operation, const rw_array *out) {
    if (out->dtype == rw_float64 || out->dtype == rw_float32)
        return RW_OK;
    return rw_fail(RW_ERR_TYPE, "%s: the dtype must be float64 or float32, not %s", operation,
                   out->dtype->name);
}

rw_status rw_random_uniform(rw_random *stream, double low, double high, rw_array *out) {
    if (!stream || !out)
        return rw_fail(RW_ERR_VALUE, "uniform: the stream or the array is NULL");
    rw_draw draw = {*stream, RW_DRAW_UNIFORM, .offset = low, .scale = high - low};
    rw_status status = check_floats("uniform", out);
    if (!status && !isfinite(draw.scale))
        status = rw_fail(RW_ERR_OVERFLOW, "uniform: high - low range exceeds valid bounds");
    if (!status && draw.scale < 0)
        status = rw_fail(RW_ERR_VALUE, "uniform: high - low < 0, from %g to %g", low, high);
    return fill(status, &(request){"uniform", out, .draw = draw}, stream);
}

rw_status rw_random_normal(rw_random *stream, double mean, double deviation, rw_array *out) {
    if (!stream || !out)
        return rw_fail(RW_ERR_VALUE, "normal: the stream or the array is NULL");
    rw_draw draw = {*stream, RW_DRAW_NORMAL, .offset = mean, .scale = deviation};
    rw_status status = check_floats("normal", out);
    if (!status && isless(deviation, 0))
        status = rw_fail(RW_ERR_VALUE, "normal: scale < 0, namely %g", deviation);
    return fill(status, &(request){"normal", out, .draw = draw}, stream);
}

/* An argument as `dtype`: 0-d, or with the blocks of `out` if it `varies`. */
static rw_status widen(rw_status status, const char *operation, const rw_array *argument,
                       const rw_dtype *dtype, const rw_array *out, bool varies, rw_array **result) {
    if (!status && varies)
        status = create_like(out, dtype, result);
    else if (!status)
        status = rw_array_create(out->ctx, &(rw_array_spec){dtype, .split = RW_REPLICATED}, result);
    if (rw_must_fetch(argument, out))
        status = rw_agree(out->ctx, status, operation, rw_array_fingerprint(0, argument));
    return status ? status : rw_map_copy(operation, *result, argument, NULL);
}

static rw_status widen_bound(const rw_array *bound, const rw_array *out, bool varies,
                             rw_array **result) {
    const rw_dtype *wide = out->dtype->kind == 'i' ? rw_int64 : rw_uint64;
    rw_array *converted = NULL;
    rw_status status = RW_OK;
    if (bound->weak == RW_WEAK_INT)
        status = rw_scalar_convert(bound, out->dtype, &converted);
    else if (!rw_can_cast(bound->dtype, out->dtype, RW_CAST_SAFE))
        status = rw_fail(RW_ERR_TYPE, "integers: a bound of %s does not cast safely to %s",
                         bound->dtype->name, out->dtype->name);
    status = widen(status, "integers", converted ? converted : bound, wide, out, varies, result);
    rw_array_free(converted);
    return status;
}

/* Gives both bounds the blocks of `model`, if either varies, and checks their order there. */
static rw_status widen_bounds(const rw_array *low, const rw_array *high, const rw_array *model,
                              rw_array **results) {
    bool varies = low->ndim || high->ndim, reversed = false;
    rw_status status = widen_bound(low, model, varies, &results[0]);
    if (status || (status = widen_bound(high, model, varies, &results[1])))
        return status;
    const uint64_t *lows = (const uint64_t *)results[0]->buffer->data;
    const uint64_t *highs = (const uint64_t *)results[1]->buffer->data;
    uint64_t bias = model->dtype->kind == 'i' ? UINT64_C(1) << 63 : 0;
    for (int64_t i = 0, count = rw_local_shape(results[0], NULL); i < count; i++)
        reversed |= lows[i] + bias > highs[i] + bias;
    return reversed ? rw_fail(RW_ERR_VALUE, "integers: low > high") : RW_OK;
}

/* So that all ranks come to one verdict on bounds that they all have. */
static rw_status check_whole_bounds(const rw_array *low, const rw_array *high,
                                    const rw_array *out) {
    rw_array whole = {0}, *widened[2] = {0};
    rw_status status = rw_broadcast_shapes("integers", 2, (const rw_array *[]){low, high}, &whole);
    whole.dtype = out->dtype;
    if (!status)
        status = widen_bounds(low, high, &whole, widened);
    rw_array_free(widened[0]);
    rw_array_free(widened[1]);
    return status;
}

rw_status rw_random_integers(rw_random *stream, const rw_array *low, const rw_array *high,
                             rw_array *out) {
    if (!stream || !low || !high || !out)
        return rw_fail(RW_ERR_VALUE, "integers: the stream or an array is NULL");
    if (!strchr("biu", out->dtype->kind))
        return rw_fail(RW_ERR_TYPE, "integers: the dtype must be an integer or bool, not %s",
                       out->dtype->name);
    RW_PROFILED(out->ctx, "integers");
    rw_draw draw = {*stream, RW_DRAW_INTEGERS, .bounds_vary = low->ndim || high->ndim};
    bool split_bounds = rw_is_split(low) || rw_is_split(high);
    rw_array *widened[2] = {0};
    uint64_t arguments = 0;
    rw_status status = draw.bounds_vary && !split_bounds && rw_is_split(out) && rw_array_size(out)
                           ? check_whole_bounds(low, high, out)
                           : RW_OK;
    if (!status && !(status = widen_bounds(low, high, out, widened))) {
        draw.low = (const uint64_t *)widened[0]->buffer->data;
        draw.high = (const uint64_t *)widened[1]->buffer->data;
        arguments = draw.bounds_vary ? rw_call_fingerprint(0, "integers", 2, 3,
                                                           (const rw_array *[]){low, high, out})
                                     : rw_hash(rw_hash(0, *draw.low), *draw.high);
    }
    status = fill(status, &(request){"integers", out, draw, arguments, split_bounds}, stream);
    rw_array_free(widened[0]);
    rw_array_free(widened[1]);
    return status;
}

static rw_status check_int64(const char *operation, const rw_array *out) {
    if (out->dtype == rw_int64)
        return RW_OK;
    return rw_fail(RW_ERR_TYPE, "%s: the dtype must be int64, not %s", operation, out->dtype->name);
}

static rw_status widen_parameter(const rw_signature *signature, int which, const rw_array *given,
                                 const rw_array *out, rw_array **result) {
    const rw_dtype *dtype = signature->domains[which] == RW_COUNTS ? rw_int64 : rw_float64;
    rw_status status = RW_OK;
    if (!rw_can_cast(given->dtype, dtype, RW_CAST_SAFE))
        status = rw_fail(RW_ERR_TYPE, "%s: cannot cast %s from %s to %s safely", signature->name,
                         signature->parameters[which], given->dtype->name, dtype->name);
    return widen(status, signature->name, given, dtype, out, given->ndim, result);
}

/* All of a replicated parameter is checked, so that the ranks come to one verdict. */
static rw_status check_parameter(const rw_signature *signature, int which, const rw_array *given,
                                 const rw_array *widened) {
    bool whole = rw_is_split(widened) && !rw_is_split(given) && rw_array_size(widened);
    rw_array *values = NULL;
    rw_status status = rw_block_as(whole ? given : widened, widened->dtype, &values);
    if (!status)
        status = rw_check_parameter(signature, which, (const rw_drawn *)rw_block_data(values),
                                    rw_local_shape(values, NULL));
    rw_array_free(values);
    return status;
}

rw_status rw_random_sample(rw_random *stream, rw_distribution distribution, const rw_array *first,
                           const rw_array *second, rw_array *out) {
    const rw_signature *signature = rw_signature_of(distribution);
    if (!signature)
        return rw_fail(RW_ERR_VALUE, "sample: %d is not an rw_distribution", (int)distribution);
    const char *name = signature->name;
    int count = signature->parameters[1] ? 2 : 1;
    if (!stream || !first || !out || (count == 2) != (second != NULL))
        return rw_fail(RW_ERR_VALUE, "%s: give a stream, %s and an array to fill", name,
                       count == 2 ? "two parameters" : "one parameter");
    RW_PROFILED(out->ctx, name);
    request call = {name, out, .draw = {*stream, RW_DRAW_SAMPLE, .distribution = distribution}};
    const rw_array *given[] = {first, second};
    rw_array *widened[2] = {0};
    rw_status status = signature->discrete ? check_int64(name, out) : check_floats(name, out);
    for (int k = 0; k < count; k++) {
        call.split_arguments |= rw_is_split(given[k]);
        if (!status)
            status = widen_parameter(signature, k, given[k], out, &widened[k]);
    }
    for (int k = 0; k < count && !status; k++) {
        const rw_drawn *values = (const rw_drawn *)widened[k]->buffer->data;
        call.draw.parameters[k] = (rw_parameter){values, given[k]->ndim > 0};
        status = check_parameter(signature, k, given[k], widened[k]);
        call.arguments_hash = given[k]->ndim
                                  ? rw_call_fingerprint(call.arguments_hash, name, 1, 2,
                                                        (const rw_array *[]){given[k], out})
                                  : rw_hash(call.arguments_hash, (uint64_t)values->integer);
    }
    status = fill(status, &call, stream);
    rw_array_free(widened[0]);
    rw_array_free(widened[1]);
    return status;
}

rw_status rw_random_permutation(rw_random *stream, int64_t count, rw_array *out) {
    static const char operation[] = "permutation";
    if (!stream || !out)
        return rw_fail(RW_ERR_VALUE, "%s: the stream or the array is NULL", operation);
    rw_draw draw = {*stream, RW_DRAW_PERMUTATION, .count = count};
    rw_status status = check_int64(operation, out);
    if (!status && rw_array_size(out) > count)
        status = rw_fail(RW_ERR_VALUE, "%s: cannot take %" PRId64 " distinct numbers from %" PRId64,
                         operation, rw_array_size(out), count);
    return fill(status, &(request){operation, out, draw, .arguments_hash = (uint64_t)count},
                stream);
}
