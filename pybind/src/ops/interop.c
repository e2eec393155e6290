/* The calls behind `bcast`, `scatter`, `route`, block-cyclic layouts and MPI datatypes. */
#include "pybind/src/ops/ops.h"
#include "rankwise/datatype.h"
#include "rankwise/transfer.h"

static rw_array *begin_at_root(rwpy_call *call, rwpy_context *ctx, PyObject *object) {
    rwpy_begin_collective(call, ctx);
    return object == Py_None ? NULL : rwpy_stored(call, object);
}

static PyObject *bcast(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL;
    int root = 0;
    if (!PyArg_ParseTuple(args, "O&Oi", rwpy_convert_context, &ctx, &object, &root))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_at_root(&call, ctx, object), *result = NULL;
    if (rwpy_enter(&call))
        return rwpy_share_exception(ctx);
    rw_status status = rw_bcast(ctx->handle, array, root, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *scatter(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL, *counts_object = NULL;
    int root = 0, split = 0;
    if (!PyArg_ParseTuple(args, "O&OiO&O", rwpy_convert_context, &ctx, &object, &root,
                          rwpy_convert_axis, &split, &counts_object))
        return NULL;
    rwpy_call call;
    rw_array *array = begin_at_root(&call, ctx, object), *result = NULL;
    const int64_t *counts = rwpy_counts_argument(&call, counts_object);
    if (rwpy_enter(&call))
        return rwpy_share_exception(ctx);
    rw_status status = rw_scatter(ctx->handle, array, root, split, counts, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *route(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    PyObject *object = NULL;
    if (!PyArg_ParseTuple(args, "O!O", rwpy_array_type, &array, &object))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, array->ctx);
    rw_array *destinations = rwpy_input(&call, object, RWPY_STRONG), *result = NULL;
    if (rwpy_enter(&call))
        return rwpy_share_exception(array->ctx);
    rw_status status = rw_route(array->handle, destinations, &result);
    return rwpy_finish(&call, status, result, NULL);
}

typedef struct blockcyclic_argument {
    rw_blockcyclic layout;
    rwpy_shape blocks;
    int grid[RW_MAX_DIMS], origin[RW_MAX_DIMS];
} blockcyclic_argument;

/* The package has checked that each tuple has one entry for each axis. */
static int convert_blockcyclic(PyObject *object, void *pointer) {
    blockcyclic_argument *result = pointer;
    PyObject *grid = NULL, *origin = NULL;
    int column_major = 0, fortran = 0;
    if (!PyArg_ParseTuple(object, "OO&Opp", &grid, rwpy_convert_shape, &result->blocks, &origin,
                          &column_major, &fortran) ||
        rwpy_read_axes(grid, result->grid) < 0 || rwpy_read_axes(origin, result->origin) < 0)
        return 0;
    result->layout = *RW_OPTIONS(rw_blockcyclic, .grid = result->grid, result->blocks.extents,
                                 result->origin, column_major, fortran);
    return 1;
}

static PyObject *to_blockcyclic(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    blockcyclic_argument given = {0};
    if (!PyArg_ParseTuple(args, "O!O&", rwpy_array_type, &array, convert_blockcyclic, &given))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, array->ctx);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_to_blockcyclic(array->handle, &given.layout, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *from_blockcyclic(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_context *ctx = NULL;
    PyObject *object = NULL;
    rwpy_shape shape = {0};
    blockcyclic_argument given = {0};
    int split = 0;
    if (!PyArg_ParseTuple(args, "O&OO&O&O&", rwpy_convert_context, &ctx, &object,
                          rwpy_convert_shape, &shape, convert_blockcyclic, &given,
                          rwpy_convert_axis, &split))
        return NULL;
    rwpy_call call;
    rwpy_begin_collective(&call, ctx);
    rw_array *part = rwpy_stored(&call, object), *result = NULL;
    if (rwpy_enter(&call))
        return rwpy_share_exception(ctx);
    rw_status status = rw_from_blockcyclic(part, shape.extents, &given.layout, split, &result);
    return rwpy_finish(&call, status, result, NULL);
}

static PyObject *member(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    const char *name = NULL;
    if (!PyArg_ParseTuple(args, "O!s", rwpy_array_type, &array, &name) || rwpy_follow_names(array))
        return NULL;
    rwpy_call call;
    rwpy_begin_in(&call, array->ctx);
    if (rwpy_enter(&call))
        return NULL;
    rw_array *result = NULL;
    rw_status status = rw_member_view(array->handle, name, &result);
    return rwpy_finish(&call, status, result, NULL);
}

/* Ends what rwpy_lock began. mpi4py takes a handle as an integer. */
static PyObject *hand_over(rw_status status, MPI_Datatype type) {
    return rwpy_unlock_with(status) ? NULL : PyLong_FromSize_t((uintptr_t)type);
}

static PyObject *mpi_view(PyObject *Py_UNUSED(module), PyObject *args) {
    PyArray_Descr *descr = NULL;
    rwpy_shape shape, strides = {0};
    if (!PyArg_ParseTuple(args, "O!O&O&", &PyArrayDescr_Type, &descr, rwpy_convert_shape, &shape,
                          rwpy_convert_shape, &strides))
        return NULL;
    /* Opening a context checks that mpi4py's MPI is ours, so that both know the handle. */
    const rw_dtype *dtype = rwpy_local_context() ? rwpy_dtype(descr) : NULL;
    if (!dtype || rwpy_lock())
        return NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    rw_status status = rw_mpi_view(dtype, shape.ndim, shape.extents, strides.extents, &type);
    return hand_over(status, type);
}

static PyObject *mpi_block(PyObject *Py_UNUSED(module), PyObject *args) {
    rwpy_array *array = NULL;
    int fortran = 0;
    if (!PyArg_ParseTuple(args, "O!p", rwpy_array_type, &array, &fortran))
        return NULL;
    const rw_dtype *dtype = rw_array_dtype(array->handle);
    if (rwpy_is_swapped(dtype))
        return PyErr_Format(PyExc_ValueError,
                            "mpi_datatype: MPI's types are in native byte order, unlike %s",
                            rw_dtype_name(dtype));
    if (rwpy_lock())
        return NULL;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    rw_status status = rw_mpi_block(array->handle, fortran, &type);
    return hand_over(status, type);
}

PyMethodDef rwpy_interop_functions[] = {
    {"bcast", bcast, METH_VARARGS, "bcast(ctx, array, root)"},
    {"scatter", scatter, METH_VARARGS, "scatter(ctx, array, root, split, counts)"},
    {"route", route, METH_VARARGS, "route(array, destinations)"},
    {"to_blockcyclic", to_blockcyclic, METH_VARARGS, "to_blockcyclic(array, layout)"},
    {"from_blockcyclic", from_blockcyclic, METH_VARARGS,
     "from_blockcyclic(ctx, part, shape, layout, split)"},
    {"member", member, METH_VARARGS, "member(array, name)"},
    {"mpi_view", mpi_view, METH_VARARGS, "mpi_view(dtype, shape, strides)"},
    {"mpi_block", mpi_block, METH_VARARGS, "mpi_block(array, fortran_order)"},
    {0},
};
