/* The C half of record.py: microseconds for a call that stays pending, with freeing its result. */
#include <rankwise.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 362, CALLS = 20, TURNS = 500 };

static void check(rw_status status) {
    if (status) {
        fprintf(stderr, "%s\n", rw_last_error());
        exit(EXIT_FAILURE);
    }
}

static rw_array *columns(const rw_array *array, int64_t first, int64_t end) {
    rw_array *view = NULL;
    const rw_index key[] = {{RW_INDEX_SLICE, 0, SIDE, 1}, {RW_INDEX_SLICE, first, end, 1}};
    check(rw_slice(array, 2, key, &view));
    return view;
}

static const rw_ufunc *addition;
static rw_array *mask;

typedef rw_status call_of(rw_array *a, rw_array *b, rw_array **result);

static rw_status add(rw_array *a, rw_array *b, rw_array **result) {
    return rw_call(addition, (rw_array *[]){a, b}, result, NULL);
}

static rw_status add_in_place(rw_array *a, rw_array *b, rw_array **result) {
    return rw_call(addition, (rw_array *[]){a, b}, result, RW_OPTIONS(rw_call_options, .out = &a));
}

static rw_status choose(rw_array *a, rw_array *b, rw_array **result) {
    return rw_where(mask, a, b, result);
}

static rw_status assign(rw_array *a, rw_array *b, rw_array **result) {
    *result = NULL;
    return rw_assign(a, b);
}

static void time_call(call_of *function, rw_array *a, rw_array *b) {
    double least = 1;
    for (int turn = 0; turn < TURNS; turn++) {
        check(rw_context_sync(rw_array_context(a)));
        double start = MPI_Wtime();
        for (int call = 0; call < CALLS; call++) {
            rw_array *result = NULL;
            check(function(a, b, &result));
            rw_array_free(result);
        }
        double seconds = (MPI_Wtime() - start) / CALLS;
        least = seconds < least ? seconds : least;
    }
    printf("%g\n", least * 1e6);
}

int main(int argc, char **argv) {
    rw_context *ctx = NULL;
    rw_array *u = NULL, *v = NULL, *two = NULL, *row = NULL;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    check(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    check(rw_full(ctx, rw_float64, 2, (int64_t[]){SIDE, SIDE}, 0, NULL, &u));
    check(rw_full(ctx, rw_float64, 2, (int64_t[]){SIDE, SIDE}, 0, NULL, &v));
    check(rw_scalar_float(ctx, 2, &two));
    rw_array *left = columns(u, 0, SIDE - 1), *right = columns(v, 1, SIDE);
    check(rw_astype(u, rw_bool, &mask));
    check(rw_full(ctx, rw_float64, 1, (int64_t[]){SIDE}, RW_REPLICATED, NULL, &row));
    addition = rw_builtin("add");
    time_call(add, u, v);
    time_call(add, u, two);
    time_call(add, left, right);
    time_call(add, u, columns(v, 0, 1));
    time_call(add_in_place, u, v);
    time_call(add_in_place, left, right);
    time_call(assign, left, right);
    time_call(add, u, v);
    time_call(choose, u, v);
    time_call(add, u, row);
    check(rw_context_free(ctx));
    return MPI_Finalize();
}
