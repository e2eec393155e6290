/*
 * A call ends a segment. Long runs of ops are cut too, where the fewest values are live: compilers
 * take more than linear time, and the segments of repeated time steps come out equal.
 */
#include "core/compile/stages.h"

#include "core/base/numbers.h"
#include "core/compile/lower.h"
#include "core/compile/print.h"

enum {
    LONGEST_SEGMENT = 400, /* ops */
    SHORTEST_CUT = 100,
    LONG_CHAIN = 12, /* ops that each wait for the one before */
    LONGER_CHAIN = 16,
    MOST_POINTS = 64, /* at a time: what is left of the shortest tile once it has been aligned */
    LONG_ROW = 32,    /* vectors in a row */
    BUFFER_BYTES = 16 << 10, /* of all buffers, which are to stay in the L1 cache */
    SHORTEST_TILE = 256,
    VECTORS_PER_CALL = 16,
    LONGEST_TILE = 16384 /* points between readings of the floating-point flags */
};

typedef struct cutter {
    rw_printer printer;
    int *last_use; /* for each op */
    int *live;     /* how many computed values pass from before each op to it or later ones */
    int *chain;    /* the most ops of its segment that lead up to it, one after the other */
    bool has_long_rows;
    int uncut; /* ops from here on write in place, which must be in the last stage */
} cutter;

static void find_lifetimes(cutter *c) {
    const rw_code *code = c->printer.code;
    c->uncut = code->count;
    for (int number = code->count - 1; number > 0; number--) {
        const rw_op *op = rw_op_at(code, number);
        int when = op->kind == RW_OP_SHUFFLE ? c->last_use[number] : number;
        for (int k = 0; k < op->ninputs; k++)
            c->last_use[op->inputs[k]] = (int)rw_max(c->last_use[op->inputs[k]], when);
        if (op->kind == RW_OP_COMPUTE && c->last_use[number]) {
            c->live[number + 1]++;
            c->live[c->last_use[number] + 1]--;
        }
        c->uncut = op->in_place ? number : c->uncut;
    }
    for (int number = 1; number <= code->count; number++)
        c->live[number] += c->live[number - 1];
}

static int end_of_segment(const cutter *c, int first) {
    const rw_code *code = c->printer.code;
    int end = first;
    while (end < code->count && rw_op_at(code, end)->kind != RW_OP_CALL)
        end++;
    int latest = (int)rw_min(c->uncut, end) - SHORTEST_CUT;
    if (latest + SHORTEST_CUT - first <= LONGEST_SEGMENT)
        return end;
    end = first + SHORTEST_CUT;
    for (int cut = end; cut <= rw_min(latest, first + LONGEST_SEGMENT); cut++)
        end = c->live[cut] <= c->live[end] ? cut : end;
    return end;
}

/*
 * A processor overlaps the turns of a loop only if they are short. Long chains leave it idle,
 * unless further vectors fill the gaps, for which there must be registers.
 */
static int count_vectors(const cutter *c, int first, int end) {
    int64_t longest = 0, live = 0;
    for (int number = first; number < end; number++) {
        const rw_op *op = rw_op_at(c->printer.code, number);
        for (int k = 0; k < op->ninputs; k++)
            if (op->inputs[k] >= first)
                c->chain[number] = (int)rw_max(c->chain[number], c->chain[op->inputs[k]] + 1);
        longest = rw_max(longest, c->chain[number]);
        live = rw_max(live, c->live[number]);
    }
    int64_t registers = rw_isa_chosen() == RW_ISA_AVX512 ? 32 : 16;
    if (!c->has_long_rows || longest < LONG_CHAIN || 2 * live > registers)
        return 1;
    return longest >= LONGER_CHAIN && RW_MOST_VECTORS * c->printer.code->lanes <= MOST_POINTS
               ? RW_MOST_VECTORS
               : 2;
}

static void add_stage(const cutter *c) {
    rw_native *native = c->printer.native;
    const rw_stage *stage = &native->stages[native->nstages];
    for (int k = 0; k < stage->npointers; k++) {
        rw_code_stream *stream = (rw_code_stream *)stage->pointers[k].stream;
        stream->first_stage = (int)rw_min(stream->first_stage, native->nstages);
        stream->last_stage = native->nstages;
    }
    native->most_pointers = (int)rw_max(native->most_pointers, stage->npointers);
    native->nstages++;
}

