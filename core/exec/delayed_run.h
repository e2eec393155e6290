/* Running a pass that has delayed outputs, with threads. */
#ifndef RW_CORE_EXEC_DELAYED_RUN_H
#define RW_CORE_EXEC_DELAYED_RUN_H

#include "core/exec/pass.h"

/* As rw_run_two_passes. The second of `parts` is zeroed if there is only one. */
rw_status rw_run_delayed(rw_context *ctx, const rw_pass_run parts[2], void (*between)(void *job),
                         void *job);

#endif
