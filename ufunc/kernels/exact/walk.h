/*
 * Names, table rows, and the walks that make a loop of a scalar function.
 *
 * A kernel family is a file that is included once per type, with T and SUFFIX defined. For the
 * scalar function NAME(op), a walk defines the loop LOOP(op). The STRIDED walks have one path; the
 * others add vectorised paths for contiguous operands, and for one input that is a scalar.
 */
#ifndef RW_UFUNC_KERNELS_EXACT_WALK_H
#define RW_UFUNC_KERNELS_EXACT_WALK_H

#include "ufunc/kernels/table.h"

#define NAME(op) RW_JOIN(op, SUFFIX)
#define LOOP(op) RW_JOIN(NAME(op), loop)
#define FOLD(part) RW_JOIN(NAME(OP), part)

/* A row for `ufunc` that runs the loop of `op`, with or without the folds of `op`. */
#define ROW(ufunc, types, op, suffix, flags)                                                       \
    { #ufunc, types, op##_##suffix##_loop, flags, NULL }
#define FOLD_ROW(ufunc, types, op, suffix, flags)                                                  \
    { #ufunc, types, op##_##suffix##_loop, flags, &op##_##suffix##_folds }
#define EXPORT_TABLE(name, rows)                                                                   \
    const rw_kernel_table RW_PER_ISA(name) = {rows, sizeof(rows) / sizeof *(rows)}

/* Type strings, from the letter of a dtype. */
#define ONE_TO_ONE(letter) letter "->" letter
#define TWO_TO_ONE(letter) letter letter "->" letter
#define TWO_TO_TWO(letter) letter letter "->" letter letter
#define THREE_TO_ONE(letter) letter letter letter "->" letter
#define ONE_TO_BOOL(letter) letter "->?"
#define TWO_TO_BOOL(letter) letter letter "->?"

enum { QUIET = RW_LOOP_QUIET, QUIET_EXACT = RW_LOOP_QUIET | RW_LOOP_EXACT };

/* NumPy's bool: any byte but zero is true, and results are 0 or 1. */
typedef uint8_t boolean;

enum { CACHE_LINE = 64, PREFETCH_AHEAD = 2048 /* bytes */ };

/* Asks for `bytes` bytes that start `ahead` bytes after `place`. They need not exist. */
static inline void prefetch(const void *place, size_t ahead, size_t bytes) {
    for (size_t line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch((const char *)place + ahead + line);
}

/* A file of very short kernels defines this, so that counting is not most of a loop's work. */
#ifndef UNROLLED
#define UNROLLED
#endif

/* An output is apart from an input or exactly on it, so no iteration depends on another. */
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define INDEPENDENT _Pragma("GCC ivdep") UNROLLED
#endif

#define LOOP_HEAD(name)                                                                            \
    static void name(char **args, const intptr_t *dimensions, const intptr_t *steps,               \
                     __attribute__((unused)) void *data)

/* The operands in locals, since a store through the output could otherwise change `steps`. */
#define OPERAND(type, name, k)                                                                     \
    type *const name = (type *)args[k];                                                            \
    const intptr_t name##_step = steps[k]
#define DENSE(name) (name##_step == sizeof *name)
#define AT(name) (*(__typeof__(&*name))((char *)name + i * name##_step))

/*
 * A walk takes whole vectors first, and the rest one element at a time. Left to itself, GCC ends
 * with a vector of two floats, whose idle lanes raise exceptions of their own.
 */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif

/* Keeps the compiler from vectorising the loop that calls it. */
static inline void stay_scalar(void) { __asm__ volatile(""); }

#define START_WALK                                                                                 \
    const intptr_t count = dimensions[0];                                                          \
    intptr_t i = 0
/* The output has the narrowest parts of any operand, so it sets the elements in a vector. */
#define WHOLE_VECTORS                                                                              \
    INDEPENDENT for (; i < (count & -(intptr_t)(VECTOR_BYTES / __alignof__(*out))); i++)
#define THE_REST for (; i < count; i++, stay_scalar())

/* Which paths a walk has. Where the operands can be swapped, one path serves either scalar. */
enum { STRIDED, VECTORISED, SYMMETRIC };

#define UNARY_WALK(op, A, R, paths)                                                                \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        OPERAND(const A, a, 0);                                                                    \
        OPERAND(R, out, 1);                                                                        \
        START_WALK;                                                                                \
        if (paths != STRIDED && DENSE(a) && DENSE(out)) {                                          \
            WHOLE_VECTORS out[i] = NAME(op)(a[i]);                                                 \
        }                                                                                          \
        THE_REST AT(out) = NAME(op)(AT(a));                                                        \
    }

#define BINARY_WALK(op, A, B, R, paths)                                                            \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        const bool swap = paths == SYMMETRIC && steps[0] == 0;                                     \
        OPERAND(const A, a, swap);                                                                 \
        OPERAND(const B, b, !swap);                                                                \
        OPERAND(R, out, 2);                                                                        \
        START_WALK;                                                                                \
        if (paths != STRIDED && DENSE(out) && DENSE(a) && DENSE(b)) {                              \
            WHOLE_VECTORS out[i] = NAME(op)(a[i], b[i]);                                           \
        } else if (paths != STRIDED && DENSE(out) && DENSE(a) && b_step == 0) {                    \
            const B scalar = *b;                                                                   \
            WHOLE_VECTORS out[i] = NAME(op)(a[i], scalar);                                         \
        } else if (paths == VECTORISED && DENSE(out) && a_step == 0 && DENSE(b)) {                 \
            const A scalar = *a;                                                                   \
            WHOLE_VECTORS out[i] = NAME(op)(scalar, b[i]);                                         \
        }                                                                                          \
        THE_REST AT(out) = NAME(op)(AT(a), AT(b));                                                 \
    }

/* The vectorised path is for scalar bounds. */
#define CLIP_WALK(op, paths)                                                                       \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        OPERAND(const T, a, 0);                                                                    \
        OPERAND(const T, low, 1);                                                                  \
        OPERAND(const T, high, 2);                                                                 \
        OPERAND(T, out, 3);                                                                        \
        START_WALK;                                                                                \
        if (paths != STRIDED && DENSE(out) && DENSE(a) && low_step == 0 && high_step == 0) {       \
            const T lowest = *low, highest = *high;                                                \
            WHOLE_VECTORS out[i] = NAME(op)(a[i], lowest, highest);                                \
        }                                                                                          \
        THE_REST AT(out) = NAME(op)(AT(a), AT(low), AT(high));                                     \
    }

