#include "core/compile/columns.h"

#include <stdlib.h>

#include "core/base/numbers.h"

typedef struct lane_source {
    int value, lane;
} lane_source;

static rw_op shuffle_of(int64_t size, int a, int b) {
    rw_lane_type type = rw_unsigned_lanes(size);
    return (rw_op){"SHUFFLE($a, $b, $l)", RW_OP_SHUFFLE, type, type, {a, b}, .ninputs = 2};
}

/* A vector of those lanes, by one shuffle for each further value that they come from. */
static int combine(rw_code *code, int64_t size, lane_source *sources) {
    for (int result = sources->value;;) {
        int other = result;
        bool done = true;
        for (int lane = code->lanes - 1; lane >= 0; lane--) {
            other = sources[lane].value == result ? other : sources[lane].value;
            done &= sources[lane].value == result && sources[lane].lane == lane;
        }
        if (done || code->failed)
            return result;
        rw_op op = shuffle_of(size, result, other);
        for (int lane = 0; lane < code->lanes; lane++)
            op.lanes[lane] =
                (uint8_t)(sources[lane].value == result  ? sources[lane].lane
                          : sources[lane].value == other ? sources[lane].lane + code->lanes
                                                         : lane);
        int merged = rw_add_op(code, &op);
        for (int lane = 0; lane < code->lanes; lane++)
            if (sources[lane].value == result || sources[lane].value == other)
                sources[lane] = (lane_source){merged, lane};
        result = merged;
    }
}

/* One row of a square's transpose, after the exchanges of blocks of up to `distance` lanes. */
static int transpose(rw_code *code, int64_t size, const int *rows, int row, int distance) {
    if (!distance)
        return rows[row];
    int upper = transpose(code, size, rows, row & ~distance, distance / 2);
    rw_op op = shuffle_of(size, upper, transpose(code, size, rows, row | distance, distance / 2));
    for (int lane = 0; lane < code->lanes; lane++)
        op.lanes[lane] =
            (uint8_t)((lane & distance ? code->lanes : 0) + (lane & ~distance) + (row & distance));
    return rw_add_op(code, &op);
}

static rw_op access_of(const char *text, rw_op_kind kind, const rw_column *column, int64_t offset) {
    rw_lane_type type = rw_unsigned_lanes(column->size);
    return (rw_op){text,
                   kind,
                   type,
                   type,
                   .in_place = column->in_place,
                   .stream = column->stream,
                   .address.offset = offset};
}

static int load(rw_code *code, const char *text, const rw_column *column, int64_t offset) {
    rw_op_kind kind = column->stream->step ? RW_OP_LOAD : RW_OP_PER_ROW;
    rw_op op = access_of(text, kind, column, offset);
    return rw_add_op(code, &op);
}

static int load_vector(rw_code *code, const rw_column *column, int64_t offset) {
    return load(code, "LOAD($T, $p)", column, offset);
}

/* So that a later segment need not shuffle it again. */
static int keep(rw_code *code, const rw_column *column, int value) {
    return rw_compute(code, "$a", rw_unsigned_lanes(column->size), value, RW_NO_OP, RW_NO_OP);
}

/* The last vector overlaps the one before, so that nothing is read past the last point. */
static int load_interleaved(rw_code *code, const rw_column *column, int64_t first, int64_t end) {
    int64_t size = column->size, step = column->stream->step, bytes = code->lanes * size;
    int64_t reach = (code->lanes - 1) * step;
    first += rw_min(0, reach);
    end += rw_max(0, reach);
    lane_source sources[RW_MOST_LANES] = {0};
    for (int lane = 0; lane < code->lanes; lane++) {
        int64_t at = column->offset + lane * step;
        int64_t start = rw_min(at - (at - first) % bytes, end - bytes);
        sources[lane] = (lane_source){load_vector(code, column, start), (int)((at - start) / size)};
    }
    return combine(code, size, sources);
}

static int load_transposed(rw_code *code, const rw_column *column, int64_t first, int64_t end) {
    int64_t bytes = code->lanes * column->size;
    int64_t start = rw_min(column->offset - (column->offset - first) % bytes, end - bytes);
    int rows[RW_MOST_LANES] = {0};
    for (int row = 0; row < code->lanes; row++)
        rows[row] = load_vector(code, column, start + row * column->stream->step);
    return transpose(code, column->size, rows, (int)((column->offset - start) / column->size),
                     code->lanes / 2);
}

