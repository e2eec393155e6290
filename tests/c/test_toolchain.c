/* Compiling in the background and the cache on disk, with a compiler that the tests can spoil. */
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/toolchain/compiler.h"
#include "core/toolchain/module.h"
#include "harness.h"

/* A shell would take these names apart. */
static char root[] = "/tmp/rankwise $(false) 'a\" `b`;-XXXXXX";

/* Valid for the next few calls. */
static const char *joined(const char *folder, const char *name) {
    static char paths[8][PATH_MAX];
    static int next;
    char path[PATH_MAX];
    snprintf(path, PATH_MAX, "%s/%s", folder, name);
    return memcpy(paths[next++ % 8], path, PATH_MAX);
}

static const char *inside(const char *name) { return joined(root, name); }

static void write_file(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
    if (file < 0 || dprintf(file, "%s", text) < 0 || close(file))
        abort();
}

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *walk) {
    (void)entry, (void)kind, (void)walk;
    return remove(path);
}

static void remove_root(void) { nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

__attribute__((constructor)) static void choose_compiler(void) {
    if (!mkdtemp(root))
        abort();
    write_file(inside("cc"), "#!/bin/sh\n"
                             "printf . >>\"${0%/*}/calls\"\n"
                             ". \"${0%/*}/before\"\n"
                             "exec cc \"$@\"\n");
    setenv("RW_CC", inside("cc"), 1);
    setenv("RW_COMPILE", "1", 1);
    atexit(remove_root);
}

/* An empty cache, and a compiler that first runs `before`. One rank is enough. */
static bool begin(const char *before) {
    static char folder[] = "a/b";
    folder[0]++;
    setenv("XDG_CACHE_HOME", inside(folder), 1);
    write_file(inside("before"), before);
    write_file(inside("calls"), "");
    return !rw_context_rank(world);
}

static const char *in_cache(const char *name) {
    return joined(joined(getenv("XDG_CACHE_HOME"), "rankwise"), name);
}

static int64_t size_of(const char *path) {
    struct stat facts;
    return stat(path, &facts) ? -1 : facts.st_size;
}

static const char *source_of(int number) {
    static char source[64];
    snprintf(source, sizeof source, "const int answer = %d;\n", number);
    return source;
}

static const char *library_of(int number) {
    const rw_compiler *compiler = NULL;
    assert_ok(rw_find_compiler(&compiler));
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s.so", rw_entry_for(source_of(number), compiler->identity).name);
    return in_cache(name);
}

/* -1 if the module is not ready in time. */
static int await(rw_module *module, double seconds) {
    int64_t end = rw_now() + (int64_t)(seconds * 1e9);
    const int *answer = NULL;
    while (module && !(answer = rw_module_symbol(module, "answer")) && rw_now() < end)
        usleep(1000);
    return answer ? *answer : -1;
}

static int compile(int number, double seconds) {
    rw_module *module = rw_module_request(source_of(number));
    int answer = await(module, seconds);
    rw_module_drop(module);
    return answer;
}

static bool is_cached(int number) {
    rw_module *module = rw_module_request(source_of(number));
    bool ready = module && rw_module_is_ready(module);
    rw_module_drop(module);
    return ready;
}

START_TEST(each_source_is_compiled_once_and_gives_its_own_code) {
    if (!begin(""))
        return;
    rw_module *modules[4];
    for (int k = 0; k < 4; k++) {
        modules[k] = rw_module_request(source_of(k % 2));
        ck_assert_int_eq(rw_module_is_ready(modules[k]), k >= 2);
        ck_assert_int_eq(await(modules[k], 60), k % 2);
    }
    ck_assert_int_eq(size_of(inside("calls")), 2);
    /* Loaded code does not depend on its file. */
    ck_assert_int_eq(truncate(library_of(1), 0), 0);
    for (int k = 0; k < 4; k++) {
        ck_assert_int_eq(await(modules[k], 0), k % 2);
        rw_module_drop(modules[k]);
    }
}
END_TEST

START_TEST(a_process_ends_without_its_compiler_which_holds_none_of_its_pipes) {
    if (!begin("until [ -e \"${0%/*}/go\" ]; do sleep 0.01; done"))
        return;
    int ends[2], status = -1;
    ck_assert_int_eq(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        dup2(ends[1], STDOUT_FILENO);
        _exit(compile(7, 0) != -1);
    }
    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
    close(ends[0]);
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    write_file(inside("go"), "");
    ck_assert_int_eq(compile(7, 60), 7);
    ck_assert_int_eq(size_of(inside("calls")), 1);
}
END_TEST

START_TEST(processes_that_start_at_once_share_one_compiler) {
    if (!begin(""))
        return;
    pid_t children[64];
    for (int k = 0; k < 64; k++)
        if (!(children[k] = fork()))
            _exit(compile(5, 60) != 5);
    for (int k = 0, status = -1; k < 64; k++) {
        waitpid(children[k], &status, 0);
        ck_assert_int_eq(status, 0);
    }
    ck_assert_int_eq(size_of(inside("calls")), 1);
}
END_TEST

START_TEST(a_damaged_library_is_compiled_again) {
    if (!begin(""))
        return;
    ck_assert_int_eq(compile(1, 60), 1);
    ck_assert_int_eq(compile(2, 60), 2);
    int64_t size = size_of(library_of(1));
    char *code = scratch((size_t)size);
    int file = open(library_of(1), O_RDONLY);
    ck_assert_int_eq(read(file, code, (size_t)size), size);
    close(file);
    /* Whole, cut short three times, and with a bit flipped in three places. */
    const int64_t lengths[] = {size, 0, size / 2, size - 1}, flips[] = {0, size / 2, size - 9};
    for (int k = 0; k < 7; k++) {
        file = open(library_of(1), O_WRONLY | O_CREAT | O_TRUNC, S_IRWXU);
        ck_assert_int_ge(write(file, code, (size_t)lengths[k < 4 ? k : 0]), 0);
        if (k >= 4)
            ck_assert_int_eq(pwrite(file, &(char){(char)(code[flips[k - 4]] ^ 1)}, 1, flips[k - 4]),
                             1);
        close(file);
        ck_assert_int_eq(is_cached(1), k == 0);
    }
    ck_assert_int_eq(rename(library_of(2), library_of(1)), 0);
    ck_assert_int_eq(compile(1, 60), 1);
}
END_TEST

START_TEST(nothing_that_another_user_can_write_is_loaded) {
    if (!begin(""))
        return;
    ck_assert_int_eq(compile(1, 60), 1);
    chmod(in_cache(""), S_IRWXU | S_IRWXG);
    ck_assert(!is_cached(1));
    assert_fails(rw_compiler_check(NULL), RW_ERR_VALUE, "another user can write to");
    chmod(in_cache(""), S_IRWXU);
    ck_assert(is_cached(1));
    chmod(library_of(1), S_IRWXU | S_IWOTH);
    ck_assert(!is_cached(1));

    ck_assert_int_eq(compile(1, 60), 1);
    ck_assert_int_eq(rename(library_of(1), inside("elsewhere.so")), 0);
    ck_assert_int_eq(symlink(inside("elsewhere.so"), library_of(1)), 0);
    ck_assert(!is_cached(1));
    ck_assert_int_eq(compile(1, 60), 1);
    if (!chown(library_of(1), geteuid() + 1, (gid_t)-1))
        ck_assert(!is_cached(1));
    if (!chown(in_cache(""), geteuid() + 1, (gid_t)-1))
        assert_fails(rw_compiler_check(NULL), RW_ERR_VALUE, "another user can write to");
}
END_TEST

START_TEST(the_check_says_why_nothing_is_compiled) {
    if (!begin("echo out of licences; exit 1"))
        return;
    assert_fails(rw_compiler_check(NULL), RW_ERR_VALUE, "out of licences");

    begin("while [ $1 != -o ]; do shift; done; echo no library >$2; exit");
    assert_fails(rw_compiler_check(NULL), RW_ERR_VALUE, "cannot load a kernel");

    begin("");
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){8, before.rlim_max});
    rw_status status = rw_compiler_check(NULL);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(status, RW_ERR_IO, "cannot write to");
    const char *compiler = NULL;
    assert_ok(rw_compiler_check(&compiler));
    ck_assert_str_eq(compiler, inside("cc"));

    setenv("XDG_CACHE_HOME", inside("cc/cache"), 1);
    assert_fails(rw_compiler_check(NULL), RW_ERR_IO, "XDG_CACHE_HOME");
    ck_assert_int_eq(compile(1, 0), -1);
}
END_TEST

