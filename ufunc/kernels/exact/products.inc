/* rw_folds.tree_of_products, for the sum in fixed_order.inc. */

/* The trees of two runs, `apart` values from each other, which are read side by side. */
ALWAYS_INLINE void FOLD(products)(const T *a, const T *b, bool b_moves, bool differences,
                                  int64_t apart, int64_t count, T *two) {
    _Alignas(CACHE_LINE) T totals[2][SUBTREE / 16];
    const VECTOR fixed = NAME(spread)(*b);
    for (int64_t i = 0; i < count; i += 8 * WIDTH)
        for (int64_t run = 0, at = i; run < 2; run++, at += apart) {
            VECTOR level[8];
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) {
                const VECTOR x = FOLD(load_for_eights)(a + at, k, false);
                const VECTOR y = b_moves ? FOLD(load_for_eights)(b + at, k, false) : fixed;
                level[k] = differences ? (x - y) * (x - y) : x * y;
            }
            NAME(store)(FOLD(join_eights)(level, false), totals[run] + i / 8);
        }
    for (int64_t run = 0, next = count; run < 2; run++, next += apart) {
        /* Memory would idle while the totals are added. */
        prefetch(a + next, 0, PREFETCH_AHEAD / 2);
        if (b_moves)
            prefetch(b + next, 0, PREFETCH_AHEAD / 2);
        two[run] = FOLD(small_tree)(totals[run], count / 8);
    }
}

static void FOLD(any_products)(const T *a, const T *b, bool b_moves, bool differences,
                               int64_t apart, int64_t count, T *two) {
    if (count > SUBTREE / 2) {
        const int64_t half = count / 2;
        T later[2];
        FOLD(any_products)(a, b, b_moves, differences, apart, half, two);
        FOLD(any_products)(a + half, b + half * b_moves, b_moves, differences, apart, half, later);
        for (int run = 0; run < 2; run++, stay_scalar())
            two[run] += later[run];
    } else if (differences && b_moves) {
        FOLD(products)(a, b, true, true, apart, count, two);
    } else if (differences) {
        FOLD(products)(a, b, false, true, apart, count, two);
    } else if (b_moves) {
        FOLD(products)(a, b, true, false, apart, count, two);
    } else {
        FOLD(products)(a, b, false, false, apart, count, two);
    }
}

static bool FOLD(tree_of_products)(const char *a, const char *b, bool b_moves, bool differences,
                                   int64_t count, char *total) {
    T two[2];
    FOLD(any_products)((const T *)a, (const T *)b, b_moves, differences, count / 2, count / 2, two);
    *(T *)total = two[0] + two[1];
    return !isnan(*(T *)total);
}
