/* An array as one rank sees it while computing its rows of some result. */
#ifndef RW_CORE_GRAPH_OPERAND_H
#define RW_CORE_GRAPH_OPERAND_H

#include "core/array/array.h"

/*
 * The box of elements that a rank works on. Along `axis` it is the rows `first` to `end`, by global
 * index; along the others it is all of `shape`. Operands broadcast to it from the last axis.
 */
typedef struct rw_box {
    int ndim;
    const int64_t *shape;
    int axis; /* negative if there is none: then `first` is 0 and `end` is 1 */
    int64_t first, end;
} rw_box;

/* This rank's block of an array. */
rw_box rw_box_of(const rw_array *array);

/* Fills in the box's extents and returns its size. */
int64_t rw_box_extents(const rw_box *box, int64_t *extents);

/* A local block that has the rows `first` to `end` of an operand. */
typedef struct rw_piece {
    rw_array *array;
    int64_t first, end;
    bool owned;
} rw_piece;

/* The rank's own block, and the rows fetched from before and after it, in rising order. */
typedef struct rw_operand {
    int count;
    rw_piece pieces[3];
} rw_operand;

/* Borrows an array that has every row that the box needs, in its own block or as a whole. */
rw_operand rw_operand_of(const rw_array *array, const rw_box *box);

/* Frees the pieces that it owns. A zeroed operand is allowed. */
void rw_operand_free(rw_operand *operand);

/* The piece that has a row. */
const rw_piece *rw_operand_piece(const rw_operand *operand, int64_t row);

/* Where in its buffer a piece has the box's first element, and its stride on each axis. */
int64_t rw_piece_offset(const rw_piece *piece, const rw_box *box, int64_t *strides);

/* The same as an address. The piece is not pending. */
static inline char *rw_piece_locate(const rw_piece *piece, const rw_box *box, int64_t *strides) {
    return piece->array->buffer->data + rw_piece_offset(piece, box, strides);
}

/* Whether writing the box's part of `target` elementwise could change what is yet to be read. */
bool rw_pieces_collide(const rw_piece *source, const rw_piece *target, const rw_box *box);

/* Whether this rank's blocks may have a byte in common. `target` is not pending. */
bool rw_blocks_overlap(const rw_array *source, const rw_array *target);

/* The rows of a box that a piece has. */
rw_box rw_part_in(const rw_piece *piece, const rw_box *box);

/* A new block for the rows `first` to `end` on one of an array's axes, and all of the others. */
rw_status rw_piece_create(const rw_array *like, const int64_t *shape, int axis, int64_t first,
                          int64_t end, rw_piece *result);

/* The same, but its buffer has no memory yet. */
rw_status rw_piece_declare(const rw_array *like, const int64_t *shape, int axis, int64_t first,
                           int64_t end, rw_piece *result);

#endif
