#include "core/toolchain/compiler.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/isa.h"

enum { MOST_JOBS = 16, MOST_ARGUMENTS = 48, FIRST_KEPT = 3, KEPT = 3 };

static const char *const common_options[] = {"-std=gnu11",      "-O1",   "-ffp-contract=off",
                                             "-fno-math-errno", "-fPIC", "-shared",
                                             "-nostdlib",       "-pipe", NULL};

static const char *const isa_options[][MOST_ARGUMENTS / 4] = {
    [RW_ISA_AVX2] = {"-mavx2", "-mf16c", "-mbmi2"},
    [RW_ISA_AVX512] = {"-mavx2", "-mf16c", "-mbmi2", "-mavx512f", "-mavx512dq", "-mavx512bw",
                       "-mavx512vl", "-mprefer-vector-width=512"}};

/*
 * A job is a process of its own, so that a script that ends early still fills the cache. The text
 * is fixed, and names are arguments. Descriptor 3 is the folder, and 4 and 5 are locks. A host's
 * jobs take turns, so that together they stay within the share of one. Each also trims the folder.
 */
static const char job[] =
    "cd -P /proc/self/fd/3 || exit; umask 077; name=$1 queue=$2 niceness=$3; shift 3\n"
    "{ ulimit -t 120\n"
    "  flock \"$queue\" nice -n \"$niceness\" \"$@\" -o \"$name.tmp\" \"$name.c\" -lm &&\n"
    "  sum=$(cat \"$name.c\" \"$name.tmp\" | cksum) && printf %32s \"$sum\" >>\"$name.tmp\" &&\n"
    "  mv -f \"$name.tmp\" \"$name.so\" && rm \"$name.log\"\n"
    "  rm -f \"$name.tmp\"\n"
    "  set -- kernel-*\n"
    "  [ $# -le 4000 ] || ls -t \"$@\" | tail -n +3000 | xargs rm -f\n"
    "} >\"$name.log\" 2>&1 &";

_Static_assert(RW_SEAL_BYTES == 32, "the job pads the seal");

static pthread_once_t once = PTHREAD_ONCE_INIT;
static rw_compiler found;

static const char *compiler_name(void) {
    const char *name = secure_getenv("RW_CC");
    return name && *name ? name : "cc";
}

static char **add_options(char **end) {
    for (const char *const *option = common_options; *option; option++)
        *end++ = (char *)*option;
    for (const char *const *option = isa_options[rw_isa_chosen()]; *option; option++)
        *end++ = (char *)*option;
    return end;
}

static bool try_path(const char *folder, int length, const char *name) {
    struct stat facts;
    if (snprintf(found.path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name) >=
            PATH_MAX ||
        *found.path != '/' || stat(found.path, &facts) || !S_ISREG(facts.st_mode) ||
        access(found.path, X_OK)) {
        *found.path = '\0';
        return false;
    }
    struct utsname host;
    uname(&host);
    found.identity = rw_hash_text(rw_hash_text(0, host.machine), found.path);
    found.identity = rw_hash_values(found.identity, 2, (int64_t[]){facts.st_size, facts.st_mtime});
    char *options[MOST_ARGUMENTS];
    for (char **option = options, **end = add_options(options); option < end; option++)
        found.identity = rw_hash_text(found.identity, *option);
    return true;
}

/* Relative folders are left out: they would run what lies in the working directory. */
static void find(void) {
    const char *name = compiler_name(), *folder = secure_getenv("PATH");
    if (try_path("", 0, name))
        return;
    while (folder && *folder) {
        int length = (int)strcspn(folder, ":");
        if (try_path(folder, length, name))
            return;
        folder += length + (folder[length] == ':');
    }
}

rw_status rw_find_compiler(const rw_compiler **result) {
    pthread_once(&once, find);
    *result = &found;
    return *found.path ? RW_OK
                       : rw_fail(RW_ERR_VALUE,
                                 "the C compiler '%s' is not on PATH. Install gcc or clang, or set "
                                 "RW_CC to one",
                                 compiler_name());
}

/* The job gets no other descriptor: mpiexec waits for whoever holds a rank's pipes and sockets. */
static int plan_descriptors(posix_spawn_file_actions_t *actions, const int *kept) {
    DIR *all = opendir("/proc/self/fd");
    if (!all)
        return errno;
    int code = 0;
    for (int k = 0; k < KEPT; k++)
        code |= posix_spawn_file_actions_adddup2(actions, kept[k], FIRST_KEPT + k);
    for (int file = 0; file < FIRST_KEPT; file++)
        code |= posix_spawn_file_actions_addopen(actions, file, "/dev/null", O_RDWR, 0);
    for (const struct dirent *item; (item = readdir(all));) {
        int file = (int)strtol(item->d_name, NULL, 10);
        if (file >= FIRST_KEPT + KEPT)
            code |= posix_spawn_file_actions_addclose(actions, file);
    }
    closedir(all);
    return code;
}

/* In a process group of its own, which Ctrl-C does not reach. */
static int spawn(char **arguments, const int *files) {
    int kept[KEPT]; /* copies that lie above the places that they will take */
    for (int k = 0; k < KEPT; k++)
        kept[k] = fcntl(files[k], F_DUPFD_CLOEXEC, FIRST_KEPT + KEPT);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigdefault(&attributes, &all);
    pid_t shell = 0;
    int code = plan_descriptors(&actions, kept);
    if (!code)
        code = posix_spawn(&shell, "/bin/sh", &actions, &attributes, arguments, environ);
    while (!code && waitpid(shell, NULL, 0) < 0 && errno == EINTR)
        continue;
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (int k = 0; k < KEPT; k++)
        close(kept[k]);
    return code;
}

static rw_status take_slot(const rw_cache *cache, const char *queue, int *slot) {
    rw_status status = RW_OK;
    for (int number = 0; !status && *slot < 0 && number < MOST_JOBS; number++)
        status = rw_cache_lock(cache, queue, (char[]){'.', (char)('a' + number), '\0'}, slot);
    return status;
}

rw_status rw_start_compiling(const rw_compiler *compiler, const rw_cache *cache,
                             const rw_entry *entry, int source_file, bool urgent, bool *started) {
    struct utsname host;
    uname(&host);
    char queue[sizeof "queue-ff"];
    snprintf(queue, sizeof queue, "queue-%02x", (uint8_t)rw_hash_text(0, host.nodename));
    int slot = -1;
    rw_status status = take_slot(cache, queue, &slot);
    *started = slot >= 0;
    if (!*started)
        return status;
    char *arguments[MOST_ARGUMENTS] = {"sh",
                                       "-c",
                                       (char *)job,
                                       "rankwise",
                                       (char *)entry->name,
                                       queue,
                                       urgent ? "0" : "19",
                                       (char *)compiler->path};
    char **end = arguments;
    while (*end)
        end++;
    add_options(end);
    int code = 0;
    if (ftruncate(source_file, 0) || dprintf(source_file, "%s", entry->source) < 0)
        status =
            rw_fail_system(errno, "cannot write to %s, which XDG_CACHE_HOME moves", cache->path);
    else if ((code = spawn(arguments, (int[]){cache->folder, source_file, slot})))
        status = rw_fail_system(code, "cannot start the compiler");
    close(slot);
    return status;
}
