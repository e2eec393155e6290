/* Included once per float type, with T, BITS, PACKED and NAME() defined. */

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

ALWAYS_INLINE void NAME(obey)(int action, int vectors, VECTOR *running, const char *operand) {
    if (action >= RW_ACT_SCALAR) {
        const VECTOR scalar = NAME(repeat)(operand);
        EACH_VECTOR running[k] = NAME(act)(action - RW_ACT_SCALAR, running[k], scalar);
    } else {
        EACH_VECTOR running[k] = NAME(act)(action, running[k], VECTOR_AT(operand, k));
    }
}

ALWAYS_INLINE void NAME(obey_on_term)(int action, int inner, rw_term_scalar side, int vectors,
                                      VECTOR *running, const char *left, const char *right) {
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

/* A constant action leaves only its own instructions. */
#define CASE(action)                                                                               \
    case action:                                                                                   \
        NAME(obey)(action, vectors, running, operand);                                             \
        continue
#define CASES(action)                                                                              \
    CASE(action);                                                                                  \
    CASE((action) + RW_ACT_SCALAR)
#define TERM(action, inner, side)                                                                  \
    case RW_ACT_ON_TERM(action, inner, side):                                                      \
        NAME(obey_on_term)                                                                         \
        (action, inner, side, vectors, running, operand,                                           \
         block_of(&places[instruction->right], first));                                            \
        continue
#define SIDES(action, inner)                                                                       \
    TERM(action, inner, RW_TERM_VECTORS);                                                          \
    TERM(action, inner, RW_TERM_LEFT);                                                             \
    TERM(action, inner, RW_TERM_RIGHT)
#define CASES_AND_TERMS(action)                                                                    \
    CASES(action);                                                                                 \
    SIDES(action, RW_ACT_ADD);                                                                     \
    SIDES(action, RW_ACT_SUBTRACT);                                                                \
    SIDES(action, RW_ACT_MULTIPLY)

ALWAYS_INLINE void NAME(run_block)(const rw_instruction *instruction, const rw_place *places,
                                   int64_t first, int vectors) {
    VECTOR running[VECTORS];
    EACH_VECTOR running[k] = (VECTOR){0};
    for (;; instruction++) {
        char *operand = block_of(&places[instruction->operand], first);
        switch (instruction->action) {
            CASES_AND_TERMS(RW_ACT_LOAD);
            CASES_AND_TERMS(RW_ACT_ADD);
            CASES_AND_TERMS(RW_ACT_SUBTRACT);
            CASES_AND_TERMS(RW_ACT_MULTIPLY);
            CASES(RW_ACT_DIVIDE);
            CASES_AND_TERMS(RW_ACT_ADD + RW_ACT_REVERSED);
            CASES_AND_TERMS(RW_ACT_SUBTRACT + RW_ACT_REVERSED);
            CASES_AND_TERMS(RW_ACT_MULTIPLY + RW_ACT_REVERSED);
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
#undef TERM
#undef SIDES
#undef CASES_AND_TERMS
#undef VECTOR_AT
#undef VECTOR
#undef T
#undef BITS
#undef PACKED
#undef NAME
