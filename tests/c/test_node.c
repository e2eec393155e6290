/* A rank's share of its node. The functions defined here stand in for the system's and ours. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/cgroup.h"
#include "core/base/cpus.h"
#include "harness.h"

static struct host {
    int first_cpu, cpus;
    rw_cgroup cgroup;
} host;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int sched_getaffinity(pid_t pid, size_t bytes, cpu_set_t *set) {
    memset(set, 0, bytes);
    if (!host.cpus)
        return syscall(SYS_sched_getaffinity, pid, bytes, set) < 0 ? -1 : 0;
    if ((size_t)host.first_cpu + (size_t)host.cpus > 8 * bytes) {
        errno = EINVAL;
        return -1;
    }
    for (int k = 0; k < host.cpus; k++)
        CPU_SET_S((size_t)(host.first_cpu + k), bytes, set);
    return 0;
}

int MPI_Get_processor_name(char *name, int *resultlen) {
    *resultlen = snprintf(name, MPI_MAX_PROCESSOR_NAME, "the one host");
    return MPI_SUCCESS;
}

rw_cgroup rw_read_cgroup(const char *root) {
    (void)root;
    return host.cgroup;
}

#define RANK rw_context_rank(world)
#define SIZE rw_context_size(world)

static int threads_on(MPI_Comm comm, int launched, struct host mock) {
    char text[16];
    snprintf(text, sizeof text, "%d", launched);
    setenv("MPI_LOCALNRANKS", text, 1);
    setenv("OMPI_COMM_WORLD_LOCAL_SIZE", text, 1);
    unsetenv("OMP_NUM_THREADS");
    host = mock;
    rw_context *ctx = NULL;
    assert_ok(rw_context_create(comm, NULL, &ctx));
    int threads = rw_context_threads(ctx);
    assert_ok(rw_context_free(ctx));
    return threads;
}

#define THREADS(...) threads_on(MPI_COMM_WORLD, SIZE, (struct host){__VA_ARGS__})
#define ALONE(launched, ...) threads_on(MPI_COMM_SELF, launched, (struct host){__VA_ARGS__})

START_TEST(unbound_ranks_divide_the_cpus_and_bound_ones_keep_theirs) {
    ck_assert_int_eq(THREADS(.cpus = 84), 84 / SIZE);
    ck_assert_int_eq(THREADS(.first_cpu = 5 * RANK, .cpus = 5), 5);
    ck_assert_int_eq(THREADS(.cpus = 1), 1);
}
END_TEST

START_TEST(cpus_past_the_first_1024_count) {
    ck_assert_int_eq(THREADS(.first_cpu = 1000, .cpus = 840), 840 / SIZE);
    ck_assert_int_eq(THREADS(.first_cpu = 1020 * RANK, .cpus = 48), 48);
}
END_TEST

START_TEST(ranks_divide_a_quota_that_they_share) {
    ck_assert_int_eq(THREADS(.cpus = 84, .cgroup = {.quota_count = 1, .quotas = {{7, 2.5 * SIZE}}}),
                     2);
    ck_assert_int_eq(THREADS(.cpus = 84, .cgroup = {.quota_count = 1, .quotas = {{7, 0.5}}}), 1);
    ck_assert_int_eq(THREADS(.cpus = 84, .cgroup = {.quota_count = 1, .quotas = {{7, 1000}}}),
                     84 / SIZE);
    rw_quota own = {100 + (uint64_t)RANK, 4};
    ck_assert_int_eq(THREADS(.cpus = 84, .cgroup = {.quota_count = 1, .quotas = {own}}), 4);
    ck_assert_int_eq(
        THREADS(.cpus = 84, .cgroup = {.quota_count = 2, .quotas = {own, {7, 3 * SIZE}}}), 3);
}
END_TEST

START_TEST(a_sub_communicator_leaves_room_for_the_launchers_other_ranks) {
    ck_assert_int_eq(THREADS(.cpus = 48), 48 / SIZE);
    ck_assert_int_eq(ALONE(12, .cpus = 48, .cgroup = {.cpuset = 48}), 4);
    ck_assert_int_eq(ALONE(12, .cpus = 24, .cgroup = {.cpuset = 48}), 4);
    ck_assert_int_eq(ALONE(12, .cpus = 2, .cgroup = {.cpuset = 48}), 2);
    ck_assert_int_eq(
        ALONE(12, .cpus = 48, .cgroup = {.cpuset = 48, .quota_count = 1, .quotas = {{7, 36}}}), 3);
}
END_TEST

START_TEST(a_sub_communicator_leaves_room_for_the_ranks_of_an_earlier_context) {
    ck_assert_int_eq(THREADS(.cpus = 84, .cgroup = {.cpuset = 900}), 84 / SIZE);
    ck_assert_int_eq(ALONE(0, .cpus = 84, .cgroup = {.cpuset = 900}), 84 / SIZE);
    ck_assert_int_eq(ALONE(SIZE, .cpus = 84, .cgroup = {.cpuset = 900}), 84 / SIZE);
}
END_TEST

static int64_t gather_limit_under(int64_t memory, uint64_t group) {
    host = (struct host){.cgroup = {.memory = memory, .memory_group = group}};
    unsetenv("MPI_LOCALNRANKS");
    unsetenv("OMPI_COMM_WORLD_LOCAL_SIZE");
    unsetenv("RW_GATHER_LIMIT");
    rw_context *ctx = NULL;
    int64_t bytes = 0;
    assert_ok(rw_context_create(MPI_COMM_WORLD, NULL, &ctx));
    assert_ok(rw_context_gather_limit(ctx, &bytes));
    assert_ok(rw_context_free(ctx));
    return bytes;
}

START_TEST(the_gather_limit_is_a_part_of_the_least_memory_that_a_rank_has) {
    int part = SIZE == 1 ? 2 : 4;
    ck_assert_int_eq(gather_limit_under(4000 * (int64_t)SIZE, 7), 4000 / part);
    ck_assert_int_eq(gather_limit_under(4000 * (int64_t)(SIZE - RANK), 100 + (uint64_t)RANK),
                     4000 / part);
    int64_t unlimited = gather_limit_under(0, 0);
    ck_assert_int_gt(unlimited, 4000);
    ck_assert_int_le(unlimited, sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / SIZE / part);
}
END_TEST

TEST_MAIN(the_gather_limit_is_a_part_of_the_least_memory_that_a_rank_has,
          unbound_ranks_divide_the_cpus_and_bound_ones_keep_theirs, cpus_past_the_first_1024_count,
          ranks_divide_a_quota_that_they_share,
          a_sub_communicator_leaves_room_for_the_launchers_other_ranks,
          a_sub_communicator_leaves_room_for_the_ranks_of_an_earlier_context)
