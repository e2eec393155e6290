/* Included once per float type, with T, BITS, PACKED and NAME() defined. */

#define VECTOR NAME(vector)
typedef T VECTOR __attribute__((vector_size(VECTOR_BYTES)));
typedef VECTOR NAME(unaligned) __attribute__((aligned(1), may_alias));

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

ALWAYS_INLINE void NAME(obey)(int action, int vectors, VECTOR *running, const char *operand) {
    const bool scalar = action >= RW_ACT_SCALAR;
    action -= scalar * RW_ACT_SCALAR;
    /* As integers, since adding 0.0 changes some floats. */
    typedef BITS bits __attribute__((vector_size(VECTOR_BYTES)));
    BITS word = 0;
    if (scalar)
        memcpy(&word, operand, sizeof word);
    VECTOR other = (VECTOR)((bits){0} + word);
    EACH_VECTOR {
        if (!scalar)
            other = ((const NAME(unaligned) *)operand)[k];
        if (action == RW_ACT_LOAD)
            running[k] = other;
        else if (action >= RW_ACT_REVERSED)
            running[k] = NAME(combine)(action - RW_ACT_REVERSED, other, running[k]);
        else
            running[k] = NAME(combine)(action, running[k], other);
    }
}

ALWAYS_INLINE void NAME(store)(int vectors, const VECTOR *running, char *place) {
    EACH_VECTOR {
        const VECTOR vector = running[k];
        memcpy(place + k * sizeof vector, &vector, sizeof vector);
    }
}

/* A constant action leaves only its own instructions. */
#define CASE(action)                                                                               \
    case action:                                                                                   \
        NAME(obey)(action, vectors, running, operand);                                             \
        continue
#define CASES(action)                                                                              \
    CASE(action);                                                                                  \
    CASE((action) + RW_ACT_SCALAR)

ALWAYS_INLINE void NAME(run_block)(const rw_instruction *instruction, const rw_place *places,
                                   int64_t first, int vectors) {
    VECTOR running[VECTORS];
    EACH_VECTOR running[k] = (VECTOR){0};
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
        case RW_ACT_STREAM:
            if (vectors * VECTOR_BYTES >= RW_CACHE_LINE &&
                (uintptr_t)operand % RW_CACHE_LINE == 0) {
                EACH_VECTOR stream(operand + k * sizeof(VECTOR), (raw_vector)running[k]);
                continue;
            }
            __attribute__((fallthrough));
        case RW_ACT_KEEP:
            NAME(store)(vectors, running, operand);
            continue;
        case RW_ACT_END:
            return;
        default:
            __builtin_unreachable();
        }
    }
}

/* Runs blocks until no more than `leave` vectors are left, and returns where it stopped. */
ALWAYS_INLINE int64_t NAME(run_blocks)(const rw_formula *formula, const rw_place *places,
                                       int64_t done, int64_t count, int vectors, int leave) {
    const int64_t lanes = sizeof(VECTOR) / sizeof(T), block = vectors * lanes;
    for (; count >= block && count - done > leave * lanes; done += block) {
        if (done + block > count)
            done = count - block;
        prefetch(formula, places, done * (int64_t)sizeof(T) + LEAD_BYTES,
                 (int64_t)vectors * VECTOR_BYTES);
        NAME(run_block)(formula->instructions, places, done, vectors);
    }
    return done;
}

static void NAME(run)(const rw_formula *formula, const rw_place *places, int64_t count) {
    int64_t done = 0;
    if (VECTORS > 8 && formula->wide)
        done = NAME(run_blocks)(formula, places, done, count, VECTORS, VECTORS - 4);
    done = NAME(run_blocks)(formula, places, done, count, 8, 4);
    done = NAME(run_blocks)(formula, places, done, count, 4, 1);
    NAME(run_blocks)(formula, places, done, count, 1, 0);
}

#undef CASE
#undef CASES
#undef VECTOR
#undef T
#undef BITS
#undef PACKED
#undef NAME
