/* The instruction set that this process runs its kernels on. */
#ifndef RW_CORE_ISA_H
#define RW_CORE_ISA_H

#include "rankwise/base.h"

typedef enum rw_isa { RW_ISA_BASELINE, RW_ISA_AVX2, RW_ISA_AVX512 } rw_isa;

/* The best that the processor has, or the one that `RW_ISA` names. Fixed at the first call. */
rw_isa rw_isa_chosen(void);
const char *rw_isa_name(void);

/* Fails if `RW_ISA` names a set that is unknown or that this processor lacks. */
rw_status rw_isa_check(void);

/*
 * Files in a `kernels` folder are compiled once per set, with RW_ISA_SUFFIX defined. They export
 * plain tables as RW_PER_ISA(name); other code declares those and picks one.
 */
#define RW_JOIN_(a, b) a##_##b
#define RW_JOIN(a, b) RW_JOIN_(a, b)
#define RW_PER_ISA(name) RW_JOIN(name, RW_ISA_SUFFIX)

#if defined(__x86_64__) && defined(RW_WITHOUT_AVX512)
#define RW_DECLARE_PER_ISA(type, name) extern const type name##_baseline, name##_avx2
#define RW_PICK_ISA(name) (rw_isa_chosen() == RW_ISA_AVX2 ? &name##_avx2 : &name##_baseline)
#elif defined(__x86_64__)
#define RW_DECLARE_PER_ISA(type, name) extern const type name##_baseline, name##_avx2, name##_avx512
#define RW_PICK_ISA(name)                                                                          \
    (rw_isa_chosen() == RW_ISA_AVX512 ? &name##_avx512                                             \
     : rw_isa_chosen() == RW_ISA_AVX2 ? &name##_avx2                                               \
                                      : &name##_baseline)
#else
#define RW_DECLARE_PER_ISA(type, name) extern const type name##_baseline
#define RW_PICK_ISA(name) (&name##_baseline)
#endif

#endif
