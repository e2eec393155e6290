/*
 * The floating-point status register, used directly because <fenv.h> costs as much as a short
 * loop. Vector code raises flags that mean nothing, so a loop saves the register, works out its
 * true exceptions from inputs and results, and puts back the two together.
 */
#ifndef RW_UFUNC_KERNELS_MATH_STATUS_H
#define RW_UFUNC_KERNELS_MATH_STATUS_H

#include <stdint.h>

/* The memory clobbers keep a loop's loads after the save, and its stores before the restore. */
#ifdef __x86_64__
enum { INVALID = 1, DIVIDE = 4, OVERFLOW = 8, UNDERFLOW = 16 };

static inline unsigned read_status(void) {
    unsigned status = 0;
    __asm__ volatile("stmxcsr %0" : "=m"(status) : : "memory");
    return status;
}

static inline void write_status(unsigned status) {
    __asm__ volatile("ldmxcsr %0" : : "m"(status) : "memory");
}
#else
enum { INVALID = 1, DIVIDE = 2, OVERFLOW = 4, UNDERFLOW = 8 };

static inline unsigned read_status(void) {
    uint64_t status = 0;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
    return (unsigned)status;
}

static inline void write_status(unsigned status) {
    __asm__ volatile("msr fpsr, %0" : : "r"((uint64_t)status) : "memory");
}
#endif

enum { EXCEPTIONS = INVALID | DIVIDE | OVERFLOW | UNDERFLOW };

/* Leaves raised exactly the exceptions of `wanted`. Writes only if it must, since that stalls. */
static inline void settle_status(unsigned wanted) {
    unsigned status = read_status();
    if ((status ^ wanted) & EXCEPTIONS)
        write_status((status & ~(unsigned)EXCEPTIONS) | (wanted & EXCEPTIONS));
}

#endif
