/*
 * Solves the recurrence `state = 0.75 * state + x` by a parallel scan, with ufuncs of its own.
 * Compiled with -ffp-contract=off, it prints what the Python of docs/kernels.md does.
 */
#include <stdio.h>

#include <rankwise.h>
#include <rankwise/scalar_loop.h>

enum { COUNT = 100000 };

typedef struct step {
    double scale, shift;
} step;

static step make_step(int64_t i) { return (step){0.75, (double)i * (1.0 / (COUNT - 1))}; }
RW_UNARY_LOOP(make_step_loop, make_step, int64_t, step)

static step compose(step first, step then) {
    return (step){first.scale * then.scale, first.shift * then.scale + then.shift};
}
RW_BINARY_LOOP(compose_loop, compose, step, step, step)

static rw_status solve(rw_context *ctx, rw_array **states) {
    const rw_dtype *pair = NULL;
    rw_ufunc *maker = NULL, *composer = NULL;
    rw_array *index = NULL, *steps = NULL;
    rw_status status = rw_dtype_opaque("step", sizeof(step), _Alignof(step), &pair);
    if (!status)
        status = rw_ufunc_create("make_step", 1, 1, NULL, &maker);
    if (!status)
        status =
            rw_ufunc_add_loop(maker, (const rw_dtype *[]){rw_int64, pair}, make_step_loop, NULL, 0);
    if (!status)
        status = rw_ufunc_create("compose", 2, 1,
                                 RW_OPTIONS(rw_ufunc_options, .algebra = RW_ASSOCIATIVE,
                                            .identity = &(step){1, 0}, .identity_dtype = pair),
                                 &composer);
    if (!status)
        status = rw_ufunc_add_loop(composer, (const rw_dtype *[]){pair, pair, pair}, compose_loop,
                                   NULL, 0);
    if (!status)
        status = rw_arange(ctx, 0, COUNT, 1, &index);
    if (!status)
        status = rw_call(maker, &index, &steps, NULL); /* pending: the scan takes it in */
    if (!status)
        status = rw_accumulate(composer, steps, NULL, states);
    rw_array_free(steps);
    rw_array_free(index);
    rw_ufunc_free(composer);
    rw_ufunc_free(maker);
    return status;
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    rw_context *ctx = NULL;
    rw_array *states = NULL;
    void *block = NULL;
    rw_status status = rw_context_create(MPI_COMM_WORLD, NULL, &ctx);
    if (!status)
        status = solve(ctx, &states);
    if (!status)
        status = rw_array_acquire(states, RW_READ, &block);
    if (!status) {
        int rank = rw_context_rank(ctx);
        if (rank == rw_context_size(ctx) - 1)
            printf("%.17g\n", ((const step *)block)[rw_array_counts(states)[rank] - 1].shift);
        rw_array_release(states);
    } else {
        fprintf(stderr, "%s\n", rw_last_error());
    }
    rw_array_free(states);
    rw_context_free(ctx);
    MPI_Finalize();
    return status != RW_OK;
}
