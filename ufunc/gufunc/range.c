#include "ufunc/gufunc/range.h"

#include <math.h>

#include "core/base/numbers.h"

/* Words that hold an exponent. The supported processors are little-endian. */
typedef int32_t __attribute__((may_alias)) word;

typedef struct scan {
    int ndim;
    int64_t extents[RW_MAX_DIMS + 1], strides[RW_MAX_DIMS + 1];
    int32_t mask;    /* of the exponent */
    int32_t skipped; /* an exponent that does not count */
} scan;

static inline int32_t largest_in_line(const scan *s, const char *data, int64_t count,
                                      int64_t step) {
    int32_t largest = 0, mask = s->mask, skipped = s->skipped;
    for (int64_t i = 0; i < count; i++) {
        int32_t bits = *(const word *)(data + i * step) & mask;
        bits = bits == skipped ? 0 : bits;
        largest = bits > largest ? bits : largest;
    }
    return largest;
}

static int64_t largest_from(const scan *s, int axis, const char *data) {
    int64_t count = s->extents[axis], step = s->strides[axis], largest = 0;
    if (axis == s->ndim - 1) /* constant steps let the compiler use vectors */
        return step == sizeof(float)    ? largest_in_line(s, data, count, sizeof(float))
               : step == sizeof(double) ? largest_in_line(s, data, count, sizeof(double))
                                        : largest_in_line(s, data, count, step);
    for (int64_t i = 0; i < count; i++)
        largest = rw_max(largest, largest_from(s, axis + 1, data + i * step));
    return largest;
}

/* Keeps the axes in the order of memory, slowest first. */
static void add_axis(scan *s, int64_t extent, int64_t stride) {
    int at = s->ndim++;
    for (; at && rw_abs(s->strides[at - 1]) < rw_abs(stride); at--) {
        s->extents[at] = s->extents[at - 1];
        s->strides[at] = s->strides[at - 1];
    }
    s->extents[at] = extent;
    s->strides[at] = stride;
}

static int64_t part_size(const rw_dtype *dtype) {
    return dtype->itemsize / (dtype->kind == 'c' ? 2 : 1);
}

/* The exponent of an infinity, without its bias. */
static int64_t top_exponent(const rw_dtype *dtype) {
    return part_size(dtype) == sizeof(float) ? 128 : 1024;
}

/* The greatest exponent in operand `k`, over the first `ndim` axes. */
static int64_t largest_exponent(const rw_loop_box *box, int k, int ndim, const rw_dtype *dtype,
                                bool only_finite) {
    int64_t size = part_size(dtype), top = top_exponent(dtype);
    int shift = size == sizeof(float) ? 23 : 20;
    scan s = {.mask = (int32_t)(2 * top - 1) << shift};
    s.skipped = only_finite ? s.mask : 0;
    if (!rw_product(ndim, box->extents))
        return -top;
    add_axis(&s, dtype->itemsize / size, size);
    for (int axis = 0; axis < ndim; axis++)
        if (box->strides[k][axis] && box->extents[axis] > 1)
            add_axis(&s, box->extents[axis], box->strides[k][axis]);
    for (int last; (last = s.ndim - 1) && s.strides[last - 1] == s.extents[last] * s.strides[last];
         s.ndim--) {
        s.extents[last - 1] *= s.extents[last];
        s.strides[last - 1] = s.strides[last];
    }
    return (largest_from(&s, 0, box->data[k] + size - sizeof(word)) >> shift) - (top - 1);
}

bool rw_product_is_finite(const rw_loop_box *box, const rw_dtype *dtype) {
    return largest_exponent(box, 2, box->ndim, dtype, false) < top_exponent(dtype);
}

bool rw_product_may_overflow(const rw_loop_box *box, const rw_dtype *dtype, int64_t length) {
    /* A bit each for the two fractions, the length, a complex product, and rounding. */
    int64_t bits = ilogb((double)length + 1) + 5;
    for (int k = 0; k < 2; k++)
        bits += largest_exponent(box, k, box->ndim + 1, dtype, true);
    return bits > top_exponent(dtype);
}
