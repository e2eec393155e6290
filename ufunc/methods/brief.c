/* Brief calls: the loop is remembered, and numbers become scalars on the stack. */
#include "rankwise/brief.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "core/ops/map/aligned.h"
#include "ufunc/dispatch/resolve.h"
#include "ufunc/methods/where.h"

enum { MOST_INPUTS = 2, REMEMBERED = 64 };

/* Built-in ufuncs and the dtypes of numbers last for ever, so their addresses are their names. */
typedef struct choice {
    const rw_ufunc *ufunc;
    unsigned inputs; /* for each, its type and whether it is weak or has axes */
    const rw_loop *loop;
    const rw_dtype *converted[MOST_INPUTS];
} choice;

typedef struct scalar {
    rw_array array;
    rw_buffer buffer;
    union {
        double real;
        float single;
        double parts[2];
        int64_t integer;
        int32_t narrow;
    } value;
} scalar;

static const rw_array *make_scalar(rw_context *ctx, const rw_argument *number, scalar *made) {
    memset(&made->array, 0, offsetof(rw_array, shape));
    memset(&made->buffer, 0, sizeof made->buffer);
    made->buffer.ctx = ctx;
    made->buffer.data = (char *)&made->value;
    made->array.ctx = ctx;
    made->array.buffer = &made->buffer;
    made->array.split = RW_REPLICATED;
    made->array.dtype = number->kind == RW_ARGUMENT_INT ? rw_int64 : rw_float64;
    if (number->kind == RW_ARGUMENT_INT) {
        made->array.weak = RW_WEAK_INT;
        made->value.integer = number->integer;
    } else {
        made->array.weak = number->kind == RW_ARGUMENT_FLOAT ? RW_WEAK_FLOAT : RW_STRONG;
        made->value.real = number->real;
    }
    return &made->array;
}

/* As rw_scalar_convert, where that cannot fail or warn. */
static bool convert(scalar *number, const rw_dtype *dtype) {
    if (number->array.dtype == dtype)
        return true;
    bool is_integer = number->array.dtype == rw_int64;
    double real = is_integer ? (double)number->value.integer : number->value.real;
    number->array.dtype = dtype;
    if (dtype == rw_float64)
        number->value.real = real;
    else if (dtype == rw_float32 && islessequal(fabs(real), FLT_MAX))
        number->value.single = (float)real;
    else if (dtype == rw_complex128)
        number->value.parts[0] = real, number->value.parts[1] = 0;
    else if (dtype == rw_int32 && is_integer && fabs(real) <= INT32_MAX)
        number->value.narrow = (int32_t)real;
    else
        return false;
    return true;
}

static const choice *choose(const rw_ufunc *ufunc, const rw_array *const *inputs) {
    static _Thread_local choice remembered[REMEMBERED];
    unsigned key = 0;
    for (int k = 0; k < ufunc->nin; k++) {
        if (inputs[k]->dtype->type == RW_TYPE_OPAQUE)
            return NULL;
        key = key << 8 | inputs[k]->dtype->type << 3 | inputs[k]->weak << 1 | (inputs[k]->ndim > 0);
    }
    choice *known = &remembered[((uintptr_t)ufunc + key) * 0x9E3779B97F4A7C15U >> 58];
    _Static_assert(REMEMBERED == 1 << (64 - 58), "the hash picks any entry");
    if (known->ufunc == ufunc && known->inputs == key)
        return known;
    choice fresh = {ufunc, key, NULL, {0}};
    if (rw_resolve_call(ufunc, inputs, NULL, &fresh.loop))
        return NULL;
    for (int k = 0; k < ufunc->nin; k++)
        fresh.converted[k] =
            inputs[k]->weak ? rw_weak_input_dtype(fresh.loop, k, inputs[k]) : inputs[k]->dtype;
    *known = fresh;
    return known;
}

/* False if no argument is an array, or one is replicated. */
static bool read_arguments(int count, const rw_argument *given, rw_context *ctx, scalar *numbers,
                           const rw_array **arrays) {
    for (int k = 0; k < count; k++) {
        if (given[k].array && !rw_is_split(given[k].array))
            return false;
        ctx = given[k].array ? given[k].array->ctx : ctx;
    }
    for (int k = 0; ctx && k < count; k++)
        arrays[k] = given[k].array ? given[k].array : make_scalar(ctx, &given[k], &numbers[k]);
    return ctx != NULL;
}

static rw_status start(bool has_arguments, rw_array **result, bool *done) {
    if (result)
        *result = NULL;
    if (done)
        *done = false;
    return has_arguments && done ? RW_OK : rw_fail(RW_ERR_VALUE, "a brief call lacks an argument");
}

rw_status rw_try_call(const rw_ufunc *ufunc, const rw_argument *inputs, rw_array *out,
                      rw_array **result, bool *done) {
    rw_status status = start(ufunc && inputs && (out || result), result, done);
    if (status || ufunc->is_users || ufunc->signature || ufunc->nin > MOST_INPUTS)
        return status;
    int nin = ufunc->nin;
    scalar numbers[MOST_INPUTS];
    const rw_array *arrays[MOST_INPUTS];
    /* Which loop `power` takes depends on the strides of an exponent that is an array. */
    if ((ufunc->flags & RW_UFUNC_POWER && inputs[nin - 1].array) ||
        !read_arguments(nin, inputs, NULL, numbers, arrays))
        return RW_OK;
    const choice *chosen = choose(ufunc, arrays);
    if (!chosen || (out && out->dtype != chosen->loop->dtypes[nin]))
        return RW_OK;
    for (int k = 0; k < nin; k++)
        if (!inputs[k].array && !convert(&numbers[k], chosen->converted[k]))
            return RW_OK;
    rw_map_call call = {ufunc->name, chosen->loop, arrays, .out = out ? &out : NULL};
    return rw_map_aligned(&call, result, done);
}

rw_status rw_try_where(const rw_argument *inputs, rw_array **result, bool *done) {
    scalar numbers[3];
    const rw_array *arrays[3];
    rw_status status = start(inputs && result, result, done);
    if (status || !inputs->array || !read_arguments(3, inputs, NULL, numbers, arrays))
        return status;
    const rw_dtype *dtype = rw_dtype_of_choice(arrays[1], arrays[2]);
    for (int k = 1; k < 3; k++)
        if (!dtype || (arrays[k]->weak && !convert(&numbers[k], dtype)))
            return RW_OK;
    rw_loop loop;
    rw_select_loop(dtype, &loop);
    return rw_map_aligned(&(rw_map_call){"where", &loop, .inputs = arrays}, result, done);
}

rw_status rw_try_astype(const rw_array *array, const rw_dtype *dtype, rw_array **result,
                        bool *done) {
    rw_loop cast;
    rw_status status = start(array && result, result, done);
    if (status || rw_cast_loop(array->dtype, dtype ? dtype : array->dtype, &cast))
        return status;
    return rw_map_aligned(&(rw_map_call){"cast", &cast, .inputs = &array}, result, done);
}

rw_status rw_try_assign(rw_array *target, const rw_argument *source, bool *done) {
    scalar number;
    const rw_array *array = NULL;
    rw_loop copy;
    rw_status status = start(target && source, NULL, done);
    if (status || !read_arguments(1, source, target->ctx, &number, &array) ||
        !(source->array || convert(&number, target->dtype)) ||
        rw_cast_loop(array->dtype, array->dtype, &copy))
        return status;
    return rw_map_aligned(&(rw_map_call){"assignment", &copy, &array, .out = &target}, NULL, done);
}
