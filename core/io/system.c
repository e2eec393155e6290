#include "core/io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <time.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/hash.h"

/* A long path is cut, so that the cause still fits in the message. */
static rw_status refused(const rw_file *file, int code, const char *action) {
    return rw_fail_system(code, "%s: cannot %s '%.300s'", file->operation, action, file->path);
}

static rw_status check_regular(const rw_file *file, const struct stat *info) {
    if (S_ISDIR(info->st_mode))
        return refused(file, EISDIR, "open");
    if (!S_ISREG(info->st_mode))
        return rw_fail_system(EINVAL, "%s: '%.300s' is a pipe or a device, not a regular file",
                              file->operation, file->path);
    return RW_OK;
}

rw_status rw_file_open(rw_file *file, int64_t *bytes) {
    struct stat info;
    /* Opening a pipe would wait for a writer. O_NONBLOCK would refuse a file under a lease. */
    if (stat(file->path, &info) != 0)
        return refused(file, errno, "open");
    rw_status status = check_regular(file, &info);
    if (status)
        return status;
    do
        file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    while (file->descriptor < 0 && errno == EINTR);
    if (file->descriptor < 0 || fstat(file->descriptor, &info) != 0)
        return refused(file, errno, "open");
    *bytes = info.st_size;
    return RW_OK;
}

rw_status rw_file_resize(const rw_file *file, int64_t bytes) {
    return ftruncate(file->descriptor, bytes) == 0 ? RW_OK : refused(file, errno, "write");
}

rw_status rw_file_move(const rw_file *file, int64_t position, char *memory, int64_t bytes) {
    while (bytes > 0) {
        ssize_t moved = file->writing ? pwrite(file->descriptor, memory, (size_t)bytes, position)
                                      : pread(file->descriptor, memory, (size_t)bytes, position);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved < 0)
            return refused(file, errno, file->writing ? "write" : "read");
        if (moved == 0)
            return rw_fail(RW_ERR_FORMAT, "%s: '%.300s' was truncated to %" PRId64 " bytes or less",
                           file->operation, file->path, position);
        memory += moved;
        position += moved;
        bytes -= moved;
    }
    return RW_OK;
}

rw_status rw_file_close(rw_file *file, rw_status status) {
    if (file->descriptor < 0)
        return status;
    /* Network file systems report a full disk only here. */
    if (!status && file->writing && fsync(file->descriptor) != 0)
        status = refused(file, errno, "write");
    if (close(file->descriptor) != 0 && !status && file->writing)
        status = refused(file, errno, "write");
    file->descriptor = -1;
    return status;
}

/* Sets `result`, which may be `path`, to `name` as seen from the folder that `path` is in. */
static bool beside(const char *path, const char *name, char result[PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    size_t folder = slash && *name != '/' ? (size_t)(slash - path) + 1 : 0;
    if (folder + strlen(name) >= PATH_MAX)
        return false;
    memmove(result, path, folder);
    memcpy(result + folder, name, strlen(name) + 1);
    return true;
}

/* realpath would refuse a link to a file that does not exist yet. */
static rw_status follow_links(const rw_file *file, char target[PATH_MAX]) {
    enum { MOST_LINKS = 40 };
    if (!*file->path)
        return refused(file, ENOENT, "create");
    if (!beside("", file->path, target))
        return refused(file, ENAMETOOLONG, "create");
    for (int links = 0; links < MOST_LINKS; links++) {
        char next[PATH_MAX];
        ssize_t length = readlink(target, next, sizeof next - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? RW_OK : refused(file, errno, "create");
        next[length] = '\0';
        if (!beside(target, next, target))
            return refused(file, ENAMETOOLONG, "create");
    }
    return refused(file, ELOOP, "create");
}

static rw_status create_temporary(rw_file *file, mode_t mode, rw_replacement *replacement) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t unique = rw_hash_text((uint64_t)getpid(), replacement->target);
    unique = rw_hash(rw_hash(unique, (uint64_t)now.tv_sec), (uint64_t)now.tv_nsec);
    char name[40], path[PATH_MAX];
    snprintf(name, sizeof name, ".rankwise-%016" PRIx64 ".tmp", unique);
    if (!beside(replacement->target, name, path))
        return refused(file, ENAMETOOLONG, "create");
    file->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file->descriptor < 0)
        return refused(file, errno, "create a file in the folder of");
    memcpy(replacement->temporary, path, strlen(path) + 1);
    return RW_OK;
}

/* Access control lists are among them. One that the system will not let us set is left out. */
static rw_status copy_attributes(const char *from, int to) {
    char *names = NULL;
    rw_status status = rw_allocate_raw(XATTR_LIST_MAX + XATTR_SIZE_MAX, &names);
    if (status)
        return status;
    char *value = names + XATTR_LIST_MAX;
    /* The folder's default list may give rights that the old file did not. */
    (void)fremovexattr(to, "system.posix_acl_access");
    ssize_t listed = listxattr(from, names, XATTR_LIST_MAX);
    for (ssize_t at = 0; at < listed; at += (ssize_t)strlen(names + at) + 1) {
        ssize_t bytes = getxattr(from, names + at, value, XATTR_SIZE_MAX);
        if (bytes >= 0)
            (void)fsetxattr(to, names + at, value, (size_t)bytes, 0);
    }
    free(names);
    return RW_OK;
}

rw_status rw_replacement_create(rw_file *file, rw_replacement *result) {
    struct stat old;
    rw_status status = follow_links(file, result->target);
    if (status)
        return status;
    if (stat(result->target, &old) != 0)
        return create_temporary(file, 0666, result);
    status = check_regular(file, &old);
    if (status)
        return status;
    /* Renaming needs no right to the old file, but a user who protected it expects a refusal. */
    if (faccessat(AT_FDCWD, result->target, W_OK, AT_EACCESS) != 0)
        return refused(file, errno, "write");
    status = create_temporary(file, 0600, result);
    if (!status)
        status = copy_attributes(result->target, file->descriptor);
    if (status)
        return status;
    /* Only root may keep the owner. A group that cannot be kept must not pass on its rights. */
    mode_t mode = (old.st_mode & 0777) | S_IWUSR;
    if (fchown(file->descriptor, old.st_uid, old.st_gid) != 0 &&
        fchown(file->descriptor, (uid_t)-1, old.st_gid) != 0)
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    /* Some file systems have no modes, and refuse. */
    (void)fchmod(file->descriptor, mode);
    return RW_OK;
}

rw_status rw_replacement_join(rw_file *file, const char *temporary) {
    file->descriptor = open(temporary, O_WRONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return rw_fail_system(errno, "%s: the folder of '%.300s' must be shared by all ranks",
                              file->operation, file->path);
    return RW_OK;
}

/* Makes a rename outlast a crash. The file is whole either way, so a failure is not an error. */
static void sync_folder(const char *path) {
    char folder[PATH_MAX];
    int descriptor = beside(path, ".", folder) ? open(folder, O_RDONLY | O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

rw_status rw_replacement_end(const rw_file *file, rw_replacement *replacement, rw_status status) {
    if (!*replacement->temporary)
        return status;
    if (!status && rename(replacement->temporary, replacement->target) != 0)
        status = refused(file, errno, "replace");
    if (status)
        unlink(replacement->temporary);
    else
        sync_folder(replacement->target);
    *replacement->temporary = '\0';
    return status;
}
