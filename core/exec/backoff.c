#include "core/exec/backoff.h"

#include "core/base/numbers.h"

enum {
    LEAST_STALL = 500000,     /* waking a thread on an idle core takes far less */
    LONGEST_STALL = 20000000, /* a longer one was a disk, or a stopped job */
    LONGEST_PAUSE = 2000000000,
    FIRST_PAUSE_IN_STALLS = 8,
    GROWTH = 4,
    MEASURED_REGIONS = 256,
    WORK_PER_NANOSECOND = 2
};

bool rw_backs_off(const rw_backoff *backoff, int64_t now, int64_t work) {
    return now < backoff->until && work / WORK_PER_NANOSECOND < backoff->stall;
}

void rw_note_region(rw_backoff *backoff, rw_region_times times) {
    int64_t lost = times.end - times.start - times.serial;
    bool measured = backoff->regions_to_measure > 0;
    if (lost < LEAST_STALL) {
        backoff->regions_to_measure -= measured;
        return;
    }
    backoff->regions_to_measure = MEASURED_REGIONS;
    if (!measured || times.start < backoff->until)
        return;
    backoff->stall = rw_min(lost, LONGEST_STALL);
    bool again = times.start - backoff->until < backoff->pause;
    int64_t grown = again ? GROWTH * backoff->pause : 0;
    backoff->pause = rw_min(LONGEST_PAUSE, rw_max(grown, FIRST_PAUSE_IN_STALLS * backoff->stall));
    backoff->until = times.end + backoff->pause;
}
