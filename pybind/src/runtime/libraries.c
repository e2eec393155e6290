/* Two MPI libraries in one process load without complaint, and fail much later. */
#include "pybind/src/runtime/internal.h"
#include "pybind/src/runtime/runtime.h"

#include <dlfcn.h>
#include <link.h>

typedef struct mpi_libraries {
    void *entry; /* the first PMPI_Init found */
    const char *names[2];
} mpi_libraries;

static int note_mpi_library(struct dl_phdr_info *info, size_t Py_UNUSED(size), void *state) {
    mpi_libraries *found = state;
    void *library = dlopen(info->dlpi_name, RTLD_LAZY | RTLD_NOLOAD);
    void *entry = library ? dlsym(library, "PMPI_Init") : NULL;
    Dl_info home;
    if (entry && entry != found->entry && dladdr(entry, &home)) {
        found->names[found->entry != NULL] = home.dli_fname;
        found->entry = entry;
    }
    if (library)
        dlclose(library);
    return found->names[1] != NULL;
}

int rwpy_refuse_second_library(void) {
    mpi_libraries found = {0};
    if (!dl_iterate_phdr(note_mpi_library, &found))
        return 0;
    PyErr_Format(PyExc_RuntimeError,
                 "two MPI libraries are loaded, %s and %s; build rankwise and mpi4py with the same",
                 found.names[0], found.names[1]);
    return -1;
}
