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

/* The address of the box's first element in a piece, and the piece's stride on each axis. */
char *rw_piece_locate(const rw_piece *piece, const rw_box *box, int64_t *strides);

/* Whether writing the box's part of `target` elementwise could change what is yet to be read. */
bool rw_pieces_collide(const rw_piece *source, const rw_piece *target, const rw_box *box);

/* Whether this rank's blocks may have a byte in common. `target` is not pending. */
bool rw_blocks_overlap(const rw_array *source, const rw_array *target);

/* Replaces a piece by a copy of the part that the box needs. */
rw_status rw_piece_detach(rw_piece *piece, const rw_box *box);

/* A new block for the rows `first` to `end` on one of an array's axes, and all of the others. */
rw_status rw_piece_create(const rw_array *like, const int64_t *shape, int axis, int64_t first,
                          int64_t end, rw_piece *result);

#endif
