/* What the code that walks records shares. */
#ifndef RW_CORE_RECORD_H
#define RW_CORE_RECORD_H

#include "core/base/dtype.h"
#include "core/base/writer.h"

enum { RW_SUBARRAY_DIMS = 32 };

/* The bytes of a field, or -1 if an extent is negative or they would not fit in a record. */
int64_t rw_member_bytes(const rw_member *member);

/* Whether NumPy would take the field for padding if a .npy header listed it. */
bool rw_reads_as_padding(const rw_member *member);

/* Writes a dtype as the Python value that a .npy header has for it. */
void rw_write_descr(rw_writer *writer, const rw_dtype *dtype);

#endif
