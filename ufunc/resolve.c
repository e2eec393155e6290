/*
 * Type resolution. A dtype that the caller fixes stands in for the operand's. Then the loop is:
 *
 *   1. the one whose inputs match exactly;
 *   2. else what the ufunc's flags dictate;
 *   3. else the first to which every free input casts safely;
 *   4. else, if all outputs are fixed to one dtype, the loop with that dtype for the free inputs.
 *
 * The casting rule plays no part in the choice. It only accepts or refuses the chosen loop.
 */
#include "ufunc/resolve.h"

#include "core/array/scalar.h"
#include "core/base/error.h"
#include "ufunc/refusal.h"

static bool is_integer(const rw_dtype *dtype) { return dtype->kind == 'i' || dtype->kind == 'u'; }

static const rw_dtype *default_dtype(rw_weak weak) {
    if (weak == RW_WEAK_INT)
        return rw_int64;
    return weak == RW_WEAK_FLOAT ? rw_float64 : rw_complex128;
}

const rw_dtype *rw_weak_dtype(rw_weak weak, const rw_dtype *other) {
    if (other->kind == 'f' && weak == RW_WEAK_COMPLEX)
        return rw_promote(other, rw_complex64);
    if (other->kind == 'f' || other->kind == 'c' || (is_integer(other) && weak == RW_WEAK_INT))
        return other;
    return default_dtype(weak);
}

static const rw_dtype *dtype_as_array(const rw_array *input) {
    return rw_scalar_is_huge(input) ? rw_int64 : input->dtype;
}

const rw_dtype *rw_weak_input_dtype(const rw_loop *loop, int k, const rw_array *input) {
    return loop->nin == 1 ? dtype_as_array(input) : rw_weak_dtype(input->weak, loop->dtypes[k]);
}

bool rw_compares_by_value(const rw_ufunc *ufunc, const rw_array *const *inputs,
                          const rw_dtype *const *signature, int k) {
    if (!(ufunc->flags & RW_UFUNC_COMPARES) || inputs[k]->weak != RW_WEAK_INT ||
        (signature && signature[k]))
        return false;
    if (signature && signature[1 - k])
        return is_integer(signature[1 - k]);
    return inputs[1 - k]->weak == RW_WEAK_INT || is_integer(inputs[1 - k]->dtype);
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
    return is_integer(dtype) ? 1 : 2;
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

static bool refuses_bool(const rw_request *asked) {
    return (asked->ufunc->flags & RW_UFUNC_REFUSES_BOOL) && all_at_most(asked, rw_bool);
}

/* logical_not has a loop for every dtype, and casts as any other ufunc does. */
static bool casts_to_bool(const rw_ufunc *ufunc) {
    return (ufunc->flags & RW_UFUNC_LOGICAL) && ufunc->nin > 1;
}

/* A weak integer is compared in the integer dtype that the other input is fixed to. */
static const rw_loop *find_comparison_with_integer(const rw_request *asked) {
    for (int k = 0; asked->ufunc->flags & RW_UFUNC_COMPARES && k < 2; k++) {
        const rw_dtype *other = fixed_dtype(asked, 1 - k);
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): set below nin */
        if (asked->weak[k] == RW_WEAK_INT && other && is_integer(other))
            return find_exact(asked, other);
    }
    return NULL;
}

static const rw_loop *find_loop(const rw_request *asked) {
    const rw_loop *loop = find_exact(asked, NULL);
    if (loop || refuses_bool(asked))
        return loop;
    if (casts_to_bool(asked->ufunc) && (loop = find_exact(asked, rw_bool)))
        return loop;
    if ((loop = find_comparison_with_integer(asked)))
        return loop;
    if ((asked->ufunc->flags & RW_UFUNC_INTEGERS_TO_DOUBLE) && all_at_most(asked, rw_int64))
        return find_exact(asked, rw_float64);
    loop = find_safe(asked);
    return loop ? loop : find_uniform(asked);
}

