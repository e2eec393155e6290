/* Reversing the bytes of numbers, as an elementwise call that joins the program of its reader. */
#include <string.h>

#include "core/array/check.h"
#include "core/ops/map/map.h"

static inline void reverse(char *to, const char *from, int64_t unit) {
    char bytes[RW_LARGEST_NUMBER];
    for (int64_t i = 0; i < unit; i++)
        bytes[i] = from[unit - 1 - i];
    memcpy(to, bytes, (size_t)unit);
}

#define REVERSE(BITS, to, from)                                                                    \
    do {                                                                                           \
        uint##BITS##_t value;                                                                      \
        memcpy(&value, from, sizeof value);                                                        \
        value = __builtin_bswap##BITS(value);                                                      \
        memcpy(to, &value, sizeof value);                                                          \
    } while (0)

static void swap(char **args, const intptr_t *dimensions, const intptr_t *steps, void *data) {
    const rw_dtype *dtype = data;
    const int64_t unit = dtype->alignment, count = dimensions[0];
    const intptr_t from_step = steps[0], to_step = steps[1];
    for (int64_t offset = 0; offset < dtype->itemsize; offset += unit) {
        const char *from = args[0] + offset;
        char *to = args[1] + offset;
        for (int64_t i = 0; i < count; i++, from += from_step, to += to_step)
            if (unit == sizeof(uint64_t))
                REVERSE(64, to, from);
            else if (unit == sizeof(uint32_t))
                REVERSE(32, to, from);
            else if (unit == sizeof(uint16_t))
                REVERSE(16, to, from);
            else
                reverse(to, from, unit);
    }
}

rw_status rw_byteswap(const rw_array *array, const rw_dtype *dtype, rw_array **result) {
    rw_status status = rw_check_handles("byteswap", array, result);
    if (status)
        return status;
    const rw_dtype *from = array->dtype, *to = dtype ? dtype : from;
    if (from->depth || from->alignment > RW_LARGEST_NUMBER)
        return rw_fail(RW_ERR_TYPE, "byteswap: %s is not made of like numbers; swap each field",
                       from->name);
    if (to->itemsize != from->itemsize)
        return rw_fail(RW_ERR_TYPE, "byteswap: %s and %s differ in size", from->name, to->name);
    rw_loop loop = {.function = swap,
                    .data = (void *)from,
                    .name = "byteswap",
                    .nin = 1,
                    .nout = 1,
                    .flags = RW_LOOP_BUILTIN | RW_LOOP_QUIET,
                    .dtypes = {from, to}};
    return rw_map(&(rw_map_call){loop.name, &loop, .inputs = &array}, result);
}
