/* A ufunc: a name, an algebra and a table of loops. */
#ifndef RW_UFUNC_DISPATCH_UFUNC_H
#define RW_UFUNC_DISPATCH_UFUNC_H

#include "core/exec/loop.h"
#include "rankwise/ufunc.h"

/* Where a built-in ufunc departs from the plain rules of resolution and reduction. */
enum {
    RW_UFUNC_INTEGERS_TO_DOUBLE = 1, /* divide: bool and integers take the float64 loop */
    RW_UFUNC_REFUSES_BOOL = 2,       /* all-bool input is an error, not an int8 loop */
    RW_UFUNC_LOGICAL = 4,            /* inputs are cast to bool */
    RW_UFUNC_COMPARES = 8,           /* a weak integer may lie outside the other input's range */
    RW_UFUNC_WIDENS = 16,            /* reductions take bool and small integers to 64 bits */
    RW_UFUNC_IDEMPOTENT = 32,        /* op(a, a) is a */
    RW_UFUNC_ADDS = 64,              /* for these two, regrouping floats can overflow */
    RW_UFUNC_MULTIPLIES = 128,
    RW_UFUNC_POWER = 256 /* a scalar exponent has loops of its own */
};

enum {
    RW_LOOP_PUBLIC_FLAGS = RW_LOOP_CAN_FAIL | RW_LOOP_SERIAL | RW_LOOP_IN_ORDER | RW_LOOP_AT_ONCE
};

struct rw_ufunc {
    const char *name;
    const char *signature; /* NULL if elementwise */
    int nin, nout;
    rw_algebra algebra;  /* never RW_ALGEBRA_DEFAULT */
    bool claims_algebra; /* it was given, and is not the default for an identity */
    unsigned flags;
    const void *identity; /* NULL if there is none; an unsafe cast takes it to a loop's dtype */
    const rw_dtype *identity_dtype;
    rw_loop *loops;
    int nloops;
    bool is_users; /* from rw_ufunc_create */
};

/*
 * What takes the place of a loop of `power` if the exponent is a scalar. For float32 and float64,
 * NumPy then reads 0.5 as a square root.
 */
const rw_loop *rw_scalar_exponent_loop(const rw_loop *loop);

/* Flags of `matmul` and its like. Their loops have dtypes only: rw_multiply does the work. */
enum { RW_UFUNC_PRODUCT = 1 << 16, RW_UFUNC_CONJUGATES = 1 << 17 /* its first input */ };

#endif
