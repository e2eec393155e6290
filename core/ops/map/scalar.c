#include "core/ops/map/scalar.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"
#include "core/exec/fp.h"
#include "core/exec/loop.h"
#include "rankwise/context.h"

static rw_status make_weak(rw_context *ctx, rw_weak weak, const rw_dtype *dtype, const void *value,
                           rw_array **result) {
    if (result)
        *result = NULL;
    if (!ctx || !result)
        return rw_fail(RW_ERR_VALUE, "scalar: the context and the result must not be NULL");
    rw_status status = rw_array_from_value(ctx, dtype, value, result);
    if (!status) {
        (*result)->weak = weak;
        (*result)->readonly = true;
    }
    return status;
}

rw_status rw_scalar_int(rw_context *ctx, int64_t value, rw_array **result) {
    return make_weak(ctx, RW_WEAK_INT, rw_int64, &value, result);
}

rw_status rw_scalar_float(rw_context *ctx, double value, rw_array **result) {
    return make_weak(ctx, RW_WEAK_FLOAT, rw_float64, &value, result);
}

rw_status rw_scalar_complex(rw_context *ctx, double real, double imag, rw_array **result) {
    return make_weak(ctx, RW_WEAK_COMPLEX, rw_complex128, (double[]){real, imag}, result);
}

rw_status rw_scalar_digits(rw_context *ctx, const char *digits, rw_array **result) {
    const char *text = digits ? digits : "";
    bool negative = *text == '-';
    const char *magnitude = text + negative;
    if (!*magnitude || magnitude[strspn(magnitude, "0123456789")]) {
        if (result)
            *result = NULL;
        return rw_fail(RW_ERR_VALUE,
                       "scalar: '%.40s' is not an integer; give decimal digits after an optional "
                       "minus sign",
                       text);
    }
    errno = 0;
    int64_t small = strtoll(text, NULL, 10);
    if (!errno)
        return rw_scalar_int(ctx, small, result);
    errno = 0;
    uint64_t large = strtoull(magnitude, NULL, 10);
    if (!errno && !negative)
        return make_weak(ctx, RW_WEAK_INT, rw_uint64, &large, result);
    double huge = strtod(text, NULL);
    return make_weak(ctx, RW_WEAK_INT, rw_float64, &huge, result);
}

rw_status rw_scalar_number(const rw_array *scalar, rw_number *result) {
    const char *data = NULL;
    rw_status status = rw_array_read(scalar, &data);
    if (status)
        return status;
    rw_number number = {0};
    if (scalar->dtype == rw_int64 || scalar->dtype == rw_uint64) {
        memcpy(&number.bits, data, sizeof number.bits);
        number.has_bits = true;
        number.real =
            scalar->dtype == rw_int64 ? (double)(int64_t)number.bits : (double)number.bits;
    } else {
        memcpy(&number.real, data, sizeof number.real);
        if (scalar->dtype == rw_complex128)
            memcpy(&number.imag, data + sizeof number.real, sizeof number.imag);
        number.has_bits = scalar->weak == RW_WEAK_FLOAT && isgreaterequal(number.real, -0x1p63) &&
                          isless(number.real, 0x1p64);
        if (number.has_bits)
            number.bits = number.real < 0 ? (uint64_t)(int64_t)number.real : (uint64_t)number.real;
    }
    *result = number;
    return RW_OK;
}

bool rw_number_fits(const rw_number *number, const rw_dtype *dtype) {
    if (!number->has_bits)
        return false;
    bool is_signed = dtype->kind == 'i';
    uint64_t largest = UINT64_MAX >> (64 - 8 * dtype->itemsize + is_signed);
    if (number->real <= -1)
        return is_signed && ~number->bits <= largest;
    return number->bits <= largest;
}

static rw_status check_integer(const rw_number *number, const rw_dtype *dtype) {
    if (rw_number_fits(number, dtype))
        return RW_OK;
    if (isnan(number->real))
        return rw_fail(RW_ERR_VALUE, "cannot convert float NaN to %s", dtype->name);
    char text[40];
    if (!number->has_bits)
        snprintf(text, sizeof text, "%g", number->real);
    else if (number->real < 0)
        snprintf(text, sizeof text, "%" PRId64, (int64_t)number->bits);
    else
        snprintf(text, sizeof text, "%" PRIu64, number->bits);
    return rw_fail(RW_ERR_OVERFLOW, "Python integer %s out of bounds for %s; use a wider dtype",
                   text, dtype->name);
}

static rw_status check_number(rw_weak weak, const rw_number *number, const rw_dtype *dtype) {
    if (dtype->kind == 'b')
        return RW_OK;
    if (weak == RW_WEAK_COMPLEX && dtype->kind != 'c')
        return rw_fail(RW_ERR_TYPE, "cannot convert a Python complex to %s; take its real part",
                       dtype->name);
    if (dtype->kind == 'i' || dtype->kind == 'u')
        return check_integer(number, dtype);
    if (weak == RW_WEAK_INT && isinf(number->real))
        return rw_fail(RW_ERR_OVERFLOW, "Python integer too large to convert to %s", dtype->name);
    return RW_OK;
}

/* Found from the value, because NumPy reports no underflow when it converts a Python number. */
static bool rounds_to_infinity(double value, const rw_dtype *dtype) {
    if (dtype == rw_float16)
        return isfinite(value) && fabs(value) >= 65520;
    if (dtype == rw_float32 || dtype == rw_complex64)
        return isfinite(value) && fabs(value) >= 0x1.ffffffp127;
    return false;
}

static rw_status convert_weak(const rw_array *scalar, const rw_dtype *dtype, rw_array **result) {
    bool to_integer = dtype->kind == 'i' || dtype->kind == 'u';
    const rw_dtype *source = scalar->weak == RW_WEAK_COMPLEX ? rw_complex128 : rw_float64;
    rw_loop cast;
    rw_number number;
    rw_status status = rw_cast_loop(to_integer ? rw_uint64 : source, dtype, &cast);
    if (status || (status = rw_scalar_number(scalar, &number)) ||
        (status = check_number(scalar->weak, &number, dtype)))
        return status;

    double parts[] = {number.real, number.imag};
    _Alignas(RW_LARGEST_NUMBER) char value[RW_LARGEST_NUMBER];
    char *args[] = {to_integer ? (char *)&number.bits : (char *)parts, value};
    intptr_t steps[] = {cast.dtypes[0]->itemsize, dtype->itemsize};
    cast.function(args, (intptr_t[]){1}, steps, cast.data);
    if (rounds_to_infinity(number.real, dtype) || rounds_to_infinity(number.imag, dtype))
        rw_note_fp(scalar->ctx, "cast", RW_FP_OVERFLOW);
    return rw_array_from_value(scalar->ctx, dtype, value, result);
}

rw_status rw_scalar_convert(const rw_array *scalar, const rw_dtype *dtype, rw_array **result) {
    *result = NULL;
    if (scalar->ndim)
        return rw_fail(RW_ERR_VALUE, "expected a scalar, not an array of shape %s",
                       rw_shape_text(scalar->ndim, scalar->shape).text);
    return scalar->weak ? convert_weak(scalar, dtype, result) : rw_astype(scalar, dtype, result);
}
