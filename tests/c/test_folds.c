/* Every fast fold gives the bits and exceptions of its loop in the grouping that rw_folds states.
 */
#include "tests/c/loops.h"

enum { LONGEST = 1 << 14, MOST_CARRIES = 12, LARGEST = 16 /* bytes */ };

/* SMOOTH folds stay finite, so that a wrong grouping shows in their rounding. */
typedef enum mix { SMOOTH, FEW_AWKWARD, ALL_AWKWARD, MIXES } mix;

typedef struct value {
    _Alignas(LARGEST) char bytes[LARGEST];
} value;

static _Alignas(LARGEST) char values[LONGEST * LARGEST], expected[LONGEST * LARGEST];
static _Alignas(LARGEST) char actual[RW_SCAN_TILE * LARGEST], carries[MOST_CARRIES * LARGEST];

static const rw_loop *loop;
static size_t size;

static void fill_smooth(char *place, bool sparse) {
    const double real = (random_below(2) ? 1 : -1) * (0.99 + random_uniform() / 50);
    if (loop->dtypes[0] == rw_complex128)
        memcpy(place, (double[]){real, 1 / real}, size);
    else if (loop->dtypes[0] == rw_complex64)
        memcpy(place, (float[]){(float)real, (float)(1 / real)}, size);
    else if (loop->dtypes[0] == rw_float64)
        memcpy(place, &real, size);
    else if (loop->dtypes[0] == rw_float32)
        memcpy(place, &(float){(float)real}, size);
    else /* Odd numbers keep a product from vanishing, and zeros keep a union from filling up. */
        put_bits(place, (int64_t)size, sparse ? 0 : (random_bits() & ~UINT64_C(0x4000)) | 1);
}

static void fill(char *place, int64_t count, mix kind) {
    const bool sparse = random_below(3) == 0;
    for (int64_t i = 0; i < count; i++)
        fill_smooth(place + i * size, sparse);
    if (kind == ALL_AWKWARD)
        fill_awkward(loop->dtypes[0], place, count);
    for (int i = 0; kind == FEW_AWKWARD && i < 8 && i < count; i++)
        fill_awkward(loop->dtypes[0], place + random_below(count) * size, 1);
    take_exceptions();
}

static value get(const char *place, int64_t index) {
    value result = {0};
    memcpy(result.bytes, place + index * size, size);
    return result;
}

static value apply(const rw_loop *with, value a, value b) {
    value result = {0};
    with->function((char *[]){a.bytes, b.bytes, result.bytes}, &(intptr_t){1}, (intptr_t[3]){0},
                   with->data);
    return result;
}

static value op(value a, value b) { return apply(loop, a, b); }

static void expect(bool holds, const char *what) {
    if (!holds)
        ck_abort_msg("%s(%s): wrong %s", loop->name, loop->dtypes[0]->name, what);
}

static void for_each_fold(void (*check)(mix)) {
    const rw_ufunc *ufunc;
    for (int number = 0; (ufunc = my_ufunc(number)); number++) {
        for (loop = ufunc->loops; loop < ufunc->loops + ufunc->nloops; loop++) {
            size = (size_t)loop->dtypes[0]->itemsize;
            for (mix kind = 0; loop->folds && kind < MIXES; kind++)
                check(kind);
        }
    }
}

static value plain_tree(int64_t first, int64_t count) {
    if (count == 1)
        return get(values, first);
    return op(plain_tree(first, count / 2), plain_tree(first + count / 2, count / 2));
}

static void check_tree(mix kind) {
    if (!loop->folds->tree)
        return;
    for (int64_t count = 1; count <= (loop->flags & RW_LOOP_EXACT ? 1024 : LONGEST); count *= 2) {
        fill(values, count, kind);
        const value total = plain_tree(0, count);
        const int exceptions = take_exceptions();
        loop->folds->tree(values, count, actual);
        expect(take_exceptions() == exceptions, "exceptions of a tree");
        expect(!memcmp(actual, total.bytes, size), "total of a tree");
    }
}

START_TEST(trees_fold_adjacent_pairs) { for_each_fold(check_tree); }
END_TEST

