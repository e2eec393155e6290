/*
 * The all-reduces that go on in the background of a rank's other work. They share the communicator
 * with the agreements, so a rank finishes its own before it starts one of those.
 *
 * The *check* tells a halo that is late from one that will never come.
 * 1. A rank that has waited a while sends an agreement message that only says RW_STALLED, and goes
 *    on waiting. It leaves as soon as its halo comes.
 * 2. That all-reduce ends once every rank is stalled, agreeing, closing or catching up, or has
 * been. All see the bit, and all go on to find the lowest call number (sequence.h) that any has
 *    reached, counting an agreement as one more call, and to compare their hashes at that number.
 * 3. Equal hashes mean that the last rank's call is one that all have made. So it has been sent all
 *    that it needs, and there is no deadlock. Agreements are sent again, and later a new check.
 * 4. Different hashes prove that the calls differ, however slow the ranks are. Each stalled rank is
 *    then *stranded*, and comes to an agreement, which explains it.
 *
 * After an agreement that finds different calls, the halos that nobody received are *discarded*.
 */
#ifndef RW_CORE_COMM_CHECK_H
#define RW_CORE_COMM_CHECK_H

#include "core/comm/mpi.h"

/* Sends a message that says only `role`. The check is idle. */
void rw_check_start(rw_comm *comm, uint32_t role);

/* Moves it along without waiting. A failure of MPI ends it, and shows in the next agreement. */
bool rw_check_is_idle(rw_comm *comm);

/*
 * Takes the outcome of an agreement's all-reduce, and starts what all ranks must do next. False if
 * some rank was not there to agree, so that the message must be sent again.
 */
bool rw_check_outcome(rw_comm *comm, const rw_agreement_message *combined);

#endif
