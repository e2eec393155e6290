/*
 * Each allocation of each collective fails in turn, on one rank. Counters catch leaked arrays, and
 * the sanitised build the rest.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/array/array.h"
#include "core/comm/comm.h"
#include "core/graph/flush.h"
#include "tests/c/operands.h"

/* The long operands are worth several threads, whose state a copy must allocate. */
enum { ROWS = 24, COLUMNS = 6, MANY = 20000, LONG = 300000 };

typedef struct operands {
    rw_array *vector, *balanced, *reversed, *sorted, *nothing, *one, *limit, *edges, *part;
    rw_array *matrix, *by_columns, *flipped, *square, *uneven_square, *whole, *whole_matrix;
    rw_array *indices, *whole_indices, *many_indices, *long_indices, *ranks, *column_ranks;
    rw_array *pair, *zeros, *mask, *full_mask, *by_columns_mask, *whole_mask, *sorted_indices;
    rw_array *target, *whole_target, *long_target, *strided_target, *long_strided_target;
    rw_array *long_whole_target, *integer_target, *whole_integer_target;
    rw_strings *strings, *balanced_strings, *whole_strings;
    rw_ufunc *fallible, *first, *blocks;
    const int64_t *counts;
    char path[64];
} operands;

typedef struct results {
    rw_array *made[2];
    rw_strings *strings;
    rw_context *ctx;
} results;

#define ADD rw_builtin("add")
#define COUNTS(...) ((const int64_t[]){__VA_ARGS__})
#define INPUTS(...) ((rw_array *const[]){__VA_ARGS__})
#define READ(...) ((const rw_array *const[]){__VA_ARGS__})
#define KEY(entry) (&(rw_selector){.array = (entry)})
#define BACKWARDS (&(rw_selector){.basic = {RW_INDEX_SLICE, RW_OPEN, RW_OPEN, -1}})
#define AXIS(axis) RW_OPTIONS(rw_reduce_options, .axes = (int[]){axis}, .naxes = 1)
#define STREAM (&(rw_random){.key = {1, 2}})
#define CYCLIC RW_OPTIONS(rw_blockcyclic, .grid = &world->size, .blocks = COUNTS(2))

/* A failure in the first two calls sends nothing, and the other ranks go on to the third. */
static rw_status sum_of_a_chain(const operands *o, results *r) {
    rw_array *view = NULL, *doubled = NULL;
    rw_status status = rw_transpose(o->long_target, NULL, &view);
    if (!status)
        status = rw_call(ADD, INPUTS(view, view), &doubled, NULL);
    if (!status)
        status = rw_reduce(ADD, doubled, NULL, r->made);
    rw_array_free(view);
    rw_array_free(doubled);
    return status;
}

/* The write goes up one link and down another. */
static rw_status write_to_a_mirror(const operands *o, results *r) {
    rw_array *source = NULL, *mirror = NULL, *sibling = NULL;
    rw_status status = rw_redistribute(o->vector, 0, o->counts, &source);
    if (!status)
        status = rw_reshape(source, 2, COUNTS(4, -1), RW_COPY_IF_NEEDED, &mirror);
    if (!status)
        status = rw_reshape(source, 2, COUNTS(2, -1), RW_COPY_IF_NEEDED, &sibling);
    if (!status)
        status = rw_assign(mirror, o->one);
    if (!status)
        status = rw_gather(sibling, RW_ALL_RANKS, r->made);
    rw_array_free(source);
    rw_array_free(mirror);
    rw_array_free(sibling);
    return status;
}

/* The write goes to the source run by run, and comes back to the halos. */
static rw_status write_to_windows(const operands *o, results *r) {
    rw_array *source = NULL, *windows = NULL;
    rw_status status = rw_redistribute(o->vector, 0, NULL, &source);
    if (!status)
        status = rw_affine_view(source, 2, COUNTS(rw_array_size(source) - 2, 3), 0, COUNTS(0),
                                COUNTS(1, 1), true, &windows);
    if (!status)
        status = rw_set_element(windows, COUNTS(3, 2), &(double){5});
    if (!status)
        status = rw_gather(windows, RW_ALL_RANKS, r->made);
    rw_array_free(source);
    rw_array_free(windows);
    return status;
}

/* The last row, as `matrix[-1][None]`, is split on its second axis. */
static rw_status ghost_rows(const operands *o, results *r) {
    rw_array *line = NULL, *row = NULL;
    rw_status status = rw_slice(o->matrix, 1, &(rw_index){RW_INDEX_INTEGER, -1, 0, 0}, &line);
    if (!status)
        status = rw_slice(line, 1, &(rw_index){.kind = RW_INDEX_NEW_AXIS}, &row);
    if (!status)
        status = rw_concatenate(2, READ(row, o->matrix), 0, NULL, r->made);
    rw_array_free(line);
    rw_array_free(row);
    return status;
}