static void check_rows(mix kind) {
    enum { STRIDE = 50 };
    for (int64_t width = 1; loop->folds->tree_of_rows && width < STRIDE; width += 6) {
        char *rows = values + RW_ROWS_AT_ONCE * size;
        fill(rows, RW_ROWS_AT_ONCE * STRIDE, kind);
        for (int64_t column = 0; column < width; column++) {
            for (int row = 0; row < RW_ROWS_AT_ONCE; row++)
                memcpy(values + row * size, rows + (row * STRIDE + column) * size, size);
            memcpy(expected + column * size, plain_tree(0, RW_ROWS_AT_ONCE).bytes, size);
        }
        const int exceptions = take_exceptions();
        loop->folds->tree_of_rows(rows, STRIDE * (int64_t)size, width, actual);
        expect(take_exceptions() == exceptions, "exceptions of rows");
        expect(!memcmp(actual, expected, width * size), "totals of rows");
    }
}

START_TEST(rows_fold_as_their_columns_do) { for_each_fold(check_rows); }
END_TEST

static void check_products(mix kind) {
    const rw_loop *sum = loop;
    for (int variant = 0; sum->folds->tree_of_products && variant < 8; variant++) {
        const bool moves = variant & 1, differences = variant & 2;
        const int64_t count = variant & 4 ? LONGEST / 2 : RW_SCAN_TILE;
        const char *a = expected, *b = expected + count * size;
        const rw_loop *subtract = loop_of("subtract", sum->dtypes[0]);
        const rw_loop *multiply = loop_of("multiply", sum->dtypes[0]);
        fill(expected, 2 * count, kind);
        for (int64_t i = 0; i < count; i++) {
            value x = get(a, i), y = get(b, moves * i);
            if (differences)
                x = y = apply(subtract, x, y);
            memcpy(values + i * size, apply(multiply, x, y).bytes, size);
        }
        const value total = plain_tree(0, count);
        const bool is_nan = size == sizeof(float) ? isnan(*(const float *)total.bytes)
                                                  : isnan(*(const double *)total.bytes);
        expect(sum->folds->tree_of_products(a, b, moves, differences, count, actual) == !is_nan,
               "verdict on products");
        expect(is_nan || !memcmp(actual, total.bytes, size), "total of products");
    }
}

START_TEST(sums_of_products_are_trees_of_rounded_products) { for_each_fold(check_products); }
END_TEST

/* Gives the tile's total, and its outputs in `out` unless that is NULL. */
static value plain_scan(int ncarries, char *out) {
    value before = {0}, local = {0};
    for (int i = 0; i < RW_SCAN_TILE; i++) {
        local = i % RW_SCAN_RADIX ? op(local, get(values, i)) : get(values, i);
        if (out) {
            value output = i < RW_SCAN_RADIX ? local : op(before, local);
            for (int level = ncarries - 1; level >= 0; level--)
                output = op(get(carries, level), output);
            memcpy(out + i * size, output.bytes, size);
        }
        if ((i + 1) % RW_SCAN_RADIX == 0)
            before = i < RW_SCAN_RADIX ? local : op(before, local);
    }
    return before;
}

static void check_scan_total(mix kind) {
    if (!loop->folds->scan_total)
        return;
    for (int round = 0; round < 4; round++) {
        fill(values, RW_SCAN_TILE, kind);
        const value total = plain_scan(0, NULL);
        const int exceptions = take_exceptions();
        loop->folds->scan_total(values, actual);
        expect(take_exceptions() == exceptions, "exceptions of a tile's total");
        expect(!memcmp(actual, total.bytes, size), "total of a tile");
    }
}

START_TEST(tile_totals_fold_leaves_left_to_right) { for_each_fold(check_scan_total); }
END_TEST

