/* Included once per float type, with T, PACKED and NAME() defined. */

#define VECTOR NAME(vector)
typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES)));

/* Of two NaNs the processor keeps the first, but compilers swap the operands of + and *. */
ALWAYS_INLINE VECTOR NAME(in_order)(bool adds, VECTOR a, VECTOR b) {
#ifdef __AVX2__
    if (adds)
        __asm__("vadd" PACKED " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
    else
        __asm__("vmul" PACKED " %2, %1, %0" : "=v"(a) : "v"(a), "v"(b));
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

ALWAYS_INLINE void NAME(obey)(int action, VECTOR *running, const char *operand) {
    const bool scalar = action >= RW_ACT_SCALAR;
    action -= scalar * RW_ACT_SCALAR;
    VECTOR other = {0};
    if (scalar) {
#pragma GCC unroll 16
        for (size_t lane = 0; lane < sizeof other / sizeof(T); lane++)
            other[lane] = *(const T *)operand;
    }
    EACH_VECTOR {
        if (!scalar)
            memcpy(&other, operand + k * sizeof other, sizeof other);
        if (action == RW_ACT_LOAD)
            running[k] = other;
        else if (action >= RW_ACT_REVERSED)
            running[k] = NAME(combine)(action - RW_ACT_REVERSED, other, running[k]);
        else
            running[k] = NAME(combine)(action, running[k], other);
    }
}

ALWAYS_INLINE void NAME(store)(const VECTOR *running, char *place) {
    EACH_VECTOR {
        const VECTOR vector = running[k];
        memcpy(place + k * sizeof vector, &vector, sizeof vector);
    }
}

/* A constant action leaves only its own instructions. */
#define CASE(action)                                                                               \
    case action:                                                                                   \
        NAME(obey)(action, running, operand);                                                      \
        continue
#define CASES(action)                                                                              \
    CASE(action);                                                                                  \
    CASE((action) + RW_ACT_SCALAR)

ALWAYS_INLINE void NAME(run_block)(const rw_instruction *instruction, const rw_place *places,
                                   int64_t first, VECTOR *running) {
    for (;; instruction++) {
        const rw_place *place = &places[instruction->operand];
        char *operand = place->at + first * place->advance;
        switch (instruction->action) {
            CASES(RW_ACT_LOAD);
            CASES(RW_ACT_ADD);
            CASES(RW_ACT_SUBTRACT);
            CASES(RW_ACT_MULTIPLY);
            CASES(RW_ACT_DIVIDE);
            CASES(RW_ACT_ADD + RW_ACT_REVERSED);
            CASES(RW_ACT_SUBTRACT + RW_ACT_REVERSED);
            CASES(RW_ACT_MULTIPLY + RW_ACT_REVERSED);
            CASES(RW_ACT_DIVIDE + RW_ACT_REVERSED);
        case RW_ACT_SQUARE:
            EACH_VECTOR running[k] *= running[k];
            continue;
        case RW_ACT_KEEP:
            NAME(store)(running, operand);
            continue;
        default:
            return;
        }
    }
}

static void NAME(run)(const rw_instruction *instructions, const rw_place *places, int64_t first,
                      int64_t count, char *out, const rw_traffic *traffic) {
    VECTOR running[VECTORS] = {0};
    for (int64_t done = 0; done < count * (int64_t)sizeof(T); done += BLOCK_BYTES) {
        prefetch_block(traffic, done + LEAD_BYTES);
        NAME(run_block)(instructions, places, first, running);
        if (traffic->streaming)
            EACH_VECTOR stream(out + done + k * sizeof(VECTOR), (raw_vector)running[k]);
        else
            NAME(store)(running, out + done);
        first += BLOCK_BYTES / sizeof(T);
    }
}

#undef CASE
#undef CASES
#undef VECTOR
#undef T
#undef PACKED
#undef NAME
