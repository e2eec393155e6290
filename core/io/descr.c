#include "core/io/descr.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

enum { SWAPPED_ORDER = RW_NATIVE_ORDER == '<' ? '>' : '<' };

/* A descr taken apart: "<M8[s]" has order '<', kind 'M', number 8 and suffix "[s]". */
typedef struct parts {
    char order, kind;
    int64_t number;
    const char *suffix;
} parts;

static parts take_apart(const char *text) {
    parts result = {.order = '='};
    if (*text && strchr("<>|=", *text))
        result.order = *text++;
    if (*text)
        result.kind = *text++;
    result.number = isdigit((unsigned char)*text) ? 0 : -1;
    for (; isdigit((unsigned char)*text) && result.number <= INT32_MAX; text++)
        result.number = 10 * result.number + (*text - '0');
    result.suffix = text;
    return result;
}

/* Nothing, or a unit with an optional multiple, such as "[10ms]". */
static bool is_time_suffix(const char *suffix) {
    static const char *const units[] = {"Y]",  "M]",  "W]",  "D]",  "h]",  "m]", "s]",
                                        "ms]", "us]", "ns]", "ps]", "fs]", "as]"};
    if (*suffix != '[')
        return !*suffix;
    const char *unit = suffix + 1 + strspn(suffix + 1, "0123456789");
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (strcmp(unit, units[i]) == 0)
            return true;
    return false;
}

/* The bytes that byte order applies to, which is also the alignment; 0 for an unknown dtype. */
static int scalar_bytes(const parts *descr, const rw_dtype *numeric) {
    const int long_double = sizeof(long double);
    if (descr->kind == 'M' || descr->kind == 'm')
        return descr->number == 8 && is_time_suffix(descr->suffix) ? 8 : 0;
    if (*descr->suffix || descr->number < 0)
        return 0;
    if (numeric)
        return (int)numeric->itemsize / (descr->kind == 'c' ? 2 : 1);
    switch (descr->kind) {
    case 'S':
    case 'V':
        return 1;
    case 'U':
        return 4;
    case 'f':
        return descr->number == long_double ? long_double : 0;
    case 'c':
        return descr->number == 2 * long_double ? long_double : 0;
    default:
        return 0;
    }
}

static int64_t itemsize_of(const parts *descr) {
    return descr->kind == 'U' ? 4 * descr->number : descr->number;
}

static rw_status make_opaque(const parts *descr, char order, int unit, const rw_dtype **result) {
    char name[RW_DESCR_BYTES];
    snprintf(name, sizeof name, "%c%c%" PRId64 "%s", order, descr->kind, descr->number,
             descr->suffix);
    return rw_dtype_opaque(name, itemsize_of(descr), unit, result);
}

rw_status rw_descr_parse(const char *text, rw_descr *result) {
    parts descr = take_apart(text);
    if (descr.kind == 'O')
        return rw_fail(RW_ERR_FORMAT, "it holds pickled Python objects, which are never loaded");
    const rw_dtype *numeric = rw_dtype_from_kind(descr.kind, descr.number);
    int unit = strlen(text) < RW_DESCR_BYTES - 1 ? scalar_bytes(&descr, numeric) : 0;
    if (!unit)
        return rw_fail(RW_ERR_FORMAT, "its dtype '%.100s' is unknown", text);
    int64_t itemsize = itemsize_of(&descr);
    if (itemsize < 1 || itemsize > INT32_MAX)
        return rw_fail(RW_ERR_UNSUPPORTED, "elements of dtype '%s' are empty or past 2 GiB", text);
    rw_status status = RW_OK;
    result->dtype = numeric;
    if (!numeric)
        status = make_opaque(&descr, unit > 1 ? RW_NATIVE_ORDER : '|', unit, &result->dtype);
    result->stored = result->dtype;
    if (!status && descr.order == SWAPPED_ORDER && unit > 1)
        status = make_opaque(&descr, SWAPPED_ORDER, unit, &result->stored);
    return status;
}

int rw_swap_unit(const rw_dtype *stored) {
    return stored->name[0] == SWAPPED_ORDER ? (int)stored->alignment : 0;
}

char rw_descr_kind(const rw_dtype *dtype) {
    parts descr = take_apart(dtype->name);
    bool is_descr = strlen(dtype->name) < RW_DESCR_BYTES &&
                    itemsize_of(&descr) == dtype->itemsize &&
                    scalar_bytes(&descr, rw_dtype_from_kind(descr.kind, descr.number));
    return is_descr ? descr.kind : '\0';
}

rw_status rw_descr_check(const rw_dtype *dtype) {
    if (dtype->scrambled)
        return rw_fail(RW_ERR_VALUE, "a .npy file cannot hold a record whose fields overlap or "
                                     "are out of order: cast it to one whose fields are in order");
    rw_status status = RW_OK;
    for (int i = 0; i < dtype->member_count && !status; i++)
        status = rw_descr_check(dtype->members[i].dtype);
    if (dtype->type != RW_TYPE_OPAQUE || dtype->depth || rw_descr_kind(dtype))
        return status;
    return rw_fail(RW_ERR_TYPE,
                   "the dtype '%s' has no .npy form: describe its fields with rw_dtype_record, or "
                   "save the bytes as '|V%" PRId64 "'",
                   dtype->name, dtype->itemsize);
}
