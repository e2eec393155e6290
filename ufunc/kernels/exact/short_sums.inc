/* Included once per precision, with T, BITS and SUFFIX defined. */
#include "ufunc/kernels/exact/vector.inc"

ALWAYS_INLINE const T *NAME(term)(rw_terms factor, int64_t sum, int term) {
    return (const T *)(factor.data + sum * factor.sum_step + term * factor.term_step);
}

ALWAYS_INLINE T NAME(tree)(T *values, int count) {
#pragma GCC unroll 3
    for (int apart = 1; apart < RW_MOST_SHORT_TERMS; apart *= 2) {
#pragma GCC unroll 4
        for (int k = 0; k + apart < count; k += 2 * apart)
            values[k] += values[k + apart];
    }
    return values[0];
}

ALWAYS_INLINE bool NAME(one_by_one)(rw_terms a, rw_terms b, int terms, int64_t count, T *totals,
                                    bool is_complex) {
    bool has_nan = false;
    for (int64_t i = 0; i < count; i++) {
        T re[RW_MOST_SHORT_TERMS], im[RW_MOST_SHORT_TERMS];
#pragma GCC unroll 8
        for (int k = 0; k < terms; k++) {
            const T *x = NAME(term)(a, i, k), *y = NAME(term)(b, i, k);
            re[k] = is_complex ? x[0] * y[0] - x[1] * y[1] : x[0] * y[0];
            im[k] = is_complex ? x[0] * y[1] + x[1] * y[0] : 0;
        }
        prefetch(NAME(term)(a, i, 0), PREFETCH_AHEAD, 1);
        const T total = NAME(tree)(re, terms), other = is_complex ? NAME(tree)(im, terms) : total;
        has_nan |= isunordered(total, other);
        *totals++ = total;
        if (is_complex)
            *totals++ = other;
    }
    return !has_nan;
}

/* With the number of terms known, each sum stays in registers. */
ALWAYS_INLINE bool NAME(strided)(rw_terms a, rw_terms b, int terms, int64_t count, T *totals,
                                 bool is_complex) {
    switch (terms) {
    case 1:
        return NAME(one_by_one)(a, b, 1, count, totals, is_complex);
    case 2:
        return NAME(one_by_one)(a, b, 2, count, totals, is_complex);
    case 3:
        return NAME(one_by_one)(a, b, 3, count, totals, is_complex);
    case 4:
        return NAME(one_by_one)(a, b, 4, count, totals, is_complex);
    case 5:
        return NAME(one_by_one)(a, b, 5, count, totals, is_complex);
    case 6:
        return NAME(one_by_one)(a, b, 6, count, totals, is_complex);
    case 7:
        return NAME(one_by_one)(a, b, 7, count, totals, is_complex);
    default:
        return NAME(one_by_one)(a, b, RW_MOST_SHORT_TERMS, count, totals, is_complex);
    }
}

ALWAYS_INLINE MASK NAME(nan_lanes)(VECTOR values) {
    return (MASK)(values != values); // NOLINT(misc-redundant-expression)
}

/* The tree over the lanes of each of WIDTH vectors. Only its last level crosses pieces. */
ALWAYS_INLINE VECTOR NAME(lane_totals)(VECTOR *level) {
#pragma GCC unroll 2
    for (int count = WIDTH / 2; count >= PIECES; count /= 2) {
#pragma GCC unroll 4
        for (int k = 0; k < count; k++)
            level[k] = NAME(alternate)(level[2 * k], level[2 * k + 1], 0) +
                       NAME(alternate)(level[2 * k], level[2 * k + 1], 1);
    }
#if PIECES == 2
    return (VECTOR)_mm256_permute2f128_ps((__m256)level[0], (__m256)level[1], 0x20) +
           (VECTOR)_mm256_permute2f128_ps((__m256)level[0], (__m256)level[1], 0x31);
#else
    return level[0];
#endif
}

ALWAYS_INLINE VECTOR NAME(vector_tree)(VECTOR *values, int count) {
#pragma GCC unroll 3
    for (count /= 2; count > 0; count /= 2) {
#pragma GCC unroll 4
        for (int k = 0; k < count; k++)
            values[k] = values[2 * k] + values[2 * k + 1];
    }
    return values[0];
}

/* The real or the imaginary parts of WIDTH complex numbers. */
ALWAYS_INLINE VECTOR NAME(load_parts)(const T *first, int part) {
    return NAME(alternate)(NAME(load_pieces)(first, 2 * PIECE),
                           NAME(load_pieces)(first + PIECE, 2 * PIECE), part);
}

ALWAYS_INLINE void NAME(products)(const T *x, const T *y, VECTOR *re, VECTOR *im, bool is_complex) {
    if (!is_complex) {
        *re = *im = NAME(load)(x) * NAME(load)(y);
        return;
    }
    const VECTOR a = NAME(load_parts)(x, 0), b = NAME(load_parts)(x, 1);
    const VECTOR c = NAME(load_parts)(y, 0), d = NAME(load_parts)(y, 1);
    *re = a * c - b * d;
    *im = a * d + b * c;
}

