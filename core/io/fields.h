/* The 'descr' of a .npy header: a simple dtype, or the list of a record's fields. */
#ifndef RW_CORE_IO_FIELDS_H
#define RW_CORE_IO_FIELDS_H

#include "core/io/cursor.h"
#include "core/io/descr.h"

rw_status rw_cursor_descr(rw_cursor *text, rw_descr *result);

#endif
