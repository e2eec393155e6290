#include "tests/c/operands.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/dtype.h"
#include "core/comm/comm.h"

static char folder[64];

static bool first_rank(void) { return rw_context_rank(world) == 0; }
static void wait_for_all(void) { assert_ok(rw_context_agree(world, RW_OK, "wait")); }

/* All ranks work in one new folder. */
static void enter_folder(void) {
    snprintf(folder, sizeof folder, "/tmp/rankwise-test-XXXXXX");
    ck_assert(!first_rank() || mkdtemp(folder));
    assert_ok(rw_comm_bcast(world, 0, folder, sizeof folder));
    ck_assert_int_eq(chdir(folder), 0);
}

/* Removes the folder, which must hold `files` files: no temporary one is left. */
static void leave_folder(int files) {
    ck_assert_int_eq(chdir("/"), 0);
    wait_for_all();
    if (!first_rank())
        return;
    DIR *listing = opendir(folder);
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing))
        files -= unlinkat(dirfd(listing), entry->d_name, 0) == 0;
    closedir(listing);
    ck_assert_int_eq(rmdir(folder), 0);
    ck_assert_int_eq(files, 0);
}

static rw_array *load(const char *path, int split) {
    rw_array *array = NULL;
    assert_ok(rw_load(world, path, split, &array));
    return keep(array);
}

/* Reads the data without rw_load, so that a fault of both directions cannot cancel. */
static void assert_file_ends_with(const char *path, const int32_t *values, int64_t count) {
    int32_t *stored = scratch((size_t)count * sizeof *stored);
    FILE *file = fopen(path, "rb");
    ck_assert(file && fseek(file, -count * (long)sizeof *stored, SEEK_END) == 0);
    ck_assert_int_eq(ftell(file), 128);
    ck_assert_uint_eq(fread(stored, sizeof *stored, (size_t)count, file), count);
    fclose(file);
    ck_assert(memcmp(stored, values, (size_t)count * sizeof *stored) == 0);
}

START_TEST(any_blocks_on_any_axis_give_the_same_file) {
    enter_folder();
    const int64_t shape[] = {3, 5, 4};
    const int32_t *values = counting32(60);
    const int splits[] = {0, 1, -1, RW_REPLICATED};
    for (int i = 0; i < 4; i++)
        for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
            assert_ok(rw_save("a.npy", make_array(rw_int32, 3, shape, values, splits[i], kind)));
            assert_file_ends_with("a.npy", values, 60);
            rw_array *loaded = load("a.npy", splits[kind]);
            ck_assert_int_eq(rw_array_split(loaded), kind == 2 ? 2 : splits[kind]);
            assert_values(loaded, rw_int32, 60, values);
        }
    leave_folder(1);
}
END_TEST

START_TEST(files_larger_than_a_staging_buffer_arrive_whole) {
    enter_folder();
    /* Short runs in several boxes along an inner axis, and long runs. */
    const int64_t shapes[][3] = {{2, 220000, 5}, {2, 1100000, 1}}, count = 2200000;
    const int splits[] = {2, 1};
    const int32_t *values = counting32(count);
    for (int i = 0; i < 2; i++) {
        rw_array *array = make_array(rw_int32, 3, shapes[i], values, splits[i], UNEVEN), *view;
        assert_ok(rw_save("a.npy", array));
        assert_file_ends_with("a.npy", values, count);
        ck_assert(memcmp(gather_values(load("a.npy", splits[i])), values, 4 * count) == 0);
        const rw_index reversed[] = {{RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1},
                                     {RW_INDEX_SLICE, RW_OPEN, RW_OPEN, -1}};
        assert_ok(rw_slice(array, 2, reversed, &view));
        assert_ok(rw_save("a.npy", keep(view)));
        assert_file_ends_with("a.npy", gather_values(view), count);
    }
    leave_folder(1);
}
END_TEST

