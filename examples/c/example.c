/* Integrates sin from 0 to pi over all ranks, and saves the running integral as integral.npy. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <rankwise.h>

enum { STEPS = 1000000 };

/* sin(x) dx at each step. The calls are fused, and run when a value is needed. */
static rw_status make_areas(rw_context *ctx, rw_array **areas) {
    const rw_ufunc *multiply = rw_builtin("multiply");
    rw_array *index = NULL, *dx = NULL, *x = NULL, *heights = NULL;
    rw_status status = rw_arange(ctx, 0, STEPS, 1, &index);
    if (!status)
        status = rw_scalar_float(ctx, acos(-1.0) / STEPS, &dx);
    if (!status)
        status = rw_call(multiply, (rw_array *[]){index, dx}, &x, NULL);
    if (!status)
        status = rw_call(rw_builtin("sin"), &x, &heights, NULL);
    if (!status)
        status = rw_call(multiply, (rw_array *[]){heights, dx}, areas, NULL);
    rw_array_free(heights);
    rw_array_free(x);
    rw_array_free(dx);
    rw_array_free(index);
    return status;
}

static rw_status integrate(rw_context *ctx, double *integral) {
    rw_array *areas = NULL, *running = NULL, *total = NULL;
    void *data = NULL;
    rw_status status = make_areas(ctx, &areas);
    if (!status)
        status = rw_accumulate(rw_builtin("add"), areas, NULL, &running);
    if (!status)
        status = rw_save("integral.npy", running);
    if (!status)
        status = rw_reduce(rw_builtin("add"), areas, NULL, &total);
    if (!status)
        status = rw_array_acquire(total, RW_READ, &data);
    if (!status) {
        *integral = *(const double *)data; /* the same bits on every rank */
        rw_array_release(total);
    }
    rw_array_free(total);
    rw_array_free(running);
    rw_array_free(areas);
    return status;
}

int main(int argc, char **argv) {
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    rw_context *ctx = NULL;
    double integral = 0;
    rw_status status = rw_context_create(MPI_COMM_WORLD, NULL, &ctx);
    if (!status)
        status = integrate(ctx, &integral);
    if (status)
        fprintf(stderr, "%s\n", rw_last_error());
    else if (rw_context_rank(ctx) == 0)
        printf("the integral is %.17g, on %d ranks\n", integral, rw_context_size(ctx));
    rw_context_free(ctx);
    MPI_Finalize();
    return !status && fabs(integral - 2) < 1e-9 ? EXIT_SUCCESS : EXIT_FAILURE;
}
