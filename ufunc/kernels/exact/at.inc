/* The `at` fold of OP, given its scalar form FOLD(step). */

static int64_t FOLD(at)(char *table, uint64_t last, const int64_t *index, const char *values,
                        intptr_t step, int64_t count) {
    /* Waiting for the table keeps the hardware's prefetcher from running ahead of the streams. */
    enum { GROUP = 8, AHEAD = 256 };
    T *bins = (T *)table;
    int64_t i = 0;
    for (; i + GROUP <= count; i += GROUP) {
        __builtin_prefetch(index + i + AHEAD);
        __builtin_prefetch(values + (i + AHEAD) * step);
#pragma GCC unroll 8
        for (int64_t k = i; k < i + GROUP; k++) {
            if (__builtin_expect((uint64_t)index[k] > last, 0))
                return k;
            bins[index[k]] = FOLD(step)(bins[index[k]], *(const T *)(values + k * step));
        }
    }
    for (; i < count && (uint64_t)index[i] <= last; i++)
        bins[index[i]] = FOLD(step)(bins[index[i]], *(const T *)(values + i * step));
    return i;
}