START_TEST(an_opaque_dtype_is_saved_only_if_numpy_knows_its_name) {
    enter_folder();
    const rw_dtype *seconds = NULL, *pair = NULL;
    assert_ok(rw_dtype_opaque("<M8[s]", 8, 8, &seconds));
    assert_ok(rw_dtype_opaque("pair", 8, 4, &pair));
    const int64_t values[] = {5, -6, 7};
    assert_ok(rw_save("a.npy", make_vector(seconds, 3, values, UNEVEN)));
    assert_fails(rw_save("a.npy", make_vector(pair, 3, values, UNEVEN)), RW_ERR_TYPE, "'pair'");
    assert_values(load("a.npy", 0), seconds, 3, values);
    leave_folder(1);
}
END_TEST

START_TEST(a_file_past_the_size_limit_leaves_the_old_file) {
    enter_folder();
    const int32_t *values = counting32(1000);
    assert_ok(rw_save("a.npy", make_vector(rw_int32, 3, values, BALANCED)));
    for (int split = 0; split < 2; split++) {
        rw_array *array = make_array(rw_int32, 2, (int64_t[]){100, 10}, values, split, BALANCED);
        struct rlimit usual;
        getrlimit(RLIMIT_FSIZE, &usual);
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){4100, usual.rlim_max});
        rw_status status = rw_save("a.npy", array);
        setrlimit(RLIMIT_FSIZE, &usual);
        assert_fails(status, RW_ERR_IO, "cannot write 'a.npy'");
        ck_assert_int_eq(rw_last_errno(), EFBIG);
        assert_values(load("a.npy", 0), rw_int32, 3, values);
    }
    leave_folder(1);
}
END_TEST

START_TEST(save_follows_links_and_keeps_the_mode) {
    enter_folder();
    const int32_t *values = counting32(4);
    ck_assert(!first_rank() || (!symlink("b.npy", "a.npy") && !symlink("c.npy", "b.npy")));
    assert_ok(rw_save("a.npy", make_vector(rw_int32, 3, values, BALANCED)));
    ck_assert(!first_rank() || chmod("c.npy", 0604) == 0);
    assert_ok(rw_save("./a.npy", make_vector(rw_int32, 4, values, BALANCED)));
    struct stat info;
    ck_assert(lstat("a.npy", &info) == 0 && S_ISLNK(info.st_mode));
    ck_assert(lstat("c.npy", &info) == 0 && info.st_mode == (S_IFREG | 0604));
    assert_file_ends_with("c.npy", values, 4);
    leave_folder(3);
}
END_TEST

START_TEST(what_is_not_a_regular_file_is_refused_at_once) {
    enter_folder();
    rw_array *array = make_vector(rw_int32, 3, counting32(3), BALANCED), *result = array;
    ck_assert(!first_rank() || (!mkfifo("pipe", 0600) && !symlink("loop", "loop")));
    wait_for_all();
    const struct {
        const char *path;
        int code;
    } cases[] = {{"no/such.npy", ENOENT}, {"", ENOENT},    {".", EISDIR},
                 {"pipe", EINVAL},        {"loop", ELOOP}, {"pipe/a.npy", ENOTDIR}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        assert_fails(rw_load(world, cases[i].path, 0, &result), RW_ERR_IO, cases[i].path);
        ck_assert(rw_last_errno() == cases[i].code && !result);
        assert_fails(rw_save(cases[i].path, array), RW_ERR_IO, cases[i].path);
        ck_assert_int_eq(rw_last_errno(), cases[i].code);
    }
    leave_folder(2);
}
END_TEST

START_TEST(bad_arguments_and_a_truncated_file_let_the_program_go_on) {
    enter_folder();
    rw_array *array = make_vector(rw_int32, 9, counting32(9), BALANCED), *result = NULL;
    assert_ok(rw_save("a.npy", array));
    assert_fails(rw_load(world, "a.npy", 1, &result), RW_ERR_AXIS, "axis 1");
    assert_fails(rw_load(world, first_rank() ? NULL : "a.npy", 0, &result), RW_ERR_VALUE, "NULL");
    assert_fails(rw_save(first_rank() ? NULL : "a.npy", array), RW_ERR_VALUE, "NULL");
    assert_values(load("a.npy", 0), rw_int32, 9, counting32(9));
    ck_assert(!first_rank() || truncate("a.npy", 128 + 35) == 0);
    wait_for_all();
    assert_fails(rw_load(world, "a.npy", 0, &result), RW_ERR_FORMAT, "36 bytes, but 35");
    leave_folder(1);
}
END_TEST