/* `target[None][zeros] = reversed`, whose values are a halo away. */
static rw_status put_in_rows(const operands *o) {
    rw_array *row = NULL;
    rw_status status = rw_slice(o->target, 1, &(rw_index){.kind = RW_INDEX_NEW_AXIS}, &row);
    if (!status)
        status = rw_assign_selected(row, 1, KEY(o->zeros), o->reversed);
    rw_array_free(row);
    return status;
}

/* When the other ranks hear of a failure. */
typedef enum news {
    AT_ONCE,   /* in the call */
    SAME_CALL, /* the same, but they may wait there until this rank next communicates */
    SILENT,    /* by their next agreement, since the call sends nothing */
    LATER,     /* the same, if it comes in a step that sends nothing; the call has others that do */
    NUMBERED   /* in the call or in the agreement that follows it, which this rank skips */
} news;

#define CALL(name, when, expression)                                                               \
    static rw_status call_##name(const operands *o, results *r) {                                  \
        (void)o, (void)r;                                                                          \
        return expression;                                                                         \
    }
#include "tests/c/collectives.inc"
#undef CALL

static const struct collective {
    const char *name;
    news when;
    rw_status (*call)(const operands *, results *);
} collectives[] = {
#define CALL(name, when, expression) {#name, when, call_##name},
#include "tests/c/collectives.inc"
};

/* Loops whose values do not matter. */

static void keep_first(char **args, const intptr_t *sizes, const intptr_t *steps, void *data) {
    int out = *(const int *)data;
    for (intptr_t i = 0; i < sizes[0]; i++)
        memmove(args[out] + i * steps[out], args[0] + i * steps[0], sizeof(double));
}

static void zero_product(char **args, const intptr_t *sizes, const intptr_t *steps, void *data) {
    (void)data;
    for (intptr_t i = 0; i < sizes[0]; i++)
        for (intptr_t n = 0; n < sizes[1]; n++)
            for (intptr_t m = 0; m < sizes[3]; m++)
                memset(args[2] + i * steps[2] + n * steps[7] + m * steps[8], 0, sizeof(double));
}

static rw_ufunc *make_ufunc(int nin, const char *signature, rw_loop_fn loop, unsigned flags) {
    static int outputs[] = {0, 1, 2};
    rw_ufunc *ufunc = NULL;
    const rw_dtype *dtypes[] = {rw_float64, rw_float64, rw_float64};
    assert_ok(rw_ufunc_create("own", nin, 1, RW_OPTIONS(rw_ufunc_options, .signature = signature),
                              &ufunc));
    assert_ok(rw_ufunc_add_loop(ufunc, dtypes, loop, &outputs[nin], flags));
    return ufunc;
}

/* Element `i` is `i * step % limit`. */
static rw_array *pattern(const rw_dtype *dtype, int64_t rows, int64_t columns, int64_t step,
                         int64_t limit, int split, blocks kind) {
    int64_t count = rows * (columns ? columns : 1), *values = scratch((size_t)count * 8);
    for (int64_t i = 0; i < count; i++)
        values[i] = i * step % limit;
    rw_array *result = NULL;
    assert_ok(
        rw_astype(make_array(rw_int64, columns ? 2 : 1, COUNTS(rows, columns), values, split, kind),
                  dtype, &result));
    /* Work left pending would run, and allocate, in whichever call came first. */
    assert_ok(rw_array_acquire(result, RW_READ, &(void *){NULL}));
    rw_array_release(result);
    return keep(result);
}

