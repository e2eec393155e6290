#include "core/graph/chain.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/numbers.h"
#include "core/comm/profile.h"
#include "core/exec/program.h"
#include "core/graph/evaluate.h"

enum {
    DEFERRED_FROM_BYTES = 32 << 10, /* below this, temporaries stay in the L1 cache anyway */
    COPIED_UP_TO_BYTES = 64 << 10,  /* of an input that the user can reach */
    MOST_PENDING = 128,
    /* Bounds on the inputs of one call. They leave room in a program for the call itself. */
    MOST_STEPS = RW_MAX_STEPS - 2 * RW_MAX_ARGS,
    MOST_LOADS = RW_MAX_ACCESSES - 2 * RW_MAX_ARGS,
    MOST_BLOCKS_KEPT_ALIVE = 4
};

static int64_t block_bytes(const rw_array *array) {
    return rw_local_shape(array, NULL) * array->dtype->itemsize;
}

/* Chains are made and run only in the default rounding mode, so that they need not record one. */
static bool rounds_to_nearest(void) { return fegetround() == FE_TONEAREST; }

bool rw_chain_worthwhile(const rw_array *result) {
    const rw_context *ctx = result->ctx;
    if (!rw_is_split(result) || ctx->fusion == RW_FUSE_NONE || ctx->fp.shared)
        return false;
    int64_t bytes = rw_local_shape(result, NULL) * (int64_t)sizeof(double);
    return bytes >= (ctx->fusion == RW_FUSE_ALL ? 1 : DEFERRED_FROM_BYTES) && rounds_to_nearest();
}

/* The buffers that a chain reads. An input has one own block, and at most two fetched pieces. */
static int input_buffers(int count, const rw_operand *operands, rw_buffer **buffers) {
    int found = 0;
    for (int k = 0; k < count; k++)
        for (int i = 0; i < operands[k].count; i++)
            buffers[found++] = operands[k].pieces[i].array->buffer;
    return found;
}

enum { MOST_BUFFERS = 3 * RW_MAX_ARGS };

static void free_chain(rw_chain *chain) {
    rw_buffer *buffers[MOST_BUFFERS];
    for (int i = input_buffers(chain->loop.nin, chain->inputs, buffers) - 1; i >= 0; i--)
        buffers[i]->held--;
    for (int k = 0; k < chain->loop.nin; k++)
        rw_operand_free(&chain->inputs[k]);
    rw_layout_drop(chain->result.layout);
    rw_owner_drop(chain->loop.owner);
    free(chain);
}

void rw_chain_discard(rw_chain *chain) {
    rw_context *ctx = chain->result.ctx;
    *(chain->older ? &chain->older->newer : &ctx->oldest) = chain->newer;
    *(chain->newer ? &chain->newer->older : &ctx->newest) = chain->older;
    ctx->pending--;
    chain->result.buffer->pending = NULL;
    free_chain(chain);
}

static rw_status new_chain(const rw_array *result, int nin, rw_chain **chain) {
    size_t input_bytes = (size_t)nin * sizeof(rw_operand);
    rw_status status = rw_allocate_raw(sizeof **chain + input_bytes, chain);
    if (status)
        return status;
    memset(*chain, 0, offsetof(rw_chain, result));
    memset((*chain)->inputs, 0, input_bytes);
    (*chain)->watched = result->ctx->fp.noted;
    (*chain)->result = *result;
    rw_layout_keep(result->layout);
    return RW_OK;
}

static bool is_live(const rw_buffer *buffer) { return buffer->references > buffer->held; }

static void add_to_pending(rw_chain *chain) {
    rw_context *ctx = chain->result.ctx;
    chain->older = ctx->newest;
    *(ctx->newest ? &ctx->newest->newer : &ctx->oldest) = chain;
    ctx->newest = chain;
    ctx->pending++;
    chain->result.buffer->pending = chain;
}

/* Results that the user keeps but never reads must not keep their inputs alive without bound. */
static rw_status make_room(rw_context *ctx) {
    rw_status status = RW_OK;
    while (!status && ctx->pending >= MOST_PENDING) {
        rw_chain *chain = ctx->oldest;
        while (chain->newer && !is_live(chain->result.buffer))
            chain = chain->newer;
        status = rw_chain_force(chain->result.buffer);
    }
    return status;
}

