/* The `at` fold of OP, given its scalar form FOLD(step). */

static void FOLD(at)(char *table, const int64_t *index, const char *values, intptr_t step,
                     int64_t count) {
    T *bins = (T *)table;
    for (int64_t i = 0; i < count; i++) {
        T *bin = bins + index[i];
        *bin = FOLD(step)(*bin, *(const T *)(values + i * step));
    }
}
