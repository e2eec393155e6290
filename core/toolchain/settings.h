/* What the environment says about compiled kernels. It is read once in a process. */
#ifndef RW_CORE_TOOLCHAIN_SETTINGS_H
#define RW_CORE_TOOLCHAIN_SETTINGS_H

#include "rankwise/base.h"

/* Which plans are compiled: `RW_COMPILE` is 0, 1 or "all". */
typedef enum rw_compile_mode { RW_COMPILE_NONE, RW_COMPILE_HOT, RW_COMPILE_ALL } rw_compile_mode;

rw_compile_mode rw_compile_mode_chosen(void);

/* Fails if `RW_COMPILE` is none of those. */
rw_status rw_compile_mode_check(void);

/* `RW_SHOW_KERNELS` */
bool rw_shows_kernels(void);

#endif
