#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "core/base/dtype.h"
#include "tests/c/harness.h"

START_TEST(every_numeric_dtype_is_found_by_letter_and_by_kind) {
    for (int type = 0; type < RW_TYPE_OPAQUE; type++) {
        const rw_dtype *dtype = rw_dtype_from_letter(RW_TYPE_LETTERS[type]);
        ck_assert_int_eq(dtype->type, type);
        ck_assert_ptr_eq(rw_dtype_from_kind(rw_dtype_kind(dtype), rw_dtype_itemsize(dtype)), dtype);
    }
    ck_assert_str_eq(rw_dtype_name(rw_dtype_from_letter('F')), "complex64");
    ck_assert_ptr_null(rw_dtype_from_letter('O'));
    ck_assert_ptr_null(rw_dtype_from_letter('\0'));
    ck_assert_ptr_null(rw_dtype_from_kind('f', 16));
}
END_TEST

START_TEST(promotion_follows_numpys_table) {
    /* `numpy.promote_types(row, column).char`, in the order of RW_TYPE_LETTERS. */
    static const char *const table[] = {
        "?bBhHiIlLefdFD", "bbhhiilldefdFD", "BhBhHiIlLefdFD", "hhhhiilldffdFD", "HiHiHiIlLffdFD",
        "iiiiiillddddDD", "IlIlIlIlLdddDD", "llllllllddddDD", "LdLdLdLdLdddDD", "eeeffddddefdFD",
        "fffffddddffdFD", "ddddddddddddDD", "FFFFFDDDDFFDFD", "DDDDDDDDDDDDDD"};
    for (int row = 0; row < RW_TYPE_OPAQUE; row++)
        for (int column = 0; column < RW_TYPE_OPAQUE; column++) {
            const rw_dtype *a = rw_dtype_from_letter(RW_TYPE_LETTERS[row]);
            const rw_dtype *b = rw_dtype_from_letter(RW_TYPE_LETTERS[column]);
            const rw_dtype *common = rw_dtype_from_letter(table[row][column]);
            ck_assert_ptr_eq(rw_promote(a, b), common);
            ck_assert(rw_can_cast(a, b, RW_CAST_SAFE) == (common == b));
            ck_assert(rw_can_cast(a, b, RW_CAST_NO) == (a == b));
            ck_assert(rw_can_cast(a, b, RW_CAST_EQUIV) == (a == b));
            ck_assert(rw_can_cast(a, b, RW_CAST_UNSAFE));
        }
}
END_TEST

START_TEST(same_kind_narrows_but_never_moves_to_an_earlier_kind) {
    ck_assert(rw_can_cast(rw_float64, rw_float16, RW_CAST_SAME_KIND));
    ck_assert(rw_can_cast(rw_uint64, rw_int8, RW_CAST_SAME_KIND));
    ck_assert(!rw_can_cast(rw_int8, rw_uint64, RW_CAST_SAME_KIND));
    ck_assert(!rw_can_cast(rw_uint8, rw_bool, RW_CAST_SAME_KIND));
    ck_assert(!rw_can_cast(rw_float16, rw_int64, RW_CAST_SAME_KIND));
    ck_assert(!rw_can_cast(rw_complex64, rw_float64, RW_CAST_SAME_KIND));
}
END_TEST

START_TEST(an_opaque_dtype_is_interned_and_casts_only_to_itself) {
    const rw_dtype *seconds, *again, *days;
    char name[] = "<M8[s]";
    assert_ok(rw_dtype_opaque(name, 8, 8, &seconds));
    name[4] = 'D';
    assert_ok(rw_dtype_opaque(name, 8, 8, &days));
    assert_ok(rw_dtype_opaque("<M8[s]", 8, 8, &again));
    ck_assert_ptr_eq(seconds, again);
    ck_assert_str_eq(rw_dtype_name(seconds), "<M8[s]");
    ck_assert(rw_dtype_kind(seconds) == 'V' && seconds->hash != days->hash);
    ck_assert(rw_can_cast(seconds, seconds, RW_CAST_NO));
    ck_assert(!rw_can_cast(seconds, days, RW_CAST_UNSAFE));
    ck_assert(!rw_can_cast(rw_int64, seconds, RW_CAST_UNSAFE));
    ck_assert_ptr_eq(rw_promote(seconds, seconds), seconds);
    ck_assert_ptr_null(rw_promote(seconds, days));
    ck_assert_ptr_null(rw_promote(rw_bool, days));
}
END_TEST

