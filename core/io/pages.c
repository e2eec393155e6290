#include "core/io/pages.h"

#include <string.h>

#include "core/base/error.h"
#include "core/base/numbers.h"
#include "core/comm/comm.h"

static int64_t page_start(int64_t position) { return position - position % RW_PAGE_BYTES; }

rw_status rw_pages_create(rw_context *ctx, const rw_file *file, int64_t file_bytes,
                          rw_pages *result) {
    *result = (rw_pages){.ctx = ctx, .file = file, .file_bytes = file_bytes};
    rw_status status = rw_allocate(2, RW_PAGE_BYTES, &result->head);
    if (!status)
        result->tail = result->head + RW_PAGE_BYTES;
    return status;
}

rw_status rw_pages_put_header(const rw_pages *pages, const char *header, int64_t bytes) {
    int64_t written = bytes == pages->file_bytes ? bytes : page_start(bytes);
    memcpy(pages->head, header + written, (size_t)(bytes - written));
    return rw_file_move(pages->file, 0, (char *)header, written);
}

/* The position of the nearest block that has rows, going round in steps of `step`. */
static int neighbour(const rw_layout *layout, int position, int step) {
    do
        position = (position + step) % layout->ranks;
    while (!layout->counts[rw_layout_rank_at(layout, position)]);
    return position;
}

void rw_pages_set_layout(rw_pages *pages, const rw_layout *layout) {
    int rank = pages->ctx->rank;
    pages->previous = pages->next = rank;
    pages->leads = !layout || !layout->starts[rank];
    if (!layout || !layout->counts[rank])
        return;
    int position = rw_layout_rank_at(layout, rank);
    pages->previous = rw_layout_rank_at(layout, neighbour(layout, position, layout->ranks - 1));
    pages->next = rw_layout_rank_at(layout, neighbour(layout, position, 1));
}

rw_status rw_pages_put(const rw_pages *pages, const rw_run *run, int64_t position,
                       const char *memory, int64_t bytes) {
    int64_t stop = position + bytes, head_end = page_start(run->start) + RW_PAGE_BYTES;
    int64_t from = rw_min(rw_max(position, head_end), stop);
    int64_t to = rw_max(rw_min(stop, page_start(run->end)), from);
    memcpy(pages->head + position % RW_PAGE_BYTES, memory, (size_t)(from - position));
    memcpy(pages->tail + to % RW_PAGE_BYTES, memory + (to - position), (size_t)(stop - to));
    return rw_file_move(pages->file, from, (char *)memory + (from - position), to - from);
}

/* Sends the start of `tail` to the next rank, and receives the start of `head`. */
static rw_status exchange_pages(const rw_pages *pages, int64_t sent, int64_t received) {
    if (pages->next == pages->ctx->rank) {
        memcpy(pages->head, pages->tail, (size_t)sent);
        return RW_OK;
    }
    const rw_message messages[] = {{pages->previous, false, pages->head, received},
                                   {pages->next, true, pages->tail, sent}};
    return rw_comm_exchange(pages->ctx, 2, messages);
}

/* What a run that ends at `end` leaves to the next. */
static int64_t left_over(const rw_pages *pages, int64_t end) {
    return end == pages->file_bytes ? 0 : end % RW_PAGE_BYTES;
}

static rw_status write_page(const rw_pages *pages, int64_t first, char *page) {
    return rw_file_move(pages->file, first, page, rw_min(RW_PAGE_BYTES, pages->file_bytes - first));
}

rw_status rw_pages_end_run(const rw_pages *pages, const rw_run *run, rw_status status) {
    int64_t first = page_start(run->start), last = page_start(run->end);
    int64_t sent = left_over(pages, run->end);
    rw_status exchanged = RW_OK;
    /* A run within one page passes on what it receives. Longer ones need not wait for that. */
    if (!pages->leads)
        exchanged = exchange_pages(pages, first < last ? sent : 0, run->start - first);
    if (first == last)
        memcpy(pages->tail, pages->head, (size_t)(run->end - last));
    else if (!status && !exchanged)
        status = write_page(pages, first, pages->head);
    if (!exchanged && pages->leads)
        exchanged = exchange_pages(pages, sent, left_over(pages, run->round_end));
    else if (!exchanged && first == last)
        exchanged = exchange_pages(pages, sent, 0);
    if (!status && !exchanged && run->end == pages->file_bytes)
        status = write_page(pages, last, pages->tail);
    return exchanged ? exchanged : status;
}
