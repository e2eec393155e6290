/*
 * The folds of an operator OP on T whose result no grouping or order can change.
 *
 * An operator that picks by a key also defines KEY, a function that from_KEY undoes, and PICK, the
 * operator on keys. Running values are then kept as keys.
 */

#ifdef KEY
#define RUNNING SIGNED
#define ENTER(value) NAME(KEY)(value)
#define MERGE(a, b) NAME(PICK)(a, b)
#define LEAVE(key) RW_JOIN(from, NAME(KEY))(key)
#else
#define RUNNING T
#define ENTER(value) (value)
#define MERGE(a, b) NAME(OP)(a, b)
#define LEAVE(value) (value)
#endif

/* Any `count` will do. */
__attribute__((noinline)) static void FOLD(tree)(const char *bytes, int64_t count, char *total) {
    enum { HALF = CACHE_LINE / sizeof(T), LANES = 2 * HALF };
    const T *values = (const T *)bytes;
    if (count < LANES) {
        RUNNING running = ENTER(values[0]);
        for (int64_t i = 1; i < count; i++)
            running = MERGE(running, ENTER(values[i]));
        *(T *)total = LEAVE(running);
        return;
    }
    /* A core reads two streams faster than one. */
    const int64_t half = count / LANES * HALF;
    const T *later = values + half;
    RUNNING lanes[LANES];
    for (int k = 0; k < HALF; k++) {
        lanes[k] = ENTER(values[k]);
        lanes[HALF + k] = ENTER(later[k]);
    }
    for (int64_t i = HALF; i < half; i += HALF) {
#pragma GCC unroll 4
        for (int k = 0; k < HALF; k++)
            lanes[k] = MERGE(lanes[k], ENTER(values[i + k]));
#pragma GCC unroll 4
        for (int k = 0; k < HALF; k++)
            lanes[HALF + k] = MERGE(lanes[HALF + k], ENTER(later[i + k]));
    }
#pragma GCC unroll 8
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int k = 0; k < width; k++)
            lanes[k] = MERGE(lanes[k], lanes[width + k]);
    RUNNING running = lanes[0];
    for (int64_t i = 2 * half; i < count; i++)
        running = MERGE(running, ENTER(values[i]));
    *(T *)total = LEAVE(running);
}

static void FOLD(scan_total)(const char *values, char *total) {
    FOLD(tree)(values, RW_SCAN_TILE, total);
}

static void FOLD(scan)(const char *bytes, char *out_bytes, const char *carries, int ncarries,
                       char *total) {
    const T *values = (const T *)bytes;
    T *out = (T *)out_bytes, tile_total;
    FOLD(scan_total)(bytes, (char *)&tile_total);
    RUNNING running = ENTER(values[0]);
    while (ncarries > 0)
        running = MERGE(running, ENTER(((const T *)carries)[--ncarries]));
    out[0] = LEAVE(running);
#pragma GCC unroll 3
    for (int i = 1; i < RW_SCAN_TILE; i++) {
        running = MERGE(running, ENTER(values[i]));
        out[i] = LEAVE(running);
    }
    *(T *)total = tile_total;
}

static inline T FOLD(step)(T a, T b) { return NAME(OP)(a, b); }
#include "ufunc/kernels/exact/at.inc"

static const rw_folds FOLD(folds) = {
    .tree = FOLD(tree), .scan_total = FOLD(scan_total), .scan = FOLD(scan), .at = FOLD(at)};

#undef RUNNING
#undef ENTER
#undef MERGE
#undef LEAVE
#undef KEY
#undef PICK
#undef OP
