/* From the arguments of a call or a fold to a request for a loop, and the casts that it needs. */
#include "ufunc/dispatch/resolve.h"

#include "core/base/error.h"
#include "core/ops/map/scalar.h"
#include "ufunc/dispatch/no_loop.h"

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
        return rw_is_integer(signature[1 - k]);
    return inputs[1 - k]->weak == RW_WEAK_INT || rw_is_integer(inputs[1 - k]->dtype);
}

static rw_status check_input_casts(const rw_request *asked, const rw_array *const *inputs,
                                   const rw_loop *loop, rw_casting casting) {
    const rw_ufunc *ufunc = asked->ufunc;
    bool any_cast = rw_casts_to_bool(ufunc) && loop->dtypes[0] == rw_bool;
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

/* Whether NumPy gives its loop a step of 0 for the exponent, whatever the size of its buffers. */
static bool is_scalar_exponent(const rw_array *base, const rw_array *exponent) {
    for (int axis = 0; axis < exponent->ndim; axis++)
        if (exponent->shape[axis] > 1 && exponent->whole_strides[axis])
            return false;
    return !exponent->ndim || rw_array_size(base) > 1 || rw_array_size(exponent) > 1;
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
        asked.inputs[k] =
            asked.weak[k] ? rw_default_dtype(asked.weak[k]) : dtype_as_array(inputs[k]);
    }
    const rw_loop *loop = rw_choose_loop(&asked);
    if (!loop)
        return rw_fail_no_loop(&asked, "", rw_refuses_bool(&asked));
    bool scalar_exponent =
        ufunc->flags & RW_UFUNC_POWER && is_scalar_exponent(inputs[0], inputs[1]);
    *result = scalar_exponent ? rw_scalar_exponent_loop(loop) : loop;
    rw_status status = check_input_casts(&asked, inputs, loop, options->casting);
    return status ? status : check_output_casts(ufunc, loop, options);
}

static rw_weak weak_kind(const rw_dtype *dtype) {
    if (rw_is_integer(dtype))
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
        asked.inputs[k] = asked.weak[k] ? rw_default_dtype(asked.weak[k]) : inputs[k];
    }
    const rw_loop *loop = rw_choose_loop(&asked);
    return loop ? (int)(loop - ufunc->loops) : -1;
}

static rw_status check_foldable(const rw_ufunc *ufunc, const char *suffix) {
    if (!ufunc)
        return rw_fail(RW_ERR_VALUE, "ufunc%s: the ufunc is NULL; check its name", suffix);
    if (ufunc->signature)
        return rw_fail(RW_ERR_UNSUPPORTED, "%s%s: not defined for a ufunc with the signature %s",
                       ufunc->name, suffix, ufunc->signature);
    if (ufunc->nin != 2 || ufunc->nout != 1)
        return rw_fail(RW_ERR_VALUE,
                       "%s%s: only supported for binary functions that return a single value",
                       ufunc->name, suffix);
    return RW_OK;
}

static rw_status check_fold_loop(const rw_ufunc *ufunc, const char *suffix, const rw_loop *loop,
                                 bool uniform, const rw_dtype *input, const rw_dtype *out) {
    const rw_dtype *const *dtypes = loop->dtypes;
    if (dtypes[0] != dtypes[2] || (uniform && dtypes[1] != dtypes[2]))
        return rw_fail(RW_ERR_TYPE,
                       "%s%s: the loop (%s, %s) -> %s cannot take its own results as input; "
                       "choose another `dtype`",
                       ufunc->name, suffix, dtypes[0]->name, dtypes[1]->name, dtypes[2]->name);
    if (!rw_can_cast(input, dtypes[1], RW_CAST_UNSAFE))
        return rw_fail_cast(ufunc, 1, input->name, dtypes[1], RW_CAST_UNSAFE);
    if (out && !rw_can_cast(dtypes[2], out, RW_CAST_UNSAFE))
        return rw_fail_cast(ufunc, 2, dtypes[2]->name, out, RW_CAST_UNSAFE);
    return RW_OK;
}

rw_status rw_resolve_fold(const rw_ufunc *ufunc, rw_fold_method method, const rw_dtype *input,
                          const rw_dtype *dtype, const rw_dtype *out, const rw_loop **result) {
    static const char *const suffixes[] = {".reduce", ".accumulate", ".reduceat"};
    rw_status status = check_foldable(ufunc, suffixes[method]);
    if (status)
        return status;
    if (!dtype && !out && (ufunc->flags & RW_UFUNC_WIDENS) &&
        (input == rw_bool || rw_is_integer(input)))
        dtype = input->kind == 'u' ? rw_uint64 : rw_int64;

    const rw_dtype *fixed[RW_MAX_ARGS] = {dtype, NULL, dtype};
    rw_request asked = {ufunc, {out ? out : input, input}, {RW_STRONG}, dtype ? fixed : NULL};
    const rw_loop *loop = rw_choose_loop(&asked);
    if (loop && loop->dtypes[0] != loop->dtypes[2]) {
        /* The total comes back as the first input, so try again with its dtype there. */
        fixed[0] = loop->dtypes[2];
        asked.fixed = fixed;
        loop = rw_choose_loop(&asked);
    }
    if (!loop)
        return rw_fail_no_loop(&asked, suffixes[method], rw_refuses_bool(&asked));
    *result = loop;
    bool uniform = method != RW_REDUCE || ufunc->algebra != RW_SEQUENTIAL;
    return check_fold_loop(ufunc, suffixes[method], loop, uniform, input, out);
}
