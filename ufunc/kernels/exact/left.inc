/* rw_folds.left, for a FOLD(step) on T. */

static void FOLD(left)(char *running, const char *values, int64_t count, char *out) {
    T total = *(T *)running;
    for (int64_t i = 0; i < count; i++) {
        total = FOLD(step)(total, ((const T *)values)[i]);
        if (out)
            ((T *)out)[i] = total;
    }
    *(T *)running = total;
}
