/*
 * Writing a file from several ranks, so that each page has one writer. An NFS client caches whole
 * pages, and may send back bytes of a page that its process never wrote.
 *
 * The file is a header and then *rounds*. In a round each rank that has data writes one run, and
 * these follow each other without a gap. A page belongs to the rank that has its last byte. So a
 * rank keeps back the end of its run, from the last page boundary on, and passes it to the rank
 * with the next run. The last run of a round passes it to the first of the next round, which must
 * be on the same rank as the first of this one.
 */
#ifndef RW_CORE_IO_PAGES_H
#define RW_CORE_IO_PAGES_H

#include "core/array/layout.h"
#include "core/io/system.h"

/* The largest page of common kernels. Smaller ones divide it. */
enum { RW_PAGE_BYTES = 64 << 10 };

typedef struct rw_pages {
    rw_context *ctx;
    const rw_file *file;
    int64_t file_bytes;
    char *head, *tail;  /* the pages in which a run starts and ends; `head` is for free() */
    int previous, next; /* the ranks with the runs around this rank's, in a ring */
    bool leads;         /* whether this rank has the first run of a round */
} rw_pages;

/* Local. */
rw_status rw_pages_create(rw_context *ctx, const rw_file *file, int64_t file_bytes,
                          rw_pages *result);

/* Local, for the rank that leads, before its first run. */
rw_status rw_pages_put_header(const rw_pages *pages, const char *header, int64_t bytes);

/* Local. The next rounds have a run for each block of `layout`. NULL: this rank writes alone. */
void rw_pages_set_layout(rw_pages *pages, const rw_layout *layout);

/* Where this rank's run of a round starts and ends in the file, and where the round ends. */
typedef struct rw_run {
    int64_t start, end, round_end;
} rw_run;

/* Local. Takes the bytes at `position`, which lie in the run. */
rw_status rw_pages_put(const rw_pages *pages, const rw_run *run, int64_t position,
                       const char *memory, int64_t bytes);

/*
 * Exchanges the pages that a run shares with its neighbours. Every run needs this, also if `status`
 * is a failure.
 */
rw_status rw_pages_end_run(const rw_pages *pages, const rw_run *run, rw_status status);

#endif
