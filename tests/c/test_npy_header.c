#include "tests/c/harness.h"

#include <stdlib.h>
#include <string.h>

#include "core/file/header.h"

static const int64_t huge_file = INT64_MAX;

/* Parses from memory of exactly the file's size, so that a sanitiser sees any read past it. */
static rw_status parse_file(const char *bytes, int64_t count, rw_header *header) {
    char *exact = malloc(count ? (size_t)count : 1);
    memcpy(exact, bytes, (size_t)count);
    rw_status status = rw_header_parse(exact, count, header);
    free(exact);
    return status;
}

static rw_status parse_text(const char *text, rw_header *header) {
    size_t length = strlen(text);
    char *bytes = scratch(13 + length);
    memcpy(bytes, "\x93NUMPY\x03", 8);
    bytes[8] = (char)(length % 256);
    bytes[9] = (char)(length / 256);
    memcpy(bytes + 12, text, length + 1);
    return rw_header_parse(bytes, huge_file, header);
}

/* Has no elements, so that the header alone is a whole file. */
static rw_header random_header(void) {
    static const char *const descrs[] = {"|b1", "<u2", "<f8", "<c8", "<M8[10ms]", "<U5", "|S3"};
    rw_header header = {.fortran_order = random_below(2), .ndim = 1 + (int)random_below(32)};
    assert_ok(rw_descr_parse(descrs[random_below(7)], &header.descr));
    header.descr.swap_unit = 0;
    for (int axis = 0; axis < header.ndim; axis++)
        header.shape[axis] = random_below(axis < 2 ? 1000 : 3);
    header.shape[random_below(header.ndim)] = 0;
    return header;
}

START_TEST(a_written_header_reads_back_and_every_shorter_file_is_refused) {
    for (int round = 0; round < 100; round++) {
        char bytes[RW_HEADER_WRITTEN];
        rw_header header = random_header(), parsed;
        assert_ok(rw_header_format(&header, bytes));
        assert_ok(parse_file(bytes, header.length, &parsed));
        ck_assert(header.length % 64 == 0 && parsed.length == header.length);
        ck_assert(parsed.descr.dtype == header.descr.dtype && parsed.ndim == header.ndim);
        ck_assert(parsed.fortran_order == header.fortran_order);
        ck_assert_mem_eq(parsed.shape, header.shape, sizeof header.shape);
        for (int64_t count = 1; count < header.length; count++)
            assert_fails(parse_file(bytes, count, &parsed), RW_ERR_FORMAT, "truncated");
    }
}
END_TEST

START_TEST(the_longest_header_fits_its_buffer) {
    char bytes[RW_HEADER_WRITTEN];
    rw_header header = {.ndim = RW_MAX_DIMS};
    assert_ok(rw_descr_parse("<M8[12345678901234567890123456789012s]", &header.descr));
    for (int axis = 0; axis < RW_MAX_DIMS; axis++)
        header.shape[axis] = INT64_MAX;
    assert_ok(rw_header_format(&header, bytes));
    ck_assert_int_le(header.length, RW_HEADER_WRITTEN);
}
END_TEST

static void damage(char *bytes, int64_t count) {
    static const char tokens[] = "{}()[]'\",: 0123456789-L<>|OUSVMfTF\n";
    int64_t at = random_below(count - 1);
    switch (random_below(4)) {
    case 0:
        bytes[at] = (char)random_bits();
        break;
    case 1:
        memmove(bytes + at, bytes + at + 1, (size_t)(count - at - 1));
        break;
    case 2:
        memmove(bytes + at + 1, bytes + at, (size_t)(count - at - 1));
        break;
    default:
        bytes[at] = tokens[random_below(sizeof tokens - 1)];
    }
}