/* Gives the chain its own handle on a piece, or a copy if the user can reach the memory. */
static rw_status hold(const rw_piece *piece, const rw_box *box, rw_operand *operand) {
    rw_piece held = *piece;
    held.owned = false;
    rw_status status = piece->array->buffer->exposed ? rw_piece_detach(&held, box)
                                                     : rw_array_share(piece->array, &held.array);
    if (status)
        return status;
    held.owned = true;
    held.array->buffer->held++;
    operand->pieces[operand->count++] = held;
    return RW_OK;
}

rw_status rw_chain_defer(const rw_loop *loop, const rw_operand *inputs, rw_array *result,
                         bool *deferred) {
    *deferred = false;
    for (int k = 0; k < loop->nin; k++)
        for (int i = 0; i < inputs[k].count; i++) {
            const rw_array *input = inputs[k].pieces[i].array;
            if (input->buffer->exposed && block_bytes(input) > COPIED_UP_TO_BYTES)
                return RW_OK;
        }
    rw_chain *chain = NULL;
    rw_status status = make_room(result->ctx);
    if (!status)
        status = new_chain(result, loop->nin, &chain);
    if (status)
        return status;
    chain->loop = *loop;
    rw_owner_keep(loop->owner);
    rw_box box = rw_box_of(result);
    for (int k = 0; k < loop->nin; k++)
        for (int i = 0; i < inputs[k].count && !status; i++)
            status = hold(&inputs[k].pieces[i], &box, &chain->inputs[k]);
    if (status)
        free_chain(chain);
    else
        add_to_pending(chain);
    *deferred = !status;
    return status;
}

rw_status rw_chain_count(int64_t origin, const int64_t *weights, rw_array *result) {
    rw_chain *chain = NULL;
    rw_status status = make_room(result->ctx);
    if (!status)
        status = new_chain(result, 0, &chain);
    if (status)
        return status;
    chain->origin = origin;
    memcpy(chain->weights, weights, (size_t)result->ndim * sizeof *weights);
    add_to_pending(chain);
    return rw_chain_worthwhile(result) ? RW_OK : rw_chain_force(result->buffer);
}

/* Visits each buffer once per walk. */
static bool first_visit(rw_buffer *buffer) {
    bool first = buffer->walk != buffer->ctx->walk;
    buffer->walk = buffer->ctx->walk;
    return first;
}

/* A value that has been read more often than its reader is wanted by something else as well. */
static rw_buffer *find_reread(int count, const rw_operand *operands, int reader_reads) {
    for (int k = 0; k < count; k++)
        for (int i = 0; i < operands[k].count; i++) {
            rw_buffer *buffer = operands[k].pieces[i].array->buffer;
            const rw_chain *chain = buffer->pending;
            if (!chain || !chain->loop.function)
                continue;
            if (chain->reads > reader_reads)
                return buffer;
            if (first_visit(buffer) &&
                (buffer = find_reread(chain->loop.nin, chain->inputs, chain->reads)))
                return buffer;
        }
    return NULL;
}

static void count_read(int count, const rw_operand *operands) {
    for (int k = 0; k < count; k++)
        for (int i = 0; i < operands[k].count; i++) {
            rw_buffer *buffer = operands[k].pieces[i].array->buffer;
            if (buffer->pending && first_visit(buffer)) {
                buffer->pending->reads++;
                count_read(buffer->pending->loop.nin, buffer->pending->inputs);
            }
        }
}

static rw_status note_read(rw_context *ctx, int count, const rw_operand *operands, int reads) {
    for (;;) {
        ctx->walk++;
        rw_buffer *reread = find_reread(count, operands, reads);
        if (!reread)
            break;
        rw_status status = rw_chain_force(reread);
        if (status)
            return status;
    }
    ctx->walk++;
    count_read(count, operands);
    return RW_OK;
}

rw_status rw_chain_note_read(int count, const rw_operand *operands) {
    rw_context *ctx = operands->pieces->array->ctx;
    return ctx->pending ? note_read(ctx, count, operands, 0) : RW_OK;
}

rw_status rw_chain_force(rw_buffer *buffer) {
    rw_chain *chain = buffer->pending;
    if (!chain)
        return RW_OK;
    RW_PROFILED(buffer->ctx, "(pending work)");
    rw_status status = note_read(buffer->ctx, chain->loop.nin, chain->inputs, chain->reads);
    if (!status)
        status = rw_buffer_allocate(buffer);
    if (status)
        return status;
    rw_box box = rw_box_of(&chain->result);
    rw_operand itself = rw_operand_of(&chain->result, &box);
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    status = rw_copy_piece(&box, itself.pieces, itself.pieces);
    fesetround(rounding);
    if (!status)
        rw_chain_discard(chain);
    return status;
}

