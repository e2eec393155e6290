#ifndef RW_CORE_CLOCK_H
#define RW_CORE_CLOCK_H

#include <stdint.h>
#include <time.h>

/* Nanoseconds from some fixed moment. */
static inline int64_t rw_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#endif
