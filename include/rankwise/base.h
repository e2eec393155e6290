/* Handles, status codes and option structs. */
#ifndef RANKWISE_BASE_H
#define RANKWISE_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define RW_API extern "C" __attribute__((visibility("default")))
#else
#define RW_API extern __attribute__((visibility("default")))
#endif

typedef struct rw_context rw_context;
typedef struct rw_dtype rw_dtype;
typedef struct rw_array rw_array;
typedef struct rw_ufunc rw_ufunc;

typedef enum rw_status {
    RW_OK = 0,
    RW_ERR_VALUE,       /**< a bad argument, or shapes that do not fit */
    RW_ERR_TYPE,        /**< no loop for these dtypes, or a cast that is not allowed */
    RW_ERR_AXIS,        /**< an axis out of range */
    RW_ERR_INDEX,       /**< an index out of range */
    RW_ERR_OVERFLOW,    /**< an integer scalar that does not fit its dtype */
    RW_ERR_EMPTY,       /**< a reduction of nothing, with no starting value */
    RW_ERR_MEMORY,      /**< an allocation failed */
    RW_ERR_IO,          /**< the system refused a file operation: see rw_last_errno */
    RW_ERR_FORMAT,      /**< a file is malformed or truncated */
    RW_ERR_UNSUPPORTED, /**< valid in NumPy, but not here */
    RW_ERR_KERNEL,      /**< a user's loop reported a failure */
    RW_ERR_MISMATCH,    /**< the ranks made different calls; the context takes no more */
    RW_ERR_MPI          /**< MPI is not running, or returned an error */
} rw_status;

/** The message of this thread's latest failure. Local. Valid until the thread's next call. */
RW_API const char *rw_last_error(void);

/** The `errno` behind this thread's latest failure, or 0 if it had none. Local. */
RW_API int rw_last_errno(void);

/** The library's version, as "major.minor.patch". Local. */
RW_API const char *rw_version(void);

/**
 * A pointer to an options struct: `RW_OPTIONS(rw_reduce_options, .keepdims = true)`.
 *
 * Every options struct starts with its own size, so that it can grow, and zero is the default of
 * every other field. In C++, zero the struct and set `size` yourself.
 */
#define RW_OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

#endif
