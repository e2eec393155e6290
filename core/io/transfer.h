/* Moving an array's elements to or from a file that holds them in C order. */
#ifndef RW_CORE_IO_TRANSFER_H
#define RW_CORE_IO_TRANSFER_H

#include "core/io/pages.h"

/* Reads from byte `start` on. Collective: closes the file and shares the outcome. */
rw_status rw_read_elements(rw_file *file, int64_t start, const rw_array *array);

/*
 * Writes the header and then the elements, and closes the file. For a split array it is collective,
 * and shares the outcome; otherwise it is local.
 */
rw_status rw_write_elements(rw_file *file, rw_pages *pages, const char *header,
                            int64_t header_bytes, const rw_array *array);

#endif