static rw_status check_input_casts(const rw_request *asked, const rw_array *const *inputs,
                                   const rw_loop *loop, rw_casting casting) {
    const rw_ufunc *ufunc = asked->ufunc;
    bool any_cast = casts_to_bool(ufunc) && loop->dtypes[0] == rw_bool;
    for (int k = 0; k < ufunc->nin; k++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): set below nin */
        const rw_dtype *from = asked->inputs[k], *to = loop->dtypes[k];
        if (from == to)
            continue;
        bool allowed = true;
        if (asked->weak[k]) {
            from = rw_weak_dtype(asked->weak[k], to);
            /* NumPy lets a Python number take another dtype under every rule but this one. */
            allowed = casting != RW_CAST_EQUIV || from == asked->inputs[k] ||
                      rw_compares_by_value(ufunc, inputs, asked->fixed, k);
        }
        if (!allowed || !rw_can_cast(from, to, any_cast ? RW_CAST_UNSAFE : casting))
            return rw_fail_cast(ufunc, k, rw_input_name(asked, k), to, casting);
    }
    return RW_OK;
}

static rw_status check_output_casts(const rw_ufunc *ufunc, const rw_loop *loop,
                                    const rw_call_options *options) {
    for (int k = 0; options->out && k < ufunc->nout; k++) {
        const rw_dtype *from = loop->dtypes[ufunc->nin + k];
        const rw_array *out = options->out[k];
        if (out && !rw_can_cast(from, out->dtype, options->casting))
            return rw_fail_cast(ufunc, ufunc->nin + k, from->name, out->dtype, options->casting);
    }
    return RW_OK;
}

/* What `dtype` or `signature` fixes, written to `storage`; NULL if that is nothing. */
static const rw_dtype *const *read_fixed(const rw_ufunc *ufunc, const rw_call_options *options,
                                         const rw_dtype **storage) {
    if (options->dtype) {
        for (int k = 0; k < ufunc->nin + ufunc->nout; k++)
            storage[k] = k < ufunc->nin ? NULL : options->dtype;
        return storage;
    }
    for (int k = 0; options->signature && k < ufunc->nin + ufunc->nout; k++)
        if (options->signature[k])
            return options->signature;
    return NULL;
}

rw_status rw_resolve_call(const rw_ufunc *ufunc, const rw_array *const *inputs,
                          const rw_call_options *options, const rw_loop **result) {
    static const rw_call_options defaults = {0};
    if (!options)
        options = &defaults;
    if (options->dtype && options->signature)
        return rw_fail(RW_ERR_TYPE, "%s: cannot specify both `signature` and `dtype`", ufunc->name);
    if ((unsigned)options->casting > RW_CAST_UNSAFE)
        return rw_fail(RW_ERR_VALUE, "%s: %d is not an rw_casting", ufunc->name,
                       (int)options->casting);
    const rw_dtype *fixed[RW_MAX_ARGS];
    rw_request asked;
    asked.ufunc = ufunc;
    asked.fixed = read_fixed(ufunc, options, fixed);
    for (int k = 0; k < ufunc->nin; k++) {
        asked.weak[k] = ufunc->nin == 1 ? RW_STRONG : inputs[k]->weak;
        asked.inputs[k] = asked.weak[k] ? default_dtype(asked.weak[k]) : dtype_as_array(inputs[k]);
    }
    const rw_loop *loop = find_loop(&asked);
    if (!loop)
        return rw_fail_no_loop(&asked, "", refuses_bool(&asked));
    *result = loop;
    rw_status status = check_input_casts(&asked, inputs, loop, options->casting);
    return status ? status : check_output_casts(ufunc, loop, options);
}

static rw_weak weak_kind(const rw_dtype *dtype) {
    if (is_integer(dtype))
        return RW_WEAK_INT;
    if (dtype->kind == 'f')
        return RW_WEAK_FLOAT;
    return dtype->kind == 'c' ? RW_WEAK_COMPLEX : RW_STRONG;
}

