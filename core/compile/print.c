/*
 * A segment has one copy of its body. A row's last vector overlaps the one before it, and so does
 * the second where that aligns the stores. What a store in place has put there is first taken back.
 *
 * A body may take several vectors at a time, statement by statement. They count as one in all of
 * that.
 */
#include "core/compile/print.h"

#include <stdio.h>
#include <string.h>

#include "core/base/numbers.h"

enum {
    /* Accesses within this many bytes share a pointer. Further ones have their own, so that the
       source holds no size of the problem, unless that takes more than the processor has. */
    NEAR = 256,
    FAR = 1 << 30,
    MOST_POINTERS = 10,
    STILL_CACHED = 128 << 10, /* bytes behind another load */
    MOST_HELD_CONSTANTS = 12  /* in registers; the others are loaded where they are used */
};

typedef enum depth { ONCE, EACH_ROW, EACH_VECTOR, AT_EACH_USE } depth;

typedef struct rw_statement {
    rw_op op; /* its inputs are statements */
    depth depth;
    int64_t pointer, other; /* or the number of a constant */
} statement;

/* The statement that has an op's value, if `first` is that of the segment being printed. */
typedef struct rw_printed {
    int first, statement;
} rw_printed;

typedef struct segment {
    const rw_printer *printer;
    rw_writer *out;
    int first, count;
    statement *statements;
    rw_stage *stage;
    int vectors, vector; /* that the body takes at a time, and the one being written */
} segment;

static int add_statement(segment *s, const rw_op *op) {
    rw_native *native = s->printer->native;
    statement *made = &s->statements[s->count];
    *made = (statement){.op = *op, op->kind == RW_OP_PER_ROW ? EACH_ROW : EACH_VECTOR};
    if (op->kind == RW_OP_CONSTANT) {
        made->pointer = s->stage->nconstants++;
        made->depth = made->pointer < MOST_HELD_CONSTANTS ? ONCE : AT_EACH_USE;
    } else if (op->kind >= RW_OP_SHUFFLE && op->kind <= RW_OP_CHECK) {
        made->depth = ONCE;
        for (int k = 0; k < op->ninputs; k++)
            if (s->statements[op->inputs[k]].depth != AT_EACH_USE)
                made->depth = (depth)rw_max(made->depth, s->statements[op->inputs[k]].depth);
    } else if (op->kind == RW_OP_LOG) {
        native->logs[native->nlogs++] =
            (rw_undo_log){{&op->stream->kept, op->address.offset}, &op->other->kept};
    }
    return s->count++;
}

static rw_op spill_of(const segment *s, int number, const char *text, rw_op_kind kind) {
    rw_lane_type type = rw_unsigned_lanes(rw_op_at(s->printer->code, number)->result.size);
    return (rw_op){text, kind, type, type, .stream = s->printer->spills[number]};
}

static int statement_of(segment *s, int number) {
    rw_printed *known = &s->printer->printed[number];
    if (known->first != s->first) {
        rw_op op = s->printer->spills[number] ? spill_of(s, number, "LOAD($T, $p)", RW_OP_LOAD)
                                              : *rw_op_at(s->printer->code, number);
        for (int k = 0; k < op.ninputs; k++)
            op.inputs[k] = statement_of(s, op.inputs[k]);
        *known = (rw_printed){s->first, add_statement(s, &op)};
    }
    return known->statement;
}

static void list_statements(segment *s, int end) {
    for (int number = s->first; number < end; number++) {
        rw_op op = *rw_op_at(s->printer->code, number);
        if (op.kind < RW_OP_COMPUTE)
            continue;
        for (int k = 0; k < op.ninputs; k++)
            op.inputs[k] = statement_of(s, op.inputs[k]);
        int made = add_statement(s, &op);
        s->printer->printed[number] = (rw_printed){s->first, made};
        if (s->printer->spills[number]) {
            op = spill_of(s, number, "STORE($p, $a)", RW_OP_STORE);
            op.inputs[op.ninputs++] = made;
            add_statement(s, &op);
        }
    }
}

