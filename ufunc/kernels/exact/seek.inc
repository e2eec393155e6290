/*
 * Included once per real type, with SUFFIX and SIGNED (the integer of its width) defined, and one
 * of INFINITE (the bits of a float's infinity) and BIAS (what makes an integer's order signed).
 */

#define LEAST ((SIGNED)(INT64_MIN >> (64 - 8 * sizeof(SIGNED))))

/* `flip` is 0 for a minimum, and -1 for a maximum. */
static inline SIGNED NAME(key)(SIGNED bits, SIGNED flip) {
#if defined(INFINITE)
    const SIGNED magnitude = (SIGNED)(bits & ~LEAST);
    return (SIGNED)(magnitude > INFINITE ? LEAST : (bits < 0 ? -magnitude : magnitude) ^ flip);
#elif defined(BIAS)
    return (SIGNED)(bits ^ BIAS ^ flip);
#else
    return (SIGNED)((bits != 0) ^ flip);
#endif
}

static rw_candidate NAME(seek_strided)(const char *values, int64_t step, int64_t count,
                                       SIGNED flip) {
    rw_candidate best = {NAME(key)(*(const SIGNED *)values, flip), 0, 0};
    for (int64_t i = 1; i < count; i++) {
        const SIGNED key = NAME(key)(*(const SIGNED *)(values + i * step), flip);
        best.index += (i - best.index) & -(int64_t)(key < best.key);
        best.key = key < best.key ? key : best.key;
    }
    return best;
}

/* Finds the first block with the least key by vectors, and looks for the element in it alone. */
static rw_candidate NAME(seek_packed)(const SIGNED *values, int64_t count, SIGNED flip) {
    enum { LANES = 128 / sizeof(SIGNED), BLOCK = 16 * LANES };
    rw_candidate best = RW_NO_CANDIDATE;
    const int64_t whole = count / BLOCK * BLOCK;
    for (int64_t block = 0; block < whole; block += BLOCK) {
        SIGNED lanes[LANES];
        for (int k = 0; k < LANES; k++)
            lanes[k] = NAME(key)(values[block + k], flip);
        for (int i = LANES; i < BLOCK; i += LANES)
#pragma GCC unroll 4
            for (int k = 0; k < LANES; k++) {
                const SIGNED key = NAME(key)(values[block + i + k], flip);
                lanes[k] = (SIGNED)(key < lanes[k] ? key : lanes[k]);
            }
        SIGNED least = lanes[0];
        for (int k = 0; k < LANES; k++)
            least = (SIGNED)(lanes[k] < least ? lanes[k] : least);
        best = rw_winner(best, (rw_candidate){least, 0, block});
    }
    while (whole && NAME(key)(values[best.index], flip) != best.key)
        best.index++;
    if (whole == count)
        return best;
    rw_candidate last =
        NAME(seek_strided)((const char *)(values + whole), sizeof(SIGNED), count - whole, flip);
    last.index += whole;
    return rw_winner(best, last);
}

static void NAME(seek_across)(const rw_tile *tile, int64_t line, int64_t width, int64_t first,
                              SIGNED flip, rw_candidate *best) {
    SIGNED keys[MOST_ACROSS];
    int64_t places[MOST_ACROSS];
    for (int64_t k = 0; k < width; k++) {
        keys[k] = (SIGNED)~LEAST;
        places[k] = 0;
    }
    for (int64_t i = 0; i < tile->count; i++) {
        const SIGNED *row = (const SIGNED *)(tile->values + i * tile->step) + line;
        for (int64_t k = 0; k < width; k++) {
            const SIGNED key = NAME(key)(row[k], flip);
            places[k] = key < keys[k] ? i : places[k];
            keys[k] = (SIGNED)(key < keys[k] ? key : keys[k]);
        }
    }
    for (int64_t k = 0; k < width; k++)
        best[line + k] = rw_winner(best[line + k], (rw_candidate){keys[k], 0, first + places[k]});
}

static void NAME(seek)(const rw_tile *tile, int64_t width, int64_t first, bool largest,
                       rw_candidate *best) {
    const SIGNED flip = (SIGNED)-largest;
    if (width > 1 && tile->line_step == sizeof(SIGNED)) {
        for (int64_t line = 0; line < width; line += MOST_ACROSS)
            NAME(seek_across)(tile, line, rw_min(MOST_ACROSS, width - line), first, flip, best);
        return;
    }
    for (int64_t line = 0; line < width; line++) {
        const char *values = tile->values + line * tile->line_step;
        rw_candidate found = tile->step == sizeof(SIGNED)
                                 ? NAME(seek_packed)((const SIGNED *)values, tile->count, flip)
                                 : NAME(seek_strided)(values, tile->step, tile->count, flip);
        found.index += first;
        best[line] = rw_winner(best[line], found);
    }
}

#undef LEAST
#undef SIGNED
#undef INFINITE
#undef BIAS
#undef SUFFIX
