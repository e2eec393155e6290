/* Included once per size of record, with T (a key word), BYTES, WORDS and NAME() defined. */

static inline T NAME(key)(rw_record record, const char *data, int64_t index, int64_t word) {
    (void)record;
    return ((const T *)(data + index * BYTES))[WORDS > 1 ? word : 0];
}

static inline void NAME(move)(rw_record record, char *to, int64_t place, const char *from,
                              int64_t index) {
    (void)record;
    memcpy(to + place * BYTES, from + index * BYTES, (size_t)BYTES);
}

static inline uint64_t NAME(bin)(rw_record record, const char *data, int64_t index,
                                 rw_binning binning) {
    return (NAME(key)(record, data, index, binning.word) - binning.least) >> binning.shift;
}

static inline bool NAME(less)(rw_record record, const char *a, const char *b) {
    int64_t word = 0;
    while (word + 1 < WORDS && NAME(key)(record, a, 0, word) == NAME(key)(record, b, 0, word))
        word++;
    return NAME(key)(record, a, 0, word) < NAME(key)(record, b, 0, word);
}

static void NAME(range)(rw_record record, const char *data, int64_t count, int64_t word,
                        uint64_t *extremes) {
    T least = NAME(key)(record, data, 0, word), greatest = least;
    for (int64_t i = 0; i < count; i++) {
        T key = NAME(key)(record, data, i, word);
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    extremes[0] = least;
    extremes[1] = greatest;
}

static void NAME(histogram)(rw_record record, const char *data, int64_t count, rw_binning binning,
                            int64_t *counts) {
    for (int64_t i = 0; i < count; i++)
        counts[NAME(bin)(record, data, i, binning)]++;
}

static void NAME(scatter)(rw_record record, const char *data, int64_t count, rw_binning binning,
                          const uint16_t *buckets, int64_t *next, char *out, int64_t bytes) {
    for (int64_t i = 0; i < count; i++) {
        int64_t place = next[buckets[NAME(bin)(record, data, i, binning)]]++;
        /* The processor follows far fewer streams than there are buckets. */
        __builtin_prefetch(out + rw_min(place * BYTES + AHEAD_BYTES, bytes), 1);
        NAME(move)(record, out, place, data, i);
    }
}

static void NAME(insertion_sort)(rw_record record, char *data, char *spare, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        int64_t place = i;
        NAME(move)(record, spare, 0, data, i);
        for (; place && NAME(less)(record, spare, data + (place - 1) * BYTES); place--)
            NAME(move)(record, data, place, data, place - 1);
        NAME(move)(record, data, place, spare, 0);
    }
}

/*
 * The next two put records in order by leading bits. They take a binning whose shift is the number
 * of bits that vary, and give the shift that they used. Not inlined, to keep their tables out of
 * the recursion.
 */

/* A record's place is the number that come before it: many comparisons, but wide and unbranched. */
static NOINLINE int NAME(order_by_ranks)(rw_record record, char *data, char *spare, int64_t count,
                                         rw_binning binning) {
    labels given, places;
    binning.shift = (int)rw_max(0, binning.shift - LABEL_BITS);
    for (int64_t i = 0; i < count; i++)
        given.each[i] = (int32_t)(NAME(bin)(record, data, i, binning) * FEW + (uint64_t)i);
    memcpy(spare, data, (size_t)(count * BYTES));
    rank_labels(&given, count, &places);
    for (int64_t i = 0; i < count; i++)
        NAME(move)(record, data, places.each[i], spare, i);
    return binning.shift;
}

static inline void NAME(pass)(rw_record record, const char *from, char *to, int64_t count,
                              rw_binning binning, uint64_t mask, uint32_t *next) {
    count_to_starts(next, mask + 1);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        NAME(move)(record, to, next[NAME(bin)(record, from, i, binning) & mask]++, from, i);
}

