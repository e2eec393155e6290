/* rw_try_call: the loop is remembered, and numbers become scalars on the stack. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "core/ops/map/aligned.h"
#include "ufunc/dispatch/resolve.h"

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
        int64_t integer;
    } value;
} scalar;

static const rw_array *make_scalar(rw_context *ctx, const rw_argument *number, scalar *made) {
    memset(&made->array, 0, offsetof(rw_array, shape));
    made->buffer = (rw_buffer){.ctx = ctx, .data = (char *)&made->value};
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
    double real =
        number->array.dtype == rw_int64 ? (double)number->value.integer : number->value.real;
    number->array.dtype = dtype;
    if (dtype == rw_float64)
        number->value.real = real;
    else if (dtype == rw_float32 && islessequal(fabs(real), FLT_MAX))
        number->value.single = (float)real;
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

rw_status rw_try_call(const rw_ufunc *ufunc, const rw_argument *inputs, rw_array **result,
                      bool *done) {
    if (!ufunc || !inputs || !done)
        return rw_fail(RW_ERR_VALUE, "try_call: the ufunc, the inputs or `done` is NULL");
    *done = false;
    if (result)
        *result = NULL;
    int nin = ufunc->nin;
    if (ufunc->is_users || ufunc->signature || nin > MOST_INPUTS)
        return RW_OK;
    /* Which loop `power` takes depends on the strides of an exponent that is an array. */
    rw_array *first = inputs[0].array, *last = inputs[nin - 1].array;
    if (!(first || (last && result)) || (last && ufunc->flags & RW_UFUNC_POWER))
        return RW_OK;
    scalar number;
    number.array.dtype = NULL;
    const rw_array *arrays[MOST_INPUTS];
    for (int k = 0; k < nin; k++) {
        if (inputs[k].array && !rw_is_split(inputs[k].array))
            return RW_OK;
        arrays[k] = inputs[k].array ? inputs[k].array
                                    : make_scalar((first ? first : last)->ctx, &inputs[k], &number);
    }
    const choice *chosen = choose(ufunc, arrays);
    if (!chosen)
        return RW_OK;
    for (int k = 0; k < nin; k++)
        if (arrays[k] == &number.array && !convert(&number, chosen->converted[k]))
            return RW_OK;
    rw_map_call call = {ufunc->name, chosen->loop, arrays, .out = result ? NULL : &first};
    return rw_map_aligned(&call, result, done);
}
