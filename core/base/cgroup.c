/*
 * The C library has no call for this, and OpenMP's runtimes ignore quotas. /proc/self/cgroup names
 * the process's group in each hierarchy, and /proc/self/mountinfo says where each hierarchy is
 * mounted.
 */
#include "core/base/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/hash.h"

typedef struct group {
    bool unified; /* version 2 */
    char folder[PATH_MAX];
    size_t top; /* the length of the mount point, with which `folder` starts */
} group;

static FILE *open_in(const char *folder, const char *name) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The first line of a file, for the caller to free, or NULL. */
static char *read_line(const char *folder, const char *name) {
    FILE *file = open_in(folder, name);
    if (!file)
        return NULL;
    char *line = NULL;
    bool found = getline(&line, &(size_t){0}, file) > 0;
    fclose(file);
    if (found)
        return line;
    free(line);
    return NULL;
}

static bool is_listed(const char *word, char *list) {
    for (const char *each; (each = strsep(&list, ","));)
        if (!strcmp(each, word))
            return true;
    return false;
}

/* Lines are `number:controllers:path`. Version 2 lists none, and has those that version 1 lacks. */
static bool find_path(const char *root, const char *controller, char *path, bool *unified) {
    FILE *file = open_in(root, "proc/self/cgroup");
    if (!file)
        return false;
    char *line = NULL;
    bool found = false;
    for (size_t size = 0; (!found || *unified) && getline(&line, &size, file) > 0;) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        bool is_unified = rest && !*controllers;
        if (is_unified || (rest && is_listed(controller, controllers))) {
            snprintf(path, PATH_MAX, "%s", strsep(&rest, "\n"));
            *unified = is_unified;
            found = true;
        }
    }
    free(line);
    fclose(file);
    return found;
}

/* mountinfo writes a space or a backslash as a backslash and three octal digits. */
static char *unescape(char *text) {
    char *to = text;
    for (const char *from = text; *from; to++)
        if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    *to = '\0';
    return text;
}

/* A line is `id parent device subtree mount-point ... - type source options`. */
static bool locate(char *line, const char *root, const char *controller, const char *path,
                   group *found) {
    char *tail = strstr(line, " - "), *fields[5];
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    for (int k = 0; k < 5; k++)
        fields[k] = strsep(&line, " ");
    const char *type = strsep(&tail, " ");
    strsep(&tail, " ");
    if (!fields[4] || strcmp(type, found->unified ? "cgroup2" : "cgroup") != 0 ||
        !(found->unified || is_listed(controller, strsep(&tail, "\n"))))
        return false;
    /* A container often sees only its own part of the tree. */
    const char *subtree = unescape(fields[3]), *point = unescape(fields[4]);
    size_t hidden = strcmp(subtree, "/") ? strlen(subtree) : 0;
    if (strncmp(path, subtree, hidden) != 0 || (path[hidden] && path[hidden] != '/'))
        return false;
    const char *below = strcmp(path + hidden, "/") ? path + hidden : "";
    found->top = strlen(root) + strlen(point);
    return snprintf(found->folder, PATH_MAX, "%s%s%s", root, point, below) < PATH_MAX;
}

static bool find_group(const char *root, const char *controller, group *found) {
    char path[PATH_MAX], *line = NULL;
    if (!find_path(root, controller, path, &found->unified))
        return false;
    FILE *file = open_in(root, "proc/self/mountinfo");
    if (!file)
        return false;
    bool located = false;
    for (size_t size = 0; !located && getline(&line, &size, file) > 0;)
        located = locate(line, root, controller, path, found);
    free(line);
    fclose(file);
    return located;
}

static bool go_to_parent(group *g) {
    char *last = strrchr(g->folder + g->top, '/');
    if (last)
        *last = '\0';
    return last;
}

/* The quota in CPUs. Without a quota the files say "max" or -1, and the result is not positive. */
static double read_quota(const group *g) {
    char *quota = read_line(g->folder, g->unified ? "cpu.max" : "cpu.cfs_quota_us"), *rest = NULL;
    if (!quota)
        return 0;
    char *period = g->unified ? NULL : read_line(g->folder, "cpu.cfs_period_us");
    long long allowed = strtoll(quota, &rest, 10), of = strtoll(period ? period : rest, NULL, 10);
    free(quota);
    free(period);
    return of > 0 ? (double)allowed / (double)of : 0;
}

static uint64_t identify(const group *g) {
    struct stat folder;
    return stat(g->folder, &folder) ? 0 : rw_hash(rw_hash(0, folder.st_dev), folder.st_ino);
}

/* Without a limit the file says "max", or in version 1 a number beyond any machine's memory. */
static void add_memory_limit(const group *g, rw_cgroup *limits) {
    char *text = read_line(g->folder, g->unified ? "memory.max" : "memory.limit_in_bytes");
    int64_t bytes = text ? strtoll(text, NULL, 10) : 0;
    free(text);
    if (bytes > 0 && (!limits->memory || bytes <= limits->memory)) {
        limits->memory = bytes;
        limits->memory_group = identify(g);
    }
}

static void add_quota(const group *g, rw_cgroup *limits) {
    double cpus = read_quota(g);
    if (cpus <= 0)
        return;
    rw_quota quota = {identify(g), cpus};
    if (limits->quota_count < RW_QUOTAS) {
        limits->quotas[limits->quota_count++] = quota;
        return;
    }
    rw_quota *loosest = limits->quotas;
    for (int k = 1; k < RW_QUOTAS; k++)
        if (limits->quotas[k].cpus > loosest->cpus)
            loosest = &limits->quotas[k];
    if (cpus <= loosest->cpus)
        *loosest = quota;
}

/* The file has a list such as "0-3,8". */
static int count_cpuset(const group *g) {
    char *list =
        read_line(g->folder, g->unified ? "cpuset.cpus.effective" : "cpuset.effective_cpus");
    long count = 0;
    for (char *rest = list, *range, *end; (range = strsep(&rest, ","));) {
        long first = strtol(range, &end, 10);
        if (end != range)
            count += *end == '-' ? strtol(end + 1, NULL, 10) - first + 1 : 1;
    }
    free(list);
    return (int)count;
}

rw_cgroup rw_read_cgroup(const char *root) {
    rw_cgroup limits = {0};
    group g;
    for (bool more = find_group(root, "cpu", &g); more; more = go_to_parent(&g))
        add_quota(&g, &limits);
    for (bool more = find_group(root, "cpuset", &g); more && !limits.cpuset;
         more = go_to_parent(&g))
        limits.cpuset = count_cpuset(&g);
    for (bool more = find_group(root, "memory", &g); more; more = go_to_parent(&g))
        add_memory_limit(&g, &limits);
    return limits;
}