START_TEST(the_oldest_files_go_when_the_cache_is_full) {
    if (!begin(""))
        return;
    ck_assert_int_eq(compile(1, 60), 1);
    write_file(in_cache("notes"), "");
    utimensat(AT_FDCWD, in_cache("notes"), (struct timespec[2]){0}, 0);
    for (int k = 0; k < 4000; k++) {
        char name[NAME_MAX];
        snprintf(name, sizeof name, "kernel-%d.so", k);
        ck_assert_int_eq(link(in_cache("notes"), in_cache(name)), 0);
    }
    ck_assert_int_eq(compile(2, 60), 2);
    for (int64_t end = rw_now() + 60000000000; size_of(in_cache("kernel-999.so")) >= 0;
         usleep(1000))
        ck_assert_int_lt(rw_now(), end);
    ck_assert(is_cached(1) && is_cached(2));
    ck_assert_int_eq(size_of(in_cache("notes")), 0);
}
END_TEST

/* The last, since the process starts no compiler after it. */
START_TEST(a_compiler_that_keeps_failing_is_left_alone) {
    if (!begin(""))
        return;
    ck_assert_int_eq(compile(9, 60), 9);
    write_file(inside("before"), "exit 1");
    assert_fails(rw_context_create(MPI_COMM_SELF, NULL, NULL), RW_ERR_VALUE, "NULL");
    for (int k = 0; k < 3; k++) {
        rw_module *module = rw_module_request(source_of(k));
        for (int64_t end = rw_now() + 60000000000; !rw_module_is_hopeless(module);)
            ck_assert(await(module, 0.01) == -1 && rw_now() < end);
        rw_module_drop(module);
    }
    ck_assert_int_eq(size_of(inside("calls")), 1 + 3);
    rw_module *next = rw_module_request(source_of(3));
    ck_assert(await(next, 0) == -1 && rw_module_is_hopeless(next));
    rw_module_drop(next);
    ck_assert_ptr_nonnull(strstr(rw_last_error(), "NULL"));
    ck_assert(is_cached(9));
}
END_TEST

TEST_MAIN(each_source_is_compiled_once_and_gives_its_own_code,
          a_process_ends_without_its_compiler_which_holds_none_of_its_pipes,
          processes_that_start_at_once_share_one_compiler, a_damaged_library_is_compiled_again,
          nothing_that_another_user_can_write_is_loaded, the_check_says_why_nothing_is_compiled,
          the_oldest_files_go_when_the_cache_is_full, a_compiler_that_keeps_failing_is_left_alone)
