/* Included once for each type that samples are compared in, with T, NAME() and IS_NAN(). */

/* The last bin that starts at or before `x`, which lies within the edges. */
static inline int64_t NAME(search)(const T *edges, int64_t count, T x) {
    int64_t bin = 0;
    for (; count > 1; count -= count / 2)
        bin += edges[bin + count / 2] <= x ? count / 2 : 0;
    return bin;
}

/* Arithmetic only proposes a bin. Comparisons with the edges decide, so rounding cannot. */
static void NAME(find)(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const rw_bins *bins = data;
    const T *edges = (const T *)bins->edges->buffer->data;
    const int64_t count = bins->count;
    const T low = edges[0], high = edges[count];
    const double scale = bins->scale;
    const char *in = args[0];
    char *out = args[1];
    for (intptr_t left = dimensions[0], in_step = steps[0], out_step = steps[1]; left--;
         in += in_step, out += out_step) {
        T x = *(const T *)in;
        int64_t bin = count;
        if (!IS_NAN(x) && x >= low && x <= high) {
            bin = scale ? rw_min((int64_t)(((double)x - (double)low) * scale), count) : count;
            if (bin == count || x < edges[bin] || x >= edges[bin + 1])
                bin = NAME(search)(edges, count, x);
        }
        *(int64_t *)out = bin;
    }
}

static bool NAME(describe)(rw_bins *bins) {
    const T *edges = (const T *)bins->edges->buffer->data;
    double scale = (double)bins->count / ((double)edges[bins->count] - (double)edges[0]);
    bool even = isnormal(scale), rising = true;
    for (int64_t k = 0; k < bins->count; k++) {
        rising &= edges[k] <= edges[k + 1];
        even &= fabs(((double)edges[k] - (double)edges[0]) * scale - (double)k) < 0.25;
    }
    bins->scale = even ? scale : 0;
    bins->loop.function = NAME(find);
    return rising;
}

#undef T
#undef NAME
#undef IS_NAN
