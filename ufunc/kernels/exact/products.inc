/* rw_folds.tree_of_products, for the sum in fixed_order.inc. */

ALWAYS_INLINE T FOLD(products)(const T *a, const T *b, bool b_moves, bool differences,
                               int64_t count) {
    _Alignas(CACHE_LINE) T totals[SUBTREE / 8];
    const VECTOR fixed = NAME(spread)(*b);
    for (int64_t i = 0; i < count; i += 8 * WIDTH) {
        VECTOR level[8];
#pragma GCC unroll 8
        for (int k = 0; k < 8; k++) {
            const VECTOR x = NAME(load_pieces)(a + i + k * PIECE, 8 * PIECE);
            const VECTOR y = b_moves ? NAME(load_pieces)(b + i + k * PIECE, 8 * PIECE) : fixed;
            level[k] = differences ? (x - y) * (x - y) : x * y;
        }
        NAME(store)(FOLD(three_levels)(level, false), totals + i / 8);
    }
    return FOLD(small_tree)(totals, count / 8);
}

static T FOLD(any_products)(const T *a, const T *b, bool b_moves, bool differences, int64_t count) {
    if (count > SUBTREE) {
        const int64_t half = count / 2;
        const T left = FOLD(any_products)(a, b, b_moves, differences, half);
        return left + FOLD(any_products)(a + half, b + half * b_moves, b_moves, differences, half);
    }
    if (differences)
        return b_moves ? FOLD(products)(a, b, true, true, count)
                       : FOLD(products)(a, b, false, true, count);
    return b_moves ? FOLD(products)(a, b, true, false, count)
                   : FOLD(products)(a, b, false, false, count);
}

static bool FOLD(tree_of_products)(const char *a, const char *b, bool b_moves, bool differences,
                                   int64_t count, char *total) {
    *(T *)total = FOLD(any_products)((const T *)a, (const T *)b, b_moves, differences, count);
    return !isnan(*(T *)total);
}
