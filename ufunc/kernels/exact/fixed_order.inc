/*
 * The folds of a float operator OP, written OPERATOR in C, in exactly the groupings of rw_folds.
 *
 * The order of an operation's two operands shows only when both are NaN, and then the total is
 * NaN too. So a fold is first done with the bare operator, and only after a NaN is it done again
 * with `keep_first_nan`, which picks the NaN that the loop does.
 */

/* Without `volatile`, here and below, Clang computes both ways, and the unused one raises. */
static inline T FOLD(step)(T a, T b) {
    if (__builtin_expect(!isnan(a), 1))
        return a OPERATOR b;
    const volatile T first = a;
    return a OPERATOR first;
}
#include "ufunc/kernels/exact/at.inc"
#include "ufunc/kernels/exact/left.inc"

ALWAYS_INLINE T FOLD(pair)(T a, T b, bool keep_first_nan) {
    return keep_first_nan ? FOLD(step)(a, b) : a OPERATOR b;
}

ALWAYS_INLINE VECTOR FOLD(apply)(VECTOR a, VECTOR b, bool keep_first_nan) {
    if (!keep_first_nan)
        return a OPERATOR b;
    /* NOLINTNEXTLINE(misc-redundant-expression) */
    const volatile VECTOR unless_after_nan = (VECTOR)((MASK)b & (MASK)(a == a));
    return a OPERATOR unless_after_nan;
}

/* Three levels of the tree in registers: the totals of WIDTH runs of eight values. */
ALWAYS_INLINE VECTOR FOLD(three_levels)(VECTOR *level, bool keep_first_nan) {
#pragma GCC unroll 3
    for (int count = 4; count > 0; count /= 2) {
#pragma GCC unroll 4
        for (int k = 0; k < count; k++)
            level[k] =
                FOLD(apply)(NAME(alternate)(level[2 * k], level[2 * k + 1], 0),
                            NAME(alternate)(level[2 * k], level[2 * k + 1], 1), keep_first_nan);
    }
    return level[0];
}

/* Doubles in two pieces can be loaded whole, which halves the loads, at the price of a crossing. */
/* NOLINTNEXTLINE(misc-redundant-expression) */
enum { FOLD(LOADS_WHOLE) = PIECES == 2 && sizeof(T) == sizeof(double) };

/* Vector `k` of the eight that hold WIDTH runs of eight values. */
ALWAYS_INLINE VECTOR FOLD(load_for_eights)(const T *values, int k, bool keep_first_nan) {
    return FOLD(LOADS_WHOLE) && !keep_first_nan ? NAME(load)(values + k * WIDTH)
                                                : NAME(load_pieces)(values + k * PIECE, 8 * PIECE);
}

#if PIECES == 2
/* The totals of adjacent pairs. A blend runs on more ports than a second shuffle would. */
ALWAYS_INLINE __m256d FOLD(whole_pairs)(__m256d a, __m256d b) {
    return _mm256_blend_pd(a, b, 0xA) OPERATOR _mm256_shuffle_pd(a, b, 0x5);
}

/* The middle level crosses the pieces. All three swap some operands. */
ALWAYS_INLINE __m256d FOLD(whole_levels)(const VECTOR *level) {
    __m256d pairs[4], fours[2];
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++)
        pairs[k] = FOLD(whole_pairs)((__m256d)level[2 * k], (__m256d)level[2 * k + 1]);
#pragma GCC unroll 2
    for (int k = 0; k < 2; k++)
        fours[k] = _mm256_blend_pd(pairs[k], pairs[k + 2], 0xC)
            OPERATOR _mm256_permute2f128_pd(pairs[k], pairs[k + 2], 0x21);
    return FOLD(whole_pairs)(fours[0], fours[1]);
}
#endif

ALWAYS_INLINE VECTOR FOLD(join_eights)(VECTOR *level, bool keep_first_nan) {
#if PIECES == 2
    if (FOLD(LOADS_WHOLE) && !keep_first_nan)
        return (VECTOR)FOLD(whole_levels)(level);
#endif
    return FOLD(three_levels)(level, keep_first_nan);
}

ALWAYS_INLINE VECTOR FOLD(eights)(const T *values, bool keep_first_nan) {
    VECTOR level[8];
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++)
        level[k] = FOLD(load_for_eights)(values, k, keep_first_nan);
    return FOLD(join_eights)(level, keep_first_nan);
}

/* Folds `count` values up to the `roots` trees that they form. `totals` may be `values`. */
ALWAYS_INLINE const T *FOLD(levels)(const T *values, int64_t count, int roots, T *totals,
                                    bool keep_first_nan) {
    for (; count >= 8 * WIDTH && count >= 8 * roots; count /= 8, values = totals) {
        for (int64_t i = 0; i < count / 8; i += WIDTH) {
            const VECTOR eights = FOLD(eights)(values + 8 * i, keep_first_nan);
            memcpy(totals + i, &eights, sizeof eights);
        }
    }
    for (; count > roots; count /= 2, values = totals)
        for (int64_t i = 0; i < count / 2; i++, stay_scalar())
            totals[i] = FOLD(pair)(values[2 * i], values[2 * i + 1], keep_first_nan);
    return values;
}

