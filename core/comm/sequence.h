/*
 * The *numbered calls* since the latest agreement: those that every rank must make, but that make
 * no global call, such as a halo or a new array. Each extends a running hash, which a halo carries
 * and the next agreement compares. The hashes so far are for check.h, and the names for errors.
 */
#ifndef RW_CORE_COMM_SEQUENCE_H
#define RW_CORE_COMM_SEQUENCE_H

#include "core/comm/history.h"

/* After so many the ranks agree, which bounds this history and how far a rank can run ahead. */
enum { RW_MOST_NUMBERED_CALLS = 4096 };

typedef struct rw_numbered_call {
    uint64_t hash;
    rw_input_hashes inputs; /* of the history so far */
    char name[24];
} rw_numbered_call;

typedef struct rw_sequence {
    uint64_t agreements, start; /* the hash starts anew after each */
    int64_t count;
    rw_numbered_call *calls; /* NULL until there is one */
} rw_sequence;

/* Adds a call, for which there must be room. */
rw_status rw_sequence_add(rw_sequence *sequence, const char *operation, uint64_t fingerprint,
                          rw_input_hashes inputs);

void rw_sequence_restart(rw_sequence *sequence);

/* The hash after call `number`, from 1. Any number past the last stands for an agreement. */
uint64_t rw_sequence_hash_at(const rw_sequence *sequence, int64_t number);

static inline uint64_t rw_sequence_hash(const rw_sequence *sequence) {
    return sequence->count ? sequence->calls[sequence->count - 1].hash : sequence->start;
}

#endif
