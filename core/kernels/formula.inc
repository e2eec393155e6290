/* Included once per float type, with T, BITS, PACKED, ROOT and NAME() defined. */

#define VECTOR NAME(vector)
typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES)));
typedef VECTOR NAME(unaligned) __attribute__((aligned(1), may_alias));
#define VECTOR_AT(place, k) ((VECTOR)((const NAME(unaligned) *)(place))[k])

/* Of two NaNs the processor keeps the first, but compilers swap the operands of + and *. */
ALWAYS_INLINE VECTOR NAME(in_order)(bool adds, VECTOR a, VECTOR b) {
#ifdef __AVX2__
    if (adds)
        __asm__("vadd" PACKED " %2, %1, %0" : "=v"(a) : "v"(a), SOURCE(b));
    else
        __asm__("vmul" PACKED " %2, %1, %0" : "=v"(a) : "v"(a), SOURCE(b));
    return a;
#else
    /* NOLINTNEXTLINE(misc-redundant-expression) */
    raw_vector unless_after_nan = (raw_vector)b & (raw_vector)(a == a);
    return adds ? a + (VECTOR)unless_after_nan : a * (VECTOR)unless_after_nan;
#endif
}

ALWAYS_INLINE VECTOR NAME(combine)(int action, VECTOR a, VECTOR b) {
    if (action == RW_ACT_SUBTRACT)
        return a - b;
    if (action == RW_ACT_DIVIDE)
        return a / b;
    return NAME(in_order)(action == RW_ACT_ADD, a, b);
}

/* As integers, since adding 0.0 changes some floats. */
ALWAYS_INLINE VECTOR NAME(repeat)(const char *scalar) {
    typedef BITS bits __attribute__((vector_size(VECTOR_BYTES)));
    BITS word;
    memcpy(&word, scalar, sizeof word);
    return (VECTOR)((bits){0} + word);
}

ALWAYS_INLINE VECTOR NAME(act)(int action, VECTOR running, VECTOR other) {
    if (action == RW_ACT_LOAD)
        return other;
    return action >= RW_ACT_REVERSED ? NAME(combine)(action - RW_ACT_REVERSED, other, running)
                                     : NAME(combine)(action, running, other);
}

ALWAYS_INLINE VECTOR NAME(act_alone)(int action, VECTOR running) {
    const raw_vector sign = (raw_vector)NAME(repeat)((const char *)&(T){-0.0F});
    if (action == RW_ACT_SQUARE)
        return running * running;
    if (action != RW_ACT_ROOT)
        return (VECTOR)(action == RW_ACT_NEGATE ? (raw_vector)running ^ sign
                                                : (raw_vector)running & ~sign);
#ifdef __AVX2__
    __asm__("vsqrt" PACKED " %0, %0" : "+v"(running));
#else
    for (size_t lane = 0; lane < sizeof running / sizeof(T); lane++)
        running[lane] = ROOT(running[lane]);
#endif
    return running;
}

ALWAYS_INLINE void NAME(obey)(int action, int vectors, VECTOR *running, const char *operand) {
    if (action >= RW_ACT_SQUARE) {
        EACH_VECTOR running[k] = NAME(act_alone)(action, running[k]);
    } else if (action >= RW_ACT_SCALAR) {
        const VECTOR scalar = NAME(repeat)(operand);
        EACH_VECTOR running[k] = NAME(act)(action - RW_ACT_SCALAR, running[k], scalar);
    } else {
        EACH_VECTOR running[k] = NAME(act)(action, running[k], VECTOR_AT(operand, k));
    }
}

ALWAYS_INLINE void NAME(obey_on_term)(int action, int inner, rw_term_scalar side, int vectors,
                                      VECTOR *running, operands of) {
    const char *left = of.left, *right = of.right;
    const VECTOR scalar = NAME(repeat)(side == RW_TERM_LEFT ? left : right);
    EACH_VECTOR {
        const VECTOR term = NAME(combine)(inner, side == RW_TERM_LEFT ? scalar : VECTOR_AT(left, k),
                                          side == RW_TERM_RIGHT ? scalar : VECTOR_AT(right, k));
        running[k] = NAME(act)(action, running[k], term);
    }
}

ALWAYS_INLINE void NAME(store)(int vectors, const VECTOR *running, char *place) {
    EACH_VECTOR {
        const VECTOR vector = running[k];
        memcpy(place + k * sizeof vector, &vector, sizeof vector);
    }
}

#if VECTOR_BYTES > 16
#define WIDTH VECTORS
#define RUN_BLOCKS NAME(run_wide)
#include "core/kernels/formula_blocks.inc"
#endif

#define WIDTH 8
#define RUN_BLOCKS NAME(run_eights)
#include "core/kernels/formula_blocks.inc" /* NOLINT(readability-duplicate-include) */

#define WIDTH 4
#define RUN_BLOCKS NAME(run_fours)
#include "core/kernels/formula_blocks.inc" /* NOLINT(readability-duplicate-include) */

#define WIDTH 1
#define RUN_BLOCKS NAME(run_ones)
#include "core/kernels/formula_blocks.inc" /* NOLINT(readability-duplicate-include) */

static void NAME(run)(const rw_formula *formula, const rw_place *places, int64_t count) {
    int64_t done = 0;
#if VECTOR_BYTES > 16
    if (formula->wide)
        done = NAME(run_wide)(formula, places, done, count, VECTORS - 4);
#endif
    if (done < count)
        done = NAME(run_eights)(formula, places, done, count, 4);
    if (done < count)
        done = NAME(run_fours)(formula, places, done, count, 1);
    if (done < count)
        NAME(run_ones)(formula, places, done, count, 0);
}

#undef VECTOR_AT
#undef VECTOR
#undef T
#undef BITS
#undef PACKED
#undef ROOT
#undef NAME
