#include "pybind/src/replay/channel.h"

#include <mpi.h>
#include <sched.h>

enum {
    FAN_OUT = 8,       /* messages go down a tree */
    HEAD_BYTES = 4096, /* a message's first part, which starts with its length */
    PIECE_BYTES = 1 << 30,
    KEPT_BYTES = 1 << 20,
    WINDOW = 1024, /* the most messages that a worker may have yet to read */
    POLLS_BEFORE_YIELDING = 100,
    SLEEP_AFTER_NANOSECONDS = 300000,
    LONGEST_SLEEP_NANOSECONDS = 4000000,
    WAIT_PER_SLEEP = 16, /* so a call starts late by a small part of the pause before it */
};

enum { MESSAGE_TAG, NOTICE_TAG };

static MPI_Comm comm;
static int rank, first_child, children;

void rwpy_begin_message(rwpy_message *message) {
    message->size = 0;
    message->out_of_memory = false;
    rwpy_put_number(message, 0);
}

bool rwpy_grow_message(rwpy_message *message, size_t bytes) {
    size_t capacity = Py_MAX(message->size + bytes, 2 * message->capacity) + HEAD_BYTES;
    char *data = PyMem_RawRealloc(message->data, capacity);
    message->out_of_memory |= !data;
    if (data) {
        message->data = data;
        message->capacity = capacity;
    }
    return data != NULL;
}

void rwpy_end_message(rwpy_message *message) {
    if (message->capacity > KEPT_BYTES) {
        PyMem_RawFree(message->data);
        *message = (rwpy_message){0};
    }
}

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static bool are_done(int count, MPI_Request *requests) {
    MPI_Status statuses[FAN_OUT];
    int done = 0;
    MPI_Testall(count, requests, &done, statuses);
    return done;
}

/* The pieces of a long message move only while both sides poll, so their waits may not sleep. */
static void wait_for(int count, MPI_Request *requests, bool may_sleep) {
    for (int polls = 0; polls < POLLS_BEFORE_YIELDING; polls++)
        if (are_done(count, requests))
            return;
    PyThreadState *thread = PyEval_SaveThread();
    for (int64_t start = now(); !are_done(count, requests);) {
        int64_t waited = now() - start;
        int64_t pause = Py_MIN(waited / WAIT_PER_SLEEP, LONGEST_SLEEP_NANOSECONDS);
        if (may_sleep && waited > SLEEP_AFTER_NANOSECONDS)
            nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
        else
            sched_yield();
    }
    PyEval_RestoreThread(thread);
}

int rwpy_open_channel(void) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
    wait_for(1, &request, true);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    int size = 0;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    first_child = rank * FAN_OUT + 1;
    children = Py_MAX(0, Py_MIN(size - first_child, FAN_OUT));
    return rank;
}

void rwpy_close_channel(void) { MPI_Comm_free(&comm); }

static int piece_at(const rwpy_message *message, size_t start) {
    return (int)Py_MIN(message->size - start, (size_t)(start ? PIECE_BYTES : HEAD_BYTES));
}

void rwpy_send(rwpy_message *message) {
    static unsigned sent;
    bool synchronous = ++sent % WINDOW == 0;
    memcpy(message->data, &(int64_t){(int64_t)message->size}, sizeof(int64_t));
    for (size_t start = 0; children && start < message->size;) {
        MPI_Request requests[FAN_OUT];
        int bytes = piece_at(message, start);
        for (int k = 0; k < children; k++)
            (synchronous ? MPI_Issend : MPI_Isend)(message->data + start, bytes, MPI_BYTE,
                                                   first_child + k, MESSAGE_TAG, comm,
                                                   &requests[k]);
        wait_for(children, requests, start == 0);
        start += (size_t)bytes;
    }
}

static void receive_piece(char *data, int bytes, bool is_head) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(data, bytes, MPI_BYTE, (rank - 1) / FAN_OUT, MESSAGE_TAG, comm, &request);
    wait_for(1, &request, is_head);
}

static int reserve(rwpy_message *message, size_t bytes) {
    message->size = 0;
    if (message->capacity >= bytes || rwpy_grow_message(message, bytes))
        return 0;
    PyErr_NoMemory();
    return -1;
}

int rwpy_receive(rwpy_message *message) {
    if (reserve(message, HEAD_BYTES))
        return -1;
    receive_piece(message->data, HEAD_BYTES, true);
    message->position = 0;
    size_t size = (size_t)rwpy_take_number(message);
    if (reserve(message, size))
        return -1;
    message->size = size;
    for (size_t start = HEAD_BYTES; start < size; start += PIECE_BYTES)
        receive_piece(message->data + start, piece_at(message, start), false);
    rwpy_send(message);
    return 0;
}

void rwpy_send_notice(const rwpy_notice *notice) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(notice, sizeof *notice, MPI_BYTE, 0, NOTICE_TAG, comm, &request);
    wait_for(1, &request, true);
}

bool rwpy_receive_notice(rwpy_notice *notice, bool wait) {
    int has_come = wait;
    if (!wait)
        MPI_Iprobe(MPI_ANY_SOURCE, NOTICE_TAG, comm, &has_come, MPI_STATUS_IGNORE);
    if (has_come) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Irecv(notice, sizeof *notice, MPI_BYTE, MPI_ANY_SOURCE, NOTICE_TAG, comm, &request);
        wait_for(1, &request, true);
    }
    return has_come;
}
