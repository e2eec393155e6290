/*
 * Vectors of the float type T, for folds in a fixed order. A vector is one or two pieces of 16
 * bytes. Pieces are loaded and stored apart, so that no shuffle crosses them, which is slow.
 */

#ifndef PIECES
#ifdef __AVX2__
#define PIECES 2
#else
#define PIECES 1
#endif
#define VECTOR NAME(vector)
#define MASK NAME(mask)
#define PIECE ((int)(16 / sizeof(T))) /* values in a piece */
#define WIDTH (PIECES * PIECE)        /* values in a vector */
#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#endif

typedef T VECTOR __attribute__((vector_size(16 * PIECES)));
typedef BITS MASK __attribute__((vector_size(16 * PIECES)));

/* The second piece, if there is one, lies `apart` values after the first. */
ALWAYS_INLINE VECTOR NAME(load_pieces)(const T *first, int apart) {
#if PIECES == 2
    return (VECTOR)_mm256_loadu2_m128((const float *)(first + apart), (const float *)first);
#else
    (void)apart;
    VECTOR vector;
    memcpy(&vector, first, sizeof vector);
    return vector;
#endif
}

ALWAYS_INLINE void NAME(store_pieces)(VECTOR vector, T *first, int apart) {
#if PIECES == 2
    _mm256_storeu2_m128((float *)(first + apart), (float *)first, (__m256)vector);
#else
    (void)apart;
    memcpy(first, &vector, sizeof vector);
#endif
}

/* In each piece, every other value of `a` and then of `b`, starting at `first`, 0 or 1. */
ALWAYS_INLINE VECTOR NAME(alternate)(VECTOR a, VECTOR b, int first) {
    MASK picks = {0};
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH; i++) {
        const int start = i / PIECE * PIECE, source = 2 * (i - start) + first;
        picks[i] = start + (source < PIECE ? source : WIDTH + source - PIECE);
    }
#ifdef __clang__
    VECTOR result = a;
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH; i++)
        result[i] = picks[i] < WIDTH ? a[picks[i]] : b[picks[i] - WIDTH];
    return result;
#else
    return __builtin_shuffle(a, b, picks);
#endif
}

/* Transposes the square that the same piece of PIECE vectors makes. */
ALWAYS_INLINE void NAME(transpose)(VECTOR *rows) {
#pragma GCC unroll 2
    for (int round = 1; round < PIECE; round *= 2) {
        VECTOR next[PIECE];
#pragma GCC unroll 4
        for (int k = 0; k < PIECE; k++)
            next[k] = NAME(alternate)(rows[2 * k % PIECE], rows[2 * k % PIECE + 1], 2 * k / PIECE);
#pragma GCC unroll 4
        for (int k = 0; k < PIECE; k++)
            rows[k] = next[k];
    }
}

ALWAYS_INLINE VECTOR NAME(spread)(T value) {
    VECTOR result = {0};
#pragma GCC unroll 8
    for (int i = 0; i < WIDTH; i++)
        result[i] = value;
    return result;
}

ALWAYS_INLINE VECTOR NAME(load)(const T *place) {
    VECTOR vector;
    memcpy(&vector, place, sizeof vector);
    return vector;
}

ALWAYS_INLINE void NAME(store)(VECTOR vector, T *place) { memcpy(place, &vector, sizeof vector); }