static int pointer_for(rw_stage *stage, const rw_code_stream *stream, int64_t offset,
                       int64_t reach) {
    if (reach && stream->step_known)
        reach += RW_MOST_LANES * rw_abs(stream->step);
    for (int k = 0; k < stage->npointers; k++)
        if (stage->pointers[k].stream == &stream->kept &&
            (uint64_t)offset - (uint64_t)stage->pointers[k].offset + (uint64_t)reach <=
                2 * (uint64_t)reach)
            return k;
    stage->pointers[stage->npointers] = (rw_pointer){&stream->kept, offset};
    return stage->npointers++;
}

static void choose_pointers(const segment *s, int64_t reach) {
    s->stage->npointers = 0;
    for (statement *at = s->statements; at < s->statements + s->count; at++) {
        if (at->op.stream)
            at->pointer = pointer_for(s->stage, at->op.stream, at->op.address.offset, reach);
        if (at->op.other)
            at->other = pointer_for(s->stage, at->op.other, 0, reach);
    }
}

static void write_step(const segment *s, const statement *at) {
    if (at->op.stream->step_known)
        rw_write_integer(s->out, at->op.stream->step);
    else
        rw_write_code(s->out, "s%d", at->pointer);
}

typedef struct index_text {
    char text[sizeof "(next + 0 * L)"];
} index_text;

/* The first point of the vector that is being written, if that of the first vector is `index`. */
static index_text index_of(const segment *s, const char *index) {
    index_text made;
    snprintf(made.text, sizeof made.text, s->vector ? "(%s + %c * L)" : "%s", index,
             '0' + s->vector);
    return made;
}

/* Of the point `index` of the row, or of its first if that is NULL. */
static void write_address(const segment *s, const statement *at, const char *index) {
    if (at->op.kind == RW_OP_CONSTANT) {
        rw_write_code(s->out, "constants + %d", at->pointer);
        return;
    }
    int64_t further = (int64_t)((uint64_t)at->op.address.offset -
                                (uint64_t)s->stage->pointers[at->pointer].offset);
    rw_write_code(s->out, further ? "p%d + %d" : "p%d", at->pointer, further);
    if (index && at->op.kind != RW_OP_PER_ROW) {
        rw_write_code(s->out, " + %s * ", index_of(s, index).text);
        write_step(s, at);
    }
}

static void write_type(const segment *s, char kind, int size) {
    rw_write_bytes(s->out, (char[]){kind, (char)('0' + size)}, 2);
}

static void write_expression(const segment *s, const statement *at);

static const char *prefix_of(const segment *s, const statement *at) {
    static const char *const prefixes[RW_MOST_VECTORS] = {"v", "w", "x", "y"};
    return prefixes[at->depth == EACH_VECTOR ? s->vector : 0];
}

static void write_input(const segment *s, const statement *at, int k) {
    const statement *input = &s->statements[at->op.inputs[k]];
    rw_write_text(s->out, "((");
    write_type(s, at->op.type.kind, at->op.type.size);
    if (input->depth == AT_EACH_USE) {
        rw_write_text(s->out, ")");
        write_expression(s, input);
        rw_write_text(s->out, ")");
    } else {
        rw_write_code(s->out, ")%s%d)", prefix_of(s, input), (int64_t)at->op.inputs[k]);
    }
}

static void write_field(const segment *s, const statement *at, char field) {
    const rw_op *op = &at->op;
    if (field >= 'a' && field < 'a' + RW_OP_INPUTS)
        write_input(s, at, field - 'a');
    else if (field == 'R')
        write_type(s, op->result.kind, op->result.size);
    else if (field == 'T')
        write_type(s, op->type.kind, op->type.size);
    else if (field == 'S' || field == 'U')
        write_type(s, field == 'S' ? 'i' : 'u', op->type.size);
    else if (field == 'x')
        rw_write_text(s->out, op->type.size == sizeof(float) ? "s" : "d");
    else if (field == 'p')
        write_address(s, at, "i");
    else if (field == 's')
        write_step(s, at);
    for (int lane = 0; field == 'l' && lane < s->printer->code->lanes; lane++)
        rw_write_code(s->out, lane ? ", %d" : "%d", (int64_t)op->lanes[lane]);
}

