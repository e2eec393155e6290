#include "tests/c/harness.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

rw_context *world;

/* What the running test owns: an array, or the bytes that follow. */
typedef struct owned {
    struct owned *next;
    rw_array *array;
    max_align_t bytes[];
} owned;

static owned *newest;
static uint64_t random_state;
static const char *running = "start-up";

/* The launcher ends the other ranks. MPI_Abort would too, but it can lose the message. */
__attribute__((format(printf, 3, 4))) static _Noreturn void end_job(const char *file, int line,
                                                                    const char *format, ...) {
    char message[2000];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int rank = 0, size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    fflush(stdout);
    fprintf(stderr, "%s:%d: FAILED %s on rank %d of %d: %s\n", file, line, running, rank, size,
            message);
    _exit(EXIT_FAILURE);
}

void check_status(rw_status status, rw_status expected, const char *text, const char *call,
                  const char *file, int line) {
    const char *message = status ? rw_last_error() : "";
    if (status != expected)
        end_job(file, line, "%s gave status %d, not %d: %s", call, status, expected, message);
    if (!strstr(message, text))
        end_job(file, line, "the message of %s lacks \"%s\": %s", call, text, message);
}

void *scratch(size_t bytes) {
    owned *item = calloc(1, sizeof(owned) + bytes);
    if (!item)
        end_job(__FILE__, __LINE__, "no memory for %zu bytes", bytes);
    item->next = newest;
    newest = item;
    return item->bytes;
}

rw_array *keep(rw_array *array) {
    scratch(0);
    newest->array = array;
    return array;
}

static void free_owned(void) {
    while (newest) {
        owned *item = newest;
        newest = item->next;
        rw_array_free(item->array);
        free(item);
    }
}

static int64_t block_weight(blocks kind, int rank, int size) {
    switch (kind) {
    case UNEVEN:
        return rank == 1 && size > 2 ? 0 : 2 * rank + 1;
    case ON_FIRST_RANK:
        return rank == 0;
    case ON_LAST_RANK:
        return rank == size - 1;
    default:
        return 1;
    }
}

const int64_t *block_counts(int64_t rows, blocks kind) {
    int size = rw_context_size(world);
    int64_t *counts = scratch((size_t)size * sizeof *counts), weight_left = 0;
    for (int rank = 0; rank < size; rank++)
        weight_left += block_weight(kind, rank, size);
    for (int rank = 0; weight_left; rank++) {
        int64_t weight = block_weight(kind, rank, size);
        counts[rank] = (rows * weight + weight_left - 1) / weight_left;
        rows -= counts[rank];
        weight_left -= weight;
    }
    return counts;
}

rw_array *make_array(const rw_dtype *dtype, int ndim, const int64_t *shape, const void *values,
                     int split, blocks kind) {
    rw_array *whole = NULL, *array = NULL;
    assert_ok(rw_wrap(world, dtype, ndim, shape, (void *)values, NULL, &whole));
    if (split == RW_REPLICATED || ndim == 0)
        assert_ok(rw_astype(whole, NULL, &array));
    else
        assert_ok(rw_redistribute(
            whole, split, block_counts(shape[split < 0 ? split + ndim : split], kind), &array));
    rw_array_free(whole);
    return keep(array);
}

rw_array *make_vector(const rw_dtype *dtype, int64_t count, const void *values, blocks kind) {
    return make_array(dtype, 1, &count, values, 0, kind);
}

const void *gather_values(const rw_array *array) {
    size_t bytes = (size_t)(rw_array_size(array) * rw_dtype_itemsize(rw_array_dtype(array)));
    void *values = scratch(bytes), *data = NULL;
    rw_array *whole = NULL;
    assert_ok(rw_gather(array, RW_ALL_RANKS, &whole));
    assert_ok(rw_array_acquire(whole, RW_READ, &data));
    if (bytes)
        memcpy(values, data, bytes);
    rw_array_release(whole);
    rw_array_free(whole);
    return values;
}

typedef struct hex_text {
    char text[2 * 16 + 1];
} hex_text;

/* Last byte first, which reads as the number on a little-endian machine. */
static hex_text hex(const unsigned char *element, size_t itemsize) {
    hex_text result = {""};
    size_t shown = itemsize < sizeof result.text / 2 ? itemsize : sizeof result.text / 2;
    for (size_t i = 0; i < shown; i++)
        snprintf(result.text + 2 * i, 3, "%02x", element[shown - 1 - i]);
    return result;
}

void check_values(const rw_array *array, const rw_dtype *dtype, int64_t count, const void *expected,
                  const char *file, int line) {
    if (rw_array_dtype(array) != dtype || rw_array_size(array) != count)
        end_job(file, line, "%" PRId64 " elements of %s, not %" PRId64 " of %s",
                rw_array_size(array), rw_dtype_name(rw_array_dtype(array)), count,
                rw_dtype_name(dtype));
    size_t itemsize = (size_t)rw_dtype_itemsize(dtype);
    const unsigned char *got = gather_values(array), *want = expected;
    for (int64_t i = 0; i < count; i++, got += itemsize, want += itemsize)
        if (memcmp(got, want, itemsize) != 0)
            end_job(file, line, "element %" PRId64 " is 0x%s, not 0x%s", i, hex(got, itemsize).text,
                    hex(want, itemsize).text);
}

/* SplitMix64. */
uint64_t random_bits(void) {
    uint64_t bits = random_state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

int64_t random_below(int64_t limit) { return (int64_t)(random_bits() % (uint64_t)limit); }

double random_uniform(void) { return (double)(random_bits() >> 11) * 0x1p-53; }

/* One runner for each test: Check would go on after a failure, and strand the other ranks. */
static void run_test(const TTest *test) {
    running = test->name;
    random_state = 0;
    TCase *tcase = tcase_create(test->name);
    tcase_add_test(tcase, test);
    Suite *suite = suite_create(test->file);
    suite_add_tcase(suite, tcase);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    srunner_run_all(runner, CK_SILENT);
    if (srunner_ntests_failed(runner)) {
        TestResult *failure = srunner_failures(runner)[0];
        end_job(tr_lfile(failure), tr_lno(failure), "%s (latest error: %s)", tr_msg(failure),
                rw_last_error());
    }
    srunner_free(runner);
    free_owned();
    assert_ok(rw_context_agree(world, RW_OK, test->name));
    if (rw_context_rank(world) == 0)
        printf("ok %s\n", test->name);
}

__attribute__((weak)) int thread_level = MPI_THREAD_FUNNELED;

int run_tests(int argc, char **argv, const TTest *const *tests) {
    int provided = 0, count = 0;
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    assert_ok(rw_context_create(MPI_COMM_WORLD, NULL, &world));
    const char *pattern = argc > 1 ? argv[1] : "";
    for (; *tests; tests++)
        if (strstr((*tests)->name, pattern)) {
            run_test(*tests);
            count++;
        }
    if (!count)
        end_job(__FILE__, __LINE__, "no test has \"%s\" in its name", pattern);
    assert_ok(rw_context_free(world));
    MPI_Finalize();
    return EXIT_SUCCESS;
}