static void make_arrays(operands *o) {
    const rw_dtype *real = rw_float64;
    o->vector = pattern(real, ROWS, 0, 7, 11, 0, UNEVEN);
    o->balanced = pattern(real, ROWS, 0, 5, 13, 0, BALANCED);
    o->reversed = reversed(o->balanced);
    o->sorted = pattern(real, ROWS, 0, 1, ROWS, 0, BALANCED);
    o->nothing = pattern(real, 0, 0, 1, 1, 0, BALANCED);
    o->edges = pattern(real, 9, 0, 1, 9, RW_REPLICATED, BALANCED);
    o->whole = pattern(real, ROWS, 0, 3, 7, RW_REPLICATED, BALANCED);
    o->matrix = pattern(real, ROWS, COLUMNS, 7, 11, 0, UNEVEN);
    o->by_columns = pattern(real, ROWS, COLUMNS, 5, 13, 1, BALANCED);
    o->flipped = pattern(real, COLUMNS, ROWS, 5, 13, 1, BALANCED);
    o->square = pattern(real, ROWS, ROWS, 3, 7, 0, BALANCED);
    o->uneven_square = pattern(real, ROWS, ROWS, 3, 7, 0, UNEVEN);
    o->whole_matrix = pattern(real, ROWS, COLUMNS, 3, 7, RW_REPLICATED, BALANCED);
    o->indices = pattern(rw_int32, ROWS, 0, 7, ROWS, 0, BALANCED);
    o->whole_indices = pattern(rw_int64, ROWS, 0, 5, ROWS, RW_REPLICATED, BALANCED);
    o->pair = pattern(real, 2, 0, 1, 2, 0, BALANCED);
    o->zeros = pattern(rw_int64, 2, 0, 0, 1, RW_REPLICATED, BALANCED);
    o->many_indices = pattern(rw_int64, MANY, 0, 5, ROWS, 0, UNEVEN);
    o->long_indices = pattern(rw_int64, LONG / 4, 0, 5, ROWS, 0, BALANCED);
    o->ranks = pattern(rw_int32, ROWS, 0, 5, world->size, 0, BALANCED);
    o->column_ranks = pattern(rw_int64, COLUMNS, 0, 5, world->size, 0, UNEVEN);
    o->sorted_indices = pattern(rw_int64, ROWS, 0, 1, ROWS, RW_REPLICATED, BALANCED);
    o->whole_mask = pattern(rw_bool, ROWS, 0, 1, 3, RW_REPLICATED, BALANCED);
    o->mask = pattern(rw_bool, ROWS, 0, 1, 3, 0, BALANCED);
    assert_ok(rw_call(rw_builtin("equal"), INPUTS(o->mask, o->mask), &o->full_mask, NULL));
    keep(o->full_mask);
    o->by_columns_mask = pattern(rw_bool, ROWS, COLUMNS, 1, 3, 1, BALANCED);
    o->target = pattern(real, ROWS, 0, 0, 1, 0, UNEVEN);
    o->strided_target = reversed(o->target);
    o->whole_target = pattern(real, ROWS, 0, 0, 1, RW_REPLICATED, BALANCED);
    o->long_target = pattern(real, LONG, 0, 0, 1, 0, BALANCED);
    o->long_strided_target = reversed(o->long_target);
    o->long_whole_target = pattern(real, LONG / 8, 0, 0, 1, RW_REPLICATED, BALANCED);
    o->integer_target = pattern(rw_int64, ROWS, 0, 0, 1, 0, UNEVEN);
    o->whole_integer_target = pattern(rw_int64, ROWS, 0, 0, 1, RW_REPLICATED, BALANCED);
    assert_ok(rw_scalar_int(world, 1, &o->one));
    assert_ok(rw_scalar_int(world, 1000, &o->limit));
    assert_ok(rw_to_blockcyclic(o->vector, CYCLIC, &o->part));
    keep(o->one);
    keep(o->limit);
    keep(o->part);
}

static void make_operands(operands *o) {
    make_arrays(o);
    o->counts = block_counts(ROWS, UNEVEN);
    o->fallible = make_ufunc(2, NULL, keep_first, RW_LOOP_CAN_FAIL);
    o->first = make_ufunc(1, "(n)->()", keep_first, 0);
    o->blocks = make_ufunc(2, "(n,k),(k,m)->(n,m)", zero_product, 0);
    int64_t offsets[ROWS + 1];
    for (int i = 0; i <= ROWS; i++)
        offsets[i] = i;
    assert_ok(
        rw_strings_create(world, ROWS, offsets, "the quick brown fox jumps", &o->whole_strings));
    assert_ok(rw_strings_redistribute(o->whole_strings, o->counts, &o->strings));
    assert_ok(rw_strings_redistribute(o->whole_strings, NULL, &o->balanced_strings));
    strcpy(o->path, "/tmp/rankwise-XXXXXX");
    if (world->rank == 0)
        ck_assert_int_eq(close(mkstemp(o->path)), 0);
    assert_ok(rw_comm_bcast(world, 0, o->path, sizeof o->path));
    assert_ok(rw_save(o->path, o->matrix));
}

static void free_operands(operands *o) {
    rw_ufunc_free(o->fallible);
    rw_ufunc_free(o->first);
    rw_ufunc_free(o->blocks);
    rw_strings_free(o->strings);
    rw_strings_free(o->balanced_strings);
    rw_strings_free(o->whole_strings);
    if (world->rank == 0)
        unlink(o->path);
}

