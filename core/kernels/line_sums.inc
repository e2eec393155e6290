/*
 * Included once per float type, with T and BITS defined. A line is padded with -0.0, which leaves
 * every total as it is, and so lets an odd one out move up a level.
 */

#define VECTOR NAME(vector)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(T)))
#define PADDING (-(VECTOR){0})

typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES)));
typedef BITS NAME(picks) __attribute__((vector_size(VECTOR_BYTES)));

/* Every other value of `a` and then of `b`, from `first`. */
INLINE VECTOR NAME(alternate)(VECTOR a, VECTOR b, int first) {
    NAME(picks) picks = {0};
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        picks[i] = 2 * i + first;
#ifdef __clang__
    VECTOR result = a;
#pragma GCC unroll 16
    for (int i = 0; i < LANES; i++)
        result[i] = picks[i] < LANES ? a[picks[i]] : b[picks[i] - LANES];
    return result;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

/* One level of the tree. */
INLINE VECTOR NAME(pairs)(VECTOR a, VECTOR b) {
    return NAME(alternate)(a, b, 0) + NAME(alternate)(a, b, 1);
}

INLINE VECTOR NAME(load)(const char *values, int64_t first, int64_t count, VECTOR vector) {
    if (count >= LANES)
        memcpy(&vector, (const T *)values + first, sizeof vector);
    else if (count > 0)
#ifdef __AVX512F__
        vector = (VECTOR)_mm512_mask_loadu_epi32(
            (__m512i)vector, (__mmask16)((1 << count * (int64_t)(sizeof(T) / 4)) - 1),
            (const T *)values + first);
#elif defined(__AVX2__)
        vector = (VECTOR)load_words((const T *)values + first, (int)count * (int)(sizeof(T) / 4),
                                    (__m256)vector);
#else
        memcpy(&vector, (const T *)values + first, (size_t)count * sizeof(T));
#endif
    return vector;
}

/* Past the end of a line lies one that is being read. Unless it is long, the next group follows. */
INLINE int64_t NAME(ahead)(const rw_line_terms *terms) {
    if (terms->cached || terms->ahead)
        return terms->ahead;
    if (terms->length * (int64_t)sizeof(T) >= LONG_LINE)
        return AHEAD / 4;
    return rw_max(AHEAD, terms->width * terms->line_step);
}

/* Up to three levels of each line, over `vectors` vectors from `first`. */
INLINE void NAME(levels)(const rw_line_terms *terms, int64_t first, int64_t count, int vectors,
                         bool multiplies, VECTOR *totals) {
    const char *a = terms->values, *b = terms->factors;
    const int64_t ahead = NAME(ahead)(terms);
    for (int64_t line = 0; line < terms->width; line++) {
        VECTOR level[8];
#pragma GCC unroll 8
        for (int k = 0; k < vectors; k++) {
            const int64_t at = first + k * LANES, rest = count - k * LANES;
            level[k] = NAME(load)(a + line * terms->line_step, at, rest, PADDING);
            if (k * VECTOR_BYTES % 64 == 0)
                __builtin_prefetch(a + line * terms->line_step + at * (int64_t)sizeof(T) + ahead);
            if (multiplies)
                level[k] *= NAME(load)(b + line * terms->factor_step, at, rest, (VECTOR){0});
        }
#pragma GCC unroll 3
        for (int left = vectors / 2; left > 0; left /= 2) {
#pragma GCC unroll 4
            for (int k = 0; k < left; k++)
                level[k] = NAME(pairs)(level[2 * k], level[2 * k + 1]);
        }
        totals[line] = level[0];
    }
}

INLINE VECTOR NAME(load_in_leaf)(const char *leaf, int k) {
#if VECTOR_BYTES == 32
    if (LANES == 8)
        return (VECTOR)load_halves(leaf + (int64_t)k * VECTOR_BYTES / 2);
#endif
    return NAME(load)(leaf, k * LANES, LANES, PADDING);
}

/* Three levels over eight whole vectors. */
INLINE VECTOR NAME(leaf)(const char *values, const char *factors, bool multiplies) {
    VECTOR level[8];
#pragma GCC unroll 8
    for (int k = 0; k < 8; k++) {
        level[k] = NAME(load_in_leaf)(values, k);
        if (multiplies)
            level[k] *= NAME(load_in_leaf)(factors, k);
    }
#if VECTOR_BYTES == 32
    if (LANES == 4)
        return (VECTOR)leaf_of_doubles((const __m256d *)level);
#endif
#pragma GCC unroll 3
    for (int left = 4; left > 0; left /= 2) {
#pragma GCC unroll 4
        for (int k = 0; k < left; k++)
#if VECTOR_BYTES == 32
            level[k] = (VECTOR)pairs_in_halves((__m256)level[2 * k], (__m256)level[2 * k + 1]);
#else
            level[k] = NAME(pairs)(level[2 * k], level[2 * k + 1]);
#endif
    }
    return level[0];
}

/* `count` leaves of each line in turn. A line's totals are adjacent, and `apart` from the next's.
 */
INLINE void NAME(whole_leaves)(const rw_line_terms *given, int64_t first, int64_t count,
                               bool multiplies, VECTOR *totals, int apart) {
    const rw_line_terms terms = *given;
    const int64_t ahead = NAME(ahead)(given);
    for (int64_t k = 0; k < count; k++) {
        const int64_t offset = (first + 8 * k * LANES) * (int64_t)sizeof(T);
        for (int64_t line = 0; line < terms.width; line++) {
            const char *values = terms.values + line * terms.line_step + offset;
#pragma GCC unroll 8
            for (int byte = 0; byte < 8 * VECTOR_BYTES; byte += 64)
                __builtin_prefetch(values + byte + ahead);
            totals[line * apart + k] = NAME(leaf)(
                values, multiplies ? terms.factors + line * terms.factor_step + offset : NULL,
                multiplies);
        }
    }
}

INLINE void NAME(leaves)(const rw_line_terms *terms, int64_t first, int64_t vectors,
                         bool multiplies, VECTOR *totals) {
    const int64_t count = terms->length - first;
    if (count >= 8 * LANES)
        NAME(whole_leaves)(terms, first, 1, multiplies, totals, 1);
    else if (vectors == 8)
        NAME(levels)(terms, first, count, 8, multiplies, totals);
    else if (vectors == 4)
        NAME(levels)(terms, first, count, 4, multiplies, totals);
    else if (vectors == 2)
        NAME(levels)(terms, first, count, 2, multiplies, totals);
    else
        NAME(levels)(terms, first, count, 1, multiplies, totals);
}

static void NAME(subtrees)(const rw_line_terms *terms, int64_t first, int64_t vectors,
                           VECTOR *totals);

/* Six levels: the totals of eight leaves make a leaf themselves. */
static void NAME(branches)(const rw_line_terms *terms, int64_t first, VECTOR *totals) {
    VECTOR leaves[STREAMS * 8], last[STREAMS];
    const int64_t whole = rw_min(8, (terms->length - first) / (8 * LANES));
    if (terms->factors)
        NAME(whole_leaves)(terms, first, whole, true, leaves, 8);
    else
        NAME(whole_leaves)(terms, first, whole, false, leaves, 8);
    const bool has_rest = whole < 8 && first + whole * 8 * LANES < terms->length;
    if (has_rest)
        NAME(subtrees)(terms, first + whole * 8 * LANES, 8, last);
    for (int64_t line = 0; line < terms->width; line++) {
        for (int64_t k = whole; k < 8; k++)
            leaves[8 * line + k] = k == whole && has_rest ? last[line] : PADDING;
        totals[line] = NAME(leaf)((const char *)(leaves + 8 * line), NULL, false);
    }
}

/* Each lane of a line's total covers `vectors` terms, a power of two. */
static void NAME(subtrees)(const rw_line_terms *terms, int64_t first, int64_t vectors,
                           VECTOR *totals) {
    if (vectors <= 8 && terms->factors) {
        NAME(leaves)(terms, first, vectors, true, totals);
    } else if (vectors <= 8) {
        NAME(leaves)(terms, first, vectors, false, totals);
    } else if (vectors == 64) {
        NAME(branches)(terms, first, totals);
    } else {
        VECTOR later[STREAMS];
        const int64_t middle = first + vectors / 2 * LANES;
        NAME(subtrees)(terms, first, vectors / 2, totals);
        if (middle < terms->length)
            NAME(subtrees)(terms, middle, vectors / 2, later);
        for (int64_t line = 0; line < terms->width; line++)
            totals[line] =
                NAME(pairs)(totals[line], middle < terms->length ? later[line] : PADDING);
    }
}

/* The last levels take LANES lines together, which leaves the total of one in each lane. */
static bool NAME(line_sums)(const rw_line_terms *terms, const char *start, char *totals,
                            int64_t total_step) {
    const int64_t vectors = rw_power_below(2 * rw_divide_up(terms->length, LANES) - 1);
    const int64_t streams = vectors <= 8 ? LANES : STREAMS;
    bool finite = true;
    for (int64_t first = 0; first < terms->width; first += LANES) {
        const int64_t count = rw_min(LANES, terms->width - first);
        VECTOR lines[LANES];
        for (int64_t k = 0; k < count; k += streams) {
            rw_line_terms some = *terms;
            some.values += (first + k) * terms->line_step;
            if (some.factors)
                some.factors += (first + k) * terms->factor_step;
            some.width = rw_min(streams, count - k);
            NAME(subtrees)(&some, 0, vectors, lines + k);
        }
        for (int64_t left = count, span = 1; span < LANES; span *= 2, left = (left + 1) / 2)
            for (int64_t k = 0; k < left; k += 2)
                lines[k / 2] = NAME(pairs)(lines[k], k + 1 < left ? lines[k + 1] : PADDING);
        const VECTOR sums = start ? *(const T *)start + lines[0] : lines[0];
        for (int64_t k = 0; k < count; k++) {
            *(T *)(totals + (first + k) * total_step) = sums[k];
            finite &= isfinite(sums[k]) != 0;
        }
    }
    return finite;
}

#undef VECTOR
#undef LANES
#undef PADDING
#undef T
#undef BITS
