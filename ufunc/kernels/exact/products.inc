/* rw_folds.tree_of_products, for the sum in fixed_order.inc. */

/* RUNS trees, `apart` values from each other. */
ALWAYS_INLINE void FOLD(products)(const T *a, const T *b, bool b_moves, bool differences,
                                  int64_t apart, int64_t count, T *roots) {
    _Alignas(CACHE_LINE) T totals[RUNS][SUBTREE / 16];
    const VECTOR fixed = NAME(spread)(*b);
    for (int64_t i = 0; i < count; i += 8 * WIDTH)
        for (int64_t run = 0, at = i; run < RUNS; run++, at += apart) {
            for (size_t line = 0; LEAD_BYTES > 0 && line < 8 * sizeof(VECTOR); line += CACHE_LINE) {
                prefetch(a + at, LEAD_BYTES + line, 1);
                if (b_moves)
                    prefetch(b + at, LEAD_BYTES + line, 1);
            }
            VECTOR level[8];
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) {
                const VECTOR x = FOLD(load_for_eights)(a + at, k, false);
                const VECTOR y = b_moves ? FOLD(load_for_eights)(b + at, k, false) : fixed;
                level[k] = differences ? (x - y) * (x - y) : x * y;
            }
            NAME(store)(FOLD(join_eights)(level, false), totals[run] + i / 8);
        }
    for (int64_t run = 0, next = count; run < RUNS; run++, next += apart) {
        prefetch(a + next, 0, BRIDGE_BYTES);
        if (b_moves)
            prefetch(b + next, 0, BRIDGE_BYTES);
        roots[run] = FOLD(small_tree)(totals[run], count / 8);
    }
}

static void FOLD(any_products)(const T *a, const T *b, bool b_moves, bool differences,
                               int64_t apart, int64_t count, T *roots) {
    if (count > SUBTREE / 2) {
        const int64_t half = count / 2;
        T later[RUNS];
        FOLD(any_products)(a, b, b_moves, differences, apart, half, roots);
        FOLD(any_products)(a + half, b + half * b_moves, b_moves, differences, apart, half, later);
        for (int run = 0; run < RUNS; run++, stay_scalar())
            roots[run] += later[run];
    } else if (differences && b_moves) {
        FOLD(products)(a, b, true, true, apart, count, roots);
    } else if (differences) {
        FOLD(products)(a, b, false, true, apart, count, roots);
    } else if (b_moves) {
        FOLD(products)(a, b, true, false, apart, count, roots);
    } else {
        FOLD(products)(a, b, false, false, apart, count, roots);
    }
}

static bool FOLD(tree_of_products)(const char *a, const char *b, bool b_moves, bool differences,
                                   int64_t count, char *total) {
    T roots[RUNS];
    const int64_t run = count / RUNS;
    FOLD(any_products)((const T *)a, (const T *)b, b_moves, differences, run, run, roots);
    *(T *)total = FOLD(small_tree)(roots, RUNS);
    return !isnan(*(T *)total);
}
