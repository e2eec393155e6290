/* The `at` fold of OP, given its scalar form FOLD(step). */

static int64_t FOLD(at)(char *table, uint64_t last, const int64_t *index, const char *values,
                        intptr_t step, int64_t count) {
    T *bins = (T *)table;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; i++) {
        if (__builtin_expect((uint64_t)index[i] > last, 0))
            return i;
        T *bin = bins + index[i];
        *bin = FOLD(step)(*bin, *(const T *)(values + i * step));
    }
    return count;
}
