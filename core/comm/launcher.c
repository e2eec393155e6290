/*
 * The one place that reads the launchers' variables. MPI has no call for what they say: it answers
 * only after MPI_Init, and under the wrong launcher it takes each process for a whole job.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "rankwise/process.h"

typedef struct launcher {
    const char *ranks, *rank, *advice;
} launcher;

static const char use_own_mpiexec[] = "use the mpiexec of the MPI that rankwise was built with";
static const launcher mpich = {"PMI_SIZE", "PMI_RANK", use_own_mpiexec};
static const launcher open_mpi = {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", use_own_mpiexec};
static const launcher slurm = {
    "SLURM_STEP_NUM_TASKS", "SLURM_PROCID",
    "give srun the --mpi= of the MPI that rankwise was built with (see srun --mpi=list), or "
    "unset the variable for independent tasks"};

/* 0 if it is unset or makes no sense. */
static int number(const char *variable) {
    const char *text = getenv(variable);
    long value = text ? strtol(text, NULL, 10) : 0;
    return value > 0 && value <= INT_MAX ? (int)value : 0;
}

/* An mpiexec comes first: it may run inside a Slurm step, or start its own daemons with srun. */
static const launcher *find_launcher(void) {
    if (number(mpich.ranks) || number(open_mpi.ranks))
        return number(mpich.ranks) >= number(open_mpi.ranks) ? &mpich : &open_mpi;
    /* `srun --pty` gives the terminal to task 0, and what is typed there runs alone. */
    bool interactive = getenv("SLURM_PTY_PORT") && !number(slurm.rank);
    return number(slurm.ranks) && !interactive ? &slurm : NULL;
}

/* Slurm writes the counts 2, 2, 2 and 1 as "2(x3),1". */
static int slurm_tasks_on_node(void) {
    char *next = getenv("SLURM_STEP_TASKS_PER_NODE");
    for (long node = number("SLURM_NODEID"); next;) {
        long tasks = strtol(next, &next, 10);
        long nodes = strncmp(next, "(x", 2) ? 1 : strtol(next + 2, NULL, 10);
        if (node < nodes || nodes < 1)
            return tasks > 0 && tasks <= INT_MAX ? (int)tasks : 0;
        node -= nodes;
        next = strchr(next, ',');
        next = next ? next + 1 : NULL;
    }
    return 0;
}

static int ranks_on_node(const launcher *found) {
    int ranks = number(found == &open_mpi ? "OMPI_COMM_WORLD_LOCAL_SIZE" : "MPI_LOCALNRANKS");
    return ranks || !found ? ranks : slurm_tasks_on_node();
}

/* The inode of the socket to MPICH's launcher, or 0. */
static uint64_t connection(void) {
    struct stat file;
    bool open = getenv("PMI_FD") && !fstat(number("PMI_FD"), &file) && S_ISSOCK(file.st_mode);
    return open ? file.st_ino : 0;
}

static uint64_t identify(void) {
    static const char *const variables[] = {"PMIX_NAMESPACE", "PMI_PORT", "SLURM_STEP_ID"};
    uint64_t id = 0;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *value = getenv(variables[i]);
        id = value ? rw_hash_text(id + 1, value) : id;
    }
    return id;
}

rw_launch rw_launcher(void) {
    const launcher *found = find_launcher();
    uint64_t socket = connection();
    return (rw_launch){
        .rank = found ? number(found->rank) : 0,
        .ranks = found ? number(found->ranks) : 1,
        .ranks_on_node = ranks_on_node(found),
        .id = identify(),
        .connection = socket,
        .disconnected = !socket && getenv("PMI_FD"),
    };
}

rw_status rw_launcher_check(int world_size) {
    const launcher *found = find_launcher();
    if (world_size > 1 || !found || number(found->ranks) == 1)
        return RW_OK;
    return rw_fail(RW_ERR_MPI,
                   "the launcher started %d ranks (%s), but MPI sees this one alone; %s",
                   number(found->ranks), found->ranks, found->advice);
}

bool rw_is_launcher_variable(const char *name) {
    /* Settings, such as OMPI_MCA_btl, are not among them. */
    static const char *const prefixes[] = {
        "PMI_",          "PMIX_",        "HYDI_",         "OMPI_COMM_WORLD_", "OMPI_APP_CTX_",
        "OMPI_UNIVERSE", "OMPI_MCA_ess", "OMPI_MCA_orte", "OMPI_MCA_pmix",    "SLURM_STEP",
    };
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (!strncmp(name, prefixes[i], strlen(prefixes[i])))
            return true;
    return false;
}