START_TEST(a_damaged_header_is_refused_or_describes_data_within_the_file) {
    enum { ROUNDS = 20000, FILE_BYTES = 2 * RW_HEADER_WRITTEN };
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char bytes[FILE_BYTES] = {0};
        rw_header header = random_header(), parsed;
        assert_ok(rw_header_format(&header, bytes));
        for (int64_t edits = 1 + random_below(3); edits; edits--)
            damage(bytes, random_below(2) ? 70 : header.length);
        int64_t count = random_below(2) ? header.length : FILE_BYTES;
        rw_status status = parse_file(bytes, count, &parsed);
        if (status) {
            if (status != RW_ERR_FORMAT && status != RW_ERR_UNSUPPORTED)
                ck_abort_msg("status %d in round %d", status, round);
            continue;
        }
        double data_bytes = (double)parsed.descr.dtype->itemsize;
        for (int axis = 0; axis < parsed.ndim; axis++)
            data_bytes *= (double)parsed.shape[axis];
        ck_assert(data_bytes >= 0 && (double)parsed.length + data_bytes <= (double)count);
        accepted++;
    }
    ck_assert(accepted > ROUNDS / 100 && accepted < ROUNDS / 2);
}
END_TEST

START_TEST(other_writers_may_order_quote_and_space_the_dict_as_they_like) {
    rw_header header;
    assert_ok(parse_text("{\"shape\":(3L,4L,),\n\t'fortran_order':True,'descr':'>c16'}", &header));
    ck_assert(header.ndim == 2 && header.shape[0] == 3 && header.shape[1] == 4);
    ck_assert(header.fortran_order && header.descr.dtype == rw_complex128);
    ck_assert_int_eq(header.descr.swap_unit, 8);
    assert_ok(parse_text(" { 'descr' : 'u1' , 'fortran_order' : False , 'shape' : ( ) }", &header));
    ck_assert(header.ndim == 0 && header.descr.dtype == rw_uint8 && !header.descr.swap_unit);
}
END_TEST

START_TEST(each_malformed_dict_names_its_fault) {
    static const char *const cases[][2] = {
        {"[1, 2]", "expected a dict"},
        {"{'descr': '<f8', 'shape': (3,)}", "'fortran_order' is missing"},
        {"{'descr': '<f8', 'descr': '<f4'}", "'descr' is unknown or repeated"},
        {"{'colour': 1}", "'colour' is unknown"},
        {"{'descr' '<f8'}", "expected a colon"},
        {"{'descr': '<f8", "expected a dtype"},
        {"{'descr': '<f3'}", "'<f3' is unknown"},
        {"{'descr': '<M8[eon]'}", "is unknown"},
        {"{'descr': '|O'}", "pickled"},
        {"{'fortran_order': 1}", "True or False"},
        {"{'shape': (3)}", "expected a comma"},
        {"{'shape': (-1,)}", "0 or more"},
        {"{'shape': (2.5,)}", "expected a comma"},
        {"{'shape': (9223372036854775808,)}", "overflows"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (0, 2147483648, 2147483648)}",
         "overflows"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': ()} 1", "only spaces"},
    };
    rw_header header;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_fails(parse_text(cases[i][0], &header), RW_ERR_FORMAT, cases[i][1]);
    assert_fails(parse_text("{'descr': [('a', '<f8')]}", &header), RW_ERR_UNSUPPORTED, "records");
    assert_fails(parse_text("{'descr': '<U0'}", &header), RW_ERR_UNSUPPORTED, "empty");
    assert_fails(rw_header_parse("\x93NUMPY\x02\x00\xff\xff\xff\xff", huge_file, &header),
                 RW_ERR_FORMAT, "limit of 1048576");
    assert_fails(rw_header_parse("\x93NUMPY\x04\x00\x10\x00\x00\x00", huge_file, &header),
                 RW_ERR_FORMAT, "version is 4.0");
}
END_TEST

TEST_MAIN(a_written_header_reads_back_and_every_shorter_file_is_refused,
          the_longest_header_fits_its_buffer,
          a_damaged_header_is_refused_or_describes_data_within_the_file,
          other_writers_may_order_quote_and_space_the_dict_as_they_like,
          each_malformed_dict_names_its_fault)