static void write_expression(const segment *s, const statement *at) {
    const char *text = at->op.text;
    for (const char *mark; (mark = strchr(text, '$')); text = mark + 2) {
        rw_write_bytes(s->out, text, mark - text);
        write_field(s, at, mark[1]);
    }
    rw_write_text(s->out, text);
}

typedef enum copy { TO_LOG, TO_SAVED, FROM_SAVED } copy;

static void write_copy(const segment *s, const statement *log, copy which) {
    int64_t width = log->op.other->kept.itemsize, number = log - s->statements;
    rw_write_code(s->out, "            %s%s(u%d, ", which == TO_LOG ? "" : "if (OVERLAPS) ",
                  log->op.text, (int64_t)log->op.type.size);
    if (which == TO_LOG)
        rw_write_code(s->out, "p%d + %s * %d, %d, ", log->other, index_of(s, "i").text, width,
                      width);
    if (which == TO_SAVED)
        rw_write_code(s->out, "saved_%s%d, %d, ", prefix_of(s, log), number, width);
    write_address(s, log, which == TO_LOG ? "i" : "next");
    rw_write_text(s->out, ", ");
    write_step(s, log);
    if (which == FROM_SAVED)
        rw_write_code(s->out, ", saved_%s%d, %d", prefix_of(s, log), number, width);
    rw_write_code(s->out, ", %d);\n", width);
}

static void write_statement(const segment *s, const statement *at) {
    static const char *const indents[] = {"    ", "        ", "            "};
    int64_t number = at - s->statements;
    if (at->op.kind == RW_OP_LOG) {
        rw_write_code(s->out, "            _Alignas(64) char saved_%s%d[L * %d];\n",
                      prefix_of(s, at), number, at->op.other->kept.itemsize);
        write_copy(s, at, TO_SAVED);
        write_copy(s, at, TO_LOG);
        return;
    }
    rw_write_code(s->out, at->op.kind <= RW_OP_COMPUTE ? "%s__auto_type %s%d = " : "%s",
                  indents[at->depth], prefix_of(s, at), number);
    write_expression(s, at);
    rw_write_text(s->out, ";\n");
}

typedef void writer(const segment *s, const statement *at);

static void for_each_vector(const segment *s, const statement *at, writer *write) {
    segment each = *s;
    for (; each.vector < (at->depth == EACH_VECTOR ? s->vectors : 1); each.vector++)
        write(&each, at);
}

static void write_statements(const segment *s, depth wanted) {
    for (const statement *at = s->statements; at < s->statements + s->count; at++)
        if (at->depth == wanted)
            for_each_vector(s, at, write_statement);
}

static void write_second_index(const segment *s) {
    const statement *widest = NULL;
    for (const statement *at = s->statements; at < s->statements + s->count; at++)
        if (at->op.aligns && (!widest || at->op.stream->step > widest->op.stream->step))
            widest = at;
    if (!widest) {
        rw_write_text(s->out, "POINTS");
        return;
    }
    rw_write_text(s->out, "SECOND(");
    write_address(s, widest, NULL);
    rw_write_code(s->out, ", %d)", widest->op.stream->step);
    s->printer->native->aligned = (rw_pointer){&widest->op.stream->kept, widest->op.address.offset};
}

/* Whether a load is the first to reach its memory. */
static bool leads(const segment *s, const statement *load) {
    const rw_code_stream *stream = load->op.stream;
    bool first = load->op.kind == RW_OP_LOAD && stream->kept.base >= 0 && stream->step_known &&
                 stream->step > 0 && stream->step <= NEAR;
    for (const statement *at = s->statements; first && at < s->statements + s->count; at++) {
        if (at->op.kind != RW_OP_LOAD || at->op.stream != stream)
            continue;
        int64_t ahead = at->op.address.offset - load->op.address.offset;
        first = ahead <= 0 || ahead > STILL_CACHED;
    }
    return first;
}

static void write_prefetches(const segment *s) {
    for (const statement *at = s->statements; at < s->statements + s->count; at++)
        if (leads(s, at)) {
            rw_write_text(s->out, "            PREFETCH(");
            write_address(s, at, "i");
            rw_write_code(s->out, ", %d);\n", at->op.stream->step);
        }
}

