/*
 * Messages from the controller to all workers, in order, and short notices the other way. They
 * have a communicator of their own, on which an error of MPI's ends the job. A wait lets go of the
 * GIL, and sleeps once it has lasted a while.
 */
#ifndef RW_PYBIND_REPLAY_CHANNEL_H
#define RW_PYBIND_REPLAY_CHANNEL_H

#include "pybind/src/runtime/runtime.h"

/* Bytes that are being written or read. Once a write has failed, the others do nothing. */
typedef struct rwpy_message {
    char *data;
    size_t size, capacity, position;
    bool out_of_memory;
} rwpy_message;

/* Empties it, and leaves room for its length. */
void rwpy_begin_message(rwpy_message *message);
bool rwpy_grow_message(rwpy_message *message, size_t bytes);

static inline void rwpy_put(rwpy_message *message, const void *data, size_t bytes) {
    if (message->capacity - message->size < bytes && !rwpy_grow_message(message, bytes))
        return;
    memcpy(message->data + message->size, data, bytes);
    message->size += bytes;
}

static inline void rwpy_put_tag(rwpy_message *message, int tag) {
    rwpy_put(message, &(uint8_t){(uint8_t)tag}, 1);
}

static inline void rwpy_put_number(rwpy_message *message, int64_t number) {
    rwpy_put(message, &number, sizeof number);
}

static inline const char *rwpy_take(rwpy_message *message, size_t bytes) {
    message->position += bytes;
    return message->data + message->position - bytes;
}

static inline int rwpy_take_tag(rwpy_message *message) { return (uint8_t)*rwpy_take(message, 1); }

static inline int64_t rwpy_take_number(rwpy_message *message) {
    int64_t number = 0;
    memcpy(&number, rwpy_take(message, sizeof number), sizeof number);
    return number;
}

/* Gives back the memory of a long message. */
void rwpy_end_message(rwpy_message *message);

/* Both are collective. Opening gives this rank's number. */
int rwpy_open_channel(void);
void rwpy_close_channel(void);

/* On the controller. It waits only for workers that are far behind, or for a long message. */
void rwpy_send(rwpy_message *message);

/* On a worker. */
int rwpy_receive(rwpy_message *message);

enum { RWPY_NOTICE_BYTES = 256 };

typedef struct rwpy_notice {
    uint64_t call;
    char text[RWPY_NOTICE_BYTES];
} rwpy_notice;

void rwpy_send_notice(const rwpy_notice *notice);

/* Gives false if none has come, unless it is to `wait`. */
bool rwpy_receive_notice(rwpy_notice *notice, bool wait);

#endif
