/*
 * A dtype that the caller fixes replaces the operand's. Then the loop is:
 *
 *   1. the one whose inputs match exactly;
 *   2. else what the ufunc's flags dictate;
 *   3. else the first to which every free input casts safely;
 *   4. else, if all outputs are fixed to one dtype, the loop with that dtype for the free inputs.
 *
 * The casting rule plays no part in the choice. It only accepts or refuses the chosen loop.
 */
#include "ufunc/dispatch/choose.h"

const rw_dtype *rw_default_dtype(rw_weak weak) {
    if (weak == RW_WEAK_INT)
        return rw_int64;
    return weak == RW_WEAK_FLOAT ? rw_float64 : rw_complex128;
}

const rw_dtype *rw_weak_dtype(rw_weak weak, const rw_dtype *other) {
    if (other->kind == 'f' && weak == RW_WEAK_COMPLEX)
        return rw_promote(other, rw_complex64);
    if (other->kind == 'f' || other->kind == 'c' || (rw_is_integer(other) && weak == RW_WEAK_INT))
        return other;
    return rw_default_dtype(weak);
}

static const rw_dtype *fixed_dtype(const rw_request *asked, int k) {
    return asked->fixed ? asked->fixed[k] : NULL;
}

static bool has_fixed_dtypes(const rw_request *asked, const rw_loop *loop) {
    for (int k = 0; asked->fixed && k < loop->nin + loop->nout; k++)
        if (asked->fixed[k] && asked->fixed[k] != loop->dtypes[k])
            return false;
    return true;
}

/* The loop whose free inputs all have `dtype`, or with NULL the operands' own dtypes. */
static const rw_loop *find_exact(const rw_request *asked, const rw_dtype *dtype) {
    const rw_ufunc *ufunc = asked->ufunc;
    const rw_dtype *wanted[RW_MAX_ARGS];
    for (int k = 0; k < ufunc->nin; k++) {
        wanted[k] = fixed_dtype(asked, k);
        if (!wanted[k] && !dtype && asked->weak[k])
            return NULL;
        if (!wanted[k])
            wanted[k] = dtype ? dtype : asked->inputs[k];
    }
    for (int index = 0; index < ufunc->nloops; index++) {
        const rw_loop *loop = &ufunc->loops[index];
        int k = 0;
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): set below nin */
        while (k < ufunc->nin && loop->dtypes[k] == wanted[k])
            k++;
        if (k == ufunc->nin && has_fixed_dtypes(asked, loop))
            return loop;
    }
    return NULL;
}

static int category(const rw_dtype *dtype) {
    if (dtype->kind == 'b')
        return 0;
    return rw_is_integer(dtype) ? 1 : 2;
}

/* Weak scalars give way only to an array of their own category or a higher one. */
static bool scalars_give_way(const rw_request *asked) {
    int arrays = -1, scalars = -1;
    for (int k = 0; k < asked->ufunc->nin; k++) {
        int *highest = asked->weak[k] ? &scalars : &arrays;
        if (category(asked->inputs[k]) > *highest)
            *highest = category(asked->inputs[k]);
    }
    return arrays >= scalars;
}

static bool takes_safely(const rw_request *asked, const rw_loop *loop, bool give_way) {
    for (int k = 0; k < loop->nin; k++) {
        const rw_dtype *to = loop->dtypes[k];
        if (fixed_dtype(asked, k))
            continue;
        if (give_way && asked->weak[k] ? rw_weak_dtype(asked->weak[k], to) != to
                                       : !rw_can_cast(asked->inputs[k], to, RW_CAST_SAFE))
            return false;
    }
    return true;
}

static const rw_loop *find_safe(const rw_request *asked) {
    bool give_way = scalars_give_way(asked);
    for (int index = 0; index < asked->ufunc->nloops; index++) {
        const rw_loop *loop = &asked->ufunc->loops[index];
        if (has_fixed_dtypes(asked, loop) && takes_safely(asked, loop, give_way))
            return loop;
    }
    return NULL;
}

static const rw_loop *find_uniform(const rw_request *asked) {
    const rw_ufunc *ufunc = asked->ufunc;
    const rw_dtype *output = fixed_dtype(asked, ufunc->nin);
    for (int k = 1; k < ufunc->nout; k++)
        if (fixed_dtype(asked, ufunc->nin + k) != output)
            return NULL;
    return output ? find_exact(asked, output) : NULL;
}

/* Whether nothing is fixed, and no input is of a higher category than `dtype`. */
static bool all_at_most(const rw_request *asked, const rw_dtype *dtype) {
    for (int k = 0; k < asked->ufunc->nin; k++)
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): set below nin */
        if (category(asked->inputs[k]) > category(dtype))
            return false;
    return !asked->fixed;
}

bool rw_refuses_bool(const rw_request *asked) {
    return (asked->ufunc->flags & RW_UFUNC_REFUSES_BOOL) && all_at_most(asked, rw_bool);
}

bool rw_casts_to_bool(const rw_ufunc *ufunc) {
    return (ufunc->flags & RW_UFUNC_LOGICAL) && ufunc->nin > 1;
}

/* A weak integer is compared in the integer dtype that the other input is fixed to. */
static const rw_loop *find_comparison_with_integer(const rw_request *asked) {
    for (int k = 0; asked->ufunc->flags & RW_UFUNC_COMPARES && k < 2; k++) {
        const rw_dtype *other = fixed_dtype(asked, 1 - k);
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): set below nin */
        if (asked->weak[k] == RW_WEAK_INT && other && rw_is_integer(other))
            return find_exact(asked, other);
    }
    return NULL;
}

const rw_loop *rw_choose_loop(const rw_request *asked) {
    const rw_loop *loop = find_exact(asked, NULL);
    if (loop || rw_refuses_bool(asked))
        return loop;
    if (rw_casts_to_bool(asked->ufunc) && (loop = find_exact(asked, rw_bool)))
        return loop;
    if ((loop = find_comparison_with_integer(asked)))
        return loop;
    if ((asked->ufunc->flags & RW_UFUNC_INTEGERS_TO_DOUBLE) && all_at_most(asked, rw_int64))
        return find_exact(asked, rw_float64);
    loop = find_safe(asked);
    return loop ? loop : find_uniform(asked);
}
