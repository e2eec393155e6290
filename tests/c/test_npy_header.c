#include "tests/c/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/record.h"
#include "core/io/header.h"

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

/* Records have gaps, titles, subarrays, and names that need escapes or another encoding. */
static const rw_dtype *random_dtype(int depth) {
    static const char *const descrs[] = {"|b1", "<u2", "<f8", "<c8", "<M8[10ms]", "<U5", "|S3"};
    static const char *const names[3][3] = {{"a", "it's", "'\"\\"},
                                            {"b", "h\xc3\xb6he", "\t\x01"},
                                            {"c", "\xe2\x82\xac", "\xf0\x9f\x99\x82"}};
    static const int64_t shape[] = {2, 3};
    rw_descr simple;
    if (!depth || random_below(2)) {
        assert_ok(rw_descr_parse(descrs[random_below(7)], &simple));
        return simple.dtype;
    }
    rw_member members[3];
    int count = 1 + (int)random_below(3);
    int64_t end = 0;
    for (int i = 0; i < count; i++) {
        members[i] = (rw_member){names[i][random_below(3)],
                                 random_dtype(depth - 1),
                                 end + random_below(2),
                                 (int)random_below(3),
                                 shape,
                                 !i && random_below(2) ? "title" : NULL};
        end = members[i].offset + rw_member_bytes(&members[i]);
    }
    assert_ok(rw_dtype_record(count, members, end + random_below(2), &simple.dtype));
    return simple.dtype;
}

/* Has no elements, so that the header alone is a whole file. */
static rw_header random_header(void) {
    rw_header header = {.fortran_order = random_below(2), .ndim = 1 + (int)random_below(32)};
    header.descr.dtype = random_dtype(2);
    for (int axis = 0; axis < header.ndim; axis++)
        header.shape[axis] = random_below(axis < 2 ? 1000 : 3);
    header.shape[random_below(header.ndim)] = 0;
    return header;
}

START_TEST(a_written_header_reads_back_and_every_shorter_file_is_refused) {
    for (int round = 0; round < 100; round++) {
        char *bytes = NULL;
        rw_header header = random_header(), parsed;
        assert_ok(rw_header_format(&header, &bytes));
        assert_ok(parse_file(bytes, header.length, &parsed));
        ck_assert(header.length % 64 == 0 && parsed.length == header.length);
        ck_assert(parsed.descr.dtype == header.descr.dtype && parsed.ndim == header.ndim);
        ck_assert(parsed.fortran_order == header.fortran_order);
        ck_assert_mem_eq(parsed.shape, header.shape, sizeof header.shape);
        for (int64_t count = 1; count < header.length; count++)
            assert_fails(parse_file(bytes, count, &parsed), RW_ERR_FORMAT, "truncated");
        free(bytes);
    }
}
END_TEST

static rw_status format_fields(int count, rw_header *header, char **bytes) {
    rw_member *members = scratch((size_t)count * sizeof *members);
    char(*names)[16] = scratch((size_t)count * sizeof *names);
    for (int i = 0; i < count; i++) {
        snprintf(names[i], sizeof *names, "f%d", i);
        members[i] = (rw_member){names[i], rw_uint8, .offset = i};
    }
    *header = (rw_header){.ndim = 1};
    assert_ok(rw_dtype_record(count, members, count, &header->descr.dtype));
    return rw_header_format(header, bytes);
}

START_TEST(a_long_header_takes_version_2_up_to_the_limit) {
    char *bytes = NULL;
    rw_header header, parsed;
    assert_ok(format_fields(5000, &header, &bytes));
    ck_assert_int_eq(bytes[6], 2);
    assert_ok(parse_file(bytes, header.length, &parsed));
    ck_assert(parsed.descr.dtype == header.descr.dtype);
    free(bytes);
    assert_fails(format_fields(60000, &header, &bytes), RW_ERR_VALUE, "limit of 1048576");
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
    enum { ROUNDS = 10000, FILE_BYTES = 2048 };
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        char bytes[FILE_BYTES] = {0}, *written = NULL;
        rw_header header = random_header(), parsed;
        assert_ok(rw_header_format(&header, &written));
        ck_assert_int_le(header.length, FILE_BYTES);
        memcpy(bytes, written, (size_t)header.length);
        free(written);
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
    ck_assert_int_eq(rw_swap_unit(header.descr.stored), 8);
    assert_ok(parse_text(" { 'descr' : 'u1' , 'fortran_order' : False , 'shape' : ( ) }", &header));
    ck_assert(header.ndim == 0 && header.descr.dtype == rw_uint8 &&
              header.descr.stored == rw_uint8);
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
        {"{'descr': [('a', '|O')]}", "pickled"},
        {"{'descr': [('a', '<f8'), ('a', '<f4')]}", "'a' occurs more than once"},
        {"{'descr': [('a', '<f8') ('b', '<f4')]}", "expected a comma"},
        {"{'descr': [('a', '<f8', 3)]}", "the end of a field"},
        {"{'descr': [('\xc3', '<f8')]}", "the name of a field"},
        {"{'descr': [('\\ud800', '<f8')]}", "the name of a field"},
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
    assert_fails(parse_text("{'descr': []}", &header), RW_ERR_UNSUPPORTED, "empty");
    assert_fails(parse_text("{'descr': [('a', '<f8', (65536, 65536))]}", &header),
                 RW_ERR_UNSUPPORTED, "past 2 GiB");
    char deep[512] = "{'descr': ";
    for (size_t at = strlen(deep); at < 400; at += 6)
        memcpy(deep + at, "[('a',", 7);
    assert_fails(parse_text(deep, &header), RW_ERR_UNSUPPORTED, "more than 32 deep");
    assert_fails(parse_text("{'descr': '<U0'}", &header), RW_ERR_UNSUPPORTED, "empty");
    assert_fails(rw_header_parse("\x93NUMPY\x02\x00\xff\xff\xff\xff", huge_file, &header),
                 RW_ERR_FORMAT, "limit of 1048576");
    assert_fails(rw_header_parse("\x93NUMPY\x04\x00\x10\x00\x00\x00", huge_file, &header),
                 RW_ERR_FORMAT, "version is 4.0");
}
END_TEST

TEST_MAIN(a_written_header_reads_back_and_every_shorter_file_is_refused,
          a_long_header_takes_version_2_up_to_the_limit,
          a_damaged_header_is_refused_or_describes_data_within_the_file,
          other_writers_may_order_quote_and_space_the_dict_as_they_like,
          each_malformed_dict_names_its_fault)
