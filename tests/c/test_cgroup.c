/* Reading control groups, from trees of files that stand in for /proc and /sys. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/cgroup.h"
#include "harness.h"

#define UNIFIED "30 20 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
#define READ(...) read_tree((const char *[]){__VA_ARGS__, NULL})

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *walk) {
    (void)entry, (void)kind, (void)walk;
    return remove(path);
}

/* `files` holds paths and contents in turn. */
static rw_cgroup read_tree(const char *const *files) {
    char root[] = "/tmp/rankwise-cgroup-XXXXXX", path[PATH_MAX];
    ck_assert_ptr_nonnull(mkdtemp(root));
    for (; *files; files += 2) {
        snprintf(path, sizeof path, "%s/%s", root, files[0]);
        for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
            *slash = '\0';
            mkdir(path, S_IRWXU);
        }
        FILE *file = fopen(path, "w");
        ck_assert_ptr_nonnull(file);
        fputs(files[1], file);
        fclose(file);
    }
    rw_cgroup limits = rw_read_cgroup(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return limits;
}

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): files of several lines */

START_TEST(version_2_gives_the_quota_of_each_level_and_the_nearest_cpuset) {
    rw_cgroup limits =
        READ("proc/self/cgroup", "0::/pod/box/task\n", "proc/self/mountinfo",
             "20 1 8:1 / / rw - ext4 /dev/sda rw\n" UNIFIED, "cg/pod/box/task/cpu.max",
             "max 100000\n", "cg/pod/box/cpu.max", "400000 100000\n", "cg/pod/cpu.max",
             "125000 50000\n", "cg/pod/cpuset.cpus.effective", "0-3,8,2000-2001\n",
             "cg/cpuset.cpus.effective", "0-2047\n", "cpu.max", "1 100000\n");
    ck_assert_int_eq(limits.quota_count, 2);
    ck_assert_double_eq(limits.quotas[0].cpus, 4);
    ck_assert_double_eq(limits.quotas[1].cpus, 2.5);
    ck_assert_uint_ne(limits.quotas[0].group, limits.quotas[1].group);
    ck_assert_int_eq(limits.cpuset, 7);
}
END_TEST

START_TEST(version_1_holds_the_controllers_where_both_are_mounted) {
    rw_cgroup limits = READ(
        "proc/self/cgroup", "0::/\n5:cpuset:/set\n4:cpuacct,cpu:/job/step\n3:memory:/other\n",
        "proc/self/mountinfo",
        UNIFIED "31 20 0:27 / /v1/cpuset rw - cgroup cgroup rw,cpuset\n"
                "32 20 0:28 / /v1/cpu rw - cgroup cgroup rw,cpuacct,cpu\n",
        "cg/cpu.max", "900000 100000\n", "v1/cpu/job/step/cpu.cfs_quota_us", "-1\n",
        "v1/cpu/job/step/cpu.cfs_period_us", "100000\n", "v1/cpu/job/cpu.cfs_quota_us", "300000\n",
        "v1/cpu/job/cpu.cfs_period_us", "100000\n", "v1/cpuset/set/cpuset.effective_cpus", "4-9\n");
    ck_assert_int_eq(limits.quota_count, 1);
    ck_assert_double_eq(limits.quotas[0].cpus, 3);
    ck_assert_int_eq(limits.cpuset, 6);
}
END_TEST

START_TEST(a_container_finds_its_group_at_the_top_of_the_mount) {
    rw_cgroup limits = READ("proc/self/cgroup", "0::/\n", "proc/self/mountinfo", UNIFIED,
                            "cg/cpu.max", "50000 100000\n");
    ck_assert_int_eq(limits.quota_count, 1);
    ck_assert_double_eq(limits.quotas[0].cpus, 0.5);
    limits = READ("proc/self/cgroup", "0::/docker/a\\x2db\n", "proc/self/mountinfo",
                  "29 20 0:26 /docker/a /wrong rw - cgroup2 none rw\n"
                  "30 20 0:26 /docker/a\\134x2db /c\\040g rw - cgroup2 none rw\n",
                  "c g/cpu.max", "200000 100000\n");
    ck_assert_int_eq(limits.quota_count, 1);
    ck_assert_double_eq(limits.quotas[0].cpus, 2);
}
END_TEST

START_TEST(the_tightest_of_many_quotas_is_kept) {
    rw_cgroup limits = READ("proc/self/cgroup", "0::/a/b/c/d\n", "proc/self/mountinfo", UNIFIED,
                            "cg/a/b/c/d/cpu.max", "5 1", "cg/a/b/c/cpu.max", "9 1",
                            "cg/a/b/cpu.max", "6 1", "cg/a/cpu.max", "7 1", "cg/cpu.max", "2 1");
    ck_assert_int_eq(limits.quota_count, RW_QUOTAS);
    ck_assert_double_eq(limits.quotas[1].cpus, 2);
}
END_TEST

START_TEST(the_tightest_memory_limit_is_kept) {
    rw_cgroup limits = READ("proc/self/cgroup", "0::/a/b/c\n", "proc/self/mountinfo", UNIFIED,
                            "cg/a/b/c/memory.max", "max\n", "cg/a/b/memory.max", "5000000000\n",
                            "cg/a/memory.max", "6000000000\n");
    ck_assert_int_eq(limits.memory, 5000000000);
    limits = READ("proc/self/cgroup", "3:memory:/job\n", "proc/self/mountinfo",
                  "31 20 0:27 / /v1 rw - cgroup cgroup rw,memory\n", "v1/job/memory.limit_in_bytes",
                  "9223372036854771712\n", "v1/memory.limit_in_bytes", "4096\n");
    ck_assert_int_eq(limits.memory, 4096);
}
END_TEST

START_TEST(missing_and_garbled_files_set_no_limit) {
    const rw_cgroup all[] = {
        READ("unrelated", ""),
        READ("proc/self/cgroup", "0::/\n"),
        READ("proc/self/cgroup", "\nnonsense\n0:\n", "proc/self/mountinfo", UNIFIED),
        READ("proc/self/cgroup", "1:cpu:/\n", "proc/self/mountinfo",
             "\n - \n1 - cgroup\n1 2 3 / /cg - cgroup\n"),
        READ("proc/self/cgroup", "0::/a\n", "proc/self/mountinfo", UNIFIED, "cg/a/cpu.max", "5 0\n",
             "cg/cpu.max", "", "cg/cpuset.cpus.effective", "\n"),
    };
    for (size_t k = 0; k < sizeof all / sizeof *all; k++)
        ck_assert_msg(!all[k].quota_count && !all[k].cpuset && !all[k].memory, "tree %zu", k);
}
END_TEST

/* NOLINTEND(bugprone-suspicious-missing-comma) */

TEST_MAIN(version_2_gives_the_quota_of_each_level_and_the_nearest_cpuset,
          version_1_holds_the_controllers_where_both_are_mounted,
          a_container_finds_its_group_at_the_top_of_the_mount, the_tightest_of_many_quotas_is_kept,
          the_tightest_memory_limit_is_kept, missing_and_garbled_files_set_no_limit)
