/* Running finished programs on all their elements, with threads. */
#ifndef RW_CORE_EXEC_RUN_H
#define RW_CORE_EXEC_RUN_H

#include "core/exec/pass.h"

/* A lack of memory shows before anything is stored. Any other failure is a loop's. */
rw_status rw_run_pass(rw_context *ctx, const rw_pass *pass, const uintptr_t *bases);

/* Two parts of a pass, with a call between them. Without memory, neither is begun. */
rw_status rw_run_two_passes(rw_context *ctx, const rw_pass *first, const rw_pass *second,
                            const uintptr_t *bases, void (*between)(void *job), void *job);

/* Finishes a program whose addresses are all absolute, and runs it. */
rw_status rw_program_run(rw_context *ctx, rw_program *program);

#endif
