#include "ufunc/methods/method.h"

#include <string.h>

#include "core/comm/comm.h"
#include "core/ops/fold/overflow.h"
#include "core/ops/map/map.h"
#include "rankwise/context.h"

/* By hand, since snprintf would be a tenth of a small reduction. */
void rw_name_method(const rw_ufunc *ufunc, const char *method, rw_name *name) {
    const char *owner = ufunc ? ufunc->name : "ufunc";
    size_t tail = strlen(method) + 1, head = strnlen(owner, sizeof name->text - tail - 1);
    memcpy(name->text, owner, head);
    name->text[head] = '.';
    memcpy(name->text + head + 1, method, tail);
}

rw_status rw_check_method(const char *operation, const rw_array *array, const rw_array *out,
                          rw_array **result) {
    if (result)
        *result = NULL;
    if (!array || (!result && !out))
        return rw_fail(RW_ERR_VALUE, "%s: the array is NULL, or both the result pointer and `out`",
                       operation);
    return RW_OK;
}

rw_status rw_open_method(const char *operation, const rw_array *array, const void *options,
                         void *given, size_t size, rw_array **out, rw_array **result) {
    if (result)
        *result = NULL;
    rw_status status = rw_read_options(operation, options, given, size);
    return status ? status : rw_check_method(operation, array, *out, result);
}

rw_status rw_check_context(const char *operation, const rw_array *array, const rw_array *other) {
    return other ? rw_check_same_context(operation, array, other) : RW_OK;
}

rw_status rw_check_out(const char *operation, const rw_array *array, const rw_array *out, int ndim,
                       const int64_t *shape) {
    if (!out)
        return RW_OK;
    rw_status status = rw_check_writable(operation, out);
    if (status)
        return status;
    if (out->ndim != ndim || memcmp(out->shape, shape, (size_t)ndim * sizeof *shape) != 0)
        return rw_fail(RW_ERR_VALUE,
                       "%s: a destination of shape %s cannot take a result of shape %s", operation,
                       rw_shape_text(out->ndim, out->shape).text, rw_shape_text(ndim, shape).text);
    return rw_check_context(operation, array, out);
}

/* Opaque dtypes have the names that NumPy's `dtype.str` gives them. */
bool rw_is_long_double(const rw_dtype *dtype) {
    return dtype->type == RW_TYPE_OPAQUE &&
           ((dtype->itemsize == 16 && !strcmp(dtype->name, "<f16")) ||
            (dtype->itemsize == 32 && !strcmp(dtype->name, "<c32")));
}

unsigned rw_regrouping_exceptions(const rw_ufunc *ufunc, const rw_dtype *dtype) {
    /* Their loops are NumPy's own, and nothing says which of them add or multiply. */
    if (rw_is_long_double(dtype))
        return ufunc->algebra == RW_SEQUENTIAL ? 0
                                               : RW_FP_OVERFLOW | RW_FP_UNDERFLOW | RW_FP_INVALID;
    if (dtype->kind != 'f' && dtype->kind != 'c')
        return 0;
    if (!(ufunc->flags & RW_UFUNC_MULTIPLIES))
        return ufunc->flags & RW_UFUNC_ADDS ? RW_FP_OVERFLOW : 0;
    return rw_product_exceptions(dtype);
}

rw_status rw_find_neutral(const rw_ufunc *ufunc, const rw_dtype *dtype, char *neutral) {
    rw_loop cast;
    rw_status status = rw_cast_loop(ufunc->identity_dtype, dtype, &cast);
    if (status)
        return status;
    cast.function((char *[]){(char *)ufunc->identity, neutral}, &(intptr_t){1},
                  (intptr_t[]){ufunc->identity_dtype->itemsize, dtype->itemsize}, cast.data);
    bool zero = true;
    for (int64_t byte = 0; byte < dtype->itemsize; byte++)
        zero &= !neutral[byte];
    /* The supported processors are little-endian. */
    if (zero && (dtype->kind == 'f' || dtype->kind == 'c'))
        neutral[dtype->itemsize - 1] = (char)0x80;
    if (zero && dtype->kind == 'c')
        neutral[dtype->itemsize / 2 - 1] = (char)0x80;
    return RW_OK;
}

rw_status rw_refuse(rw_status status, const char *operation, const rw_array *array) {
    return rw_is_split(array) ? rw_agree(array->ctx, status, operation, 0) : status;
}

rw_status rw_deliver(rw_status status, const char *operation, rw_array *made, rw_array *out,
                     rw_array **result) {
    if (!status && !out) {
        *result = made;
        return RW_OK;
    }
    uint64_t writes = out ? out->buffer->writes : 0;
    if (!status)
        status = (made->buffer->pending ? rw_map_assign : rw_map_copy)(operation, out, made, NULL);
    rw_array_free(made);
    if (!status && result)
        status = rw_array_share(out, result);
    rw_note_failed_write(out, writes, status);
    return status;
}

rw_status rw_confirm(rw_status status, const char *operation, const rw_array *array,
                     rw_array **result) {
    status = rw_agree(array->ctx, status, operation, 0);
    return result ? rw_array_keep_if(status, result) : status;
}
