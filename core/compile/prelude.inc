/*
 * The start of every kernel's source, for GCC and Clang. L is the number of lanes, and POINTS
 * that of the points that a loop's body takes.
 *
 * Float arithmetic is hidden from the compiler, which would swap operands and so change NaNs, and
 * drop or mask operations and so lose their exceptions.
 */
typedef struct operand {
    char *at;
    long row_step, step;
} operand;

typedef int segment(const operand *operands, const unsigned long *constants, long rows,
                    long length);

#define VECTOR(name, lane)                                                                         \
    typedef lane name __attribute__((vector_size(L * sizeof(lane)), aligned(1), may_alias))
#define INTEGERS(size, lane)                                                                       \
    VECTOR(i##size, signed lane);                                                                  \
    VECTOR(u##size, unsigned lane)
#define BEGIN(vectors)                                                                             \
    enum { POINTS = vectors * L };                                                                 \
    VECTOR(f4, float);                                                                             \
    VECTOR(f8, double);                                                                            \
    INTEGERS(1, char);                                                                             \
    INTEGERS(2, short);                                                                            \
    INTEGERS(4, int);                                                                              \
    INTEGERS(8, long)

#define TYPE(a) __typeof__(a)
#define LANE(T) TYPE(((T){0})[0])
#define LIST_2(f, j, ...) f(j, __VA_ARGS__), f(j + 1, __VA_ARGS__)
#define LIST_4(f, j, ...) LIST_2(f, j, __VA_ARGS__), LIST_2(f, j + 2, __VA_ARGS__)
#define LIST_8(f, j, ...) LIST_4(f, j, __VA_ARGS__), LIST_4(f, j + 4, __VA_ARGS__)
#define LIST_16(f, j, ...) LIST_8(f, j, __VA_ARGS__), LIST_8(f, j + 8, __VA_ARGS__)
#define LIST_32(f, j, ...) LIST_16(f, j, __VA_ARGS__), LIST_16(f, j + 16, __VA_ARGS__)
#define LIST_OF(count) LIST_##count
#define LIST(count) LIST_OF(count)
#define EACH_LANE(f, ...) LIST(L)(f, 0, __VA_ARGS__)

/* Memory. */
#define WITH_NUMBER(T) typedef LANE(T) __attribute__((aligned(1), may_alias)) number
#define NUMBER_AT(j, p, step) *(number *)((p) + (j) * (step))
#define SAME(j, value) value
#define ALL(T, value) ((T){EACH_LANE(SAME, value)})
#define LOAD(T, p) (*(T *)(p))
#define STORE(p, a) (*(TYPE(a) *)(p) = (a))
#define SPLAT(T, p)                                                                                \
    ({                                                                                             \
        WITH_NUMBER(T);                                                                            \
        const LANE(T) value = *(number *)(p);                                                      \
        ALL(T, value);                                                                             \
    })
#define GATHER(T, p, step)                                                                         \
    ({                                                                                             \
        WITH_NUMBER(T);                                                                            \
        const char *const first = p;                                                               \
        (T){EACH_LANE(NUMBER_AT, first, step)};                                                    \
    })
#define PUT_LANE(j, p, step, a) NUMBER_AT(j, p, step) = a[j]
#define SCATTER(p, step, a)                                                                        \
    ({                                                                                             \
        WITH_NUMBER(TYPE(a));                                                                      \
        char *const first = p;                                                                     \
        EACH_LANE(PUT_LANE, first, step, a);                                                       \
    })
#define LANE_NUMBER(j, unused) j
#define COUNT(p, step) ((u8){EACH_LANE(LANE_NUMBER, )} * (step) + (unsigned long)(p))
#define TABLE_INDEX(S, U, index, extent)                                                           \
    ({                                                                                             \
        const U wrapped = index + (extent & (U)((S)index < 0));                                    \
        wrapped &(U)(wrapped < extent);                                                            \
    })
#define ENTRY(j, table, at) ((number *)table)[at[j]]
#define LOOK_UP(T, table, index)                                                                   \
    ({                                                                                             \
        WITH_NUMBER(T);                                                                            \
        const u8 at = index;                                                                       \
        (T){EACH_LANE(ENTRY, table, at)};                                                          \
    })

#define PREFETCH(p, step)                                                                          \
    _Pragma("GCC unroll 32") for (long k = 0; k < POINTS * (step); k += 64)                        \
        __builtin_prefetch(p + 2048 + k)

/* `width` bytes of each point. */
#define COPY_VECTORS(T, to, to_step, from, from_step, width)                                       \
    _Pragma("GCC unroll 32") for (long k = 0; k < L * width; k += sizeof(T)) * (T *)(to + k) =     \
        *(T *)(from + k)
#define COPY_LANES(T, to, to_step, from, from_step, width)                                         \
    for (long k = 0; k < L; k++)                                                                   \
    __builtin_memcpy(to + k * to_step, from + k * from_step, width)

/* Where a row's second vector starts. In a long row, that is where a store is aligned. */
#define SECOND(p, step)                                                                            \
    (length < 8 * POINTS ? POINTS : POINTS - (long)((unsigned long)(p) / (step) % L))
#define OVERLAPS __builtin_expect(next < i + POINTS, 0)
#define ANY(a)                                                                                     \
    ({                                                                                             \
        LANE(TYPE(a)) any = 0;                                                                     \
        for (int k = 0; k < L; k++)                                                                \
            any |= a[k];                                                                           \
        any != 0;                                                                                  \
    })

#ifdef __clang__
#define SHUFFLE __builtin_shufflevector
#define SOURCE "v" /* given the choice, Clang always takes memory */
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (TYPE(a)){__VA_ARGS__})
#define SOURCE "vm"
#endif
#define CONVERT __builtin_convertvector
#define SELECT(U, mask, a, b) ((U)(b) ^ (((U)(a) ^ (U)(b)) & (U)(mask)))
#define TOP(U) ((LANE(U))(8 * sizeof(LANE(U)) - 1))
#define SHIFT(U, a, how, count) ((a how((U)count & TOP(U))) & (U)((U)count <= TOP(U)))

/* Floats as bits: see ufunc/kernels/exact/float_bits.inc. */
#define PI 3.14159265358979323846
#define FRACTION_BITS(I) (sizeof(LANE(I)) == 8 ? 52 : sizeof(LANE(I)) == 4 ? 23 : 10)
#define FRACTION(I) ((LANE(I))((1UL << FRACTION_BITS(I)) - 1))
#define SIGN(I) ((LANE(I))(1UL << TOP(I)))
#define INFINITE(I) ((LANE(I))((1UL << TOP(I)) - 1 - FRACTION(I)))
#define MAGNITUDE(U, a) ((U)(a) & (LANE(U)) ~SIGN(U))
#define COPYSIGN(U, a, b) (MAGNITUDE(U, a) | ((U)(b)&SIGN(U)))
#define SIGN_OF(S, U, a)                                                                           \
    SELECT(U, (S)MAGNITUDE(U, a) > INFINITE(S), a,                                                 \
           (((U)a & SIGN(U)) | (LANE(U))(INFINITE(U) >> 1 & INFINITE(U))) &                        \
               (U)(MAGNITUDE(U, a) != 0))
#define ORDER(S, U, a, nans) (S)(((U)a ^ MAGNITUDE(U, (S)a >> TOP(S))) nans FRACTION(U))
#define EXTREME(S, U, a, beats, b, nans)                                                           \
    SELECT(U, ORDER(S, U, a, nans) beats ORDER(S, U, b, nans), a, b)

#if defined(__x86_64__)
#define REGISTER "+x"
#elif defined(__aarch64__)
#define REGISTER "+w"
#else
#define REGISTER "+m"
#endif
#define OPAQUE(a)                                                                                  \
    ({                                                                                             \
        __auto_type hidden = a;                                                                    \
        if (sizeof hidden >= 16)                                                                   \
            __asm__ volatile("" : REGISTER(hidden));                                               \
        else                                                                                       \
            __asm__ volatile("" : "+m"(hidden));                                                   \
        hidden;                                                                                    \
    })

#ifdef __AVX2__
#define INSTRUCTION(text, a, output, ...)                                                          \
    ({                                                                                             \
        TYPE(a) result;                                                                            \
        __asm__ volatile(text : output(result) : __VA_ARGS__);                                     \
        result;                                                                                    \
    })
#define BINARY(name, a, b) INSTRUCTION(name " %2, %1, %0", a, "=v", "v"(a), SOURCE(b))
#define ADD(x, a, b) BINARY("vaddp" #x, a, b)
#define SUBTRACT(x, a, b) BINARY("vsubp" #x, a, b)
#define MULTIPLY(x, a, b) BINARY("vmulp" #x, a, b)
#define DIVIDE(x, a, b) BINARY("vdivp" #x, a, b)
#define ROOT(x, a) INSTRUCTION("vsqrtp" #x " %1, %0", a, "=v", "v"(a))
/* `c - a * b`, rounded once. */
#define FUSED_REST(x, a, b, c)                                                                     \
    INSTRUCTION("vfnmadd231p" #x " %2, %1, %0", c, "=v", "v"(a), "v"(b), "0"(c))

#ifdef __AVX512F__
#define SPREAD_s "vpmovm2d"
#define SPREAD_d "vpmovm2q"
#define COMPARE(x, how, a, b)                                                                      \
    ({                                                                                             \
        unsigned short bits;                                                                       \
        TYPE(a) mask;                                                                              \
        __asm__("vcmp" how "p" #x " %3, %2, %1\n\t" SPREAD_##x " %1, %0"                           \
                : "=v"(mask), "=k"(bits)                                                           \
                : "v"(a), SOURCE(b));                                                              \
        mask;                                                                                      \
    })
#define ROUNDING "vrndscalep"

/* Eight lanes at `p + scale * index`. */
#define GATHER_EIGHT(x, T, p, index, scale)                                                        \
    ({                                                                                             \
        T lanes = {0};                                                                             \
        unsigned char all = 255;                                                                   \
        __asm__ volatile("vgatherqp" #x " (%2, %3, %c4), %0%{%1%}"                                 \
                         : "+&v"(lanes), "+Yk"(all)                                                \
                         : "r"(p), "v"(index), "i"(scale)                                          \
                         : "memory");                                                              \
        lanes;                                                                                     \
    })
#else
#define COMPARE(x, how, a, b) BINARY("vcmp" how "p" #x, a, b)
#define ROUNDING "vroundp"

/* AVX2 converts no vector of 64-bit integers. See wide_integer_to_double in core/kernels/cast.c. */
#define FROM_INT64(a)                                                                              \
    (SUBTRACT(d, (f8)((u8)a >> 32 ^ 0x4530000080000000), ALL(f8, 0x1p84 + 0x1p63 + 0x1p52)) +      \
     (f8)(((u8)a & 0xFFFFFFFF) | 0x4330000000000000))
/* Below 2^51. */
#define TO_INT64(a) ((u8)(ROUND(d, a, TO_ZERO) + 0x1.8p52) - (u8)ALL(f8, 0x1.8p52))
#endif
/* C's own comparisons raise `invalid` for a NaN. */
#define LESS(x, a, b) COMPARE(x, "lt_oq", a, b)
#define LESS_EQUAL(x, a, b) COMPARE(x, "le_oq", a, b)

enum { TO_NEAREST = 8, DOWN, UP, TO_ZERO };
#define ROUND(x, a, how) INSTRUCTION(ROUNDING #x " %2, %1, %0", a, "=v", "v"(a), "i"(how))

/* The short way of ufunc/kernels/exact/parts.inc. */
#define BEYOND_FMOD(x, U, a, b)                                                                    \
    ({                                                                                             \
        typedef TYPE(a) T;                                                                         \
        T size = (T)MAGNITUDE(U, b), most = ALL(T, 1L << (FRACTION_BITS(U) - 2));                  \
        ~((U)LESS(x, ALL(T, 0x1p-100), size) & (U)LESS(x, size, ALL(T, 0x1p100)) &                 \
          (U)LESS(x, (T)MAGNITUDE(U, a), size * most));                                            \
    })
#define FMOD(x, U, a, b)                                                                           \
    ({                                                                                             \
        typedef TYPE(a) T;                                                                         \
        T top = (T)MAGNITUDE(U, a), bottom = (T)MAGNITUDE(U, b);                                   \
        T ratio = DIVIDE(x, top, bottom), whole = ROUND(x, ratio, TO_ZERO);                        \
        T rest = FUSED_REST(x, whole, bottom, top);                                                \
        (T) COPYSIGN(U, rest + (T)((U)bottom & (U)LESS(x, rest, ALL(T, 0))), a);                   \
    })
#define REMAINDER(x, U, a, b)                                                                      \
    ({                                                                                             \
        TYPE(a) cut = FMOD(x, U, a, b);                                                            \
        U rounded_up = (U)((((U)cut ^ (U)b) & SIGN(U)) != 0) & (U)(cut != 0);                      \
        COPYSIGN(U, cut + (TYPE(a))((U)b & rounded_up), b);                                        \
    })

#define STREAM(p, a)                                                                               \
    if (sizeof a >= 32 && (unsigned long)(p) % sizeof a == 0)                                      \
        __asm__("vmovntps %1, %0" : "=m"(*(TYPE(a) *)(p)) : "v"(a));                               \
    else                                                                                           \
        STORE(p, a)

#else
#define ONLY_IF(mask, a) ((TYPE(a))((TYPE(mask))a & (mask)))
#define ARITHMETIC(a, how, b)                                                                      \
    ({                                                                                             \
        TYPE(a) left = OPAQUE(a), right = OPAQUE(b);                                               \
        OPAQUE(left how right);                                                                    \
    })
/* The first of two NaNs must come out, as in ufunc/kernels/exact/pun.inc. */
#define ADD(x, a, b) ARITHMETIC(a, +, ONLY_IF(a == a, b))
#define MULTIPLY(x, a, b) ARITHMETIC(a, *, ONLY_IF(a == a, (b)))
#define SUBTRACT(x, a, b) ARITHMETIC(a, -, b)
#define DIVIDE(x, a, b) ARITHMETIC(a, /, b)
#define ROOT_s(j, a) __builtin_sqrtf(a[j])
#define ROOT_d(j, a) __builtin_sqrt(a[j])
#define ROOT(x, a) OPAQUE(((TYPE(a)){EACH_LANE(ROOT_##x, a)}))
#define COMPARE(a, how, b)                                                                         \
    ({                                                                                             \
        __auto_type numbers = (a == a) & (b == b);                                                 \
        (ONLY_IF(numbers, a) how ONLY_IF(numbers, b)) & numbers;                                   \
    })
#define LESS(x, a, b) COMPARE(a, <, b)
#define LESS_EQUAL(x, a, b) COMPARE(a, <=, b)
#define STREAM STORE
#endif
