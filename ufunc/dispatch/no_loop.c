#include "ufunc/dispatch/no_loop.h"

#include <stdio.h>
#include <string.h>

#include "core/base/error.h"

const char *rw_input_name(const rw_request *asked, int k) {
    static const char *const weak_names[] = {NULL, "Python int", "Python float", "Python complex"};
    return asked->weak[k] ? weak_names[asked->weak[k]] : asked->inputs[k]->name;
}

static void append(rw_text *list, const char *separator, const char *name) {
    size_t used = strlen(list->text);
    snprintf(list->text + used, sizeof list->text - used, "%s%s", separator, name);
}

/* Whole loops only, as many as fit. */
static rw_text list_loops(const rw_ufunc *ufunc) {
    rw_text list = {""};
    append(&list, ufunc->nloops ? "its loops are " : "it has no loops yet", "");
    for (int index = 0; index < ufunc->nloops; index++) {
        rw_text loop = {""};
        for (int k = 0; k < ufunc->nin + ufunc->nout; k++) {
            const char *separator = k == ufunc->nin ? " -> " : ", ";
            append(&loop, k ? separator : "(", ufunc->loops[index].dtypes[k]->name);
        }
        append(&loop, ")", "");
        if (index && strlen(list.text) + strlen(loop.text) + sizeof ", , ..." > sizeof list.text) {
            append(&list, ", ", "...");
            break;
        }
        append(&list, index ? ", " : "", loop.text);
    }
    return list;
}

static rw_text advise(const rw_request *asked, bool all_bool) {
    if (asked->ufunc->is_users)
        return list_loops(asked->ufunc);
    return all_bool ? (rw_text){"use a logical ufunc, or cast to an integer dtype"}
                    : (rw_text){"choose dtypes that the ufunc's `types` lists"};
}

rw_status rw_fail_no_loop(const rw_request *asked, const char *suffix, bool all_bool) {
    const rw_ufunc *ufunc = asked->ufunc;
    rw_text inputs = {""}, fixed = {""};
    for (int k = 0; k < ufunc->nin; k++)
        append(&inputs, k ? ", " : "", rw_input_name(asked, k));
    for (int k = 0; asked->fixed && k < ufunc->nin + ufunc->nout; k++) {
        const char *separator = k == ufunc->nin ? " -> " : ", ";
        append(&fixed, k ? separator : " with the signature ",
               asked->fixed[k] ? asked->fixed[k]->name : "any");
    }
    return rw_fail(RW_ERR_TYPE, "%s%s: no loop for the input types (%s)%s; %s", ufunc->name, suffix,
                   inputs.text, fixed.text, advise(asked, all_bool).text);
}

rw_status rw_fail_cast(const rw_ufunc *ufunc, int k, const char *from, const rw_dtype *to,
                       rw_casting casting) {
    static const char *const rules[] = {"same_kind", "no", "equiv", "safe", "unsafe"};
    bool is_input = k < ufunc->nin;
    return rw_fail(RW_ERR_TYPE, "%s: cannot cast %s %d from %s to %s with casting rule '%s'; %s",
                   ufunc->name, is_input ? "input" : "output", is_input ? k : k - ufunc->nin, from,
                   to->name, rules[casting],
                   casting == RW_CAST_UNSAFE ? "an opaque dtype casts only to itself"
                                             : "use other dtypes or a looser `casting`");
}
