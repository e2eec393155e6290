/* What is computed from each string alone: lengths, comparisons and fields. */
#include <inttypes.h>
#include <string.h>

#include "core/array/check.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"
#include "core/comm/profile.h"
#include "core/exec/parallel.h"
#include "core/ops/strings/column.h"

enum { ROWS_PER_TASK = 4096, WORK_PER_ROW = 16 };

typedef struct job {
    rw_rows rows, other;
    void *result;
    rw_strings_test test;
    int64_t start, end, index;
    rw_string separator;
} job;

static int64_t end_of_task(const job *work, int64_t task) {
    return rw_min(work->rows.count, (task + 1) * ROWS_PER_TASK);
}

static rw_status run(rw_context *ctx, rw_task task, job *work) {
    return rw_parallel_for(ctx, NULL, rw_threads_for(ctx, work->rows.count * WORK_PER_ROW),
                           rw_divide_up(work->rows.count, ROWS_PER_TASK), task, work);
}

/* Runs a task that fills a new vector. Local. */
static rw_status run_into_vector(const rw_strings *strings, const rw_dtype *dtype,
                                 uint64_t arguments, rw_task task, job *work, rw_array **result) {
    rw_context *ctx = strings->starts->ctx;
    rw_status status = rw_column_vector(strings, dtype, arguments, result);
    if (!status) {
        work->rows = rw_rows_of(strings);
        work->result = (*result)->buffer->data;
        status = run(ctx, task, work);
    }
    return rw_array_keep_if(rw_defer_error(ctx, status), result);
}

static bool continues_a_character(char byte) { return (byte & 0xC0) == 0x80; }

static int64_t count_characters(rw_string span) {
    int64_t count = span.length, i = 0;
    for (uint64_t word = 0; i + 8 <= span.length; i += 8) {
        memcpy(&word, span.text + i, sizeof word);
        /* A 1 in each byte that starts with the bits 10; the product adds those up. */
        count -=
            (int64_t)((word >> 7 & ~word >> 6 & 0x0101010101010101U) * 0x0101010101010101U >> 56);
    }
    for (; i < span.length; i++)
        count -= continues_a_character(span.text[i]);
    return count;
}

static void count_lengths(void *state, int64_t task, int thread) {
    (void)thread;
    const job work = *(const job *)state;
    for (int64_t row = task * ROWS_PER_TASK; row < end_of_task(&work, task); row++)
        ((int64_t *)work.result)[row] = count_characters(rw_row(work.rows, row));
}

rw_status rw_strings_length(const rw_strings *strings, rw_array **result) {
    rw_status status = rw_check_handles("str_len", strings, result);
    RW_PROFILED(status ? NULL : strings->starts->ctx, "str_len");
    return status ? status
                  : run_into_vector(strings, rw_int64, 1, count_lengths, &(job){0}, result);
}

static rw_string skip_characters(rw_string span, int64_t count) {
    int64_t at = 0;
    for (; count > 0 && at < span.length; count--)
        for (at++; at < span.length && continues_a_character(span.text[at]);)
            at++;
    return (rw_string){span.text + at, span.length - at};
}

/* As in Python, a start past the end leaves nothing to match, not even an empty string. */
static bool clip(rw_string *span, int64_t start, int64_t end) {
    int64_t count = count_characters(*span);
    start = start < 0 ? rw_max(0, start + count) : start;
    end = end < 0 ? rw_max(0, end + count) : rw_min(end, count);
    *span = skip_characters(*span, rw_min(start, count));
    span->length -= skip_characters(*span, rw_max(0, end - start)).length;
    return start <= end;
}

static bool same_bytes(const char *text, rw_string span) {
    return !span.length || (*text == *span.text && !memcmp(text, span.text, (size_t)span.length));
}

/* The order of UTF-8's bytes is that of its code points. */
static int64_t order(rw_string a, rw_string b) {
    int common = memcmp(a.text, b.text, (size_t)rw_min(a.length, b.length));
    return common ? common : a.length - b.length;
}

static inline bool passes(rw_strings_test test, rw_string a, rw_string b) {
    switch (test) {
    case RW_STRINGS_EQUAL:
    case RW_STRINGS_NOT_EQUAL:
        return (a.length == b.length && same_bytes(a.text, b)) == (test == RW_STRINGS_EQUAL);
    case RW_STRINGS_LESS:
    case RW_STRINGS_GREATER_EQUAL:
        return (order(a, b) < 0) == (test == RW_STRINGS_LESS);
    case RW_STRINGS_GREATER:
    case RW_STRINGS_LESS_EQUAL:
        return (order(a, b) > 0) == (test == RW_STRINGS_GREATER);
    case RW_STRINGS_STARTS_WITH:
        return a.length >= b.length && same_bytes(a.text, b);
    default:
        return a.length >= b.length && same_bytes(a.text + (a.length - b.length), b);
    }
}

static void match(void *state, int64_t task, int thread) {
    (void)thread;
    const job work = *(const job *)state;
    bool whole = !work.start && work.end == INT64_MAX;
    for (int64_t row = task * ROWS_PER_TASK; row < end_of_task(&work, task); row++) {
        rw_string span = rw_row(work.rows, row);
        bool within =
            whole || clip(&span, work.start, work.end) || work.test < RW_STRINGS_STARTS_WITH;
        ((bool *)work.result)[row] = within && passes(work.test, span, rw_row(work.other, row));
    }
}

static rw_status check_match(const rw_array *own, rw_strings_test test, const rw_array *other) {
    if ((unsigned)test > RW_STRINGS_ENDS_WITH)
        return rw_fail(RW_ERR_VALUE, "match: %d is not an rw_strings_test", (int)test);
    if (other->shape[0] != own->shape[0] && other->shape[0] != 1)
        return rw_fail(RW_ERR_VALUE,
                       "operands could not be broadcast together with shapes (%" PRId64
                       ",) (%" PRId64 ",)",
                       own->shape[0], other->shape[0]);
    return rw_check_same_context("match", own, other);
}

