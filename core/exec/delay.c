#include "core/exec/delay.h"

#include <string.h>

#include "core/base/context.h"
#include "core/base/numbers.h"

/* An odd number of cache lines apart, planes do not compete for the same sets. */
void rw_delay_lay_out(rw_delay *delay) {
    for (rw_delayed_output *own = delay->outputs; own < delay->outputs + delay->count; own++) {
        int64_t bytes = (2 * delay->edge + delay->slab) * own->row_bytes;
        own->offset = delay->scratch_bytes;
        own->plane_step = rw_round_up(bytes, RW_CACHE_LINE) | RW_CACHE_LINE;
        delay->scratch_bytes += own->nplanes * own->plane_step;
    }
}

/* Where in the scratch the output's first row would lie. */
static int64_t origin_of(const rw_delayed_output *own, rw_slot slot) {
    return own->offset + (slot.at - slot.first + own->first) * own->row_bytes;
}

void rw_delay_redirect(const rw_delay *delay, rw_slot slot, uintptr_t *bases) {
    for (const rw_delayed_output *own = delay->outputs; own < delay->outputs + delay->count; own++)
        bases[own->base] = (uintptr_t)slot.scratch + (uintptr_t)origin_of(own, slot);
}

void rw_delay_hold(const rw_delay *delay, rw_slot slot) {
    int64_t from = slot.at + slot.end - slot.first - delay->edge;
    for (const rw_delayed_output *own = delay->outputs; own < delay->outputs + delay->count; own++)
        for (int64_t k = 0; k < own->nplanes; k++) {
            char *plane = slot.scratch + own->offset + k * own->plane_step;
            memmove(plane + delay->edge * own->row_bytes, plane + from * own->row_bytes,
                    (size_t)(delay->edge * own->row_bytes));
        }
}

void rw_delay_commit(const rw_delay *delay, rw_slot slot, const uintptr_t *bases) {
    for (const rw_delayed_output *own = delay->outputs; own < delay->outputs + delay->count;
         own++) {
        int64_t start = rw_max(0, slot.first - own->first) * own->row_bytes;
        int64_t bytes = rw_min(own->rows, slot.end - own->first) * own->row_bytes - start;
        char *memory = (char *)bases[own->base]; /* NOLINT(performance-no-int-to-ptr) */
        for (int64_t k = 0; k < own->nplanes && bytes > 0; k++)
            memcpy(memory + own->planes[k] * own->rows * own->row_bytes + start,
                   slot.scratch + (origin_of(own, slot) + k * own->plane_step + start),
                   (size_t)bytes);
    }
}
