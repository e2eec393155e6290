#include "ufunc/dispatch/signature.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

/* The functions that read give NULL, or what they expected to find at `at`. */
typedef struct parser {
    const char *at;
    rw_signature *result;
} parser;

static void skip_blanks(parser *p) {
    while (*p->at == ' ' || *p->at == '\t')
        p->at++;
}

static bool take(parser *p, const char *token) {
    skip_blanks(p);
    size_t length = strlen(token);
    bool found = strncmp(p->at, token, length) == 0;
    p->at += found ? length : 0;
    return found;
}

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static bool is_name_part(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static const char *read_name(parser *p, rw_core_dim *dim) {
    skip_blanks(p);
    *dim = (rw_core_dim){.name = p->at, .size = -1};
    while (is_name_part(p->at[dim->length]))
        dim->length++;
    if (is_digit(*p->at)) {
        char *end = NULL;
        errno = 0;
        dim->size = strtoll(p->at, &end, 10);
        if (errno || !dim->size || end != p->at + dim->length)
            return "a size from 1";
    }
    p->at += dim->length;
    dim->optional = *p->at == '?';
    p->at += dim->optional;
    return dim->length ? NULL : "a dimension's name or size";
}

static bool same_name(const rw_core_dim *a, const rw_core_dim *b) {
    if (a->size > 0 || b->size > 0)
        return a->size == b->size;
    return a->length == b->length && memcmp(a->name, b->name, (size_t)a->length) == 0;
}

static const char *read_dimension(parser *p, int operand) {
    rw_signature *signature = p->result;
    rw_core_dim dim;
    const char *expected = read_name(p, &dim);
    if (expected)
        return expected;
    int index = 0;
    while (index < signature->ndims && !same_name(&signature->dims[index], &dim))
        index++;
    if (index == RW_MAX_CORE_NAMES || signature->counts[operand] == RW_MAX_CORE_DIMS)
        return "at most 16 dimensions for an operand and 32 names in all";
    if (index == signature->ndims)
        signature->dims[signature->ndims++] = dim;
    if (signature->dims[index].optional != dim.optional)
        return "'?' after every use of a name or after none";
    signature->cores[operand][signature->counts[operand]++] = (uint8_t)index;
    return NULL;
}

static const char *read_operand(parser *p, int operand) {
    p->result->counts[operand] = 0;
    if (!take(p, "("))
        return "'('";
    if (take(p, ")"))
        return NULL;
    const char *expected = read_dimension(p, operand);
    while (!expected && take(p, ","))
        expected = read_dimension(p, operand);
    return expected || take(p, ")") ? expected : "',' or ')'";
}

static const char *read_operands(parser *p, int nin, int nargs) {
    for (int k = 0; k < nargs; k++) {
        if (k && !take(p, k == nin ? "->" : ","))
            return k == nin ? "'->'" : "','";
        const char *expected = read_operand(p, k);
        if (expected)
            return expected;
    }
    skip_blanks(p);
    return *p->at ? "the end" : NULL;
}

rw_status rw_parse_signature(const char *operation, const char *text, int nin, int nout,
                             rw_signature *result) {
    parser p = {text, result};
    result->ndims = 0;
    const char *expected = read_operands(&p, nin, nin + nout);
    if (!expected)
        return RW_OK;
    return rw_fail(RW_ERR_VALUE,
                   "%s: expected %s at position %d of the signature \"%s\", which is to have %d "
                   "inputs and %d outputs",
                   operation, expected, (int)(p.at - text), text, nin, nout);
}
