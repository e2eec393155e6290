/*
 * A generalised call. Its loop sees whole cores, so the ranks and threads divide the loop
 * dimensions among them, and an operand that is split on a core dimension is redistributed.
 */
#include "ufunc/gufunc/general.h"

#include <inttypes.h>
#include <string.h>

#include "core/array/fingerprint.h"
#include "core/base/hash.h"
#include "core/comm/profile.h"
#include "core/move/mirror.h"
#include "ufunc/gufunc/plan.h"
#include "ufunc/gufunc/product.h"

/* The same at any rank count, so that a program that runs on one rank runs on many. */
enum { MOST_GATHERED_MIB = 8 };

static rw_status check_operand(rw_core_call *call, int k) {
    const rw_array *array = call->arrays[k];
    const rw_placement *place = &call->shapes.operands[k];
    for (int i = 0; i < place->ndim; i++)
        call->fingerprint = rw_hash(call->fingerprint, (uint64_t)place->axes[i]);
    call->fingerprint = rw_hash(call->fingerprint, call->loop->dtypes[k]->hash);
    if (!array)
        return RW_OK;
    call->any_split |= rw_is_split(array);
    if (array->ctx != call->ctx)
        return rw_fail(RW_ERR_VALUE, "%s: the arrays belong to different contexts", call->name);
    if (k >= call->nin && array->readonly)
        return rw_fail(RW_ERR_VALUE, "%s: the destination is read-only", call->name);
    return RW_OK;
}

/* Checks only what every rank knows, so a failure needs no agreement. */
static rw_status start_call(const rw_ufunc *ufunc, const rw_bound_call *bound,
                            const rw_call_options *options, rw_core_call *call) {
    call->ctx = bound->inputs[0]->ctx;
    call->name = ufunc->name;
    call->loop = bound->loop;
    call->nin = ufunc->nin;
    call->nargs = ufunc->nin + ufunc->nout;
    call->fingerprint = rw_hash_text(0, ufunc->name);
    call->axis = RW_REPLICATED;
    for (int k = 0; k < call->nin; k++)
        call->arrays[k] = bound->inputs[k];
    for (int k = 0; options->out && k < ufunc->nout; k++)
        call->arrays[call->nin + k] = options->out[k];
    rw_status status = rw_match_signature(ufunc, call->arrays, options, &call->shapes);
    if (!status && ufunc->flags & RW_UFUNC_PRODUCT)
        status = rw_recast_product(call);
    for (int k = 0; k < call->nargs && !status; k++) {
        status = check_operand(call, k);
        if (call->arrays[k])
            rw_standard_view(call->arrays[k], &call->shapes.operands[k], &call->views[k]);
    }
    if (!status)
        call->fingerprint = rw_call_fingerprint(call->fingerprint, call->name, call->nin,
                                                call->nargs, call->arrays);
    return status;
}

static rw_status divide_work(rw_core_call *call) {
    int leader = rw_core_largest(call, call->nin, call->nargs, true);
    if (leader < 0)
        leader = rw_core_largest(call, 0, call->nin, true);
    if (leader >= 0)
        return rw_core_follow(call, leader);
    leader = rw_core_largest(call, 0, call->nargs, false);
    if (leader < 0)
        return RW_OK;
    rw_status status = rw_core_spread(call, call->views[leader].shape);
    return status || call->axis >= 0 ? status : rw_core_spread(call, call->shapes.operands->shape);
}

static rw_status refuse_large_gathers(const rw_core_call *call) {
    for (int k = 0; k < call->nargs; k++) {
        const rw_array *array = call->arrays[k];
        if (array && rw_core_needed_whole(call, k) && call->views[k].split >= call->shapes.nloop &&
            rw_array_size(array) * array->dtype->itemsize > (int64_t)MOST_GATHERED_MIB << 20)
            return rw_fail(RW_ERR_UNSUPPORTED,
                           "%s: operand %d of shape %s is split on a core dimension, every rank "
                           "would need all of it, and it is over %d MiB; gather it yourself, or "
                           "give it a loop dimension to be split on",
                           call->name, k, rw_shape_text(array->ndim, array->shape).text,
                           MOST_GATHERED_MIB);
    }
    return RW_OK;
}

static rw_status run_loop(const rw_core_call *call) {
    const rw_signature *signature = &call->shapes.signature;
    intptr_t sizes[RW_MAX_CORE_NAMES], steps[RW_MAX_ARGS * RW_MAX_CORE_DIMS];
    rw_cores cores = {signature->ndims, 0, sizes, steps};
    rw_loop_box box;
    rw_core_box(call, &box);
    for (int dim = 0; dim < signature->ndims; dim++)
        sizes[dim] = call->shapes.sizes[dim];
    for (int k = 0; k < call->nargs; k++)
        for (int i = 0; i < signature->counts[k]; i++)
            steps[cores.nsteps++] = box.strides[k][box.ndim + i];
    return rw_loop_box_run(call->ctx, call->name, call->loop, &box, &cores, NULL);
}

static rw_status compute(rw_core_call *call) {
    rw_status status = divide_work(call);
    if (!status)
        status = refuse_large_gathers(call);
    /* A loop that fails must leave `out` as it was. */
    if (!status)
        status = rw_core_open_outputs(call, call->loop->flags & RW_LOOP_CAN_FAIL);
    for (int k = 0; k < call->nin && !status; k++)
        status = rw_core_fetch(call, k, &call->views[k], call->loop->dtypes[k], false);
    for (int k = call->nin; k < call->nargs && !status; k++)
        status = rw_core_prefill(call, k);
    return rw_core_agree(call, status ? status : run_loop(call));
}

rw_status rw_call_generalised(const rw_ufunc *ufunc, const rw_signature *signature,
                              const rw_bound_call *bound, const rw_ufunc *blocks,
                              const rw_call_options *options, rw_array **results) {
    RW_PROFILED(bound->inputs[0]->ctx, ufunc->name);
    rw_core_call call;
    memset(&call, 0, offsetof(rw_core_call, shapes));
    call.shapes.signature = *signature;
    rw_status status = start_call(ufunc, bound, options, &call);
    int outputs_end = status ? 0 : call.nargs;
    uint64_t writes[RW_MAX_ARGS] = {0};
    for (int k = call.nin; k < outputs_end; k++)
        writes[k] = rw_begin_write(call.arrays[k]);
    if (!status)
        status = rw_check_outputs_apart(ufunc->name, call.nargs - call.nin, call.arrays + call.nin);
    if (!status && ufunc->flags & RW_UFUNC_PRODUCT)
        status = rw_multiply(&call, ufunc->flags & RW_UFUNC_CONJUGATES, blocks);
    else if (!status)
        status = compute(&call);
    status = rw_core_finish(&call, status, results);
    status =
        rw_end_writes(outputs_end - call.nin, call.arrays + call.nin, writes + call.nin, status);
    for (int k = call.nin; results && k < outputs_end; k++)
        rw_array_keep_if(status, &results[k - call.nin]);
    return status;
}
