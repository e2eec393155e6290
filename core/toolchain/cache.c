#include "core/toolchain/cache.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/hash.h"

enum { LARGEST_LIBRARY = 16 << 20 };

rw_entry rw_entry_for(const char *source, uint64_t compiler) {
    uint64_t high = compiler, low = ~compiler;
    for (size_t at = 0, length = strlen(source); at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, source + at, length - at < sizeof word ? length - at : sizeof word);
        high = rw_hash(high, word);
        low = rw_hash(low, __builtin_bswap64(word));
    }
    rw_entry entry = {.source = source};
    snprintf(entry.name, sizeof entry.name, "kernel-%016" PRIx64 "%016" PRIx64, high, low);
    return entry;
}

static bool is_private(int file, struct stat *facts) {
    return !fstat(file, facts) && facts->st_uid == geteuid() &&
           !(facts->st_mode & (S_IWGRP | S_IWOTH));
}

static int make_and_open(char *path) {
    int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC, folder = open(path, flags);
    if (folder >= 0)
        return folder;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    return mkdir(path, S_IRWXU) && errno != EEXIST ? -1 : open(path, flags);
}

rw_status rw_cache_open(rw_cache *cache) {
    const char *base = secure_getenv("XDG_CACHE_HOME"), *below = "";
    if (!base || *base != '/') {
        base = secure_getenv("HOME");
        below = "/.cache";
    }
    if (!base || *base != '/' ||
        snprintf(cache->path, PATH_MAX, "%s%s/rankwise", base, below) >= PATH_MAX)
        return rw_fail(RW_ERR_VALUE, "neither XDG_CACHE_HOME nor HOME is an absolute path");
    cache->folder = make_and_open(cache->path);
    if (cache->folder < 0)
        return rw_fail_system(errno, "cannot open %s, which XDG_CACHE_HOME moves", cache->path);
    if (is_private(cache->folder, &(struct stat){0}))
        return RW_OK;
    close(cache->folder);
    return rw_fail(RW_ERR_VALUE, "another user can write to %s, which XDG_CACHE_HOME moves",
                   cache->path);
}

typedef struct file_name {
    char text[NAME_MAX + 1];
} file_name;

static file_name name_of(const char *name, const char *suffix) {
    file_name result;
    snprintf(result.text, sizeof result.text, "%s%s", name, suffix);
    return result;
}

static int open_file(const rw_cache *cache, const char *name, const char *suffix, int flags) {
    return openat(cache->folder, name_of(name, suffix).text,
                  flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, S_IRUSR | S_IWUSR);
}

static uint32_t add_to_crc(const uint32_t *table, uint32_t crc, const char *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        crc = crc << 8 ^ table[crc >> 24 ^ (unsigned char)bytes[i]];
    return crc;
}

/* POSIX defines the CRC of `cksum`: it takes the data, and then the bytes of their length. */
static bool is_sealed(const char *source, const char *code, size_t size) {
    uint32_t table[UCHAR_MAX + 1];
    for (uint32_t byte = 0; byte <= UCHAR_MAX; byte++) {
        table[byte] = byte << 24;
        for (int bit = 0; bit < CHAR_BIT; bit++)
            table[byte] = table[byte] << 1 ^ (table[byte] >> 31 ? 0x04C11DB7U : 0);
    }
    size_t length = strlen(source);
    uint32_t crc = add_to_crc(table, add_to_crc(table, 0, source, length), code, size);
    for (size_t rest = length + size; rest; rest >>= CHAR_BIT)
        crc = add_to_crc(table, crc, &(char){(char)rest}, 1);
    char sum[RW_SEAL_BYTES], seal[RW_SEAL_BYTES + 1];
    snprintf(sum, sizeof sum, "%" PRIu32 " %zu", ~crc, length + size);
    snprintf(seal, sizeof seal, "%*s", RW_SEAL_BYTES, sum);
    return !memcmp(seal, code + size, RW_SEAL_BYTES);
}

/*
 * dlopen takes a path that it has seen for the same library, and descriptors are reused. So each
 * path spells a new number in "/" and "/.". It names the process, since a debugger opens it too.
 */
static rw_status load_descriptor(int file, void **library) {
    static _Atomic uint32_t opened;
    char path[PATH_MAX];
    if (!realpath("/proc/self/fd", path))
        return rw_fail_system(errno, "cannot load a kernel through /proc/self/fd");
    char *end = path + strlen(path);
    for (uint32_t number = ++opened; number; number >>= 1)
        end = stpcpy(end, number & 1 ? "/." : "/");
    sprintf(end, "/%d", file);
    *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return *library ? RW_OK : rw_fail(RW_ERR_VALUE, "cannot load a kernel: %s", dlerror());
}

static rw_status load_copy(const rw_entry *entry, const char *code, size_t size, void **library) {
    int copy = memfd_create(entry->name, MFD_CLOEXEC);
    rw_status status = copy >= 0 && write(copy, code, size) == (ssize_t)size
                           ? load_descriptor(copy, library)
                           : rw_fail_system(errno, "cannot copy a kernel to memory");
    if (copy >= 0)
        close(copy);
    return status;
}

rw_status rw_cache_load(const rw_cache *cache, const rw_entry *entry, void **library) {
    *library = NULL;
    int file = open_file(cache, entry->name, ".so", O_RDONLY);
    if (file < 0)
        return RW_OK;
    struct stat facts;
    char *code = NULL;
    rw_status status = RW_OK;
    if (is_private(file, &facts) && facts.st_size > RW_SEAL_BYTES &&
        facts.st_size <= LARGEST_LIBRARY && (code = malloc((size_t)facts.st_size)) &&
        read(file, code, (size_t)facts.st_size) == facts.st_size &&
        is_sealed(entry->source, code, (size_t)facts.st_size - RW_SEAL_BYTES)) {
        status = load_copy(entry, code, (size_t)facts.st_size - RW_SEAL_BYTES, library);
        futimens(file, NULL); /* the oldest are the first to go */
    } else {
        unlinkat(cache->folder, name_of(entry->name, ".so").text, 0);
    }
    free(code);
    close(file);
    return status;
}

rw_status rw_cache_lock(const rw_cache *cache, const char *name, const char *suffix, int *file) {
    *file = open_file(cache, name, suffix, O_WRONLY | O_CREAT);
    if (*file < 0)
        return rw_fail_system(errno, "cannot write to %s, which XDG_CACHE_HOME moves", cache->path);
    struct stat facts;
    int code = !is_private(*file, &facts) ? EACCES : flock(*file, LOCK_EX | LOCK_NB) ? errno : 0;
    if (!code)
        return RW_OK;
    close(*file);
    *file = -1;
    return code == EWOULDBLOCK
               ? RW_OK
               : rw_fail_system(code, "cannot lock %s%s in %s", name, suffix, cache->path);
}

void rw_cache_read_log(const rw_cache *cache, const rw_entry *entry, char *text, size_t size) {
    int file = open_file(cache, entry->name, ".log", O_RDONLY);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = '\0';
    if (file >= 0)
        close(file);
}