__attribute__((noinline)) static T FOLD(small_tree)(const T *values, int64_t count) {
    _Alignas(CACHE_LINE) T totals[SUBTREE / 8];
    const T total = *FOLD(levels)(values, count, 1, totals, false);
    return isnan(total) ? *FOLD(levels)(values, count, 1, totals, true) : total;
}

/* STREAMS trees, `apart` values from each other. */
static void FOLD(trees)(const T *values, int64_t apart, int64_t count, T *roots) {
    enum { LONGEST = SUBTREE / 2 };
    if (count > LONGEST) {
        T later[STREAMS];
        FOLD(trees)(values, apart, count / 2, roots);
        FOLD(trees)(values + count / 2, apart, count / 2, later);
        for (int k = 0; k < STREAMS; k++, stay_scalar())
            roots[k] = FOLD(step)(roots[k], later[k]);
        return;
    }
    _Alignas(CACHE_LINE) T totals[STREAMS * LONGEST / 8];
    for (int64_t i = 0; i < count / 8; i += WIDTH)
        for (int k = 0; k < STREAMS; k++) {
            const T *run = values + k * apart + 8 * i;
            if (LEAD_BYTES)
                prefetch(run, LEAD_BYTES, 8 * sizeof(VECTOR));
            NAME(store)(FOLD(eights)(run, false), totals + k * (LONGEST / 8) + i);
        }
    const int left = (int)(count / 64);
    for (int k = 0; k < STREAMS; k++) {
        prefetch(values + k * apart + count, 0, BRIDGE_BYTES);
        FOLD(levels)(totals + k * (LONGEST / 8), count / 8, left, totals + k * left, false);
    }
    /* The top of one tree waits for each addition, so all go up together. */
    FOLD(levels)(totals, STREAMS * left, STREAMS, totals, false);
    for (int k = 0; k < STREAMS; k++)
        roots[k] = isnan(totals[k]) ? FOLD(small_tree)(values + k * apart, count) : totals[k];
}

static void FOLD(tree)(const char *values, int64_t count, char *total) {
    if (count <= SUBTREE) {
        *(T *)total = FOLD(small_tree)((const T *)values, count);
        return;
    }
    T roots[STREAMS];
    FOLD(trees)((const T *)values, count / STREAMS, count / STREAMS, roots);
    *(T *)total = FOLD(small_tree)(roots, STREAMS);
}

static T FOLD(column_tree)(const char *values, int64_t step) {
    T level[RW_ROWS_AT_ONCE];
    for (int row = 0; row < RW_ROWS_AT_ONCE; row++)
        level[row] = *(const T *)(values + row * step);
    for (int count = RW_ROWS_AT_ONCE / 2; count > 0; count /= 2)
        for (int k = 0; k < count; k++, stay_scalar())
            level[k] = FOLD(step)(level[2 * k], level[2 * k + 1]);
    return level[0];
}

static void FOLD(tree_of_rows)(const char *values, int64_t step, int64_t width, char *totals) {
    const int64_t whole = width & -WIDTH;
    MASK nans = {0};
#pragma GCC unroll 2
    for (int64_t column = 0; column < whole; column += WIDTH) {
        if (LEAD_BYTES > 0 && column * sizeof(T) % CACHE_LINE == 0)
            for (int row = RW_ROWS_AT_ONCE; row < 2 * RW_ROWS_AT_ONCE; row++)
                prefetch(values + row * step, column * sizeof(T), 1);
        VECTOR level[RW_ROWS_AT_ONCE];
#pragma GCC unroll 8
        for (int row = 0; row < RW_ROWS_AT_ONCE; row++)
            level[row] = NAME(load)((const T *)(values + row * step) + column);
#pragma GCC unroll 3
        for (int count = RW_ROWS_AT_ONCE / 2; count > 0; count /= 2) {
#pragma GCC unroll 4
            for (int k = 0; k < count; k++)
                level[k] = level[2 * k] OPERATOR level[2 * k + 1];
        }
        nans |= (MASK)(level[0] != level[0]); /* NOLINT(misc-redundant-expression) */
        NAME(store)(level[0], (T *)totals + column);
    }
    const bool has_nan = memcmp(&nans, &(MASK){0}, sizeof nans) != 0;
    for (int64_t column = has_nan ? 0 : whole; column < width; column++)
        if (column >= whole || isnan(((T *)totals)[column]))
            ((T *)totals)[column] = FOLD(column_tree)(values + column * sizeof(T), step);
}

/*
 * Takes WIDTH leaves, one in each lane of `running`, on by the PIECE values from `place`. Stores
 * the running totals in `local`, unless it is NULL.
 */