static void free_results(results *r) {
    rw_array_free(r->made[0]);
    rw_array_free(r->made[1]);
    rw_strings_free(r->strings);
    assert_ok(rw_context_free(r->ctx));
}

static struct {
    int64_t countdown; /* allocations that succeed first */
    bool lasting, struck;
} fault;

static bool refuse(void) {
    bool refused = fault.countdown-- == 0 || (fault.lasting && fault.struck);
    fault.struck |= refused;
    return refused;
}

enum { STRUCK, FAILED, MISSED, HEARD_LATER, TALLIES };

static int64_t count_communication(void) {
    return world->counters[RW_COUNT_AGREEMENTS] + world->counters[RW_COUNT_COLLECTIVES] +
           world->counters[RW_COUNT_MESSAGES];
}

enum { TARGETS = 3, UNWRITTEN = 0x3F };

/* The first two are short, and start each attempt with bytes that no call writes. */
static void list_targets(const operands *o, rw_buffer *targets[TARGETS]) {
    targets[0] = o->target->buffer;
    targets[1] = o->integer_target->buffer;
    targets[2] = o->long_target->buffer;
}

/* A write that was left pending may give its target another block, with some bytes to spare. */
static int64_t bytes_beside_targets(const operands *o) {
    rw_buffer *targets[TARGETS];
    list_targets(o, targets);
    int64_t bytes = world->counters[RW_COUNT_BYTES_LIVE];
    for (int k = 0; k < TARGETS; k++)
        bytes -= targets[k]->memory.capacity;
    return bytes;
}

static void renew_targets(const operands *o) {
    rw_buffer *targets[TARGETS];
    list_targets(o, targets);
    assert_ok(rw_flush_all(world));
    world->periods.torn_count = 0;
    for (int k = 0; k < TARGETS; k++) {
        targets[k]->torn = false;
        if (k < 2 && targets[k]->bytes)
            memset(targets[k]->data, UNWRITTEN, (size_t)targets[k]->bytes);
    }
}

static void assert_untouched_or_refused(const operands *o, const char *place) {
    const rw_array *targets[] = {o->target, o->integer_target};
    int64_t found[4] = {0};
    assert_ok(rw_flush_all(world));
    for (int k = 0; k < 2; k++) {
        for (int64_t byte = 0; byte < targets[k]->buffer->bytes; byte++)
            found[k] |= targets[k]->buffer->data[byte] != UNWRITTEN;
        found[2 + k] = rw_buffer_is_torn(targets[k]->buffer);
    }
    assert_ok(rw_comm_allreduce(world, RW_CONTROL_MAX, found, 4));
    ck_assert_msg(found[0] <= found[2] && found[1] <= found[3], "written in part: %s", place);
}

/* Gives whether the call made so many allocations on that rank. */
static bool attempt(const struct collective *each, const operands *o, int victim, int64_t number) {
    renew_targets(o);
    int64_t live = bytes_beside_targets(o), references = world->references;
    int64_t before = count_communication();
    results r = {0};
    fault.countdown = number;
    fault.struck = false;
    rw_allocation_fault = world->rank == victim ? refuse : NULL;
    rw_status status = each->call(o, &r);
    rw_allocation_fault = NULL;
    if (each->when == NUMBERED && !status &&
        (status = rw_context_agree(world, RW_OK, "the end of the block"))) {
        free_results(&r);
        r = (results){0};
    }
    char place[RW_MESSAGE_BYTES + 100];
    snprintf(place, sizeof place, "%s, allocation %d on rank %d: %s", each->name, (int)number,
             victim, status ? rw_last_error() : "no error here");
    ck_assert_msg(!status || status == RW_ERR_MEMORY, "%s", place);
    ck_assert_msg(each->when != SILENT || count_communication() == before, "not silent: %s", place);
    ck_assert_msg(!status || !(r.made[0] || r.made[1] || r.strings || r.ctx), "a result: %s",
                  place);
    int64_t tally[TALLIES] = {fault.struck, status != RW_OK, strstr(place, "not reach") != NULL};
    rw_status next = rw_context_agree(world, RW_OK, "the next call");
    ck_assert_msg(!next || next == RW_ERR_MEMORY, "after %s", place);
    tally[HEARD_LATER] = next != RW_OK;
    assert_ok(rw_flush_all(world)); /* a pending write holds its inputs */
    assert_ok(rw_comm_allreduce(world, RW_CONTROL_SUM, tally, TALLIES));

    bool at_once = tally[FAILED] == world->size && !tally[HEARD_LATER];
    bool later = tally[FAILED] == 1 && tally[HEARD_LATER] == world->size;
    if (!tally[STRUCK])
        ck_assert_msg(!tally[FAILED] && !tally[HEARD_LATER], "%s", place);
    else if (each->when == AT_ONCE)
        ck_assert_msg(at_once && !tally[MISSED], "not every rank heard at once: %s", place);
    else if (each->when == SAME_CALL || each->when == NUMBERED)
        ck_assert_msg(at_once, "not every rank heard in the call: %s", place);
    else
        ck_assert_msg(at_once || later, "not every rank heard: %s", place);
    if (tally[FAILED] && world->size > 1)
        assert_untouched_or_refused(o, place);
    free_results(&r);
    assert_ok(rw_flush_all(world));
    ck_assert_msg(bytes_beside_targets(o) == live && world->references == references, "a leak: %s",
                  place);
    return tally[STRUCK];
}

