/*
 * Every handle here is a derived type that its holder frees. The helpers replace `*type` by a type
 * made from it; after a failure it is still the caller's to free, unless it is MPI_DATATYPE_NULL.
 */
#include "rankwise/datatype.h"

#include <stdlib.h>

#include "core/array/array.h"
#include "core/base/record.h"
#include "core/comm/mpi.h"
#include "core/io/descr.h"

/* Counts are ints, since large-count constructors are missing from common MPIs. */
enum { MOST_REPEATS = 1 << 30 };

static void release(MPI_Datatype *type) {
    if (*type != MPI_DATATYPE_NULL)
        MPI_Type_free(type);
}

/* `*made` is what a call that returned `code` gave. */
static rw_status replace(int code, const MPI_Datatype *made, MPI_Datatype *type) {
    if (code == MPI_SUCCESS) {
        release(type);
        *type = *made;
    }
    return rw_mpi_check(code);
}

static rw_status set_extent(int64_t bytes, MPI_Datatype *type) {
    MPI_Datatype made = MPI_DATATYPE_NULL;
    return replace(MPI_Type_create_resized(*type, 0, bytes, &made), &made, type);
}

static rw_status repeat(int64_t count, int64_t stride, MPI_Datatype *type);

/* As whole runs of MOST_REPEATS, and the rest. */
static rw_status repeat_many(int64_t count, int64_t stride, MPI_Datatype *type) {
    int64_t runs = count / MOST_REPEATS, rest = count % MOST_REPEATS;
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL}, made = MPI_DATATYPE_NULL;
    MPI_Aint places[2] = {0, (count - rest) * stride};
    rw_status status =
        rw_mpi_check(MPI_Type_create_hvector(MOST_REPEATS, 1, stride, *type, &parts[0]));
    if (!status)
        status = repeat(runs, MOST_REPEATS * stride, &parts[0]);
    if (!status && rest)
        status = rw_mpi_check(MPI_Type_create_hvector((int)rest, 1, stride, *type, &parts[1]));
    if (!status)
        status = replace(MPI_Type_create_struct(rest ? 2 : 1, (int[]){1, 1}, places, parts, &made),
                         &made, type);
    release(&parts[0]);
    release(&parts[1]);
    return status;
}

static rw_status repeat(int64_t count, int64_t stride, MPI_Datatype *type) {
    if (count > MOST_REPEATS)
        return repeat_many(count, stride, type);
    MPI_Datatype made = MPI_DATATYPE_NULL;
    return count == 1
               ? RW_OK
               : replace(MPI_Type_create_hvector((int)count, 1, stride, *type, &made), &made, type);
}

static MPI_Datatype number_type(rw_type type) {
    const MPI_Datatype types[RW_TYPE_OPAQUE] = {
        MPI_C_BOOL,  MPI_INT8_T,   MPI_UINT8_T,         MPI_INT16_T,         MPI_UINT16_T,
        MPI_INT32_T, MPI_UINT32_T, MPI_INT64_T,         MPI_UINT64_T,        MPI_UINT16_T,
        MPI_FLOAT,   MPI_DOUBLE,   MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX};
    return types[type];
}

/* The predefined type that an element is a run of. */
static MPI_Datatype scalar_type(const rw_dtype *dtype) {
    if (dtype->type != RW_TYPE_OPAQUE)
        return number_type(dtype->type);
    switch (rw_descr_kind(dtype)) {
    case 'M':
    case 'm':
        return MPI_INT64_T;
    case 'U':
        return MPI_UINT32_T;
    case 'S':
        return MPI_CHAR;
    case 'f':
        return dtype->itemsize == sizeof(long double) ? MPI_LONG_DOUBLE : MPI_BYTE;
    case 'c':
        return dtype->itemsize == 2 * sizeof(long double) ? MPI_LONG_DOUBLE : MPI_BYTE;
    default:
        return MPI_BYTE;
    }
}

static rw_status describe(const rw_dtype *dtype, MPI_Datatype *type);

