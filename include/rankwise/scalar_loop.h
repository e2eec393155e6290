/*
 * Makes a loop of a scalar function, in one line. The types may be structs.
 *
 *     static double blend(double a, double b) { return 0.75 * a + 0.25 * b; }
 *     RW_BINARY_LOOP(blend_loop, blend, double, double, double)
 *
 * Each macro takes the name of the static rw_loop_fn to define, the function, the types of its
 * arguments and the type of its result. The loop may be marked RW_LOOP_IN_ORDER.
 *
 * Contiguous operands have a walk of their own, which the compiler can vectorise. Compile with
 * `-ffp-contract=off` and without `-ffast-math`, or the two walks may round differently, and
 * results would depend on the rank count.
 */
#ifndef RANKWISE_SCALAR_LOOP_H
#define RANKWISE_SCALAR_LOOP_H

#include "rankwise/loop.h"

#define RW_UNARY_LOOP(name, function, A, Result)                                                   \
    static void name(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) { \
        const char *rw_a = args[0];                                                                \
        char *rw_to = args[1];                                                                     \
        const intptr_t rw_n = dimensions[0], rw_s[] = {steps[0], steps[1]};                        \
        (void)data;                                                                                \
        if (rw_s[0] == sizeof(A) && rw_s[1] == sizeof(Result))                                     \
            for (intptr_t rw_i = 0; rw_i < rw_n; rw_i++)                                           \
                ((Result *)rw_to)[rw_i] = function(((A const *)rw_a)[rw_i]);                       \
        else                                                                                       \
            for (intptr_t rw_i = 0; rw_i < rw_n; rw_i++)                                           \
                *(Result *)(rw_to + rw_i * rw_s[1]) =                                              \
                    function(*(A const *)(rw_a + rw_i * rw_s[0]));                                 \
    }

#define RW_BINARY_LOOP(name, function, A, B, Result)                                               \
    static void name(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) { \
        const char *rw_a = args[0], *rw_b = args[1];                                               \
        char *rw_to = args[2];                                                                     \
        const intptr_t rw_n = dimensions[0], rw_s[] = {steps[0], steps[1], steps[2]};              \
        (void)data;                                                                                \
        if (rw_s[0] == sizeof(A) && rw_s[1] == sizeof(B) && rw_s[2] == sizeof(Result))             \
            for (intptr_t rw_i = 0; rw_i < rw_n; rw_i++)                                           \
                ((Result *)rw_to)[rw_i] =                                                          \
                    function(((A const *)rw_a)[rw_i], ((B const *)rw_b)[rw_i]);                    \
        else                                                                                       \
            for (intptr_t rw_i = 0; rw_i < rw_n; rw_i++)                                           \
                *(Result *)(rw_to + rw_i * rw_s[2]) = function(                                    \
                    *(A const *)(rw_a + rw_i * rw_s[0]), *(B const *)(rw_b + rw_i * rw_s[1]));     \
    }

#define RW_TERNARY_LOOP(name, function, A, B, C, Result)                                           \
    static void name(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) { \
        const char *rw_a = args[0], *rw_b = args[1], *rw_c = args[2];                              \
        char *rw_to = args[3];                                                                     \
        const intptr_t rw_n = dimensions[0], rw_s[] = {steps[0], steps[1], steps[2], steps[3]};    \
        (void)data;                                                                                \
        if (rw_s[0] == sizeof(A) && rw_s[1] == sizeof(B) && rw_s[2] == sizeof(C) &&                \
            rw_s[3] == sizeof(Result))                                                             \
            for (intptr_t rw_i = 0; rw_i < rw_n; rw_i++)                                           \
                ((Result *)rw_to)[rw_i] = function(                                                \
                    ((A const *)rw_a)[rw_i], ((B const *)rw_b)[rw_i], ((C const *)rw_c)[rw_i]);    \
        else                                                                                       \
            for (intptr_t rw_i = 0; rw_i < rw_n; rw_i++)                                           \
                *(Result *)(rw_to + rw_i * rw_s[3]) = function(                                    \
                    *(A const *)(rw_a + rw_i * rw_s[0]), *(B const *)(rw_b + rw_i * rw_s[1]),      \
                    *(C const *)(rw_c + rw_i * rw_s[2]));                                          \
    }

#endif