static void check_scan(mix kind) {
    if (!loop->folds->scan)
        return;
    static const int carry_counts[] = {0, 1, 3, MOST_CARRIES};
    for (int round = 0; round < 4; round++) {
        const int ncarries = carry_counts[round];
        fill(values, RW_SCAN_TILE, kind);
        fill(carries, ncarries, (mix)random_below(MIXES));
        const value total = plain_scan(ncarries, expected);
        const int exceptions = take_exceptions();
        char *out = random_below(2) ? values : actual;
        value found = {0};
        loop->folds->scan(values, out, carries, ncarries, found.bytes);
        expect(take_exceptions() == exceptions, "exceptions of a scan");
        expect(!memcmp(out, expected, RW_SCAN_TILE * size), "outputs of a scan");
        expect(!memcmp(found.bytes, total.bytes, size), "total of a scan");
    }
}

START_TEST(scans_apply_carries_from_the_inside_out) { for_each_fold(check_scan); }
END_TEST

static void check_at(mix kind) {
    if (!loop->folds->at)
        return;
    enum { BINS = 40, UPDATES = 200 };
    for (intptr_t stride = 0; stride < 3; stride++) {
        int64_t index[UPDATES];
        fill(values, 2 * UPDATES, kind);
        fill(actual, BINS, kind);
        memcpy(expected, actual, BINS * size);
        for (int i = 0; i < UPDATES; i++) {
            index[i] = random_below(BINS);
            const value updated = op(get(expected, index[i]), get(values, i * stride));
            memcpy(expected + index[i] * size, updated.bytes, size);
        }
        const int exceptions = take_exceptions();
        const intptr_t step = stride * (intptr_t)size;
        expect(loop->folds->at(actual, BINS - 1, index, values, step, UPDATES) == UPDATES, "count");
        expect(!loop->folds->at(actual, BINS - 1, (int64_t[]){BINS}, values, step, 1), "bound");
        expect(take_exceptions() == exceptions, "exceptions of updates");
        expect(!memcmp(actual, expected, BINS * size), "table after updates");
    }
}

START_TEST(updates_apply_in_order) { for_each_fold(check_at); }
END_TEST

static void check_left(mix kind) {
    enum { COUNT = 100 };
    if (!loop->folds->left)
        return;
    fill(values, COUNT + 1, kind);
    value total = get(values, 0), running = total;
    for (int i = 0; i < COUNT; i++) {
        total = op(total, get(values, i + 1));
        memcpy(expected + i * size, total.bytes, size);
    }
    const int exceptions = take_exceptions();
    loop->folds->left(running.bytes, values + size, COUNT, actual);
    expect(take_exceptions() == exceptions, "exceptions of a left fold");
    expect(!memcmp(running.bytes, total.bytes, size), "total of a left fold");
    expect(!memcmp(actual, expected, COUNT * size), "running totals");
}

START_TEST(left_folds_take_one_value_at_a_time) { for_each_fold(check_left); }
END_TEST

static void check_exactness(mix kind) {
    for (int round = 0; loop->flags & RW_LOOP_EXACT && round < 100; round++) {
        fill(values, 3, kind);
        const value a = get(values, 0), b = get(values, 1), c = get(values, 2);
        const value one_way = op(op(a, b), c), another = op(op(c, a), b);
        expect(!memcmp(one_way.bytes, another.bytes, size), "claim to be exact");
    }
}

START_TEST(exact_loops_can_be_regrouped_and_swapped) { for_each_fold(check_exactness); }
END_TEST

START_TEST(the_common_reductions_have_fast_folds) {
    static const char *const names[] = {"add", "multiply", "minimum", "maximum", "bitwise_xor"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const rw_ufunc *ufunc = rw_builtin(names[i]);
        for (loop = ufunc->loops; loop < ufunc->loops + ufunc->nloops; loop++)
            if (loop->dtypes[0] != rw_float16 && loop->dtypes[0]->kind != 'c')
                expect(loop->folds != NULL, "table row");
    }
}
END_TEST

TEST_MAIN(the_common_reductions_have_fast_folds, trees_fold_adjacent_pairs,
          rows_fold_as_their_columns_do, sums_of_products_are_trees_of_rounded_products,
          tile_totals_fold_leaves_left_to_right, scans_apply_carries_from_the_inside_out,
          left_folds_take_one_value_at_a_time, updates_apply_in_order,
          exact_loops_can_be_regrouped_and_swapped)