/* Two counting passes, the lower digit first; before them a third, if the keys crowd together. */
static NOINLINE int NAME(order_by_digits)(rw_record record, char *data, char *spare, int64_t count,
                                          rw_binning binning) {
    int digit = digit_for(count, binning.shift);
    uint64_t mask = (UINT64_C(1) << digit) - 1;
    uint32_t extra[1 << LARGEST_DIGIT], low[1 << LARGEST_DIGIT], high[1 << LARGEST_DIGIT];
    memset(low, 0, sizeof *low << digit);
    memset(high, 0, sizeof *high << digit);
    binning.shift = (int)rw_max(0, binning.shift - 2 * digit);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        uint64_t bin = NAME(bin)(record, data, i, binning);
        low[bin & mask]++;
        high[bin >> digit]++;
    }
    rw_binning finest = binning;
    if (binning.shift && is_skewed(high, digit, count)) {
        finest.shift = (int)rw_max(0, binning.shift - digit);
        memset(extra, 0, sizeof *extra << digit);
        for (int64_t i = 0; i < count; i++)
            extra[NAME(bin)(record, data, i, finest) & mask]++;
        memcpy(spare, data, (size_t)(count * BYTES));
        NAME(pass)(record, spare, data, count, finest, mask, extra);
    }
    NAME(pass)(record, data, spare, count, binning, mask, low);
    binning.shift += digit;
    NAME(pass)(record, spare, data, count, binning, mask, high);
    return finest.shift;
}

static void NAME(sort)(rw_record record, char *data, char *spare, int64_t count, int64_t word);

static void NAME(sort_ties)(rw_record record, char *data, char *spare, int64_t count,
                            rw_binning binning) {
    uint64_t previous = NAME(bin)(record, data, 0, binning);
    for (int64_t i = 1; i < count; i++) {
        uint64_t bin = NAME(bin)(record, data, i, binning);
        if (__builtin_expect(bin == previous, 0)) {
            int64_t first = i - 1;
            while (i + 1 < count && NAME(bin)(record, data, i + 1, binning) == bin)
                i++;
            NAME(sort)(record, data + first * BYTES, spare, i + 1 - first, binning.word);
        }
        previous = bin;
    }
}

static void NAME(sort)(rw_record record, char *data, char *spare, int64_t count, int64_t word) {
    if (count <= VERY_FEW) {
        NAME(insertion_sort)(record, data, spare, count);
        return;
    }
    uint64_t extremes[2];
    do
        NAME(range)(record, data, count, word, extremes);
    while (extremes[0] == extremes[1] && ++word < WORDS);
    if (word == WORDS)
        return;
    rw_binning binning = {word, extremes[0], bit_length(extremes[1] - extremes[0])};
    binning.shift = count <= FEW ? NAME(order_by_ranks)(record, data, spare, count, binning)
                                 : NAME(order_by_digits)(record, data, spare, count, binning);
    if (binning.shift || word + 1 < WORDS)
        NAME(sort_ties)(record, data, spare, count, binning);
}

static void NAME(merge)(rw_record record, const char *first, int64_t first_count,
                        const char *second, int64_t second_count, char *out) {
    const char *first_end = first + first_count * BYTES;
    const char *second_end = second + second_count * BYTES;
    char *out_end = out + (first_count + second_count) * BYTES;
    /* From both ends at once, since each step waits for the one before it. */
    while (first_end - first > BYTES && second_end - second > BYTES) {
        int64_t steps = rw_min(first_end - first, second_end - second) / (2 * BYTES);
        for (; steps; steps--, out += BYTES) {
            int64_t from_second = NAME(less)(record, second, first);
            NAME(move)(record, out, 0, either(from_second, second, first), 0);
            second += from_second * BYTES;
            first += (1 - from_second) * BYTES;
            int64_t from_first = NAME(less)(record, second_end - BYTES, first_end - BYTES);
            NAME(move)(record, out_end -= BYTES, 0, either(from_first, first_end, second_end), -1);
            first_end -= from_first * BYTES;
            second_end -= (1 - from_first) * BYTES;
        }
    }
    for (; first < first_end && second < second_end; out += BYTES) {
        const char **next = NAME(less)(record, second, first) ? &second : &first;
        NAME(move)(record, out, 0, *next, 0);
        *next += BYTES;
    }
    memcpy(out, first < first_end ? first : second, (size_t)(out_end - out));
}

#undef T
#undef BYTES
#undef WORDS
#undef NAME
