/*
 * Vector code: a program's work on one vector of points, as a list of *ops* in single-assignment
 * form. Each is one statement of C. Equal ops are made once.
 *
 * Values have no type but the size of a lane. A complex number is two values. A truth value is a
 * byte as it was loaded, or a *mask* of any size, whose lanes are all ones or all zeros.
 */
#ifndef RW_CORE_COMPILE_CODE_H
#define RW_CORE_COMPILE_CODE_H

#include "core/base/arena.h"
#include "core/exec/native.h"

enum { RW_MOST_LANES = 32, RW_OP_INPUTS = 3, RW_NO_OP = -1 };

/* Printed as in NumPy, such as f8 and u1. */
typedef struct rw_lane_type {
    char kind, size;
} rw_lane_type;

typedef enum rw_op_kind {
    /* These are repeated in each segment that needs them: */
    RW_OP_CONSTANT, /* at `address` */
    RW_OP_PER_ROW,  /* from a stream that stands still along the lanes */
    RW_OP_LOAD,
    RW_OP_SHUFFLE, /* its lanes need not be the points, so no buffer can hold it */
    /* A value from other values: */
    RW_OP_COMPUTE,
    /* These have no value: */
    RW_OP_CHECK, /* notes unusual lanes */
    RW_OP_STORE,
    RW_OP_LOG, /* copies what stores in place are about to replace to the buffer `other` */
    RW_OP_CALL /* of `call`, on `arguments` */
} rw_op_kind;

/* A stream while code is being made. */
typedef struct rw_code_stream {
    rw_stream kept;  /* first, so that the one pointer serves as both */
    int64_t step;    /* from lane to lane */
    bool step_known; /* it is written into the source */
    int first_stage, last_stage;
    struct rw_code_stream *earlier;
} rw_code_stream;

/*
 * In `text`, $a, $b and $c are the inputs as the type $T, and $S and $U are the integer types of
 * that size. $R is the result's type, and $x is the letter of x86's instructions on $T. $p is the
 * address of the first lane, $s the step to the next, and $l the list `lanes`.
 */
typedef struct rw_op {
    const char *text;
    rw_op_kind kind;
    rw_lane_type type, result;
    int inputs[RW_OP_INPUTS], ninputs;
    bool is_mask;
    bool in_place; /* a log, or a store that it covers */
    bool aligns;   /* a store whose vectors are worth aligning */
    rw_code_stream *stream, *other;
    rw_address address; /* in a stream, only the offset counts */
    uint8_t lanes[RW_MOST_LANES];
    const rw_step *call;
    rw_pointer *arguments;
} rw_op;

typedef struct rw_code {
    rw_arena *work, *kept; /* streams are kept */
    bool failed;           /* for a lack of memory, or something that cannot be printed */
    int lanes;
    bool any_steps;  /* see rw_native */
    bool uncached;   /* its data comes from main memory */
    unsigned redone; /* see rw_native */
    int count;
    rw_growable ops, earlier;
    int *newest; /* for each hash */
    rw_code_stream *streams;
} rw_code;

static inline rw_op *rw_op_at(const rw_code *code, int number) {
    return (rw_op *)code->ops.data + number;
}

static inline rw_lane_type rw_unsigned_lanes(int64_t size) {
    return (rw_lane_type){'u', (char)size};
}

/* Whether GATHER_EIGHT serves lanes of that size. */
static inline bool rw_can_gather(const rw_code *code, int64_t size) {
    return rw_isa_chosen() == RW_ISA_AVX512 && code->lanes == 8 && size >= 4;
}

/* Gives false for a lack of memory. rw_code_free is due either way. */
bool rw_code_start(rw_code *code, rw_arena *work, rw_arena *kept, int lanes);
void rw_code_free(rw_code *code);

/* Gives the op's number. After a failure that is 0, which is harmless to use. */
int rw_add_op(rw_code *code, const rw_op *op);
int rw_give_up(rw_code *code);

/* An op whose result has the type of its inputs. Spare inputs are RW_NO_OP. */
int rw_compute(rw_code *code, const char *text, rw_lane_type type, int a, int b, int c);

/* The same for a result that is a mask. */
int rw_compute_mask(rw_code *code, const char *text, rw_lane_type type, int a, int b, int c);

/* As a cast in C. */
int rw_convert(rw_code *code, int value, rw_lane_type from, rw_lane_type to);

/* A truth value as a mask of that size, and any value as it would lie in memory. */
int rw_as_mask(rw_code *code, int truth, int size);
int rw_as_stored(rw_code *code, int value);

/* NULL for a lack of memory. */
rw_code_stream *rw_add_stream(rw_code *code, rw_stream stream, int64_t step, bool step_known);
rw_code_stream *rw_add_buffer(rw_code *code, int64_t itemsize);

#endif