START_TEST(a_bad_opaque_dtype_is_refused) {
    const rw_dtype *dtype;
    assert_ok(rw_dtype_opaque("triple", 12, 4, &dtype));
    assert_fails(rw_dtype_opaque("triple", 24, 8, &dtype), RW_ERR_VALUE, "already has itemsize 12");
    assert_fails(rw_dtype_opaque("odd", 12, 3, &dtype), RW_ERR_VALUE, "alignment is 3");
    assert_fails(rw_dtype_opaque("odd", 12, 0, &dtype), RW_ERR_VALUE, "alignment is 0");
    assert_fails(rw_dtype_opaque("odd", 12, 8, &dtype), RW_ERR_VALUE, "itemsize is 12");
    assert_fails(rw_dtype_opaque("odd", 0, 1, &dtype), RW_ERR_VALUE, "itemsize is 0");
    assert_fails(rw_dtype_opaque("int8", 1, 1, &dtype), RW_ERR_VALUE, "rw_int8");
    assert_fails(rw_dtype_opaque(NULL, 1, 1, &dtype), RW_ERR_VALUE, "needs a name");
}
END_TEST

enum { THREADS = 4, NAMES = 200 };

static void *intern_all(void *results) {
    for (int k = 0; k < NAMES; k++) {
        char name[16];
        snprintf(name, sizeof name, "|S%d", k + 1);
        rw_dtype_opaque(name, k + 1, 1, (const rw_dtype **)results + k);
    }
    return NULL;
}

START_TEST(threads_that_intern_the_same_names_get_the_same_descriptors) {
    const rw_dtype *found[THREADS][NAMES] = {{NULL}};
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        ck_assert_int_eq(pthread_create(&threads[t], NULL, intern_all, found[t]), 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    for (int t = 0; t < THREADS; t++)
        for (int k = 0; k < NAMES; k++)
            ck_assert(found[t][k] && found[t][k] == found[0][k]);
}
END_TEST

START_TEST(a_record_is_copied_interned_and_named_as_in_numpy) {
    char name[] = "at";
    int64_t shape[] = {2, 3};
    rw_member members[] = {{"id", rw_int16, .title = "key"}, {name, rw_float32, 3, 2, shape, NULL}};
    const rw_dtype *record = NULL, *again = NULL;
    assert_ok(rw_dtype_record(2, members, 28, &record));
    assert_ok(rw_dtype_record(2, members, 28, &again));
    ck_assert_ptr_eq(record, again);
    name[0] = 'b';
    shape[0] = 1;
    assert_ok(rw_dtype_record(2, members, 28, &again));
    ck_assert_ptr_ne(record, again);
    ck_assert_str_eq(rw_dtype_name(record),
                     "[(('key', 'id'), '<i2'), ('', '|V1'), ('at', '<f4', (2, 3)), ('', '|V1')]");
    const rw_member *at = rw_dtype_member(record, 1);
    ck_assert(!strcmp(at->name, "at") && at->offset == 3 && at->ndim == 2 && at->shape[0] == 2);
    ck_assert(!rw_dtype_member(record, 2) && !rw_dtype_member(rw_int8, 0));
}
END_TEST

START_TEST(a_bad_record_is_refused) {
    const rw_dtype *record = rw_int8;
    rw_member same_names[] = {{"a", rw_int8, .offset = 0}, {"b", rw_int8, 1, .title = "a"}};
    assert_fails(rw_dtype_record(2, same_names, 2, &record), RW_ERR_VALUE, "more than once");
    assert_fails(rw_dtype_record(2, same_names, 1, &record), RW_ERR_VALUE,
                 "'b' does not lie within");
    assert_fails(rw_dtype_record(1, same_names, 0, &record), RW_ERR_VALUE, "bytes, not 0");
    rw_member huge = {"a", rw_int8, 0, 2, (int64_t[]){INT64_MAX, 2}, NULL};
    assert_fails(rw_dtype_record(1, &huge, 8, &record), RW_ERR_VALUE, "does not lie within");
    assert_fails(rw_dtype_record(1, &(rw_member){.name = "a"}, 8, &record), RW_ERR_VALUE,
                 "a dtype");
    ck_assert_ptr_null(record);
}
END_TEST

TEST_MAIN(a_record_is_copied_interned_and_named_as_in_numpy, a_bad_record_is_refused,
          every_numeric_dtype_is_found_by_letter_and_by_kind, promotion_follows_numpys_table,
          same_kind_narrows_but_never_moves_to_an_earlier_kind,
          an_opaque_dtype_is_interned_and_casts_only_to_itself, a_bad_opaque_dtype_is_refused,
          threads_that_intern_the_same_names_get_the_same_descriptors)
