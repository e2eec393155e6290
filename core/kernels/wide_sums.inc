/* Included once per type, with T, VALUE(), RUNNING and SUFFIX defined. Totals wrap, as uint64. */

static uint64_t NAME(along)(const char *bytes, int64_t step, int64_t count) {
    RUNNING total = 0;
    const T *values = (const T *)bytes;
    if (step == sizeof(T))
        for (int64_t i = 0; i < count; i++)
            total += VALUE(values[i]);
    else
        for (int64_t i = 0; i < count; i++)
            total += VALUE(*(const T *)(bytes + i * step));
    return (uint64_t)total;
}

static void NAME(add_rows)(const char *bytes, int64_t step, int64_t count, int64_t width,
                           RUNNING *restrict totals) {
    int64_t i = 0;
    for (; i + 4 <= count; i += 4, bytes += 4 * step) {
        const T *a = (const T *)bytes, *b = (const T *)(bytes + step);
        const T *c = (const T *)(bytes + 2 * step), *d = (const T *)(bytes + 3 * step);
        for (int64_t k = 0; k < width; k++)
            totals[k] += (RUNNING)VALUE(a[k]) + VALUE(b[k]) + VALUE(c[k]) + VALUE(d[k]);
    }
    for (; i < count; i++, bytes += step)
        for (int64_t k = 0; k < width; k++)
            totals[k] += VALUE(((const T *)bytes)[k]);
}

/* Short rows that follow each other, as pixels do, are added many at a time, as one long row. */
static void NAME(across)(const char *bytes, int64_t step, int64_t count, int64_t width, char *out,
                         int64_t out_step) {
    RUNNING totals[COLUMNS];
    const bool joins = width < FEW_COLUMNS && step == width * (int64_t)sizeof(T);
    const int64_t joined = joins && count >= 8 * 64 ? 64 : 1, whole = count / joined * joined;
    for (int64_t k = 0; k < joined * width; k++)
        totals[k] = 0;
    NAME(add_rows)(bytes, joined * step, count / joined, joined * width, totals);
    NAME(add_rows)(bytes + whole * step, step, count - whole, width, totals);
    for (int64_t row = 0; row < joined; row++)
        for (int64_t k = 0; k < width; k++)
            *(uint64_t *)(out + k * out_step) += (uint64_t)totals[row * width + k];
}

static void NAME(sums)(char **args, const intptr_t *dimensions, const intptr_t *steps,
                       __attribute__((unused)) void *data) {
    const int64_t width = dimensions[0], length = dimensions[1];
    const int64_t line_step = steps[0], out_step = steps[1], step = steps[2];
    const uint64_t start = args[2] ? *(const uint64_t *)args[2] : 0;
    char *out = args[1];
    for (int64_t line = 0; line < width; line++)
        *(uint64_t *)(out + line * out_step) = start;
    const bool adjacent = line_step == sizeof(T) && width > 1;
    for (int64_t done = 0; done < length; done += MOST_TERMS) {
        const int64_t count = rw_min(MOST_TERMS, length - done);
        for (int64_t line = 0; line < width; line += adjacent ? COLUMNS : 1) {
            const char *values = args[0] + line * line_step + done * step;
            char *totals = out + line * out_step;
            if (adjacent)
                NAME(across)(values, step, count, rw_min(COLUMNS, width - line), totals, out_step);
            else
                *(uint64_t *)totals += NAME(along)(values, step, count);
        }
    }
}

#undef T
#undef RUNNING
#undef SUFFIX
