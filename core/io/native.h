/* Elements as a file holds them, made fit for loops. */
#ifndef RW_CORE_IO_NATIVE_H
#define RW_CORE_IO_NATIVE_H

#include "core/base/context.h"
#include "core/io/descr.h"

/* Turns packed elements of `descr->stored` into `descr->dtype`, and makes every true bool a 1. */
rw_status rw_make_native(rw_context *ctx, const rw_descr *descr, char *data, int64_t count);

#endif
