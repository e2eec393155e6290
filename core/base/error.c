#include "core/base/error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local rw_error latest;

bool (*rw_allocation_fault)(void);

rw_error *rw_thread_error(void) { return &latest; }
const char *rw_last_error(void) { return latest.message; }
int rw_last_errno(void) { return latest.system_code; }
const char *rw_version(void) { return RW_VERSION_TEXT; }

void rw_set_error(rw_status status, int system_code, const char *format, ...) {
    /* Built in a separate buffer, because an argument may be the previous message. */
    rw_error error = {.status = status, .system_code = system_code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    if (system_code) {
        size_t used = strlen(error.message);
        snprintf(error.message + used, sizeof error.message - used, ": %s", strerror(system_code));
    }
    latest = error;
}

rw_text rw_shape_text(int ndim, const int64_t *shape) {
    enum { LONGEST_ENTRY = 28 };
    rw_text result = {"("};
    size_t used = 1;
    int axis = 0;
    for (; axis < ndim && used + LONGEST_ENTRY < sizeof result.text; axis++)
        used += (size_t)snprintf(result.text + used, LONGEST_ENTRY, "%s%" PRId64, axis ? ", " : "",
                                 shape[axis]);
    const char *end = ndim == 1 ? ",)" : ")";
    snprintf(result.text + used, sizeof result.text - used, "%s", axis < ndim ? ", ...)" : end);
    return result;
}

rw_status rw_read_options(const char *operation, const void *given, void *full, size_t size) {
    memset(full, 0, size);
    if (!given)
        return RW_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof given_size || given_size > size)
        return rw_fail(RW_ERR_VALUE,
                       "%s: the options' size is %zu, but this library's is %zu; "
                       "make them with RW_OPTIONS and this library's header",
                       operation, given_size, size);
    memcpy(full, given, given_size);
    return RW_OK;
}

rw_status rw_check_axis(const char *operation, int axis, int ndim, int *result) {
    if (axis < -ndim || axis >= ndim)
        return rw_fail(RW_ERR_AXIS, "%s: axis %d is out of bounds for array of dimension %d",
                       operation, axis, ndim);
    *result = axis < 0 ? axis + ndim : axis;
    return RW_OK;
}

rw_status rw_allocate(int64_t count, int64_t itemsize, void *pointer_to_result) {
    size_t items = count > 0 ? (size_t)count : 1, each = itemsize > 0 ? (size_t)itemsize : 1;
    void *memory = rw_may_allocate() ? calloc(items, each) : NULL;
    memcpy(pointer_to_result, &memory, sizeof memory);
    if (!memory)
        return rw_fail(RW_ERR_MEMORY, "cannot allocate %" PRId64 " items of %" PRId64 " bytes",
                       count, itemsize);
    return RW_OK;
}

rw_status rw_allocate_raw(size_t bytes, void *pointer_to_result) {
    void *memory = rw_may_allocate() ? malloc(bytes) : NULL;
    memcpy(pointer_to_result, &memory, sizeof memory);
    return memory ? RW_OK : rw_fail(RW_ERR_MEMORY, "cannot allocate %zu bytes", bytes);
}
