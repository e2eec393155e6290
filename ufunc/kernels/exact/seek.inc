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

#define VECTOR NAME(vector)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(SIGNED)))

/* An element's number within a line, no narrower than the element. */
typedef __typeof__((SIGNED)0 + 0) NAME(place);

typedef SIGNED VECTOR __attribute__((vector_size(VECTOR_BYTES)));

static inline VECTOR NAME(choose)(VECTOR mask, VECTOR a, VECTOR b) { return ((a ^ b) & mask) ^ b; }

/* NAME(key), for a vector. */
static inline VECTOR NAME(keys_at)(const SIGNED *values, SIGNED flip) {
    VECTOR bits;
    memcpy(&bits, values, sizeof bits);
#if defined(INFINITE)
    const VECTOR magnitude = bits & (SIGNED)~LEAST;
    return NAME(choose)(magnitude > INFINITE, (VECTOR){0} + LEAST,
                        NAME(choose)(bits < 0, -magnitude, magnitude) ^ flip);
#elif defined(BIAS)
    return bits ^ (SIGNED)(BIAS ^ flip);
#else
    return ((bits != 0) & 1) ^ flip;
#endif
}

/* Each lane keeps its least key, and the turn in which it came. At most 127 turns. */
static inline rw_candidate NAME(seek_block)(const SIGNED *values, int64_t count, SIGNED flip) {
    VECTOR best = NAME(keys_at)(values, flip), when = {0}, turn = {0};
    const int64_t last = count - LANES; /* the last turn overlaps the one before */
    for (int64_t next = LANES; next < count; next += LANES) {
        const VECTOR key = NAME(keys_at)(values + rw_min(next, last), flip);
        prefetch(values + next, PREFETCH_AHEAD, 1);
        turn += 1;
        when = NAME(choose)(key < best, turn, when);
        best = NAME(choose)(key < best, key, best);
    }
    SIGNED keys[LANES], turns[LANES];
    memcpy(keys, &best, sizeof keys);
    memcpy(turns, &when, sizeof turns);
    SIGNED least = (SIGNED)~LEAST;
#pragma GCC unroll 1
    for (int k = 0; k < LANES; k++)
        least = (SIGNED)(keys[k] < least ? keys[k] : least);
    NAME(place) first = INT32_MAX;
#pragma GCC unroll 1
    for (NAME(place) k = 0; k < LANES; k++) {
        NAME(place) start = turns[k] * (NAME(place))LANES;
        start = start < (NAME(place))last ? start : (NAME(place))last;
        const NAME(place) found = (start + k) | (keys[k] == least ? 0 : INT32_MAX);
        first = found < first ? found : first;
    }
    return (rw_candidate){least, 0, first};
}

static rw_candidate NAME(seek_packed)(const SIGNED *values, int64_t count, SIGNED flip) {
    enum { BLOCK = 127 * LANES };
    if (count < LANES)
        return NAME(seek_strided)((const char *)values, sizeof(SIGNED), count, flip);
    rw_candidate best = RW_NO_CANDIDATE;
    for (int64_t next = 0; next < count; next += BLOCK) {
        const int64_t first = rw_min(next, count - LANES);
        rw_candidate found = NAME(seek_block)(values + first, rw_min(BLOCK, count - first), flip);
        found.index += first;
        best = rw_winner(best, found);
    }
    return best;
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

#define LINES_AT_ONCE (VECTORS_AT_ONCE * LANES)

/* The least keys so far of that many adjacent lines, and their positions. */
typedef struct NAME(leaders) {
    VECTOR best[VECTORS_AT_ONCE], when[VECTORS_AT_ONCE];
} NAME(leaders);

/* Takes the positions from `first` to `end`, at most 127 for bytes. All stays in registers. */
static inline void NAME(adjacent_lines)(const char *values, int64_t step, int64_t first,
                                        int64_t end, SIGNED flip, NAME(leaders) * leaders) {
    NAME(leaders) own = {0};
    if (first)
        own = *leaders;
    for (int v = 0; v < VECTORS_AT_ONCE && !first; v++)
        own.best[v] = NAME(keys_at)((const SIGNED *)values + v * LANES, flip);
    VECTOR turn = (VECTOR){0} + (SIGNED)(first ? first - 1 : 0);
    for (int64_t i = first ? first : 1; i < end; i++) {
        turn += 1;
#pragma GCC unroll 4
        for (int v = 0; v < VECTORS_AT_ONCE; v++) {
            const VECTOR key = NAME(keys_at)((const SIGNED *)(values + i * step) + v * LANES, flip);
            own.when[v] = NAME(choose)(key < own.best[v], turn, own.when[v]);
            own.best[v] = NAME(choose)(key < own.best[v], key, own.best[v]);
        }
    }
    *leaders = own;
}

static inline void NAME(store_places)(const NAME(leaders) * leaders, char *out, int64_t out_step) {
    SIGNED places[LINES_AT_ONCE];
    memcpy(places, leaders->when, sizeof places);
    if (out_step == sizeof(int64_t))
        for (int k = 0; k < LINES_AT_ONCE; k++)
            ((int64_t *)out)[k] = (int64_t)places[k];
    else
        for (int k = 0; k < LINES_AT_ONCE; k++)
            *(int64_t *)(out + k * out_step) = (int64_t)places[k];
}

/* Each position is a stream, and memory serves only a few of those well. */
static void NAME(lines_across)(char **args, const intptr_t *dimensions, const intptr_t *steps,
                               SIGNED flip) {
    enum { GROUPS = PANEL_BYTES / (VECTORS_AT_ONCE * VECTOR_BYTES) };
    const int64_t width = dimensions[0], count = dimensions[1];
    const int64_t streams = dimensions[2] || count <= 2 * STREAMS ? count : STREAMS;
    NAME(leaders) leaders[GROUPS];
    for (int64_t panel = 0; panel < width; panel += GROUPS * LINES_AT_ONCE)
        for (int64_t first = 0; first < count; first += streams)
            for (int64_t k = 0; k < GROUPS && panel + k * LINES_AT_ONCE < width; k++) {
                const int64_t line = rw_min(panel + k * LINES_AT_ONCE, width - LINES_AT_ONCE);
                const int64_t end = rw_min(count, first + streams);
                NAME(adjacent_lines)
                (args[0] + line * steps[0], steps[2], first, end, flip, leaders + k);
                if (end == count)
                    NAME(store_places)(leaders + k, args[1] + line * steps[1], steps[1]);
            }
}

static void NAME(lines)(char **args, const intptr_t *dimensions, const intptr_t *steps,
                        void *data) {
    const SIGNED flip = data ? -1 : 0;
    const int64_t width = dimensions[0], count = dimensions[1];
    if (steps[0] == sizeof(SIGNED) && width >= LINES_AT_ONCE && count <= (SIGNED)~LEAST) {
        NAME(lines_across)(args, dimensions, steps, flip);
        return;
    }
    for (int64_t line = 0; line < width; line++) {
        const char *values = args[0] + line * steps[0];
        const rw_candidate found = steps[2] == sizeof(SIGNED)
                                       ? NAME(seek_packed)((const SIGNED *)values, count, flip)
                                       : NAME(seek_strided)(values, steps[2], count, flip);
        *(int64_t *)(args[1] + line * steps[1]) = found.index;
    }
}

#undef LINES_AT_ONCE
#undef VECTOR
#undef LANES
#undef LEAST
#undef SIGNED
#undef INFINITE
#undef BIAS
#undef SUFFIX
