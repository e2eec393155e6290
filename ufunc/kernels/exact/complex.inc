/* Included once per complex type, with T (the type of a part), BITS and SUFFIX defined. */
#include "ufunc/kernels/exact/pun.inc"

typedef struct {
    T re, im;
} NAME(pair);

#define Z NAME(pair)

static inline Z NAME(add)(Z a, Z b) { return (Z){NAME(sum)(a.re, b.re), NAME(sum)(a.im, b.im)}; }
static inline Z NAME(subtract)(Z a, Z b) { return (Z){a.re - b.re, a.im - b.im}; }
BINARY_WALK(add, Z, Z, Z, VECTORISED)
BINARY_WALK(subtract, Z, Z, Z, VECTORISED)

/*
 * As NAME(sum), but `b` takes part in the condition. With AVX-512, GCC would otherwise multiply
 * under the condition's mask, and the product that is not used would lose its exceptions.
 */
static inline T NAME(sum_of_products)(T a, T b) {
    return a + NAME(only_if)((a == a) | (b == b), b);
}

/* Each product is rounded. NumPy fuses one of them where the processor can, so its bits vary. */
static inline Z NAME(times)(Z a, Z b) {
    return (Z){NAME(product)(a.re, b.re) - NAME(product)(a.im, b.im),
               NAME(sum_of_products)(NAME(product)(a.re, b.im), NAME(product)(a.im, b.re))};
}

static inline Z NAME(squared)(Z a) { return NAME(times)(a, a); }

#ifdef __AVX2__
/* As NAME(product). */
static inline PACKED NAME(product_lanes)(PACKED a, PACKED b) {
    return a * INTRINSIC(and)(b, INTRINSIC(cmp)(a, a, _CMP_ORD_Q));
}

static inline PACKED NAME(times_lanes)(PACKED a, PACKED b) {
    const bool wide = PACKED_LANES == 4;
    const PACKED re =
        wide ? (PACKED)_mm256_movedup_pd((__m256d)a) : (PACKED)_mm256_moveldup_ps((__m256)a);
    const PACKED im =
        wide ? (PACKED)_mm256_permute_pd((__m256d)a, 15) : (PACKED)_mm256_movehdup_ps((__m256)a);
    const PACKED swapped = wide ? (PACKED)_mm256_permute_pd((__m256d)b, 5)
                                : (PACKED)_mm256_permute_ps((__m256)b, 0xB1);
    return INTRINSIC(addsub)(NAME(product_lanes)(re, b), NAME(product_lanes)(im, swapped));
}

/* With one input, its squares. */
__attribute__((always_inline)) static inline intptr_t
NAME(products)(int nin, char **args, intptr_t count, const intptr_t *steps) {
    const intptr_t lanes = PACKED_LANES / 2, size = sizeof(Z);
    rw_packed_input a, b;
    if (count < lanes || steps[nin] != size || !rw_packed_open(&a, args[0], steps[0], size) ||
        (nin == 2 && !rw_packed_open(&b, args[1], steps[1], size)))
        return 0;
    char *const out = args[nin];
    intptr_t i = 0;
    for (; i + lanes <= count; i += lanes) {
        const PACKED left = (PACKED)rw_packed_load(&a, i, 0);
        const PACKED right = nin == 2 ? (PACKED)rw_packed_load(&b, i, 0) : left;
        rw_packed_store(out + i * size, (__m256i)NAME(times_lanes)(left, right));
    }
    return i;
}
BINARY_WALK(times, Z, Z, Z, STRIDED)
UNARY_WALK(squared, Z, Z, STRIDED)
#else
BINARY_WALK(times, Z, Z, Z, VECTORISED)
UNARY_WALK(squared, Z, Z, VECTORISED)
#endif
PACKED_LOOP(multiply, 3, NAME(products)(2, args, count, steps), times)
PACKED_LOOP(square, 2, NAME(products)(1, args, count, steps), squared)

/* As in NumPy, a NaN in a divisor is invalid. */
static inline bool NAME(is_mostly_real)(Z a) {
    if (isunordered(a.re, a.im)) {
        raise_invalid();
        return false;
    }
    return NAME(bits)(fabs(a.re)) >= NAME(bits)(fabs(a.im));
}

/* One NaN for all, since which of several comes out of a formula is up to the compiler. */
static inline Z NAME(settled)(T re, T im) {
    return (Z){isnan(re) ? (T)NAN : re, isnan(im) ? (T)NAN : im};
}

/* Smith's method: scaling by the divisor's larger part avoids needless overflow. */
static inline Z NAME(divide)(Z a, Z b) {
    if (b.re == 0 && b.im == 0)
        return NAME(settled)(a.re / fabs(b.re), a.im / fabs(b.im));
    if (NAME(is_mostly_real)(b)) {
        const T ratio = b.im / b.re, scale = 1 / (b.re + b.im * ratio);
        return NAME(settled)((a.re + a.im * ratio) * scale, (a.im - a.re * ratio) * scale);
    }
    const T ratio = b.re / b.im, scale = 1 / (b.im + b.re * ratio);
    return NAME(settled)((a.re * ratio + a.im) * scale, (a.im * ratio - a.re) * scale);
}

static inline Z NAME(reciprocal)(Z a) {
    if (NAME(is_mostly_real)(a)) {
        const T ratio = a.im / a.re, divisor = a.re + a.im * ratio;
        return NAME(settled)(1 / divisor, -ratio / divisor);
    }
    const T ratio = a.re / a.im, divisor = a.re * ratio + a.im;
    return NAME(settled)(ratio / divisor, -1 / divisor);
}
BINARY_WALK(divide, Z, Z, Z, STRIDED)
UNARY_WALK(reciprocal, Z, Z, STRIDED)

static inline Z NAME(rint)(Z a) { return NAME(settled)(rint(a.re), rint(a.im)); }
UNARY_WALK(rint, Z, Z, STRIDED)

#undef T
#define T Z
#include "ufunc/kernels/exact/complex_sum.inc"
#define OP subtract
#include "ufunc/kernels/exact/one_by_one.inc"

/* No `at`, whose tables start from a neutral value: a complex product has none. */
#define OP multiply
static inline T FOLD(step)(T a, T b) { return NAME(times)(a, b); }
#include "ufunc/kernels/exact/left.inc"
static const rw_folds FOLD(folds) = {.left = FOLD(left)};

#undef OP
#undef Z
#undef T
#undef BITS
#undef SUFFIX
