/* Included once per width, with T, an unsigned type, and NAME() defined. */

#define SIGN ((T)((T)1 << (8 * sizeof(T) - 1)))
#define LAST ((T) ~(T)0)

/* NumPy's `nan`: positive and quiet, with no payload. */
static inline T NAME(usual_nan)(T infinity) { return (T)(infinity | infinity >> 1); }

static bool NAME(to_keys)(rw_key_rule rule, const void *values, int64_t count, void *keys) {
    const T *in = values, infinity = (T)rule.infinity, nan = NAME(usual_nan)(infinity);
    T *out = keys, lost = 0;
    if (!infinity)
        for (int64_t i = 0; i < count; i++)
            out[i] = (T)(in[i] + (T)rule.bias);
    else
        for (int64_t i = 0; i < count; i++) {
            T bits = in[i], size = bits & (T)~SIGN;
            T key = (T)(bits & SIGN ? SIGN - size : SIGN + size);
            lost |= (T)((bits == SIGN) | ((size > infinity) & (bits != nan)));
            out[i] = size > infinity ? LAST : key;
        }
    return lost;
}

static void NAME(to_values)(rw_key_rule rule, const void *keys, int64_t count, void *values) {
    const T *in = keys, nan = NAME(usual_nan)((T)rule.infinity);
    T *out = values;
    if (!rule.infinity)
        for (int64_t i = 0; i < count; i++)
            out[i] = (T)(in[i] - (T)rule.bias);
    else
        for (int64_t i = 0; i < count; i++) {
            T key = in[i], bits = (T)(key & SIGN ? key - SIGN : 0 - key);
            out[i] = key == LAST ? nan : bits;
        }
}

static void NAME(widen)(const void *keys, int64_t count, uint64_t *words, int64_t step) {
    for (int64_t i = 0; i < count; i++)
        words[i * step] = ((const T *)keys)[i];
}

static void NAME(narrow)(const uint64_t *words, int64_t step, int64_t count, void *keys) {
    for (int64_t i = 0; i < count; i++)
        ((T *)keys)[i] = (T)words[i * step];
}

#undef SIGN
#undef LAST
#undef T
#undef NAME
