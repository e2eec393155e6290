/* What the launchers' variables say. They are set after MPI_Init, which therefore ignores them. */
#include <stdlib.h>

#include "harness.h"

/* Leaves only the variables of `settings`, which is names and values in turn. */
static rw_launch launched(const char *const *settings) {
    static const char *const names[] = {
        "PMI_SIZE",        "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE",
        "MPI_LOCALNRANKS", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE",
        "SLURM_PTY_PORT",  "SLURM_PROCID",         "SLURM_NODEID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        unsetenv(names[i]);
    for (; *settings; settings += 2)
        setenv(settings[0], settings[1], 1);
    return rw_launcher();
}

#define LAUNCHED(...) launched((const char *const[]){__VA_ARGS__, NULL})

static int on_node(const char *counts, const char *node) {
    rw_launch launch = LAUNCHED("SLURM_STEP_NUM_TASKS", "15", "SLURM_STEP_TASKS_PER_NODE", counts,
                                "SLURM_NODEID", node);
    return launch.ranks_on_node;
}

START_TEST(slurms_list_gives_each_node_its_tasks) {
    const char *const nodes[] = {"0", "1", "2", "3", "4", "5", "6"};
    const int expected[] = {2, 2, 2, 1, 4, 4, 0};
    for (int i = 0; i < 7; i++)
        ck_assert_int_eq(on_node("2(x3),1,4(x2)", nodes[i]), expected[i]);
    ck_assert_int_eq(on_node("", "0"), 0);
    ck_assert_int_eq(on_node("many,(x", "3"), 0);
}
END_TEST

START_TEST(an_mpiexec_counts_before_the_slurm_step_around_it) {
    ck_assert_int_eq(LAUNCHED("SLURM_STEP_NUM_TASKS", "8", "PMI_SIZE", "1").ranks, 1);
    ck_assert_int_eq(rw_launcher_check(1), RW_OK);
    ck_assert_int_eq(LAUNCHED("SLURM_STEP_NUM_TASKS", "8", "OMPI_COMM_WORLD_SIZE", "3").ranks, 3);
    ck_assert_int_eq(LAUNCHED("SLURM_STEP_NUM_TASKS", "8", "SLURM_PROCID", "5").rank, 5);
    ck_assert_int_eq(rw_launcher_check(8), RW_OK);
    ck_assert_int_eq(rw_launcher_check(1), RW_ERR_MPI);
}
END_TEST

START_TEST(a_count_that_makes_no_sense_is_no_launcher) {
    ck_assert_int_eq(LAUNCHED("PMI_SIZE", "-2").ranks, 1);
    ck_assert_int_eq(LAUNCHED("PMI_SIZE", "99999999999999999999").ranks, 1);
}
END_TEST

TEST_MAIN(slurms_list_gives_each_node_its_tasks, an_mpiexec_counts_before_the_slurm_step_around_it,
          a_count_that_makes_no_sense_is_no_launcher)