/* Sets `*result` to a copy of `other` if this rank may lack rows of it. Collective only then. */
static rw_status fetch(const rw_array *own, const rw_strings *other, rw_strings **result) {
    const rw_array *starts = other->starts;
    if (!rw_is_split(starts) || rw_layout_equal(own->layout, starts->layout))
        return RW_OK;
    if (!rw_is_split(own) || starts->shape[0] != own->shape[0])
        return rw_strings_gather(other, RW_ALL_RANKS, result);
    return rw_column_relayout(RW_OK, "match of strings", other, own->layout, result);
}

rw_status rw_strings_match(const rw_strings *strings, rw_strings_test test, const rw_strings *other,
                           int64_t start, int64_t end, rw_array **result) {
    rw_strings *fetched = NULL;
    rw_status status = rw_check_handles("match", other ? strings : NULL, result);
    if (status || !other)
        return status;
    RW_PROFILED(strings->starts->ctx, "comparison of strings");
    status = check_match(strings->starts, test, other->starts);
    if (!status)
        status = fetch(strings->starts, other, &fetched);
    if (status)
        return status;
    const int64_t arguments[] = {test, start, end, (int64_t)other->starts->tag};
    other = fetched ? fetched : other;
    job work = {.other = rw_rows_of(other), .test = test, .start = start, .end = end};
    if (rw_strings_size(other) == 1)
        work.other.step = 0;
    else if (!rw_is_split(other->starts))
        work.other.starts += rw_local_start(strings->starts, 0) * work.other.step;
    status =
        run_into_vector(strings, rw_bool, rw_hash_values(2, 4, arguments), match, &work, result);
    if (fetched)
        status = rw_agree(strings->starts->ctx, status, "match of strings", 0);
    rw_strings_free(fetched);
    return rw_array_keep_if(status, result);
}

/* Takes the first field off `*rest`, whose text becomes NULL after the last one. */
static rw_string next_field(rw_string *rest, rw_string separator) {
    rw_string field = *rest;
    const char *found =
        separator.length == 1
            ? memchr(field.text, *separator.text, (size_t)field.length)
            : memmem(field.text, (size_t)field.length, separator.text, (size_t)separator.length);
    if (found)
        field.length = found - field.text;
    rest->text = found ? found + separator.length : NULL;
    rest->length -= field.length + separator.length;
    return field;
}

static int64_t fields_in(rw_string rest, rw_string separator) {
    int64_t count = 0;
    for (; rest.text; count++)
        next_field(&rest, separator);
    return count;
}

/* Counts from the left, since a separator that overlaps itself cuts differently from the right. */
static rw_string field_of(rw_string rest, rw_string separator, int64_t index) {
    rw_string nothing = {rest.text, 0};
    if (index < 0)
        index += fields_in(rest, separator);
    for (; index > 0 && rest.text; index--)
        next_field(&rest, separator);
    return index || !rest.text ? nothing : next_field(&rest, separator);
}

static void pick_fields(void *state, int64_t task, int thread) {
    (void)thread;
    const job work = *(const job *)state;
    for (int64_t row = task * ROWS_PER_TASK; row < end_of_task(&work, task); row++) {
        rw_string field = field_of(rw_row(work.rows, row), work.separator, work.index);
        int64_t *pair = (int64_t *)work.result + 2 * row;
        pair[0] = field.text - work.rows.bytes;
        pair[1] = pair[0] + field.length;
    }
}

static void count_fields(void *state, int64_t task, int thread) {
    (void)thread;
    const job work = *(const job *)state;
    for (int64_t row = task * ROWS_PER_TASK; row < end_of_task(&work, task); row++)
        ((int64_t *)work.result)[row] = fields_in(rw_row(work.rows, row), work.separator);
}

static rw_status read_separator(const char *separator, int64_t length, uint64_t *hash) {
    if (!separator || length < 1)
        return rw_fail(RW_ERR_VALUE, "split: empty separator");
    for (int64_t i = 0; i < length; i++)
        *hash = rw_hash(*hash, (unsigned char)separator[i]);
    return RW_OK;
}

rw_status rw_strings_field(const rw_strings *strings, const char *separator, int64_t length,
                           int64_t index, rw_strings **result) {
    uint64_t hash = (uint64_t)index;
    rw_status status = rw_check_column("split", strings, result);
    if (!status)
        status = read_separator(separator, length, &hash);
    if (status)
        return status;
    RW_PROFILED(strings->starts->ctx, "split of strings");
    const rw_array *starts = strings->starts;
    rw_column_spec spec = {starts->shape[0], starts->layout, rw_hash(starts->tag, hash), true};
    int64_t *pairs = NULL;
    status = rw_column_create(strings->bytes, spec, &pairs, result);
    job work = {rw_rows_of(strings), .result = pairs, .index = index, {separator, length}};
    if (!status)
        status = run(starts->ctx, pick_fields, &work);
    return rw_column_keep_if(rw_defer_error(starts->ctx, status), result);
}

rw_status rw_strings_count_fields(const rw_strings *strings, const char *separator, int64_t length,
                                  rw_array **result) {
    uint64_t hash = 3;
    rw_status status = rw_check_handles("split", strings, result);
    if (!status)
        status = read_separator(separator, length, &hash);
    RW_PROFILED(status ? NULL : strings->starts->ctx, "split of strings");
    job work = {.separator = {separator, length}};
    return status ? status : run_into_vector(strings, rw_int64, hash, count_fields, &work, result);
}
