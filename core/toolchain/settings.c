#include "core/toolchain/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/error.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static rw_compile_mode mode;
static bool refused, shows;

static void read_settings(void) {
    const char *compile = getenv("RW_COMPILE"), *show = getenv("RW_SHOW_KERNELS");
    if (!compile || !*compile || !strcmp(compile, "1"))
        mode = RW_COMPILE_HOT;
    else if (!strcmp(compile, "all"))
        mode = RW_COMPILE_ALL;
    else
        refused = strcmp(compile, "0") != 0;
    shows = show && *show && strcmp(show, "0") != 0;
}

rw_compile_mode rw_compile_mode_chosen(void) {
    pthread_once(&once, read_settings);
    return mode;
}

rw_status rw_compile_mode_check(void) {
    pthread_once(&once, read_settings);
    return refused ? rw_fail(RW_ERR_VALUE, "RW_COMPILE=%s is not 0, 1 or all", getenv("RW_COMPILE"))
                   : RW_OK;
}

bool rw_shows_kernels(void) {
    pthread_once(&once, read_settings);
    return shows;
}