int rw_ufunc_find_loop(const rw_ufunc *ufunc, const rw_dtype *const *inputs, const bool *weak) {
    if (!ufunc || !inputs)
        return -1;
    rw_request asked = {.ufunc = ufunc};
    for (int k = 0; k < ufunc->nin; k++) {
        if (!inputs[k])
            return -1;
        asked.weak[k] = weak && weak[k] && ufunc->nin > 1 ? weak_kind(inputs[k]) : RW_STRONG;
        asked.inputs[k] = asked.weak[k] ? default_dtype(asked.weak[k]) : inputs[k];
    }
    const rw_loop *loop = find_loop(&asked);
    return loop ? (int)(loop - ufunc->loops) : -1;
}

static rw_status check_foldable(const rw_ufunc *ufunc, const char *method) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "ufunc%s: the ufunc is NULL; check its name", method);
    if (ufunc->signature)
        return rw_fail(RW_ERR_UNSUPPORTED, "%s%s: not defined for a ufunc with the signature %s",
                       ufunc->name, method, ufunc->signature);
    if (ufunc->nin != 2 || ufunc->nout != 1)
        return rw_fail(RW_ERR_VALUE,
                       "%s%s: only supported for binary functions that return a single value",
                       ufunc->name, method);
    return RW_OK;
}

static rw_status check_fold_loop(const rw_ufunc *ufunc, const char *method, const rw_loop *loop,
                                 bool uniform, const rw_dtype *input, const rw_dtype *out) {
    const rw_dtype *const *dtypes = loop->dtypes;
    if (dtypes[0] != dtypes[2] || (uniform && dtypes[1] != dtypes[2]))
        return rw_fail(RW_ERR_TYPE,
                       "%s%s: the loop (%s, %s) -> %s cannot take its own results as input; "
                       "choose another `dtype`",
                       ufunc->name, method, dtypes[0]->name, dtypes[1]->name, dtypes[2]->name);
    if (!rw_can_cast(input, dtypes[1], RW_CAST_UNSAFE))
        return rw_fail_cast(ufunc, 1, input->name, dtypes[1], RW_CAST_UNSAFE);
    if (out && !rw_can_cast(dtypes[2], out, RW_CAST_UNSAFE))
        return rw_fail_cast(ufunc, 2, dtypes[2]->name, out, RW_CAST_UNSAFE);
    return RW_OK;
}

rw_status rw_resolve_fold(const rw_ufunc *ufunc, rw_fold_method method, const rw_dtype *input,
                          const rw_dtype *dtype, const rw_dtype *out, const rw_loop **result) {
    static const char *const methods[] = {".reduce", ".accumulate", ".reduceat"};
    rw_status status = check_foldable(ufunc, methods[method]);
    if (status)
        return status;
    if (!dtype && !out && (ufunc->flags & RW_UFUNC_WIDENS) && category(input) <= category(rw_int64))
        dtype = input->kind == 'u' ? rw_uint64 : rw_int64;

    const rw_dtype *fixed[RW_MAX_ARGS] = {dtype, NULL, dtype};
    rw_request asked = {ufunc, {out ? out : input, input}, {RW_STRONG}, dtype ? fixed : NULL};
    const rw_loop *loop = find_loop(&asked);
    if (loop && loop->dtypes[0] != loop->dtypes[2]) {
        /* The total comes back as the first input, so try again with its dtype there. */
        fixed[0] = loop->dtypes[2];
        asked.fixed = fixed;
        loop = find_loop(&asked);
    }
    if (!loop)
        return rw_fail_no_loop(&asked, methods[method], refuses_bool(&asked));
    *result = loop;
    bool uniform = method != RW_REDUCE || ufunc->algebra != RW_SEQUENTIAL;
    return check_fold_loop(ufunc, methods[method], loop, uniform, input, out);
}
