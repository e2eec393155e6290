/*
 * MPI datatypes for use in the caller's own messages and file views.
 *
 * All local, and MPI must be running. The result is committed, and the caller frees it with
 * MPI_Type_free. It is MPI_DATATYPE_NULL after a failure.
 */
#ifndef RANKWISE_DATATYPE_H
#define RANKWISE_DATATYPE_H

#include <mpi.h>

#include "rankwise/base.h"

/**
 * One element, with an extent of its itemsize. A record's padding is left out.
 *
 * float16 is described as MPI_UINT16_T, and an opaque dtype as bytes unless its name is in NumPy's
 * notation.
 */
RW_API rw_status rw_mpi_element(const rw_dtype *dtype, MPI_Datatype *result);

/**
 * The elements of a strided view, in C order, from the address of its first.
 *
 * `strides` are in bytes, and may be negative or zero. For a rank's block of an array they are
 * rw_array_strides, and the address comes from rw_array_acquire.
 */
RW_API rw_status rw_mpi_view(const rw_dtype *dtype, int ndim, const int64_t *shape,
                             const int64_t *strides, MPI_Datatype *result);

/**
 * The place of this rank's block in the whole array, as MPI_Type_create_subarray describes it,
 * where that array is packed in C or Fortran order. The block's elements come in that same order.
 * Blocks may be empty, and extents 64-bit.
 */
RW_API rw_status rw_mpi_block(const rw_array *array, bool fortran_order, MPI_Datatype *result);

#endif
