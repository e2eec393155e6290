/* NumPy's BLAS for the blocks of a matrix product. */
#include <dlfcn.h>

#include "pybind/gufunc.h"

/* Made at the first product, under the library's lock. */
static struct {
    rw_ufunc *blocks;
    int (*get_threads)(void); /* NULL unless the BLAS is OpenBLAS */
    void (*set_threads)(int);
} blas;

/* A search that starts at NumPy's extension finds the BLAS that it is linked to. */
static void find_thread_controls(const void *in_numpy) {
    static const char *const names[][2] = {
        {"scipy_openblas_get_num_threads64_", "scipy_openblas_set_num_threads64_"},
        {"scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"},
        {"openblas_get_num_threads64_", "openblas_set_num_threads64_"},
        {"openblas_get_num_threads", "openblas_set_num_threads"},
    };
    Dl_info place;
    void *numpy =
        dladdr(in_numpy, &place) ? dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    for (size_t i = 0; numpy && !blas.get_threads && i < sizeof names / sizeof *names; i++)
        if ((blas.set_threads = (void (*)(int))dlsym(numpy, names[i][1])))
            blas.get_threads = (int (*)(void))dlsym(numpy, names[i][0]);
    if (numpy)
        dlclose(numpy);
}

static const rw_dtype *blas_dtype(int type_number) {
    switch (type_number) {
    case NPY_FLOAT:
        return rw_float32;
    case NPY_DOUBLE:
        return rw_float64;
    case NPY_CFLOAT:
        return rw_complex64;
    case NPY_CDOUBLE:
        return rw_complex128;
    default:
        return NULL;
    }
}

/* The loops are serial because a BLAS has threads of its own. */
static rw_status borrow_loops(const PyUFuncObject *matmul) {
    rw_ufunc *blocks = NULL;
    rw_status status = rw_ufunc_create(
        "matmul", 2, 1, RW_OPTIONS(rw_ufunc_options, .signature = "(n,k),(k,m)->(n,m)"), &blocks);
    for (ptrdiff_t i = 0; i < matmul->ntypes && !status; i++) {
        const rw_dtype *dtype = blas_dtype(matmul->types[3 * i]);
        if (dtype)
            status = rw_ufunc_add_loop(blocks, (const rw_dtype *[]){dtype, dtype, dtype},
                                       matmul->functions[i], matmul->data ? matmul->data[i] : NULL,
                                       RW_LOOP_SERIAL);
    }
    if (status) {
        rw_ufunc_free(blocks);
        return status;
    }
    find_thread_controls((const void *)matmul->functions[0]);
    blas.blocks = blocks;
    return RW_OK;
}

rw_status rwpy_matmul(PyObject *numpy_matmul, rw_array *const *inputs, rw_array **results,
                      const rw_call_options *options) {
    if (!blas.blocks && borrow_loops((PyUFuncObject *)numpy_matmul))
        return rw_call(rw_builtin("matmul"), inputs, results, options);
    /* Left alone, the BLAS of every rank on a node would take all of its cores. */
    int share = rw_context_threads(rw_array_context(inputs[0]));
    int usual = blas.get_threads ? blas.get_threads() : share;
    if (usual > share)
        blas.set_threads(share);
    rw_status status = rw_matmul(blas.blocks, inputs, results, options);
    if (usual > share)
        blas.set_threads(usual);
    return status;
}
