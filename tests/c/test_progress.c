/* The thread that moves halos along. The functions defined here stand in for MPI's. */
#include <stdatomic.h>
#include <time.h>

#include "core/comm/progress.h"
#include "harness.h"

static atomic_bool probing;
static atomic_int probes;

static void sleep_for(long milliseconds) {
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

int MPI_Query_thread(int *provided) {
    *provided = MPI_THREAD_MULTIPLE;
    return MPI_SUCCESS;
}

/* Contexts have communicators of their own, so only the thread probes this one. */
int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status) {
    if (comm != MPI_COMM_WORLD)
        return PMPI_Iprobe(source, tag, comm, flag, status);
    probing = true;
    probes++;
    sleep_for(20);
    probing = false;
    *flag = 0;
    return MPI_SUCCESS;
}

static void wait_for_a_probe(void) {
    for (int before = probes; probes == before;)
        sleep_for(1);
}

static void assert_outside_mpi(void) {
    ck_assert(!probing);
    int before = probes;
    sleep_for(60);
    ck_assert_int_eq(probes, before);
}

START_TEST(the_thread_is_outside_mpi_once_no_context_has_sends_left) {
    for (int turn = 0; turn < 2; turn++) {
        bool first = false, second = false;
        rw_want_progress(&first);
        rw_want_progress(&second);
        rw_release_progress(&first);
        wait_for_a_probe();
        rw_release_progress(&second);
        assert_outside_mpi();
    }
}
END_TEST

START_TEST(it_stays_outside_after_the_call_that_prepares_to_finalize) {
    bool wanted = false;
    rw_want_progress(&wanted);
    wait_for_a_probe();
    rw_prepare_to_finalize();
    assert_outside_mpi();
    rw_release_progress(&wanted);
    rw_want_progress(&wanted);
    assert_outside_mpi();
    rw_release_progress(&wanted);
}
END_TEST

TEST_MAIN(the_thread_is_outside_mpi_once_no_context_has_sends_left,
          it_stays_outside_after_the_call_that_prepares_to_finalize)