ALWAYS_INLINE VECTOR FOLD(advance)(VECTOR running, const T *values, T *local, int place,
                                   bool keep_first_nan) {
    VECTOR square[PIECE];
#pragma GCC unroll 4
    for (int k = 0; k < PIECE; k++)
        square[k] = NAME(load_pieces)(values + place + k * LEAF, PIECE * LEAF);
    NAME(transpose)(square);
    if (place % LEAF != 0)
        square[0] = FOLD(apply)(running, square[0], keep_first_nan);
#pragma GCC unroll 4
    for (int k = 1; k < PIECE; k++)
        square[k] = FOLD(apply)(square[k - 1], square[k], keep_first_nan);
    running = square[PIECE - 1];
    if (local) {
        NAME(transpose)(square);
#pragma GCC unroll 4
        for (int k = 0; k < PIECE; k++)
            NAME(store_pieces)(square[k], local + place + k * LEAF, PIECE * LEAF);
    }
    return running;
}

/* Folds every leaf of a tile, and leaves in `through[k]` the total of leaves 0 to k. */
ALWAYS_INLINE void FOLD(leaves)(const T *values, T *local, T *through, bool keep_first_nan) {
    for (int first = 0; first < LEAF; first += CHAINS * WIDTH) {
        VECTOR running[CHAINS] = {0};
        for (int column = 0; column < LEAF; column += PIECE) {
            /* The leaves are read side by side, an order that the processor does not foresee. */
            prefetch(values + first * LEAF + column * CHAINS * WIDTH, RW_SCAN_TILE * sizeof(T),
                     CHAINS * PIECE * sizeof(VECTOR));
#pragma GCC unroll 4
            for (int k = 0; k < CHAINS; k++)
                running[k] = FOLD(advance)(running[k], values, local,
                                           (first + k * WIDTH) * LEAF + column, keep_first_nan);
        }
        memcpy(through + first, running, sizeof running);
    }
    /* Clang would otherwise keep the totals in vectors, and compute in the idle lanes too. */
    const volatile T *totals = through;
    T total = totals[0];
    for (int leaf = 1; leaf < LEAF; leaf++)
        through[leaf] = total = FOLD(pair)(total, totals[leaf], keep_first_nan);
}

static void FOLD(scan_total)(const char *values, char *total) {
    T through[LEAF];
    FOLD(leaves)((const T *)values, NULL, through, false);
    if (isnan(through[LEAF - 1]))
        FOLD(leaves)((const T *)values, NULL, through, true);
    *(T *)total = through[LEAF - 1];
}

ALWAYS_INLINE void FOLD(carry_into)(VECTOR *leaf, T carry, bool keep_first_nan) {
    const VECTOR spread = NAME(spread)(carry);
#pragma GCC unroll 16
    for (int k = 0; k < LEAF / WIDTH; k++)
        leaf[k] = FOLD(apply)(spread, leaf[k], keep_first_nan);
}

ALWAYS_INLINE void FOLD(finish)(const VECTOR *local, const T *through, const T *carries,
                                int ncarries, T *out, bool keep_first_nan) {
    for (int index = 0; index < LEAF; index++, local += LEAF / WIDTH, out += LEAF) {
        VECTOR leaf[LEAF / WIDTH];
        prefetch(out, RW_SCAN_TILE * sizeof(T), sizeof leaf);
#pragma GCC unroll 16
        for (int k = 0; k < LEAF / WIDTH; k++)
            leaf[k] = local[k];
        if (index > 0)
            FOLD(carry_into)(leaf, through[index - 1], keep_first_nan);
        for (int level = ncarries - 1; level >= 0; level--)
            FOLD(carry_into)(leaf, carries[level], keep_first_nan);
#pragma GCC unroll 16
        for (int k = 0; k < LEAF / WIDTH; k++)
            NAME(store)(leaf[k], out + k * WIDTH);
    }
}

static void FOLD(scan)(const char *values, char *out, const char *carries, int ncarries,
                       char *total) {
    VECTOR local[RW_SCAN_TILE / WIDTH];
    T through[LEAF];
    FOLD(leaves)((const T *)values, (T *)local, through, false);
    bool has_nan = isnan(through[LEAF - 1]);
    if (has_nan)
        FOLD(leaves)((const T *)values, (T *)local, through, true);
    for (int level = 0; level < ncarries; level++)
        has_nan |= isnan(((const T *)carries)[level]) != 0;
    if (has_nan)
        FOLD(finish)(local, through, (const T *)carries, ncarries, (T *)out, true);
    else
        FOLD(finish)(local, through, (const T *)carries, ncarries, (T *)out, false);
    *(T *)total = through[LEAF - 1];
}

#ifdef ADDS
#include "ufunc/kernels/exact/products.inc"
#endif

static const rw_folds FOLD(folds) = {
    .tree = FOLD(tree),
    .tree_of_rows = FOLD(tree_of_rows),
    .scan_total = FOLD(scan_total),
    .scan = FOLD(scan),
    .at = FOLD(at),
    .left = FOLD(left),
#ifdef ADDS
    .tree_of_products = FOLD(tree_of_products),
#endif
};

#undef ADDS
#undef OP
#undef OPERATOR
