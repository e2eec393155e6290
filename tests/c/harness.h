/*
 * What the C suites share. Every rank runs every test, and the first failure on any rank, from
 * these assertions or from Check's own, ends the job.
 *
 *     START_TEST(empty_ranks_do_not_change_the_sum) {
 *         rw_array *x = make_vector(rw_int64, 3, (int64_t[]){4, 5, 6}, ON_LAST_RANK), *sum;
 *         assert_ok(rw_reduce(rw_builtin("add"), x, NULL, &sum));
 *         assert_values(keep(sum), rw_int64, 1, (int64_t[]){15});
 *     }
 *     END_TEST
 *
 *     TEST_MAIN(empty_ranks_do_not_change_the_sum)
 *
 * `cmake --build build --target test_x && mpiexec -n 3 build/tests/test_x [part of a test's name]`
 */
#ifndef RW_TESTS_HARNESS_H
#define RW_TESTS_HARNESS_H

#include <check.h>

#include "rankwise.h"

/* A context on MPI_COMM_WORLD that all tests share. */
extern rw_context *world;

/* The call succeeds. Otherwise prints rw_last_error. */
#define assert_ok(...) check_status((__VA_ARGS__), RW_OK, "", #__VA_ARGS__, __FILE__, __LINE__)

/* The call fails with `status` and a message that contains `text`. */
#define assert_fails(call, status, text) check_status(call, status, text, #call, __FILE__, __LINE__)

/* The whole array, in C order, has this dtype, `count` elements and these bits. Collective. */
#define assert_values(array, dtype, count, ...)                                                    \
    check_values(array, dtype, count, (__VA_ARGS__), __FILE__, __LINE__)

/* Ways to cut the split axis. `for (blocks b = 0; b < BLOCK_KINDS; b++)` tries them all. */
typedef enum blocks {
    BALANCED,
    UNEVEN,        /* growing with the rank; from three ranks up, rank 1 has nothing */
    ON_FIRST_RANK, /* the others have nothing */
    ON_LAST_RANK,
    BLOCK_KINDS
} blocks;

/* What these return is freed when the test ends. */

/* Takes over a handle, and returns it. NULL is allowed. */
rw_array *keep(rw_array *array);
/* Zeroed memory. */
void *scratch(size_t bytes);
/* One count for each rank, which add up to `rows`. */
const int64_t *block_counts(int64_t rows, blocks kind);
/* A copy of `values`, which are whole and in C order on every rank. `split` may be RW_REPLICATED.
 */
rw_array *make_array(const rw_dtype *dtype, int ndim, const int64_t *shape, const void *values,
                     int split, blocks kind);
rw_array *make_vector(const rw_dtype *dtype, int64_t count, const void *values, blocks kind);
/* The whole array, in C order, on every rank. Collective. */
const void *gather_values(const rw_array *array);

/* Pseudo-random numbers: the same sequence on every rank, from the start in each test. */
uint64_t random_bits(void);
int64_t random_below(int64_t limit);
double random_uniform(void); /* in [0, 1) */

/* What MPI is started with. A test file may define it. */
extern int thread_level;

/* Defines main, which runs the tests that are listed. */
#define TEST_MAIN(...)                                                                             \
    int main(int argc, char **argv) {                                                              \
        return run_tests(argc, argv, (const TTest *[]){__VA_ARGS__, NULL});                        \
    }

int run_tests(int argc, char **argv, const TTest *const *tests);
void check_status(rw_status status, rw_status expected, const char *text, const char *call,
                  const char *file, int line);
void check_values(const rw_array *array, const rw_dtype *dtype, int64_t count, const void *expected,
                  const char *file, int line);

#endif