static void write_restore(const segment *s, const statement *log) {
    write_copy(s, log, FROM_SAVED);
}

static void write_vector_loop(const segment *s) {
    rw_write_text(s->out, "        for (long i = 0, next = ");
    write_second_index(s);
    rw_write_text(s->out, ";; i = next, next += POINTS) {\n"
                          "            next = next < last ? next : last;\n");
    if (s->printer->code->uncached)
        write_prefetches(s);
    write_statements(s, EACH_VECTOR);
    rw_write_text(s->out, "            if (i == last) break;\n");
    for (const statement *at = s->statements; at < s->statements + s->count; at++)
        if (at->op.kind == RW_OP_LOG)
            for_each_vector(s, at, write_restore);
    rw_write_text(s->out, "        }\n");
}

static void write_function(const segment *s) {
    bool checks = false;
    for (int k = 0; k < s->count; k++)
        checks |= s->statements[k].op.kind == RW_OP_CHECK;
    rw_write_code(s->out, "    BEGIN(%d);\n    const long last = length - POINTS;\n",
                  (int64_t)s->vectors);
    if (checks)
        rw_write_text(s->out, "    u4 unusual_u4 = {0};\n    u8 unusual_u8 = {0};\n");
    for (int64_t k = 0; k < s->stage->npointers; k++) {
        rw_write_code(s->out, "    char *p%d = operands[%d].at;\n", k, k);
        if (!((const rw_code_stream *)s->stage->pointers[k].stream)->step_known)
            rw_write_code(s->out, "    const long s%d = operands[%d].step;\n", k, k);
    }
    write_statements(s, ONCE);
    rw_write_text(s->out, "    for (; rows; rows--) {\n");
    write_statements(s, EACH_ROW);
    write_vector_loop(s);
    for (int64_t k = 0; k < s->stage->npointers; k++)
        rw_write_code(s->out, "        p%d += operands[%d].row_step;\n", k, k);
    rw_write_code(s->out, "    }\n    return %s;\n",
                  checks ? "ANY(unusual_u4) | ANY(unusual_u8)" : "0");
}

static bool keep_arguments(const segment *s) {
    rw_arena *kept = s->printer->code->kept;
    rw_stage *stage = s->stage;
    stage->pointers = rw_arena_take(kept, stage->npointers, sizeof *stage->pointers);
    stage->constants = rw_arena_take(kept, stage->nconstants, sizeof *stage->constants);
    if (kept->status)
        return false;
    memcpy(stage->pointers, s->printer->pointers, (size_t)stage->npointers * sizeof(rw_pointer));
    for (const statement *at = s->statements; at < s->statements + s->count; at++)
        if (at->op.kind == RW_OP_CONSTANT)
            stage->constants[at->pointer] = (rw_constant){at->op.address, at->op.type.size};
    s->printer->native->nconstants += stage->nconstants;
    return true;
}

bool rw_print_segment(rw_printer *printer, int first, int end, int vectors, rw_stage *stage) {
    rw_code *code = printer->code;
    if (!printer->printed) {
        int64_t most = 2 * (int64_t)code->count; /* each op, and a store of it */
        printer->printed = rw_arena_take(code->work, code->count, sizeof *printer->printed);
        printer->statements = rw_arena_take(code->work, most, sizeof *printer->statements);
        printer->pointers = rw_arena_take(code->work, most, sizeof *printer->pointers);
    }
    if (code->work->status)
        return rw_give_up(code);
    segment s = {printer, &printer->source->text, first, 0, printer->statements, stage, vectors, 0};
    *stage =
        (rw_stage){.first_constant = printer->native->nconstants, .pointers = printer->pointers};
    list_statements(&s, end);
    if (!s.count)
        return false;
    choose_pointers(&s, printer->thin ? 0 : NEAR);
    if (stage->npointers > MOST_POINTERS && !printer->thin)
        choose_pointers(&s, FAR);
    if (!keep_arguments(&s))
        return rw_give_up(code);
    printer->native->lanes = rw_max(printer->native->lanes, (int64_t)vectors * code->lanes);
    rw_begin_segment(printer->source, code->lanes);
    write_function(&s);
    stage->segment = rw_end_segment(printer->source, vectors * s.count);
    return true;
}
