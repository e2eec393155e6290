/*
 * The loops for casts and for `where`.
 *
 * A cast is a route of up to three conversions between contiguous runs, such as float16 to float32
 * to float64 to complex128. Strided operands are gathered and scattered in pieces around it, so
 * every element goes through the same code wherever it lies.
 */
#include <pthread.h>

#include "core/base/error.h"
#include "core/exec/loop.h"
#include "core/kernels/cast.h"

enum { LONGEST_ROUTE = 3, PIECE = 256 };

typedef struct cast_route {
    rw_convert_fn stages[LONGEST_ROUTE];
    int nstages;
    intptr_t in_size, out_size; /* of what the first stage reads and the last one writes */
    rw_loop_fn gather, scatter;
} cast_route;

static cast_route routes[RW_TYPE_OPAQUE][RW_TYPE_OPAQUE];
static const rw_mover_table *mover_table;
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static const rw_movers *movers_for(int64_t itemsize) {
    bool listed = itemsize <= RW_LARGEST_NUMBER && mover_table->by_size[itemsize].copy;
    return &mover_table->by_size[listed ? itemsize : 0];
}

static const rw_dtype *real_part(const rw_dtype *dtype) {
    return rw_dtype_from_kind('f', dtype->itemsize / 2);
}

/* No route rounds a value twice. */
static void append_stages(cast_route *route, const rw_dtype *from, const rw_dtype *to) {
    rw_convert_fn direct = RW_PICK_ISA(rw_converters)->between[from->type][to->type];
    if (direct) {
        route->stages[route->nstages++] = direct;
        return;
    }
    /* An integer that float32 must round is far beyond float16's range. */
    const rw_dtype *via = to->kind == 'c' ? real_part(to) : rw_float32;
    append_stages(route, from, via);
    append_stages(route, via, to);
}

static void plan_route(const rw_dtype *from, const rw_dtype *to) {
    cast_route *route = &routes[from->type][to->type];
    /* The real parts of complex numbers are a strided operand. */
    if (from->kind == 'c' && to->kind != 'c' && to->kind != 'b')
        from = real_part(from);
    if (from != to)
        append_stages(route, from, to);
    route->in_size = from->itemsize;
    route->out_size = to->itemsize;
    route->gather = movers_for(from->itemsize)->copy;
    route->scatter = movers_for(to->itemsize)->copy;
}

static void make_tables(void) {
    mover_table = RW_PICK_ISA(rw_mover_loops);
    for (const char *from = RW_TYPE_LETTERS; *from; from++)
        for (const char *to = RW_TYPE_LETTERS; *to; to++)
            plan_route(rw_dtype_from_letter(*from), rw_dtype_from_letter(*to));
}

static void move(rw_loop_fn copy, char *in, intptr_t in_step, char *out, intptr_t out_step,
                 intptr_t count) {
    copy((char *[]){in, out}, &count, (intptr_t[]){in_step, out_step}, NULL);
}

static void cast_piece(const cast_route *route, char *in, char *out, const intptr_t *steps,
                       intptr_t count) {
    _Alignas(64) char scratch[2][PIECE * RW_LARGEST_NUMBER];
    bool in_place = in == out;
    if (steps[0] != route->in_size || in_place) {
        move(route->gather, in, steps[0], scratch[1], route->in_size, count);
        in = scratch[1];
    }
    for (int stage = 0; stage < route->nstages; stage++) {
        bool last = stage == route->nstages - 1;
        char *target = last && steps[1] == route->out_size ? out : scratch[stage % 2];
        route->stages[stage](in, target, count);
        in = target;
    }
    if (in != out)
        move(route->scatter, in, route->out_size, out, steps[1], count);
}

static void cast(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const cast_route *route = data;
    intptr_t count = dimensions[0];
    bool dense = steps[0] == route->in_size && steps[1] == route->out_size;
    if (dense && route->nstages == 1 && args[0] != args[1]) {
        route->stages[0](args[0], args[1], count);
    } else if (steps[0] == 0) {
        _Alignas(RW_LARGEST_NUMBER) char value[RW_LARGEST_NUMBER];
        cast_piece(route, args[0], value, (intptr_t[]){route->in_size, route->out_size}, 1);
        move(route->scatter, value, 0, args[1], steps[1], count);
    } else {
        for (intptr_t done = 0; done < count; done += PIECE)
            cast_piece(route, args[0] + done * steps[0], args[1] + done * steps[1], steps,
                       count - done < PIECE ? count - done : PIECE);
    }
}

static bool is_quiet(const rw_dtype *from, const rw_dtype *to) {
    if (from == to || to == rw_bool)
        return true;
    /* Even widening a float raises `invalid`, for a signalling NaN. */
    if (from->kind == 'f' || from->kind == 'c')
        return false;
    return to != rw_float16 || from->itemsize == 1;
}

rw_status rw_cast_loop(const rw_dtype *from, const rw_dtype *to, rw_loop *result) {
    if (!rw_can_cast(from, to, RW_CAST_UNSAFE))
        return rw_fail(RW_ERR_TYPE, "cannot cast %s to %s: an opaque dtype casts only to itself",
                       from->name, to->name);
    pthread_once(&tables_once, make_tables);
    *result = (rw_loop){.function = cast,
                        .name = "cast",
                        .nin = 1,
                        .nout = 1,
                        .flags = RW_LOOP_BUILTIN | (is_quiet(from, to) ? RW_LOOP_QUIET : 0),
                        .dtypes = {from, to},
                        .operation = "cast"};
    if (from == to) {
        result->function = movers_for(from->itemsize)->copy;
        result->data = (void *)from;
        result->flags |= RW_LOOP_COPIES;
    } else {
        result->data = &routes[from->type][to->type];
    }
    return RW_OK;
}

void rw_select_loop(const rw_dtype *dtype, rw_loop *result) {
    pthread_once(&tables_once, make_tables);
    *result = (rw_loop){.function = movers_for(dtype->itemsize)->select,
                        .data = (void *)dtype,
                        .name = "where",
                        .nin = 3,
                        .nout = 1,
                        .flags = RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                        .dtypes = {rw_bool, dtype, dtype, dtype},
                        .operation = "where"};
}
