/* The CPU and memory limits that Linux control groups (version 1 or 2) set for this process. */
#ifndef RW_CORE_CGROUP_H
#define RW_CORE_CGROUP_H

#include <stdint.h>

enum { RW_QUOTAS = 4 };

/* All processes under one group share its quota. */
typedef struct rw_quota {
    uint64_t group; /* the same for the same group on one host */
    double cpus;
} rw_quota;

typedef struct rw_cgroup {
    int cpuset; /* the number of CPUs in it, or 0 if unknown */
    int quota_count;
    rw_quota quotas[RW_QUOTAS]; /* of its own group and those around it; if more, the tightest */
    int64_t memory;             /* the tightest limit in bytes, or 0 if there is none */
    uint64_t memory_group;      /* the group that sets it */
} rw_cgroup;

/* `root` goes before every path, and is "" except in tests. What cannot be read sets no limit. */
rw_cgroup rw_read_cgroup(const char *root);

#endif
