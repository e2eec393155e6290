/* What the files of this folder share. */
#ifndef RW_CORE_COMM_MPI_H
#define RW_CORE_COMM_MPI_H

#include "core/comm/comm.h"
#include "rankwise/context.h"

enum { RW_MESSAGES_PER_RANK = 3 };

typedef struct rw_comm {
    MPI_Comm handle;
    bool crowded; /* the node has more ranks than cores */
    bool timed;   /* for the profile, `waited` counts the nanoseconds spent waiting */
    int64_t waited;
    rw_error refusal; /* set for good once the ranks are out of step */
    rw_error untold;  /* see rw_tell_later */
    /* Allocated up front, so that nothing can fail between an agreement and the transfer. */
    MPI_Request *requests;
    MPI_Status *statuses;
    rw_message *messages;
} rw_comm;

/* Turns an MPI return code into a status. */
rw_status rw_mpi_check(int code);

/* Fails unless MPI is between MPI_Init and MPI_Finalize. */
rw_status rw_mpi_running(void);

/*
 * Waits for a request that a call returning `code` started. A `patient` wait, where the other ranks
 * may be far behind and no bulk data is moving, ends up sleeping between polls.
 */
rw_status rw_mpi_finish(rw_comm *comm, int code, MPI_Request *request, bool patient);

/* The agreement that ends a context. */
rw_status rw_agree_to_close(rw_context *ctx);

#endif
