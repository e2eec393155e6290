#include "core/base/isa.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

#ifdef __aarch64__
static const char *const names[] = {"neon"};
#else
static const char *const names[] = {"baseline", "avx2", "avx512"};
#endif

static pthread_once_t once = PTHREAD_ONCE_INIT;
static atomic_bool known; /* spares a call on hot paths */
static rw_isa best, chosen;
static bool request_refused;

static rw_isa detect(void) {
#ifdef __x86_64__
    __builtin_cpu_init();
    /* Every processor with AVX2 and FMA also has F16C and BMI2. */
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return RW_ISA_BASELINE;
#ifndef RW_WITHOUT_AVX512
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl"))
        return RW_ISA_AVX512;
#endif
    return RW_ISA_AVX2;
#else
    return RW_ISA_BASELINE;
#endif
}

static void choose(void) {
    chosen = best = detect();
    const char *request = getenv("RW_ISA");
    if (!request || !*request)
        return;
    for (int isa = 0; isa <= (int)best; isa++)
        if (!strcmp(request, names[isa]) || !strcmp(request, "baseline")) {
            chosen = (rw_isa)isa;
            return;
        }
    request_refused = true;
}

rw_isa rw_isa_chosen(void) {
    if (!atomic_load_explicit(&known, memory_order_acquire)) {
        pthread_once(&once, choose);
        atomic_store_explicit(&known, true, memory_order_release);
    }
    return chosen;
}

const char *rw_isa_name(void) { return names[rw_isa_chosen()]; }

rw_status rw_isa_check(void) {
    pthread_once(&once, choose);
    if (request_refused)
        return rw_fail(RW_ERR_VALUE,
                       "RW_ISA=%s is not an instruction set of this processor, whose best is %s",
                       getenv("RW_ISA"), names[best]);
    return RW_OK;
}