static void add_stages(cutter *c) {
    rw_code *code = c->printer.code;
    rw_native *native = c->printer.native;
    for (int first = 1, end; first < code->count && !code->failed; first = end) {
        const rw_op *op = rw_op_at(code, first);
        rw_stage *stage = &native->stages[native->nstages];
        if (op->kind == RW_OP_CALL) {
            *stage = (rw_stage){op->call, .npointers = op->call->nargs, op->arguments};
            add_stage(c);
            end = first + 1;
            continue;
        }
        end = end_of_segment(c, first);
        for (int number = first; number < end; number++)
            if (rw_op_at(code, number)->kind == RW_OP_COMPUTE && c->last_use[number] >= end)
                c->printer.spills[number] =
                    rw_add_buffer(code, rw_op_at(code, number)->result.size);
        if (!code->failed &&
            rw_print_segment(&c->printer, first, end, count_vectors(c, first, end), stage))
            add_stage(c);
    }
}

/* A buffer takes the place of one that no later stage needs. `holders` has room for them all. */
static void place_buffers(rw_native *native, rw_code_stream **holders) {
    int count = 0;
    for (int number = 0; number < native->nstages; number++)
        for (int k = 0; k < native->stages[number].npointers; k++) {
            rw_code_stream *buffer = (rw_code_stream *)native->stages[number].pointers[k].stream;
            if (buffer->kept.base != RW_TILE_BASE || buffer->first_stage != number)
                continue;
            int at = 0;
            while (at < count && (holders[at]->last_stage >= number ||
                                  holders[at]->kept.itemsize != buffer->kept.itemsize))
                at++;
            buffer->kept.place = at < count ? holders[at]->kept.place : native->point_size;
            native->point_size += at < count ? 0 : buffer->kept.itemsize;
            count += at == count;
            holders[at] = buffer;
            buffer->first_stage = -1;
        }
}

/* No prefetching goes on during a call, so costly ones on uncached data are kept short. */
static int64_t choose_tile(const rw_code *code, const rw_native *native) {
    for (int k = 0; k < native->nstages && code->uncached; k++)
        if (native->stages[k].call && native->stages[k].call->flags & RW_LOOP_COSTLY)
            return rw_max(SHORTEST_TILE / 2, (int64_t)VECTORS_PER_CALL * code->lanes);
    int64_t fitting = BUFFER_BYTES / rw_max(1, native->point_size) & -RW_CACHE_LINE;
    return rw_max(SHORTEST_TILE, rw_min(LONGEST_TILE, fitting));
}

/* Room for the most that the code can need. */
static void make_room(const rw_code *code, rw_native *native) {
    int64_t calls = 0, logs = 0;
    for (int number = 1; number < code->count; number++) {
        const rw_op *op = rw_op_at(code, number);
        calls += op->kind == RW_OP_CALL;
        logs += op->kind == RW_OP_LOG;
    }
    native->stages = rw_arena_take(code->kept, 2 * calls + code->count / SHORTEST_CUT + 2,
                                   sizeof *native->stages);
    native->logs = rw_arena_take(code->kept, logs, sizeof *native->logs);
}

static bool cut_into_stages(const rw_program *program, rw_printer printer) {
    rw_code *code = printer.code;
    cutter c = {.printer = printer};
    c.printer.spills = rw_arena_take(code->work, code->count, sizeof(rw_code_stream *));
    c.last_use = rw_arena_take(code->work, code->count, sizeof(int));
    c.live = rw_arena_take(code->work, code->count + 1, sizeof(int));
    c.chain = rw_arena_take(code->work, code->count, sizeof(int));
    c.has_long_rows = !printer.thin && !code->any_steps &&
                      program->shape[printer.native->ndim - 1] >= (int64_t)LONG_ROW * code->lanes;
    make_room(code, printer.native);
    if (code->work->status || code->kept->status)
        return false;
    find_lifetimes(&c);
    add_stages(&c);
    int64_t nstreams = 0;
    for (const rw_code_stream *stream = code->streams; stream; stream = stream->earlier)
        nstreams++;
    rw_code_stream **holders = rw_arena_take(code->work, nstreams, sizeof(rw_code_stream *));
    if (code->failed || !holders)
        return false;
    place_buffers(printer.native, holders);
    printer.native->tile = choose_tile(code, printer.native);
    return true;
}

rw_native *rw_translate(const rw_program *program, bool thin, rw_arena *kept, rw_source *source) {
    rw_native *native = rw_arena_take(kept, 1, sizeof *native);
    if (!native)
        return NULL;
    rw_arena work = {0};
    rw_code code;
    bool done = rw_lower(program, thin, &work, kept, &code, native) &&
                cut_into_stages(program, (rw_printer){&code, source, native, .thin = thin});
    rw_code_free(&code);
    rw_arena_free(&work);
    return done ? native : NULL;
}
