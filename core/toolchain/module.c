#include "core/toolchain/module.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/toolchain/compiler.h"
#include "rankwise/compiler.h"

enum {
    MOST_FAILURES = 3, /* in a row. After that, only the cache is used. */
    LEAST_PAUSE = 2000000,
    LONGEST_PAUSE = 1000000000,
    PAUSE_PER_LOOK = 200 /* so a slow file system takes 0.5% of the time at most */
};

struct rw_module {
    const rw_compiler *compiler;
    rw_entry entry;
    void *library;
    bool started, failed;
    int64_t next_look;
    char source[];
};

static atomic_int failures;

static rw_status create(const char *source, rw_module **result) {
    const rw_compiler *compiler = NULL;
    rw_status status = rw_find_compiler(&compiler);
    if (status)
        return status;
    size_t bytes = strlen(source) + 1;
    rw_module *module = *result = malloc(sizeof *module + bytes);
    if (!module)
        return rw_fail(RW_ERR_MEMORY, "no memory for a kernel's source");
    *module = (rw_module){.compiler = compiler};
    module->entry = rw_entry_for(memcpy(module->source, source, bytes), compiler->identity);
    return RW_OK;
}

/* With the entry's lock, so no job is at work on it. One may have ended a moment ago. */
static rw_status build(rw_module *module, const rw_cache *cache, int source_file, bool urgent) {
    rw_status status = rw_cache_load(cache, &module->entry, &module->library);
    if (status || module->library)
        return status;
    if (!module->started)
        return rw_start_compiling(module->compiler, cache, &module->entry, source_file, urgent,
                                  &module->started);
    char log[RW_MESSAGE_BYTES];
    rw_cache_read_log(cache, &module->entry, log, sizeof log);
    return rw_fail(RW_ERR_VALUE, "%s failed on %s/%s.c\n%s", module->compiler->path, cache->path,
                   module->entry.name, log);
}

typedef enum effort { CACHE_ONLY, IN_BACKGROUND, AT_ONCE } effort;

static rw_status look(rw_module *module, effort how) {
    rw_cache cache;
    rw_status status = rw_cache_open(&cache);
    if (status)
        return status;
    int source_file = -1;
    status = rw_cache_load(&cache, &module->entry, &module->library);
    if (!status && !module->library && how != CACHE_ONLY)
        status = rw_cache_lock(&cache, module->entry.name, ".c", &source_file);
    if (source_file >= 0) {
        status = build(module, &cache, source_file, how == AT_ONCE);
        close(source_file);
    }
    close(cache.folder);
    return status;
}

static rw_status wait_for(rw_module *module) {
    rw_status status = RW_OK;
    while (!(status = look(module, AT_ONCE)) && !module->library)
        nanosleep(&(struct timespec){.tv_nsec = LEAST_PAUSE}, NULL);
    return status;
}

/* A failure is not the running call's, so the thread's last error stays as it was. */
static void dismiss(const rw_error *before) {
    if (rw_shows_kernels())
        fprintf(stderr, "rankwise: a kernel stays interpreted: %s\n", rw_last_error());
    *rw_thread_error() = *before;
}

rw_module *rw_module_request(const char *source) {
    rw_error before = *rw_thread_error();
    rw_module *module = NULL;
    rw_status status = create(source, &module);
    if (rw_shows_kernels())
        fprintf(stderr, "/* rankwise: %s */\n%s\n", status ? "kernel" : module->entry.name, source);
    if (!status && !look(module, CACHE_ONLY))
        return module;
    dismiss(&before);
    free(module);
    return NULL;
}

bool rw_module_is_ready(const rw_module *module) { return module->library; }

bool rw_module_is_hopeless(const rw_module *module) {
    return module->failed || (!module->library && !module->started && failures >= MOST_FAILURES);
}

static void make_progress(rw_module *module) {
    int64_t start = rw_now();
    if (start < module->next_look)
        return;
    rw_error before = *rw_thread_error();
    bool had_started = module->started;
    module->failed =
        rw_compile_mode_chosen() == RW_COMPILE_ALL ? wait_for(module) : look(module, IN_BACKGROUND);
    if (module->failed) {
        failures++;
        dismiss(&before);
    } else if (module->library && module->started) {
        failures = 0;
    }
    int64_t end = rw_now();
    int64_t pause = module->started == had_started ? (end - start) * PAUSE_PER_LOOK : 0;
    module->next_look = end + rw_min(LONGEST_PAUSE, rw_max(LEAST_PAUSE, pause));
}

void *rw_module_symbol(rw_module *module, const char *name) {
    if (!module->library && !rw_module_is_hopeless(module))
        make_progress(module);
    return module->library ? dlsym(module->library, name) : NULL;
}

void rw_module_drop(rw_module *module) {
    if (module && module->library)
        dlclose(module->library);
    free(module);
}

rw_status rw_compiler_check(const char **compiler) {
    rw_status status = rw_compile_mode_check();
    if (!status && rw_compile_mode_chosen() == RW_COMPILE_NONE)
        status = rw_fail(RW_ERR_VALUE, "RW_COMPILE is 0");
    /* A source of its own, since the cache would hide a compiler or a disk that has gone bad. */
    char source[100];
    snprintf(source, sizeof source, "#include <math.h>\nconst double probe = %lld;\n",
             (long long)time(NULL));
    rw_module *module = NULL;
    if (!status)
        status = create(source, &module);
    if (!status)
        status = wait_for(module);
    if (!status && compiler)
        *compiler = module->compiler->path;
    rw_module_drop(module);
    return status;
}
