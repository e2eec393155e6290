#include "core/array/interval.h"

#include <string.h>

enum { LONGEST_READ = 16 }; /* of a replicated vector, such as the extents of a grid */

static const rw_bounds ANY = {INT64_MIN, INT64_MAX};

rw_bounds rw_dtype_bounds(const rw_dtype *dtype) {
    if (dtype == rw_bool)
        return (rw_bounds){0, 1};
    if (!rw_is_integer(dtype) || dtype->itemsize >= (int64_t)sizeof(int64_t))
        return ANY;
    int64_t count = (int64_t)1 << 8 * dtype->itemsize;
    return dtype->kind == 'u' ? (rw_bounds){0, count - 1} : (rw_bounds){-count / 2, count / 2 - 1};
}

/* Whether a cast to `dtype` leaves all such values as they are. */
static bool holds(const rw_dtype *dtype, rw_bounds bounds) {
    return (dtype == rw_bool || rw_is_integer(dtype)) &&
           rw_lies_within(bounds, rw_dtype_bounds(dtype)) &&
           (dtype->kind == 'i' || bounds.low >= 0);
}

rw_bounds rw_bounds_of_value(const rw_dtype *dtype, const void *value) {
    if (!rw_is_integer(dtype))
        return rw_dtype_bounds(dtype);
    _Alignas(int64_t) char aligned[sizeof(int64_t)] = {0}; /* a record's field may not be */
    int64_t number = 0;
    memcpy(aligned, value, (size_t)dtype->itemsize);
    memcpy(&number, aligned, sizeof number);
    rw_loop cast;
    if (dtype != rw_int64 && !rw_cast_loop(dtype, rw_int64, &cast))
        cast.function((char *[]){aligned, (char *)&number}, &(intptr_t){1}, (intptr_t[]){0, 0},
                      cast.data);
    return (rw_bounds){number, number};
}

static rw_bounds hull(rw_bounds a, rw_bounds b) {
    return (rw_bounds){rw_min(a.low, b.low), rw_max(a.high, b.high)};
}

static rw_bounds of_sum(const rw_bounds *in) {
    rw_bounds out;
    return __builtin_add_overflow(in[0].low, in[1].low, &out.low) ||
                   __builtin_add_overflow(in[0].high, in[1].high, &out.high)
               ? ANY
               : out;
}

static rw_bounds of_difference(const rw_bounds *in) {
    rw_bounds out;
    return __builtin_sub_overflow(in[0].low, in[1].high, &out.low) ||
                   __builtin_sub_overflow(in[0].high, in[1].low, &out.high)
               ? ANY
               : out;
}

static rw_bounds of_product(const rw_bounds *in) {
    rw_bounds out = {INT64_MAX, INT64_MIN};
    for (int corner = 0; corner < 4; corner++) {
        int64_t value = 0;
        if (__builtin_mul_overflow(corner & 1 ? in[0].low : in[0].high,
                                   corner & 2 ? in[1].low : in[1].high, &value))
            return ANY;
        out = hull(out, (rw_bounds){value, value});
    }
    return out;
}

static rw_bounds of_quotient(const rw_bounds *in) {
    return in[0].low >= 0 && in[1].low > 0
               ? (rw_bounds){in[0].low / in[1].high, in[0].high / in[1].low}
               : ANY;
}

static rw_bounds of_remainder(const rw_bounds *in) {
    return in[1].low > 0 ? (rw_bounds){0, in[1].high - 1} : ANY;
}

static rw_bounds of_common_bits(const rw_bounds *in) {
    return in[1].low >= 0 ? (rw_bounds){0, in[1].high} : ANY;
}

static rw_bounds of_minimum(const rw_bounds *in) {
    return (rw_bounds){rw_min(in[0].low, in[1].low), rw_min(in[0].high, in[1].high)};
}

static rw_bounds of_maximum(const rw_bounds *in) {
    return (rw_bounds){rw_max(in[0].low, in[1].low), rw_max(in[0].high, in[1].high)};
}