/* Stores WIDTH sums of eight contiguous terms, and gives the lanes that are NaN. */
ALWAYS_INLINE MASK NAME(along)(rw_terms a, rw_terms b, int64_t first, T *totals, bool is_complex) {
    VECTOR re[8 / WIDTH], im[8 / WIDTH];
#pragma GCC unroll 4
    for (int k = 0; k < 8 / WIDTH; k++) {
        VECTOR re_terms[WIDTH], im_terms[WIDTH];
        const int skipped = k * WIDTH * (is_complex ? 2 : 1);
#pragma GCC unroll 8
        for (int lane = 0; lane < WIDTH; lane++)
            NAME(products)
        (NAME(term)(a, first + lane, 0) + skipped, NAME(term)(b, first + lane, 0) + skipped,
         &re_terms[lane], &im_terms[lane], is_complex);
        re[k] = NAME(lane_totals)(re_terms);
        im[k] = is_complex ? NAME(lane_totals)(im_terms) : re[k];
    }
    const VECTOR sums = NAME(vector_tree)(re, 8 / WIDTH);
    if (!is_complex) {
        NAME(store)(sums, totals + first);
        return NAME(nan_lanes)(sums);
    }
    const VECTOR others = NAME(vector_tree)(im, 8 / WIDTH);
#pragma GCC unroll 8
    for (int lane = 0; lane < WIDTH; lane++) {
        totals[2 * (first + lane)] = sums[lane];
        totals[2 * (first + lane) + 1] = others[lane];
    }
    return NAME(nan_lanes)(sums) | NAME(nan_lanes)(others);
}

/* `count` is a multiple of WIDTH. Prefetching pays only for sums that lie apart. */
ALWAYS_INLINE MASK NAME(all_along)(rw_terms a, rw_terms b, int64_t count, T *totals,
                                   bool is_complex) {
    const intptr_t bytes = 8 * sizeof(T) * (is_complex ? 2 : 1);
    MASK nans = {0};
    if (a.sum_step == bytes && b.sum_step == bytes) {
        a.sum_step = b.sum_step = bytes; /* now known to the compiler */
        for (int64_t i = 0; i < count; i += WIDTH)
            nans |= NAME(along)(a, b, i, totals, is_complex);
        return nans;
    }
    for (int64_t i = 0; i < count; i += WIDTH) {
        for (int lane = 0; lane < WIDTH; lane++)
            prefetch(NAME(term)(a, i + lane + count, 0), 0, bytes);
        nans |= NAME(along)(a, b, i, totals, is_complex);
    }
    return nans;
}

/* Real sums of eight terms, for which `a` lies side by side and `b` is the same. */
ALWAYS_INLINE MASK NAME(all_across)(rw_terms a, rw_terms b, int64_t count, T *totals) {
    VECTOR weights[8];
    for (int k = 0; k < 8; k++)
        weights[k] = NAME(spread)(*NAME(term)(b, 0, k));
    MASK nans = {0};
    for (int64_t i = 0; i < count; i += WIDTH) {
        VECTOR products[8];
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++)
            products[k] = NAME(load)(NAME(term)(a, i, k)) * weights[k];
        const VECTOR sums = NAME(vector_tree)(products, 8);
        NAME(store)(sums, totals + i);
        nans |= NAME(nan_lanes)(sums);
    }
    return nans;
}

ALWAYS_INLINE bool NAME(any_sums)(rw_terms a, rw_terms b, int terms, int64_t count, T *totals,
                                  bool is_complex) {
    const intptr_t parts = is_complex ? 2 : 1, size = parts * (intptr_t)sizeof(T);
    int64_t done = terms == 8 ? count / WIDTH * WIDTH : 0;
    MASK nans = {0};
    if (done && a.term_step == size && b.term_step == size)
        nans = NAME(all_along)(a, b, done, totals, is_complex);
    else if (done && !is_complex && a.sum_step == size && !b.sum_step)
        nans = NAME(all_across)(a, b, done, totals);
    else
        done = 0;
    for (int lane = 0; lane < WIDTH; lane++)
        if (nans[lane])
            return false;
    a.data += done * a.sum_step;
    b.data += done * b.sum_step;
    return NAME(strided)(a, b, terms, count - done, totals + done * parts, is_complex);
}

/* Products commute, so a factor that stays in place is made the second. */
static bool NAME(real_sums)(rw_terms a, rw_terms b, int terms, int64_t count, char *totals) {
    return NAME(any_sums)(a.sum_step ? a : b, a.sum_step ? b : a, terms, count, (T *)totals, false);
}

static bool NAME(complex_sums)(rw_terms a, rw_terms b, int terms, int64_t count, char *totals) {
    return NAME(any_sums)(a.sum_step ? a : b, a.sum_step ? b : a, terms, count, (T *)totals, true);
}

#undef T
#undef BITS
#undef SUFFIX
