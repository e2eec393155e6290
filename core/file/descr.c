#include "core/file/descr.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

enum { NATIVE_ORDER = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>' };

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

rw_status rw_descr_parse(const char *text, rw_descr *result) {
    parts descr = take_apart(text);
    if (descr.kind == 'O')
        return rw_fail(RW_ERR_FORMAT, "it holds pickled Python objects, which are never loaded");
    const rw_dtype *numeric = rw_dtype_from_kind(descr.kind, descr.number);
    int unit = strlen(text) < RW_DESCR_BYTES - 1 ? scalar_bytes(&descr, numeric) : 0;
    if (!unit)
        return rw_fail(RW_ERR_FORMAT, "its dtype '%s' is unknown", text);
    int64_t itemsize = descr.kind == 'U' ? 4 * descr.number : descr.number;
    if (itemsize < 1 || itemsize > INT32_MAX)
        return rw_fail(RW_ERR_UNSUPPORTED, "elements of dtype '%s' are empty or past 2 GiB", text);
    bool foreign = (descr.order == '<' || descr.order == '>') && descr.order != NATIVE_ORDER;
    *result = (rw_descr){numeric, foreign && unit > 1 ? unit : 0};
    if (numeric)
        return RW_OK;
    char name[RW_DESCR_BYTES];
    snprintf(name, sizeof name, "%c%c%" PRId64 "%s", unit > 1 ? NATIVE_ORDER : '|', descr.kind,
             descr.number, descr.suffix);
    return rw_dtype_opaque(name, itemsize, unit, &result->dtype);
}

rw_status rw_descr_format(const rw_dtype *dtype, char text[RW_DESCR_BYTES]) {
    if (dtype->type != RW_TYPE_OPAQUE) {
        snprintf(text, RW_DESCR_BYTES, "%c%c%d", dtype->itemsize > 1 ? NATIVE_ORDER : '|',
                 dtype->kind, (int)dtype->itemsize);
        return RW_OK;
    }
    parts descr = take_apart(dtype->name);
    int64_t itemsize = descr.kind == 'U' ? 4 * descr.number : descr.number;
    if (strlen(dtype->name) >= RW_DESCR_BYTES || itemsize != dtype->itemsize ||
        !scalar_bytes(&descr, rw_dtype_from_kind(descr.kind, descr.number)))
        return rw_fail(RW_ERR_TYPE,
                       "the dtype '%s' has no .npy form: save the fields of a record one by one, "
                       "or the bytes as '|V%" PRId64 "'",
                       dtype->name, dtype->itemsize);
    snprintf(text, RW_DESCR_BYTES, "%s", dtype->name);
    return RW_OK;
}