static rw_status describe_record(const rw_dtype *record, MPI_Datatype *type) {
    int count = 0, *lengths = NULL;
    MPI_Aint *places = NULL;
    MPI_Datatype *types = NULL;
    rw_status status = rw_allocate(record->member_count, sizeof *lengths, &lengths);
    if (!status)
        status = rw_allocate(record->member_count, sizeof *places, &places);
    if (!status)
        status = rw_allocate(record->member_count, sizeof(MPI_Datatype), &types);
    for (int i = 0; i < record->member_count && !status; i++) {
        const rw_member *member = &record->members[i];
        lengths[count] = (int)(rw_member_bytes(member) / member->dtype->itemsize);
        places[count] = member->offset;
        if (lengths[count])
            status = describe(member->dtype, &types[count++]);
    }
    if (!status)
        status = rw_mpi_check(MPI_Type_create_struct(count, lengths, places, types, type));
    while (count)
        release(&types[--count]);
    free(lengths);
    free(places);
    free(types);
    return status ? status : set_extent(record->itemsize, type);
}

static rw_status describe(const rw_dtype *dtype, MPI_Datatype *type) {
    *type = MPI_DATATYPE_NULL;
    if (dtype->depth)
        return describe_record(dtype, type);
    MPI_Datatype scalar = scalar_type(dtype);
    int size = 1;
    MPI_Type_size(scalar, &size);
    return rw_mpi_check(MPI_Type_contiguous((int)(dtype->itemsize / size), scalar, type));
}

static rw_status describe_view(const rw_dtype *dtype, int ndim, const int64_t *shape,
                               const int64_t *strides, MPI_Datatype *type) {
    /* Open MPI refuses some constructors a count of zero. */
    for (int axis = 0; axis < ndim; axis++)
        if (!shape[axis])
            return rw_mpi_check(MPI_Type_contiguous(0, MPI_BYTE, type));
    rw_status status = describe(dtype, type);
    for (int axis = ndim - 1; axis >= 0 && !status; axis--)
        status = repeat(shape[axis], strides[axis], type);
    return status;
}

static rw_status begin(const void *handle, MPI_Datatype *result) {
    if (result)
        *result = MPI_DATATYPE_NULL;
    if (!handle || !result)
        return rw_fail(RW_ERR_VALUE, "mpi_datatype: an argument is NULL");
    return rw_mpi_running();
}

static rw_status commit(rw_status status, MPI_Datatype *type) {
    if (!status)
        status = rw_mpi_check(MPI_Type_commit(type));
    if (status)
        release(type);
    return status;
}

rw_status rw_mpi_element(const rw_dtype *dtype, MPI_Datatype *result) {
    rw_status status = begin(dtype, result);
    return status ? status : commit(describe(dtype, result), result);
}

static rw_status check_reach(int ndim, const int64_t *shape, const int64_t *strides) {
    int64_t reach = INT32_MAX, step = 0;
    for (int axis = 0; axis < ndim; axis++)
        if (__builtin_mul_overflow(strides[axis], strides[axis] < 0 ? -shape[axis] : shape[axis],
                                   &step) ||
            __builtin_add_overflow(reach, step, &reach))
            return rw_fail(RW_ERR_VALUE, "mpi_datatype: the strides %s reach past 64 bits",
                           rw_shape_text(ndim, strides).text);
    return RW_OK;
}

rw_status rw_mpi_view(const rw_dtype *dtype, int ndim, const int64_t *shape, const int64_t *strides,
                      MPI_Datatype *result) {
    rw_status status = begin(strides || !ndim ? dtype : NULL, result);
    if (!status)
        status = rw_check_shape("mpi_datatype", ndim, shape, dtype->itemsize);
    if (!status)
        status = check_reach(ndim, shape, strides);
    return status ? status : commit(describe_view(dtype, ndim, shape, strides, result), result);
}

rw_status rw_mpi_block(const rw_array *array, bool fortran_order, MPI_Datatype *result) {
    rw_status status = begin(array, result);
    if (status)
        return status;
    int64_t shape[RW_MAX_DIMS], strides[RW_MAX_DIMS], whole = array->dtype->itemsize;
    MPI_Aint start = 0;
    for (int i = array->ndim - 1; i >= 0; i--) {
        int axis = fortran_order ? array->ndim - 1 - i : i;
        shape[i] = rw_local_extent(array, axis);
        strides[i] = whole;
        start += rw_local_start(array, axis) * whole;
        whole *= array->shape[axis];
    }
    status = describe_view(array->dtype, array->ndim, shape, strides, result);
    MPI_Datatype made = MPI_DATATYPE_NULL;
    if (!status && rw_local_shape(array, NULL))
        status =
            replace(MPI_Type_create_hindexed_block(1, 1, &start, *result, &made), &made, result);
    return commit(status ? status : set_extent(whole, result), result);
}
