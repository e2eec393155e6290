#include "core/comm/history.h"

#include <stdio.h>
#include <string.h>

#include "core/base/hash.h"

const char rw_differing_inputs_advice[] =
    "every rank must pass the same. Likely causes are an unseeded random generator, the clock, the "
    "order of a set, the rank's number, an uninitialised array and a pool of threads. Seed the "
    "generator, or share one rank's value with rankwise.bcast";

const char rw_differing_writes_advice[] =
    "every rank must make the same assignments, with the same indices and values and in the same "
    "order, or write to its local block";

void rw_history_note_thread(rw_history *history) {
    const void *thread = rw_thread_error();
    history->threaded |= history->thread && history->thread != thread;
    history->thread = thread;
}

static void extend(rw_history *history, rw_history_hash sequence, uint64_t value) {
    history->hashes[sequence] = rw_hash(history->hashes[sequence], value);
}

void rw_history_add_write(rw_history *history, uint64_t target, uint64_t fingerprint) {
    rw_history_note_thread(history);
    extend(history, RW_WRITE_SEQUENCE, fingerprint);
    history->hashes[RW_WRITE_SUM] += fingerprint;
    history->hashes[RW_TARGET_SUM] += target;
}

static rw_call_inputs *entry_for(rw_history *history, const char *operation, uint64_t name_hash) {
    for (int k = 0; k < history->count; k++)
        if (history->calls[k].name_hash == name_hash || k == RW_NAMED_CALLS - 1)
            return &history->calls[k];
    rw_call_inputs *entry = &history->calls[history->count++];
    entry->name_hash = name_hash;
    entry->inputs = 0;
    const char *name = history->count < RW_NAMED_CALLS ? operation : "a recent call";
    *(char *)mempcpy(entry->name, name, strnlen(name, sizeof entry->name - 1)) = '\0';
    return entry;
}

void rw_history_add_inputs(rw_history *history, const char *operation, uint64_t inputs) {
    rw_history_note_thread(history);
    uint64_t name_hash = rw_hash_text(0, operation);
    extend(history, RW_CALL_SEQUENCE, name_hash);
    extend(history, RW_INPUT_SEQUENCE, inputs);
    rw_call_inputs *entry = entry_for(history, operation, name_hash);
    entry->inputs = rw_hash(entry->inputs, inputs);
}

void rw_history_clear(rw_history *history) {
    memset(history->hashes, 0, sizeof history->hashes);
    history->threaded = history->wrote_after_oom = history->partial = false;
    history->count = 0;
}

rw_status rw_history_blame_inputs(const rw_history *history) {
    rw_text names = {""};
    size_t used = 0;
    for (int k = 0; k < history->count && used < sizeof names.text; k++)
        used += (size_t)snprintf(names.text + used, sizeof names.text - used, "%s%s",
                                 k ? " or " : "", history->calls[k].name);
    return rw_fail(RW_ERR_MISMATCH, "the ranks passed different values to %s; %s", names.text,
                   rw_differing_inputs_advice);
}

rw_history_digest rw_history_encode(const rw_history *history) {
    rw_history_digest digest;
    for (int k = 0; k < RW_HISTORY_HASHES; k++) {
        digest.pairs[k][0] = (uint32_t)history->hashes[k];
        digest.pairs[k][1] = ~digest.pairs[k][0];
    }
    return digest;
}

static bool differs(const rw_history_digest *combined, rw_history_hash hash) {
    return combined->pairs[hash][0] & combined->pairs[hash][1];
}

rw_history_verdict rw_history_compare(const rw_history_digest *combined, bool threaded,
                                      bool final) {
    if (!threaded && !differs(combined, RW_CALL_SEQUENCE) && differs(combined, RW_INPUT_SEQUENCE))
        return RW_INPUTS_DIFFER;
    if (!differs(combined, threaded ? RW_WRITE_SUM : RW_WRITE_SEQUENCE))
        return RW_HISTORIES_MATCH;
    bool may_catch_up = threaded && !final && differs(combined, RW_TARGET_SUM);
    return may_catch_up ? RW_HISTORIES_UNDECIDED : RW_WRITES_DIFFER;
}
