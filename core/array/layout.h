/* Which rows of the split axis each rank holds. Every rank knows all of it. */
#ifndef RW_CORE_LAYOUT_H
#define RW_CORE_LAYOUT_H

#include "core/base/context.h"

/* Immutable and shared. The ranges cover the axis in rank order, or in reverse rank order. */
typedef struct rw_layout {
    int64_t references;
    uint64_t hash;
    int ranks;
    int holders;     /* the ranks that have any rows */
    bool descending; /* never set with fewer than two holders */
    bool ranges;     /* see rw_layout_hash_ranges */
    int64_t skew;    /* the rows that slices have cut from its start, less those cut from its end */
    int64_t *starts, *counts;
} rw_layout;

/* Blocks that differ by at most one row. */
rw_status rw_layout_balanced(int ranks, int64_t rows, rw_layout **result);
rw_status rw_layout_from_counts(int ranks, const int64_t *counts, bool descending,
                                rw_layout **result);
rw_status rw_layout_on_one_rank(int ranks, int owner, int64_t rows, rw_layout **result);

/*
 * For a new layout whose `counts` have been set: derives the rest, so that the same rows always
 * give an equal layout.
 */
void rw_layout_complete(rw_layout *layout, bool descending);

/* The layout of a slice that takes `rows` rows: `start`, `start + step` and so on. */
rw_status rw_layout_sliced(const rw_layout *layout, int64_t start, int64_t step, int64_t rows,
                           rw_layout **result);

/*
 * For a new layout whose `starts` and `counts` have been set to any ranges, which may overlap. It
 * then serves only to say which rows each rank wants or keeps: see rw_fetch.
 */
void rw_layout_hash_ranges(rw_layout *layout);

/* The skew of a slice that is as near to the middle as one of its length can be: 0 or -1. */
static inline int64_t rw_middle_skew(const rw_layout *layout) { return -(layout->skew & 1); }

/* The layout of that slice. */
rw_status rw_layout_centred(const rw_layout *layout, rw_layout **result);

/* Both allow NULL. */
rw_layout *rw_layout_keep(rw_layout *layout);
void rw_layout_drop(rw_layout *layout);

/* In their rows, whatever their skews. */
bool rw_layout_equal(const rw_layout *a, const rw_layout *b);

/* The rank that holds an existing row. */
int rw_layout_owner(const rw_layout *layout, int64_t row);

/* The end, up to `limit`, of the rows from an existing `row` on that one rank holds. */
int64_t rw_layout_run_end(const rw_layout *layout, int64_t row, int64_t limit, int *owner);

/* The most rows that a rank sends or receives to get from one layout to another, and its peers. */
typedef struct rw_distance {
    int64_t rows;
    int ranks;
} rw_distance;

/* How many ranks apart the ends of a message may be, for the distance to a layout of `ranges`. */
enum { RW_RANGE_REACH = 8 };

/* The rows that `sender` has in `from` and `receiver` in `to`: their count, and the `*first`. */
int64_t rw_layout_common_rows(const rw_layout *from, int sender, const rw_layout *to, int receiver,
                              int64_t *first);

/*
 * The two have the same number of rows, or `b` has `ranges`. Then, if they need rows from beyond
 * their reach, `ranks` is INT_MAX.
 */
rw_distance rw_layout_distance(const rw_layout *a, const rw_layout *b);

/* The rank at `position` in the order of rising rows. It is its own inverse. */
static inline int rw_layout_rank_at(const rw_layout *layout, int position) {
    return layout->descending ? layout->ranks - 1 - position : position;
}

static inline int64_t rw_layout_rows(const rw_layout *layout) {
    int last = rw_layout_rank_at(layout, layout->ranks - 1);
    return layout->starts[last] + layout->counts[last];
}

/* For each position, the number of its first item, where a row has `width` of them. */
void rw_layout_edges(const rw_layout *layout, int64_t width, int64_t *edges);

/* The position that holds an item. It has no branches, which random items would mispredict. */
static inline int64_t rw_position_of(const int64_t *edges, int ranks, int64_t item) {
    int64_t position = 0;
    for (int left = ranks; left > 1; left -= left / 2)
        position += -(int64_t)(edges[position + left / 2] <= item) & (left / 2);
    return position;
}

#endif
