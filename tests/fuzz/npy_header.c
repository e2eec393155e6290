/* A libFuzzer target for the parser of .npy headers. docs/building.md says how to run it. */
#include <stdlib.h>
#include <string.h>

#include "core/io/header.h"

static void require(bool holds) {
    if (!holds)
        abort();
}

/* What was read can be written, and reads back the same. */
static void check_round_trip(rw_header *header) {
    char *bytes = NULL;
    rw_header again;
    require(rw_header_format(header, &bytes) == RW_OK);
    require(rw_header_parse(bytes, INT64_MAX, &again) == RW_OK);
    require(again.descr.dtype == header->descr.dtype && again.descr.stored == again.descr.dtype);
    require(again.fortran_order == header->fortran_order && again.ndim == header->ndim);
    require(memcmp(again.shape, header->shape, sizeof again.shape) == 0);
    free(bytes);
}

static void check_file(const char *bytes, size_t size, int64_t file_bytes) {
    rw_header header;
    rw_status status = rw_header_parse(bytes, file_bytes, &header);
    if (status) {
        require(status == RW_ERR_FORMAT || status == RW_ERR_UNSUPPORTED);
        return;
    }
    long double data_bytes = (long double)header.descr.dtype->itemsize;
    for (int axis = 0; axis < header.ndim; axis++)
        data_bytes *= (long double)header.shape[axis];
    require(header.length <= (int64_t)size && header.length + data_bytes <= file_bytes);
    require(header.descr.stored->itemsize == header.descr.dtype->itemsize);
    check_round_trip(&header);
}

/* The input is tried as a file, and as the text of a header in both encodings. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_file((const char *)data, size, (int64_t)size);
    char *framed = malloc(RW_HEADER_PREFIX_BYTES + size);
    memcpy(framed + RW_HEADER_PREFIX_BYTES, data, size);
    for (char major = 2; major <= 3; major++) {
        const char prefix[RW_HEADER_PREFIX_BYTES] = {'\x93',
                                                     'N',
                                                     'U',
                                                     'M',
                                                     'P',
                                                     'Y',
                                                     major,
                                                     0,
                                                     (char)size,
                                                     (char)(size >> 8),
                                                     (char)(size >> 16)};
        memcpy(framed, prefix, sizeof prefix);
        check_file(framed, sizeof prefix + size, (int64_t)1 << 40);
    }
    free(framed);
    return 0;
}
