/*
 * Matching operands to a core signature, as NumPy does. Each operand gets a standard form: all the
 * loop dimensions, then its core dimensions in the signature's order, then any that `keepdims`
 * keeps. Everything here follows from what all ranks know.
 */
#ifndef RW_UFUNC_SHAPES_H
#define RW_UFUNC_SHAPES_H

#include "core/array/array.h"
#include "ufunc/dispatch/signature.h"
#include "ufunc/dispatch/ufunc.h"

typedef struct rw_placement {
    int own_ndim; /* of the operand as the caller sees it */
    int ndim;
    int axes[RW_MAX_DIMS];      /* the operand's own axis at each place, or -1 if it has none */
    int64_t shape[RW_MAX_DIMS]; /* after broadcasting */
} rw_placement;

typedef struct rw_core_shapes {
    rw_signature signature;
    int nrecast; /* of the loop dimensions: the last, which are a product's rows and columns */
    int nloop;
    int64_t sizes[RW_MAX_CORE_NAMES];
    bool missing[RW_MAX_CORE_NAMES]; /* optional and absent, so of size 1 */
    rw_placement operands[RW_MAX_ARGS];
} rw_core_shapes;

/* `arrays` are the inputs and then the outputs, which may be NULL. The signature is filled in. */
rw_status rw_match_signature(const rw_ufunc *ufunc, const rw_array *const *arrays,
                             const rw_call_options *options, rw_core_shapes *shapes);

/* A view in standard form, not broadcast. It borrows the array's buffer and layout. */
void rw_standard_view(const rw_array *array, const rw_placement *placement, rw_array *view);

#endif
