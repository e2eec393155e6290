/*
 * What a rank has done to split arrays, without communicating, since the ranks last compared.
 * Each agreement carries its hashes. They reveal two mistakes that no single call can see:
 *
 * - The ranks wrote differently, as in `if rank == 0: x[7] = 1`.
 * - They made the same calls, but with replicated inputs that differ, as in `x * random()`.
 *
 * A rank may make extra calls that only read. Its inputs are then not compared here, but they still
 * reach the tags of the results. Threads write in no fixed order, and may be ahead on one rank, so
 * their writes are summed, and a difference in them counts only once it cannot be a matter of time.
 */
#ifndef RW_CORE_COMM_HISTORY_H
#define RW_CORE_COMM_HISTORY_H

#include "core/base/context.h"

typedef enum rw_history_hash {
    RW_WRITE_SEQUENCE,
    RW_WRITE_SUM,
    RW_TARGET_SUM, /* of what was written to */
    RW_CALL_SEQUENCE,
    RW_INPUT_SEQUENCE,
    RW_HISTORY_HASHES
} rw_history_hash;

enum { RW_NAMED_CALLS = 16 };

/* The replicated inputs of all calls of one name. The last entry takes those that find no room. */
typedef struct rw_call_inputs {
    uint64_t name_hash, inputs;
    char name[RW_NAME_BYTES];
} rw_call_inputs;

typedef struct rw_history {
    uint64_t hashes[RW_HISTORY_HASHES];
    const void *thread;   /* stands for the latest thread that called */
    bool threaded;        /* it covers the calls of several threads */
    bool wrote_after_oom; /* see rw_skipped_by_oom */
    bool partial;         /* it lacks writes that the others will note, so it is not compared */
    int count;
    rw_call_inputs calls[RW_NAMED_CALLS];
} rw_history;

/* The hashes beside their complements, to be combined by a bitwise or. All zeros abstain. */
typedef struct rw_history_digest {
    uint32_t pairs[RW_HISTORY_HASHES][2];
} rw_history_digest;

typedef enum rw_history_verdict {
    RW_HISTORIES_MATCH,
    RW_HISTORIES_UNDECIDED, /* keep them, and compare again later */
    RW_WRITES_DIFFER,
    RW_INPUTS_DIFFER
} rw_history_verdict;

void rw_history_note_thread(rw_history *history);
void rw_history_add_write(rw_history *history, uint64_t target, uint64_t fingerprint);
void rw_history_add_inputs(rw_history *history, const char *operation, uint64_t inputs);
void rw_history_clear(rw_history *history);

/* Of the names of the calls that had replicated inputs, and of those inputs. */
typedef struct rw_input_hashes {
    uint32_t calls, values;
} rw_input_hashes;

static inline rw_input_hashes rw_history_inputs(const rw_history *history) {
    return (rw_input_hashes){(uint32_t)history->hashes[RW_CALL_SEQUENCE],
                             (uint32_t)history->hashes[RW_INPUT_SEQUENCE]};
}

/* The error of ranks whose inputs differ, where it is not known in which of the calls. */
rw_status rw_history_blame_inputs(const rw_history *history);

rw_history_digest rw_history_encode(const rw_history *history);

/* `threaded` is true if it is so on any rank. After a `final` comparison there is no other. */
rw_history_verdict rw_history_compare(const rw_history_digest *combined, bool threaded, bool final);

/* The ends of the two messages: likely causes, and the way out. */
extern const char rw_differing_inputs_advice[], rw_differing_writes_advice[];

#endif
