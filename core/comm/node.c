/*
 * Sharing a node's cores and memory. Launchers often do not bind, and ranks that each take every
 * core get in each other's way.
 *
 * The ranks compare host names, because MPI_Comm_split_type blocks: that takes a quarter of a
 * second where ranks share cores, and no timeout can end it.
 */
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/cgroup.h"
#include "core/base/cpus.h"
#include "core/base/hash.h"
#include "core/base/numbers.h"
#include "core/comm/mpi.h"
#include "rankwise/process.h"

/* A rank's CPUs go round one cpu_set_t at a time, as most hosts need only the first. */
typedef struct rank_affinity {
    uint64_t node, memory_group, quota_groups[RW_QUOTAS];
    cpu_set_t cpus;
    int sets; /* how many rounds this rank needs */
} rank_affinity;

/* So many ranks, this one among them, run on so many CPUs. */
typedef struct node_load {
    int ranks, cpus;
} node_load;

static rank_affinity describe_rank(const rw_cpus *own, const rw_cgroup *cgroup) {
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    MPI_Get_processor_name(name, &length);
    rank_affinity mine = {
        .node = rw_hash_text(0, name), .memory_group = cgroup->memory_group, .sets = RW_CPU_SETS};
    while (mine.sets > 1 && !CPU_COUNT(&own->sets[mine.sets - 1]))
        mine.sets--;
    for (int k = 0; k < cgroup->quota_count; k++)
        mine.quota_groups[k] = cgroup->quotas[k].group;
    return mine;
}

/* Fills `all`, and counts the context's ranks on this node and the CPUs that any of them has. */
static rw_status survey_node(rw_context *ctx, const rw_cpus *own, const rw_cgroup *cgroup,
                             rank_affinity *all, node_load *load) {
    rank_affinity mine = describe_rank(own, cgroup);
    *load = (node_load){.ranks = 1};
    for (int set = 0, sets = 1; set < sets; set++) {
        cpu_set_t on_node = mine.cpus = own->sets[set];
        rw_status status = rw_comm_allgather(ctx, &mine, sizeof mine, all);
        if (status)
            return status;
        for (const rank_affinity *each = all; each < all + ctx->size; each++) {
            sets = (int)rw_max(sets, each->sets);
            if (each->node == mine.node) {
                CPU_OR(&on_node, &on_node, &each->cpus);
                load->ranks += set == 0 && each != &all[ctx->rank];
            }
        }
        load->cpus += CPU_COUNT(&on_node);
    }
    return RW_OK;
}

/*
 * A context on a sub-communicator does not see all the ranks of its node. An earlier context may
 * have. Otherwise the launcher gives their number, and they are taken to share the cpuset.
 */
static node_load whole_job(node_load seen, const rw_cgroup *cgroup) {
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    static node_load widest;
    pthread_mutex_lock(&mutex);
    if (seen.ranks >= widest.ranks)
        widest = seen;
    node_load known = widest;
    pthread_mutex_unlock(&mutex);
    int launched = rw_launcher().ranks_on_node;
    if (launched <= known.ranks)
        return known;
    long cpus = cgroup->cpuset ? cgroup->cpuset : sysconf(_SC_NPROCESSORS_ONLN);
    return (node_load){launched, (int)rw_max(known.cpus, cpus)};
}

/* Rounds down, because a group that overdraws its quota is stopped as a whole. */
static int64_t share_of_quota(const rw_context *ctx, const rank_affinity *all, rw_quota quota,
                              int unseen_ranks) {
    int ranks = unseen_ranks;
    for (const rank_affinity *each = all; each < all + ctx->size; each++)
        for (int k = 0; k < RW_QUOTAS; k++)
            ranks += each->node == all[ctx->rank].node && each->quota_groups[k] == quota.group;
    return (int64_t)(quota.cpus / ranks);
}

static int64_t share_of_memory(const rw_cgroup *cgroup, int ranks_on_node, int ranks_in_group) {
    int64_t bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / ranks_on_node;
    if (cgroup->memory)
        bytes = rw_min(bytes, cgroup->memory / ranks_in_group);
    const int resources[] = {RLIMIT_AS, RLIMIT_DATA};
    for (size_t k = 0; k < sizeof resources / sizeof *resources; k++) {
        struct rlimit limit;
        if (!getrlimit(resources[k], &limit) && limit.rlim_cur < (rlim_t)bytes)
            bytes = (int64_t)limit.rlim_cur;
    }
    return bytes;
}

int64_t rw_own_memory(void) {
    rw_cgroup cgroup = rw_read_cgroup("");
    return share_of_memory(&cgroup, 1, 1);
}

static int ranks_in_memory_group(const rw_context *ctx, const rank_affinity *all) {
    const rank_affinity *mine = &all[ctx->rank];
    int ranks = 0;
    for (const rank_affinity *each = all; each < all + ctx->size; each++)
        ranks += each->node == mine->node && each->memory_group == mine->memory_group;
    return ranks;
}

static rw_status find_share(rw_context *ctx, rank_affinity *all, rw_share *share) {
    rw_cpus cpus;
    rw_own_cpus(&cpus);
    rw_cgroup cgroup = rw_read_cgroup("");
    node_load seen;
    rw_status status = survey_node(ctx, &cpus, &cgroup, all, &seen);
    if (status)
        return status;
    node_load job = whole_job(seen, &cgroup);
    int64_t own = rw_count_cpus(&cpus);
    int64_t most = rw_min(own, rw_min(seen.cpus / seen.ranks, job.cpus / job.ranks));
    if (most < own)
        rw_stop_pinning();
    for (int k = 0; k < cgroup.quota_count; k++)
        most = rw_min(most, share_of_quota(ctx, all, cgroup.quotas[k], job.ranks - seen.ranks));
    ctx->comm->oversubscribed = seen.ranks > seen.cpus || job.ranks > job.cpus;
    share->cores = (int)rw_max(1, most);
    share->memory = share_of_memory(&cgroup, job.ranks,
                                    ranks_in_memory_group(ctx, all) + job.ranks - seen.ranks);
    return RW_OK;
}

rw_status rw_share_node(rw_context *ctx, rw_status status, const char *operation,
                        uint64_t fingerprint, rw_share *share) {
    rank_affinity *all = NULL;
    if (!status)
        status = rw_allocate(ctx->size, sizeof *all, &all);
    status = rw_agree(ctx, status, operation, fingerprint);
    if (!status)
        status = find_share(ctx, all, share);
    free(all);
    return status;
}
