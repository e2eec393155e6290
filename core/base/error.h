/* Recording a failure for rw_last_error, and the checks that every entry point shares. */
#ifndef RW_CORE_ERROR_H
#define RW_CORE_ERROR_H

#include "rankwise/base.h"

enum { RW_MESSAGE_BYTES = 640 };

/* A failure as plain data, so that it can pass between threads and ranks. */
typedef struct rw_error {
    rw_status status;
    int system_code;
    bool agreed;  /* it came from an agreement, so every rank has it */
    bool settled; /* an agreement has come since */
    char message[RW_MESSAGE_BYTES];
} rw_error;

/* This thread's latest failure. */
rw_error *rw_thread_error(void);

void rw_set_error(rw_status status, int system_code, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));

/* Records a message and gives `status`. A macro, so that analysers see the value. */
#define rw_fail(status, ...) (rw_set_error((status), 0, __VA_ARGS__), (status))

/* The same for RW_ERR_IO. The text of the errno value `code` is appended. */
#define rw_fail_system(code, ...) (rw_set_error(RW_ERR_IO, (code), __VA_ARGS__), RW_ERR_IO)

/* A shape as Python prints it, for messages: `rw_shape_text(ndim, shape).text`. */
typedef struct rw_text {
    char text[200];
} rw_text;
rw_text rw_shape_text(int ndim, const int64_t *shape);

/* Copies a caller's options, which may be NULL or from an older header, over a zeroed `full`. */
rw_status rw_read_options(const char *operation, const void *given, void *full, size_t size);

/* Turns an axis that may count from the end into one from 0, or fails with RW_ERR_AXIS. */
rw_status rw_check_axis(const char *operation, int axis, int ndim, int *result);

/* For tests. If set, it is asked before every allocation, which fails if it gives true. */
extern bool (*rw_allocation_fault)(void);
static inline bool rw_may_allocate(void) { return !rw_allocation_fault || !rw_allocation_fault(); }

/* Zeroed scratch memory for `count` items, released by free(). Never NULL on success. */
rw_status rw_allocate(int64_t count, int64_t itemsize, void *pointer_to_result);

/* The same without zeroing, for small objects on hot paths. */
rw_status rw_allocate_raw(size_t bytes, void *pointer_to_result);

#endif
