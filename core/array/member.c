/* Views of a record's fields, by name. */
#include <string.h>

#include "core/array/check.h"
#include "core/base/hash.h"

static const rw_member *find_member(const rw_dtype *dtype, const char *name) {
    for (int i = 0; i < dtype->member_count; i++) {
        const rw_member *member = &dtype->members[i];
        if (strcmp(member->name, name) == 0 || (member->title && strcmp(member->title, name) == 0))
            return member;
    }
    return NULL;
}

static void narrow(rw_array *view, const rw_member *member) {
    int64_t stride = member->dtype->itemsize;
    for (int axis = member->ndim - 1; axis >= 0; stride *= member->shape[axis--]) {
        view->shape[view->ndim + axis] = member->shape[axis];
        view->strides[view->ndim + axis] = view->whole_strides[view->ndim + axis] = stride;
    }
    view->ndim += member->ndim;
    view->dtype = member->dtype;
    view->offset += member->offset;
    view->whole_offset += member->offset;
    view->tag = rw_hash(view->tag, (uint64_t)member->offset);
}

rw_status rw_member_view(const rw_array *array, const char *name, rw_array **result) {
    rw_status status = rw_check_handles("field", name ? array : NULL, result);
    if (status || !name)
        return status;
    const rw_member *member = find_member(array->dtype, name);
    if (!member)
        return rw_fail(RW_ERR_VALUE, "no field of name %s", name);
    if (array->ndim + member->ndim > RW_MAX_DIMS)
        return rw_fail(RW_ERR_VALUE, "field: the view of '%s' would have more than %d dimensions",
                       name, RW_MAX_DIMS);
    status = rw_array_share(array, result);
    if (!status)
        narrow(*result, member);
    return status;
}