START_TEST(a_field_of_a_packed_record_is_saved) {
    enum { COUNT = 20, RECORD = 1 + sizeof(int32_t) };
    enter_folder();
    const rw_dtype *record = NULL;
    assert_ok(rw_dtype_record(1, &(rw_member){"late", rw_int32, .offset = 1}, RECORD, &record));
    char *records = scratch((size_t)COUNT * RECORD);
    for (int64_t i = 0; i < COUNT; i++)
        memcpy(records + i * RECORD + 1, &(int32_t){(int32_t)i}, sizeof(int32_t));
    rw_array *field = NULL;
    assert_ok(rw_member_view(make_vector(record, COUNT, records, UNEVEN), "late", &field));
    assert_ok(rw_save("a.npy", keep(field)));
    assert_file_ends_with("a.npy", counting32(COUNT), COUNT);
    leave_folder(1);
}
END_TEST

START_TEST(a_path_of_its_own_on_each_rank_is_a_mismatch) {
    enter_folder();
    rw_context *ctx = NULL;
    rw_array *array = NULL;
    assert_ok(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    assert_ok(rw_arange(ctx, 0, 5, 1, &array));
    bool alone = rw_context_size(ctx) == 1;
    ck_assert_int_eq(rw_save(first_rank() ? "a.npy" : "b.npy", array),
                     alone ? RW_OK : RW_ERR_MISMATCH);
    rw_array_free(array);
    rw_context_free(ctx);
    leave_folder(alone);
}
END_TEST

START_TEST(whoever_calls_writes_an_array_that_is_not_split) {
    enter_folder();
    const int32_t *values = counting32(5);
    rw_array *array = make_array(rw_int32, 1, (int64_t[]){5}, values, RW_REPLICATED, BALANCED);
    char own[20];
    snprintf(own, sizeof own, "%d.npy", rw_context_rank(world));
    const char *names[] = {own, "all.npy", "first.npy"};
    for (int i = 0; i < 2 + first_rank(); i++) {
        assert_ok(rw_save(names[i], array));
        assert_file_ends_with(names[i], values, 5);
    }
    leave_folder(rw_context_size(world) + 2);
}
END_TEST

START_TEST(only_load_stored_keeps_the_other_byte_order) {
    enter_folder();
    const rw_dtype *swapped = NULL, *mixed = NULL;
    assert_ok(rw_dtype_opaque(RW_NATIVE_ORDER == '<' ? ">i4" : "<i4", 4, 4, &swapped));
    const rw_member members[] = {{"far", swapped, .offset = 0}, {"near", rw_int32, .offset = 4}};
    assert_ok(rw_dtype_record(2, members, 8, &mixed));
    const int32_t stored[] = {0x01000000, 2, 0x03000000, 4};
    const int32_t native[][4] = {{1, 0x02000000, 3, 0x04000000}, {1, 2, 3, 4}};
    const rw_dtype *dtypes[] = {swapped, mixed};
    for (int i = 0; i < 2; i++) {
        int64_t count = (int64_t)sizeof stored / dtypes[i]->itemsize;
        assert_ok(rw_save("a.npy", make_vector(dtypes[i], count, stored, UNEVEN)));
        rw_array *kept = NULL;
        assert_ok(rw_load_stored(world, "a.npy", 0, &kept));
        assert_values(keep(kept), dtypes[i], count, stored);
        ck_assert(memcmp(gather_values(load("a.npy", 0)), native[i], sizeof stored) == 0);
    }
    leave_folder(1);
}
END_TEST

TEST_MAIN(only_load_stored_keeps_the_other_byte_order,
          whoever_calls_writes_an_array_that_is_not_split,
          any_blocks_on_any_axis_give_the_same_file,
          files_larger_than_a_staging_buffer_arrive_whole,
          an_opaque_dtype_is_saved_only_if_numpy_knows_its_name,
          a_file_past_the_size_limit_leaves_the_old_file, save_follows_links_and_keeps_the_mode,
          what_is_not_a_regular_file_is_refused_at_once,
          bad_arguments_and_a_truncated_file_let_the_program_go_on,
          a_field_of_a_packed_record_is_saved, a_path_of_its_own_on_each_rank_is_a_mismatch)