static rw_bounds of_clip(const rw_bounds *in) {
    return of_minimum((rw_bounds[]){of_maximum(in), in[2]});
}

static rw_bounds of_choice(const rw_bounds *in) { return hull(in[1], in[2]); }
static rw_bounds of_cast(const rw_bounds *in) { return in[0]; }

rw_bounds rw_bounds_of_loop(const rw_loop *loop, const rw_bounds *inputs, const rw_dtype *dtype) {
    static const struct {
        const char *operation;
        rw_bounds (*apply)(const rw_bounds *);
    } rules[] = {
        {"add", of_sum},
        {"subtract", of_difference},
        {"multiply", of_product},
        {"floor_divide", of_quotient},
        {"remainder", of_remainder},
        {"bitwise_and", of_common_bits},
        {"minimum", of_minimum},
        {"maximum", of_maximum},
        {"clip", of_clip},
        {"where", of_choice},
        {"cast", of_cast},
    };
    const char *operation = loop->operation;
    rw_bounds any = rw_dtype_bounds(dtype), given[RW_MAX_ARGS] = {ANY, ANY, ANY};
    for (int k = 0; k < loop->nin; k++) {
        const rw_dtype *taken = loop->dtypes[k];
        if (!operation || !(taken == rw_bool || rw_is_integer(taken)))
            return any;
        given[k] = holds(taken, inputs[k]) ? inputs[k] : rw_dtype_bounds(taken);
        if (!holds(taken, given[k])) /* a uint64 that may not fit */
            return any;
    }
    for (size_t k = 0; operation && k < sizeof rules / sizeof *rules; k++)
        if (*operation == *rules[k].operation && !strcmp(operation, rules[k].operation)) {
            rw_bounds out = rules[k].apply(given);
            return holds(loop->dtypes[loop->nin], out) && holds(dtype, out) ? out : any;
        }
    return any;
}

/* A view through another dtype and back may straddle the elements. */
static bool is_on_elements(const rw_array *array) {
    int64_t bits = array->whole_offset;
    for (int axis = 0; axis < array->ndim; axis++)
        bits |= array->whole_strides[axis];
    return !(bits & (array->dtype->itemsize - 1));
}

rw_bounds rw_shared_bounds(const rw_array *array) {
    const rw_buffer *buffer = array->buffer;
    if (rw_is_split(array))
        return buffer->bounded_as == array->dtype && is_on_elements(array)
                   ? buffer->bounds
                   : rw_dtype_bounds(array->dtype);
    int64_t count = array->ndim ? array->shape[0] : 1;
    if (array->ndim > 1 || !count || count > LONGEST_READ)
        return rw_dtype_bounds(array->dtype);
    const char *data = buffer->data + array->offset;
    rw_bounds bounds = rw_bounds_of_value(array->dtype, data);
    for (int64_t i = 1; i < count; i++)
        bounds = hull(bounds, rw_bounds_of_value(array->dtype, data + i * array->strides[0]));
    return bounds;
}

rw_bounds rw_shared_bounds_of_call(const rw_loop *loop, const rw_array *const *inputs,
                                   const rw_dtype *dtype) {
    rw_bounds known[RW_MAX_ARGS];
    bool computes = false;
    for (int k = 0; k < loop->nin; k++) {
        known[k] = rw_shared_bounds(inputs[k]);
        computes |= rw_is_split(inputs[k]);
    }
    return computes ? rw_bounds_of_loop(loop, known, dtype) : rw_dtype_bounds(dtype);
}

static int64_t whole_bytes(const rw_array *array) {
    return rw_array_size(array) * array->dtype->itemsize;
}

void rw_share_bounds(const rw_array *made, rw_bounds bounds) {
    if (made && rw_is_split(made)) {
        made->buffer->whole_bytes = whole_bytes(made);
        rw_renew_bounds(made, bounds);
    }
}

void rw_renew_bounds(const rw_array *written, rw_bounds bounds) {
    if (written->buffer->whole_bytes && whole_bytes(written) == written->buffer->whole_bytes) {
        written->buffer->bounded_as = written->dtype;
        written->buffer->bounds = bounds;
    }
}