static void fail_each_allocation(int victim, bool lasting) {
    operands o = {0};
    make_operands(&o);
    fault.lasting = lasting;
    int64_t total = 0;
    for (size_t k = 0; k < sizeof collectives / sizeof *collectives; k++) {
        /* More ranks take a sample, since they share cores and each attempt is slow. */
        int64_t stride = world->size > 4 ? 5 : 1, number = (int64_t)k % stride;
        for (; attempt(&collectives[k], &o, victim, number); number += stride)
            total++;
    }
    ck_assert_int_gt(total, sizeof collectives / sizeof *collectives);
    free_operands(&o);
}

/* The suite's rank counts share out the first rank, the last and the middle, to keep it quick. */

START_TEST(one_allocation_fails_on_the_first_or_last_rank) {
    fail_each_allocation(world->size % 2 ? world->size - 1 : 0, false);
}
END_TEST

START_TEST(memory_runs_out_for_the_rest_of_the_call) {
    if (world->size <= 3)
        fail_each_allocation(world->size / 2, true);
}
END_TEST

START_TEST(an_array_whose_write_one_rank_skipped_is_refused_on_all) {
    rw_array *x = pattern(rw_float64, ROWS, 0, 1, ROWS, 0, BALANCED), *made = NULL;
    rw_array *target = pattern(rw_float64, ROWS, 0, 0, 1, 0, BALANCED);
    assert_ok(rw_assign(x, x));
    assert_ok(rw_context_agree(world, RW_OK, "a checkpoint"));
    fault.countdown = 0;
    rw_allocation_fault = world->rank == 0 ? refuse : NULL;
    rw_status status = rw_call(ADD, INPUTS(x, x), &made, NULL);
    rw_allocation_fault = NULL;
    if (!status)
        assert_ok(rw_assign(target, keep(made)));
    if (world->size > 1) {
        ck_assert_int_eq(rw_context_agree(world, RW_OK, "the handler"), RW_ERR_MEMORY);
        assert_fails(rw_reduce(ADD, target, NULL, &made), RW_ERR_MEMORY, "only in part");
    }
    assert_ok(rw_reduce(ADD, x, NULL, &made));
    assert_values(keep(made), rw_float64, 1, &(double){ROWS * (ROWS - 1) / 2.0});
}
END_TEST

START_TEST(windows_that_one_rank_failed_to_make_leave_their_source_usable) {
    rw_array *x = pattern(rw_float64, ROWS, 0, 1, ROWS, 0, BALANCED), *windows = NULL, *sum = NULL;
    assert_ok(rw_context_agree(world, RW_OK, "a checkpoint"));
    fault.countdown = 0;
    rw_allocation_fault = world->rank == 0 ? refuse : NULL;
    rw_status status =
        rw_affine_view(x, 2, COUNTS(ROWS - 2, 3), 0, COUNTS(0), COUNTS(1, 1), false, &windows);
    rw_allocation_fault = NULL;
    ck_assert_int_eq(status ? status : rw_context_sync(world), RW_ERR_MEMORY);
    assert_ok(rw_set_element(x, COUNTS(0), &(double){5}));
    assert_ok(rw_reduce(ADD, x, NULL, &sum));
    assert_values(keep(sum), rw_float64, 1, &(double){5 + ROWS * (ROWS - 1) / 2.0});
    rw_array_free(windows);
}
END_TEST

TEST_MAIN(an_array_whose_write_one_rank_skipped_is_refused_on_all,
          windows_that_one_rank_failed_to_make_leave_their_source_usable,
          one_allocation_fails_on_the_first_or_last_rank, memory_runs_out_for_the_rest_of_the_call)