/* Two outputs: the scalar function returns the first and stores the second. */
#define UNARY_PAIR_LOOP(op, SECOND)                                                                \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        OPERAND(const T, a, 0);                                                                    \
        OPERAND(T, first, 1);                                                                      \
        OPERAND(SECOND, second, 2);                                                                \
        START_WALK;                                                                                \
        THE_REST AT(first) = NAME(op)(AT(a), &AT(second));                                         \
    }

#define BINARY_PAIR_LOOP(op)                                                                       \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        OPERAND(const T, a, 0);                                                                    \
        OPERAND(const T, b, 1);                                                                    \
        OPERAND(T, first, 2);                                                                      \
        OPERAND(T, second, 3);                                                                     \
        START_WALK;                                                                                \
        THE_REST AT(first) = NAME(op)(AT(a), AT(b), &AT(second));                                  \
    }

/* The loop of `op(a, b)` that runs the loop of `other(b, a)`. */
#define SWAPPED_LOOP(op, other)                                                                    \
    LOOP_HEAD(LOOP(op)) {                                                                          \
        char *swapped[] = {args[1], args[0], args[2]};                                             \
        LOOP(other)(swapped, dimensions, (const intptr_t[]){steps[1], steps[0], steps[2]}, NULL);  \
    }

#define UNARY_LOOP(op) UNARY_WALK(op, T, T, VECTORISED)
#define BINARY_LOOP(op) BINARY_WALK(op, T, T, T, VECTORISED)
#define TEST_LOOP(op) UNARY_WALK(op, T, boolean, VECTORISED)
#define COMPARISON_LOOP(op) BINARY_WALK(op, T, T, boolean, VECTORISED)
#define SYMMETRIC_LOOP(op) BINARY_WALK(op, T, T, T, SYMMETRIC)
#define EQUALITY_LOOP(op) BINARY_WALK(op, T, T, boolean, SYMMETRIC)
#define STRIDED_UNARY_LOOP(op) UNARY_WALK(op, T, T, STRIDED)
#define STRIDED_BINARY_LOOP(op) BINARY_WALK(op, T, T, T, STRIDED)
#define STRIDED_COMPARISON_LOOP(op) BINARY_WALK(op, T, T, boolean, STRIDED)

/* Rows that several families share. */
#define EQUALITY_ROWS(types, suffix)                                                               \
    ROW(equal, types, equal, suffix, QUIET), ROW(not_equal, types, not_equal, suffix, QUIET)

#define ORDER_ROWS(types, suffix, flags)                                                           \
    ROW(less, types, less, suffix, flags), ROW(less_equal, types, less_equal, suffix, flags),      \
        ROW(greater, types, greater, suffix, flags),                                               \
        ROW(greater_equal, types, greater_equal, suffix, flags)

#define LOGICAL_ROWS(letter, suffix)                                                               \
    ROW(logical_and, TWO_TO_BOOL(letter), logical_and, suffix, QUIET),                             \
        ROW(logical_or, TWO_TO_BOOL(letter), logical_or, suffix, QUIET),                           \
        ROW(logical_xor, TWO_TO_BOOL(letter), logical_xor, suffix, QUIET),                         \
        ROW(logical_not, ONE_TO_BOOL(letter), logical_not, suffix, QUIET)

#define CLASS_ROWS(letter, suffix, nan_test, infinity_test, finite_test)                           \
    ROW(isnan, ONE_TO_BOOL(letter), nan_test, suffix, QUIET),                                      \
        ROW(isinf, ONE_TO_BOOL(letter), infinity_test, suffix, QUIET),                             \
        ROW(isfinite, ONE_TO_BOOL(letter), finite_test, suffix, QUIET)

#endif
