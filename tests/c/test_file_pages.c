/*
 * Saving against a model of an NFS client, which sends whole pages, and takes whatever lies past
 * the end of the file for zeros. No data is lost if each page has one writer, and no write goes
 * past the end.
 */
#include "tests/c/operands.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/comm/comm.h"

enum { PAGE = 64 << 10, MOST_PAGES = 256, HEADER = 128 };

static int64_t writers[MOST_PAGES], bytes_written, writes_past_the_end;
static int writes_until_failure = -1;
static char path[64];

/* Takes the place of the C library's. */
__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *buf, size_t n,
                                                      off_t offset) {
    struct stat info;
    if (writes_until_failure >= 0 && !writes_until_failure--) {
        errno = ENOSPC;
        return -1;
    }
    off_t end = offset + (off_t)n;
    writes_past_the_end += fstat(fd, &info) != 0 || end > info.st_size;
    bytes_written += (int64_t)n;
    for (off_t page = offset / PAGE; page * PAGE < end && page < MOST_PAGES; page++)
        writers[page] = 1;
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}

static void choose_path(void) {
    snprintf(path, sizeof path, "/tmp/rankwise-test-XXXXXX");
    ck_assert(rw_context_rank(world) || close(mkstemp(path)) == 0);
    assert_ok(rw_comm_bcast(world, 0, path, sizeof path));
}

static void remove_file(void) {
    assert_ok(rw_context_agree(world, RW_OK, "wait"));
    ck_assert(rw_context_rank(world) || unlink(path) == 0);
}

static void assert_file_holds(const void *values, int64_t bytes) {
    char *stored = malloc((size_t)bytes + 1);
    FILE *file = fopen(path, "rb");
    ck_assert(stored && file && fseek(file, HEADER, SEEK_SET) == 0);
    ck_assert_uint_eq(fread(stored, 1, (size_t)bytes + 1, file), bytes);
    fclose(file);
    ck_assert(memcmp(stored, values, (size_t)bytes) == 0);
    free(stored);
}

static void assert_saved_safely(const rw_array *array, const void *values) {
    int64_t bytes = 4 * rw_array_size(array);
    memset(writers, 0, sizeof writers);
    bytes_written = writes_past_the_end = 0;
    assert_ok(rw_save(path, array));
    ck_assert_int_eq(writes_past_the_end, 0);
    assert_file_holds(values, bytes);
    assert_ok(rw_comm_allreduce(world, RW_CONTROL_SUM, writers, MOST_PAGES));
    assert_ok(rw_comm_allreduce(world, RW_CONTROL_SUM, &bytes_written, 1));
    ck_assert_int_eq(bytes_written, HEADER + bytes);
    for (int64_t page = 0; page < MOST_PAGES; page++)
        ck_assert_int_eq(writers[page], page * PAGE < HEADER + bytes);
}

static rw_array *flipped(const rw_array *array, int axis) {
    rw_index indices[] = {{RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1},
                          {RW_INDEX_SLICE, RW_OPEN, RW_OPEN, 1}};
    indices[axis].step = -1;
    rw_array *view = NULL;
    assert_ok(rw_slice(array, 2, indices, &view));
    return keep(view);
}

/* Less than a page, exactly two pages, short runs and long runs. */
static const int64_t shapes[][2] = {{5, 7}, {32, 1023}, {3001, 37}, {3, 150001}};

START_TEST(each_page_has_one_writer_in_every_layout) {
    choose_path();
    const int32_t *values = counting32(450003);
    for (int i = 0; i < 4; i++)
        for (int split = 0; split < 2; split++)
            for (blocks kind = 0; kind < BLOCK_KINDS; kind++) {
                rw_array *array = make_array(rw_int32, 2, shapes[i], values, split, kind);
                assert_saved_safely(array, values);
                rw_array *view = flipped(array, (int)kind % 2);
                assert_saved_safely(view, gather_values(view));
            }
    remove_file();
}
END_TEST

START_TEST(a_page_between_two_staged_boxes_has_one_writer) {
    choose_path();
    /* Each index of the first axis is a box of its own. */
    const int64_t shape[] = {2, 220001, 5};
    const int32_t *values = counting32(2200010);
    assert_saved_safely(make_array(rw_int32, 3, shape, values, 2, UNEVEN), values);
    remove_file();
}
END_TEST

START_TEST(a_rank_whose_write_fails_strands_no_other) {
    choose_path();
    const int32_t *values = counting32(450003);
    assert_ok(rw_save(path, make_vector(rw_int32, 3, values, BALANCED)));
    for (int i = 2; i < 4; i++)
        for (int split = 0; split < 2; split++)
            for (int strided = 0; strided < 2; strided++) {
                rw_array *array = make_array(rw_int32, 2, shapes[i], values, split, BALANCED);
                writes_until_failure = rw_context_rank(world) == (world->size > 1) ? 0 : -1;
                assert_fails(rw_save(path, strided ? flipped(array, 1 - split) : array), RW_ERR_IO,
                             "No space");
                assert_file_holds(values, 12);
            }
    remove_file();
}
END_TEST

TEST_MAIN(each_page_has_one_writer_in_every_layout, a_page_between_two_staged_boxes_has_one_writer,
          a_rank_whose_write_fails_strands_no_other)
