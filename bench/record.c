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

static void time_add(rw_array *a, rw_array *b, rw_array *out) {
    const rw_ufunc *add = rw_builtin("add");
    const rw_call_options *options = RW_OPTIONS(rw_call_options, .out = out ? &out : NULL);
    double least = 1;
    for (int turn = 0; turn < TURNS; turn++) {
        check(rw_context_sync(rw_array_context(a)));
        double start = MPI_Wtime();
        for (int call = 0; call < CALLS; call++) {
            rw_array *result = NULL;
            check(rw_call(add, (rw_array *[]){a, b}, &result, options));
            rw_array_free(result);
        }
        double seconds = (MPI_Wtime() - start) / CALLS;
        least = seconds < least ? seconds : least;
    }
    printf("%g\n", least * 1e6);
}

int main(int argc, char **argv) {
    rw_context *ctx = NULL;
    rw_array *u = NULL, *v = NULL, *two = NULL;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &(int){0});
    check(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    check(rw_full(ctx, rw_float64, 2, (int64_t[]){SIDE, SIDE}, 0, NULL, &u));
    check(rw_full(ctx, rw_float64, 2, (int64_t[]){SIDE, SIDE}, 0, NULL, &v));
    check(rw_scalar_float(ctx, 2, &two));
    rw_array *left = columns(u, 0, SIDE - 1), *right = columns(v, 1, SIDE);
    time_add(u, v, NULL);
    time_add(u, two, NULL);
    time_add(left, right, NULL);
    time_add(u, v, u);
    time_add(u, columns(v, 0, 1), NULL);
    time_add(left, right, left);
    check(rw_context_free(ctx));
    return MPI_Finalize();
}
