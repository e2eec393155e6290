#include "core/compile/code.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/hash.h"

enum { HASHES = 1024, MOST_OPS = 1 << 15 };

static bool append(rw_code *code, const rw_op *op, int earlier) {
    size_t count = (size_t)code->count + 1;
    if (count > MOST_OPS || rw_growable_reserve(&code->ops, count * sizeof *op) ||
        rw_growable_reserve(&code->earlier, count * sizeof earlier))
        return false;
    *rw_op_at(code, code->count) = *op;
    ((int *)code->earlier.data)[code->count++] = earlier;
    return true;
}

/* Op 0 is never printed, and ends the chains of equal hashes. */
bool rw_code_start(rw_code *code, rw_arena *work, rw_arena *kept, int lanes) {
    *code = (rw_code){work, kept, .lanes = lanes};
    code->newest = rw_arena_take(work, HASHES, sizeof *code->newest);
    return code->newest && append(code, &(rw_op){"", .result = {'u', 1}}, 0);
}

void rw_code_free(rw_code *code) {
    free(code->ops.data);
    free(code->earlier.data);
}

int rw_give_up(rw_code *code) {
    code->failed = true;
    return 0;
}

static bool same_type(rw_lane_type a, rw_lane_type b) {
    return a.kind == b.kind && a.size == b.size;
}

static bool same_op(const rw_op *a, const rw_op *b) {
    return a->text == b->text && same_type(a->type, b->type) && same_type(a->result, b->result) &&
           !memcmp(a->inputs, b->inputs, sizeof a->inputs) && a->stream == b->stream &&
           a->address.base == b->address.base && a->address.offset == b->address.offset &&
           !memcmp(a->lanes, b->lanes, sizeof a->lanes);
}

int rw_add_op(rw_code *code, const rw_op *op) {
    uint64_t hash =
        rw_hash((uintptr_t)op->stream + (uint64_t)op->address.base, (uint64_t)op->address.offset);
    for (int k = 0; k < op->ninputs; k++)
        hash = rw_hash(hash, (uint64_t)op->inputs[k]);
    int *newest = &code->newest[hash % HASHES];
    for (int at = *newest; at && op->kind <= RW_OP_CHECK; at = ((int *)code->earlier.data)[at])
        if (same_op(rw_op_at(code, at), op))
            return at;
    if (code->failed || !append(code, op, *newest))
        return rw_give_up(code);
    return *newest = code->count - 1;
}

static rw_op op_on(const char *text, rw_lane_type type, int a, int b, int c) {
    return (rw_op){text, RW_OP_COMPUTE, type,
                   type, {a, b, c},     .ninputs = (a >= 0) + (b >= 0) + (c >= 0)};
}

int rw_compute(rw_code *code, const char *text, rw_lane_type type, int a, int b, int c) {
    rw_op op = op_on(text, type, a, b, c);
    return rw_add_op(code, &op);
}

int rw_compute_mask(rw_code *code, const char *text, rw_lane_type type, int a, int b, int c) {
    rw_op op = op_on(text, type, a, b, c);
    op.is_mask = true;
    return rw_add_op(code, &op);
}

int rw_convert(rw_code *code, int value, rw_lane_type from, rw_lane_type to) {
    bool whole = from.kind != 'f' && to.kind != 'f';
    if (same_type(from, to) || (whole && from.size == to.size))
        return value;
    /* Compilers take lanes one by one where no instruction does the whole conversion. */
    if (whole && rw_isa_chosen() != RW_ISA_AVX512 &&
        (from.size > 2 * to.size || to.size > 2 * from.size)) {
        rw_lane_type between = {from.kind, (char)(from.size < to.size ? to.size / 2 : to.size * 2)};
        return rw_convert(code, rw_convert(code, value, from, between), between, to);
    }
    bool rounds = from.kind == 'f' && to.kind == 'f';
    rw_op op = op_on(rounds ? "OPAQUE(CONVERT(OPAQUE($a), $R))" : "CONVERT($a, $R)", from, value,
                     RW_NO_OP, RW_NO_OP);
    op.result = to;
    op.is_mask = whole && from.kind == 'i' && rw_op_at(code, value)->is_mask;
    return rw_add_op(code, &op);
}

int rw_as_mask(rw_code *code, int truth, int size) {
    if (!rw_op_at(code, truth)->is_mask)
        truth = rw_compute_mask(code, "$a != 0", rw_unsigned_lanes(1), truth, RW_NO_OP, RW_NO_OP);
    return rw_convert(code, truth, (rw_lane_type){'i', rw_op_at(code, truth)->result.size},
                      (rw_lane_type){'i', (char)size});
}

int rw_as_stored(rw_code *code, int value) {
    if (!rw_op_at(code, value)->is_mask)
        return value;
    return rw_compute(code, "$a & 1", rw_unsigned_lanes(1), rw_as_mask(code, value, 1), RW_NO_OP,
                      RW_NO_OP);
}

rw_code_stream *rw_add_stream(rw_code *code, rw_stream stream, int64_t step, bool step_known) {
    rw_code_stream *made = rw_arena_take(code->kept, 1, sizeof *made);
    if (!made) {
        rw_give_up(code);
        return NULL;
    }
    *made = (rw_code_stream){stream, step, step_known, INT_MAX, -1, code->streams};
    return code->streams = made;
}

rw_code_stream *rw_add_buffer(rw_code *code, int64_t itemsize) {
    return rw_add_stream(code, (rw_stream){RW_TILE_BASE, .itemsize = itemsize}, itemsize, true);
}
