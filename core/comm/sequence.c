#include "core/comm/sequence.h"

#include <string.h>

#include "core/base/hash.h"

rw_status rw_sequence_add(rw_sequence *sequence, const char *operation, uint64_t fingerprint,
                          rw_input_hashes inputs) {
    if (!sequence->calls) {
        rw_status status =
            rw_allocate_raw(RW_MOST_NUMBERED_CALLS * sizeof *sequence->calls, &sequence->calls);
        if (status)
            return status;
    }
    uint64_t hash = rw_hash(rw_hash_text(rw_sequence_hash(sequence), operation), fingerprint);
    rw_numbered_call *call = &sequence->calls[sequence->count++];
    call->hash = hash;
    call->inputs = inputs;
    *(char *)mempcpy(call->name, operation, strnlen(operation, sizeof call->name - 1)) = '\0';
    return RW_OK;
}

void rw_sequence_restart(rw_sequence *sequence) {
    sequence->start = rw_hash(1, ++sequence->agreements);
    sequence->count = 0;
}

uint64_t rw_sequence_hash_at(const rw_sequence *sequence, int64_t number) {
    if (number > sequence->count)
        return ~rw_sequence_hash(sequence);
    return number ? sequence->calls[number - 1].hash : sequence->start;
}