int rw_load_column(rw_code *code, rw_column column, int64_t first, int64_t end) {
    int64_t size = column.size, step = column.stream->step, bytes = code->lanes * size;
    if (!step)
        return load(code, "SPLAT($T, $p)", &column, column.offset);
    if (column.stream->step_known && step == size)
        return load_vector(code, &column, column.offset);
    if (column.stream->step_known && (step | (column.offset - first) | (end - first)) % size == 0) {
        if (rw_abs(step) < bytes)
            return keep(code, &column, load_interleaved(code, &column, first, end));
        if (end - first >= bytes)
            return keep(code, &column, load_transposed(code, &column, first, end));
    }
    /* The instruction is slow on some processors, but it spares the compiler much time. */
    if (code->any_steps && rw_can_gather(code, size))
        return load(code, "GATHER_EIGHT($x, $T, $p, COUNT(0, $s), 1)", &column, column.offset);
    return load(code, "GATHER($T, $p, $s)", &column, column.offset);
}

/* Columns that lie side by side. */
typedef struct run {
    const rw_column *columns;
    int count;
    bool dense; /* they fill the stream's step */
} run;

static void store(rw_code *code, const char *text, const run *r, int64_t offset, int value) {
    rw_op op = access_of(text, RW_OP_STORE, r->columns, offset);
    op.inputs[op.ninputs++] = value;
    op.aligns = r->dense && r->count <= 2 && op.stream->kept.base >= 0;
    rw_add_op(code, &op);
}

static void store_interleaved(rw_code *code, const run *r) {
    const rw_column *first = r->columns;
    for (int vector = 0; vector < r->count; vector++) {
        lane_source sources[RW_MOST_LANES] = {0};
        for (int lane = 0, at = vector * code->lanes; lane < code->lanes; lane++, at++)
            sources[lane] = (lane_source){r->columns[at % r->count].value, at / r->count};
        store(code, first->streaming ? "STREAM($p, $a)" : "STORE($p, $a)", r,
              first->offset + (int64_t)vector * code->lanes * first->size,
              combine(code, first->size, sources));
    }
}

static void store_transposed(rw_code *code, const run *r) {
    for (int done = 0; done < r->count; done += code->lanes) {
        const rw_column *first = r->columns + rw_min(done, r->count - code->lanes);
        int rows[RW_MOST_LANES] = {0};
        for (int row = 0; row < code->lanes; row++)
            rows[row] = first[row].value;
        for (int row = 0; row < code->lanes; row++)
            store(code, "STORE($p, $a)", r, first->offset + row * first->stream->step,
                  transpose(code, first->size, rows, row, code->lanes / 2));
    }
}

static void store_run(rw_code *code, const run *r) {
    if (r->columns->stream->step_known && r->count >= code->lanes)
        store_transposed(code, r);
    else if (r->dense)
        store_interleaved(code, r);
    else
        for (const rw_column *column = r->columns; column < r->columns + r->count; column++)
            store(code, "SCATTER($p, $s, $a)", r, column->offset, column->value);
}

static void log_run(rw_code *code, const run *r) {
    rw_op op = access_of(r->dense ? "COPY_VECTORS" : "COPY_LANES", RW_OP_LOG, r->columns,
                         r->columns->offset);
    op.other = rw_add_buffer(code, r->count * r->columns->size);
    rw_add_op(code, &op);
}

static run run_at(const rw_column *first, const rw_column *end) {
    const rw_column *next = first + 1;
    while (next < end && next->stream == first->stream && next->size == first->size &&
           next->in_place == first->in_place && next->offset == next[-1].offset + first->size)
        next++;
    int count = (int)(next - first);
    return (run){first, count,
                 first->stream->step_known && first->stream->step == count * first->size};
}

/* Nothing here depends on an address, since the source must be the same in every process. */
static int compare(const void *left, const void *right) {
    const rw_column *a = left, *b = right;
    if (a->in_place != b->in_place)
        return a->in_place - b->in_place;
    if (a->stream->kept.base != b->stream->kept.base)
        return a->stream->kept.base - b->stream->kept.base;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

void rw_store_columns(rw_code *code, int count, rw_column *columns) {
    qsort(columns, (size_t)count, sizeof *columns, compare);
    const rw_column *at = columns, *end = columns + count;
    for (rw_column *column = columns; column < end; column++) {
        column->value = rw_as_stored(code, column->value);
        /* A load is printed at its first use, by when another store may have replaced it. */
        if (column->in_place && rw_op_at(code, column->value)->kind < RW_OP_COMPUTE)
            column->value = keep(code, column, column->value);
    }
    for (run r; at < end && !at->in_place; at += r.count) {
        r = run_at(at, end);
        store_run(code, &r);
    }
    for (int logged = 0; logged < 2; logged++)
        for (const rw_column *next = at; next < end;) {
            run r = run_at(next, end);
            (logged ? store_run : log_run)(code, &r);
            next += r.count;
        }
}