static bool reads_buffer(const rw_chain *chain, const rw_buffer *target) {
    rw_buffer *buffers[MOST_BUFFERS];
    for (int i = input_buffers(chain->loop.nin, chain->inputs, buffers) - 1; i >= 0; i--)
        if (buffers[i] == target || (buffers[i]->pending && first_visit(buffers[i]) &&
                                     reads_buffer(buffers[i]->pending, target)))
            return true;
    return false;
}

/* Oldest first: each must be stored anyway, and then the newer ones need not compute it again. */
rw_status rw_chain_force_readers(rw_buffer *buffer) {
    rw_context *ctx = buffer->ctx;
    rw_chain *chain = ctx->oldest;
    while (buffer->held && chain) {
        ctx->walk++;
        if (!is_live(chain->result.buffer) || !reads_buffer(chain, buffer)) {
            chain = chain->newer;
            continue;
        }
        rw_status status = rw_chain_force(chain->result.buffer);
        if (status)
            return status;
        chain = ctx->oldest;
    }
    return RW_OK;
}

rw_status rw_chain_force_all(rw_context *ctx) {
    for (rw_chain *chain = ctx->oldest; chain;) {
        if (!is_live(chain->result.buffer)) {
            chain = chain->newer;
            continue;
        }
        rw_status status = rw_chain_force(chain->result.buffer);
        if (status)
            return status;
        chain = ctx->oldest;
    }
    return RW_OK;
}

static bool can_fuse(const rw_array *array, const rw_box *box) {
    const rw_array *result = &array->buffer->pending->result;
    bool same = !array->offset && array->dtype == result->dtype && array->ndim == result->ndim &&
                array->split == result->split && box->ndim == result->ndim &&
                box->axis == result->split && rw_layout_equal(array->layout, result->layout);
    for (int axis = 0; same && axis < result->ndim; axis++)
        same =
            array->shape[axis] == result->shape[axis] && box->shape[axis] == result->shape[axis] &&
            (array->shape[axis] == 1 || array->whole_strides[axis] == result->whole_strides[axis]);
    return same;
}

rw_status rw_chain_settle(const rw_array *array, const rw_box *box) {
    if (!array->buffer->pending)
        return rw_check_current(array);
    return can_fuse(array, box) && rounds_to_nearest() ? RW_OK : rw_chain_force(array->buffer);
}

typedef struct weight {
    int steps, loads;
    int64_t kept_alive; /* bytes that nothing but chains holds on to */
} weight;

static void weigh(int count, const rw_operand *operands, weight *total) {
    for (int k = 0; k < count; k++) {
        /* A fetched piece is a load, even where the rank's own block is pending. */
        total->loads += operands[k].count > 1 || !operands[k].pieces->array->buffer->pending;
        for (int i = 0; i < operands[k].count; i++) {
            rw_buffer *buffer = operands[k].pieces[i].array->buffer;
            const rw_chain *chain = buffer->pending;
            if (!first_visit(buffer))
                continue;
            if (!chain) {
                total->kept_alive += is_live(buffer) ? 0 : buffer->bytes;
                continue;
            }
            total->loads += !chain->loop.function;
            total->steps++;
            for (int input = 0; input < chain->loop.nin; input++)
                total->steps +=
                    chain->inputs[input].pieces->array->dtype != chain->loop.dtypes[input];
            weigh(chain->loop.nin, chain->inputs, total);
        }
    }
}

rw_status rw_chain_bound(int count, const rw_operand *operands) {
    rw_context *ctx = operands->pieces->array->ctx;
    rw_status status = RW_OK;
    for (int k = 0; k < count && ctx->pending && !status; k++)
        for (int i = 0; i < operands[k].count && !status; i++) {
            const rw_array *array = operands[k].pieces[i].array;
            if (!array->buffer->pending)
                continue;
            weight total = {0};
            ctx->walk++;
            weigh(count, operands, &total);
            int64_t block = rw_local_shape(array, NULL) * rw_max(array->dtype->itemsize, 8);
            /* A step whose value is stored before the chain runs becomes one more load. */
            if (total.steps > MOST_STEPS || total.loads > MOST_LOADS ||
                total.loads + total.steps >= RW_MAX_ACCESSES ||
                total.kept_alive >= MOST_BLOCKS_KEPT_ALIVE * rw_max(block, COPIED_UP_TO_BYTES))
                status = rw_chain_force(array->buffer);
        }
    return status;
}
